"""Who a member is, and which members and groups they may manage."""

from collections.abc import Iterable
from typing import TypeVar

from django.db.models import Model, QuerySet

from assistant.errors import Forbidden, NotFound
from assistant.tenants.models import Group, Member, Tenant

Row = TypeVar("Row", bound=Model)

EVERYONE = "everyone"
ADMINS = "admins"


def member_principal(member_id: int) -> str:
    return f"member:{member_id}"


def group_principal(group_id: int) -> str:
    return f"group:{group_id}"


def principals_of(member: Member) -> frozenset[str]:
    """What a grant can name to reach this member. Groups are read anew each time."""
    if not member.is_active:
        return frozenset()
    groups = map(group_principal, member.groups.values_list("id", flat=True))
    return frozenset({EVERYONE, member_principal(member.id), *groups, *([ADMINS] if member.is_admin else [])})


def principal_names(actor: Member) -> dict[str, str]:
    """All that an admin can share with, and what to call each."""
    return {
        EVERYONE: "Everyone",
        **{group_principal(group.id): group.name for group in managed_groups(actor)},
        **{member_principal(member.id): member.display_name for member in managed_members(actor)},
    }


def checked_principals(actor: Member, principals: Iterable[str]) -> set[str]:
    wanted = set(principals)
    groups = map(group_principal, managed_groups(actor).values_list("id", flat=True))
    members = map(member_principal, managed_members(actor).values_list("id", flat=True))
    if not wanted <= {EVERYONE, *groups, *members}:
        raise NotFound("This group or member does not exist.")
    return wanted


def require_admin(member: Member) -> None:
    if not (member.is_admin and member.is_active):
        raise Forbidden("Only an admin can do this.")


def require_manager(member: Member) -> None:
    if not (member.is_manager and member.is_active):
        raise Forbidden("Only a lead or an admin can do this.")


def one_of(rows: QuerySet[Row], row_id: int, message: str) -> Row:
    """Answer alike for a row that is missing and one that the caller may not see."""
    if (row := rows.filter(pk=row_id).first()) is None:
        raise NotFound(message)
    return row


def managed_members(actor: Member) -> QuerySet[Member]:
    require_admin(actor)
    return Member.objects.filter(tenant_id=actor.tenant_id).exclude(kind=Member.Kind.BUILT_IN).order_by("email")


def managed_groups(actor: Member) -> QuerySet[Group]:
    require_admin(actor)
    return Group.objects.filter(tenant_id=actor.tenant_id).order_by("name")


def access_member(actor: Member, member_id: int) -> Member:
    return one_of(managed_members(actor), member_id, "This member does not exist.")


def access_group(actor: Member, group_id: int) -> Group:
    return one_of(managed_groups(actor), group_id, "This group does not exist.")


def built_in_admin(tenant: Tenant) -> Member:
    return tenant.members.get(kind=Member.Kind.BUILT_IN)


def real_admins() -> QuerySet[Member]:
    """Admins who can sign in."""
    admins = Member.objects.filter(role=Member.Role.ADMIN, kind=Member.Kind.PERSON, is_active=True)
    return admins.exclude(password__startswith="!", sso_identity="")


def needs_first_admin() -> bool:
    return not real_admins().filter(tenant__kind=Tenant.Kind.COMPANY).exists()
