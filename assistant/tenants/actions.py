"""Every write to tenants, members and groups."""

from collections.abc import Iterable

from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils.text import slugify

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.errors import NotFound, UserError
from assistant.tenants.access import access_group, access_member, managed_groups, managed_members, require_admin
from assistant.tenants.models import Group, Member, Tenant
from assistant.text import storable

LONGEST_NAME = 80


def checked_name(name: str, of_what: str) -> str:
    name = " ".join(storable(name).split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise UserError(f"A {of_what} needs a name of 1 to {LONGEST_NAME} characters.")
    return name


def normal_email(email: str) -> str:
    return storable(email).strip().lower()


def tenant_slug(name: str) -> str:
    if not (slug := slugify(checked_name(name, "company"), allow_unicode=True)[:LONGEST_NAME]):
        raise UserError("A company's name needs a letter or a digit.")
    return slug


@transaction.atomic
def ensure_tenant(name: str, kind: Tenant.Kind = Tenant.Kind.COMPANY) -> Tenant:
    defaults = {"name": checked_name(name, "company"), "kind": kind}
    tenant, created = Tenant.objects.get_or_create(slug=tenant_slug(name), defaults=defaults)
    if created:
        tenant.members.create(
            name="Command line", role=Member.Role.ADMIN, kind=Member.Kind.BUILT_IN, password=make_password(None)
        )
    return tenant


@transaction.atomic
def ensure_member(email: str, role: Member.Role, *, actor: Member) -> Member:
    """Add a member who has no password yet. One who exists is left as they are."""
    require_admin(actor)
    email = normal_email(email)
    try:
        validate_email(email[:255])
    except ValidationError:
        raise UserError(f"{email[:80]!r} is not an email address.") from None
    defaults = {"role": role, "password": make_password(None)}
    member, created = Member.objects.get_or_create(tenant_id=actor.tenant_id, email=email, defaults=defaults)
    if created:
        record(Action.MEMBER_ADDED, actor, member=member.id, role=role)
    return member


@transaction.atomic
def update_member(
    member_id: int, *, actor: Member, role: Member.Role | None = None, active: bool | None = None
) -> None:
    # Two admins who demote each other at once would leave none, so the actor is read again under the tenant's lock.
    Tenant.objects.select_for_update().get(id=actor.tenant_id)
    member = access_member(Member.objects.get(id=actor.id), member_id)
    member.role = role or member.role
    member.is_active = member.is_active if active is None else active
    if not (member.is_admin and member.is_active):
        if member.id == actor.id:
            raise UserError("You cannot take away your own admin access. Ask another admin to.")
        member.issued_links.all().delete()  # a link that a leaver kept would let them back in as someone else
    if not member.is_active:
        member.links.all().delete()
        member.tokens.all().delete()
        member.sso_identity = ""
        member.set_unusable_password()  # ends their sessions for good, also if they are reactivated
    member.save()
    record(Action.MEMBER_CHANGED, actor, member=member.id, role=member.role, active=member.is_active)


@transaction.atomic
def save_group(name: str, member_ids: Iterable[int], *, actor: Member, group_id: int | None = None) -> Group:
    group = Group(tenant_id=actor.tenant_id) if group_id is None else access_group(actor, group_id)
    group.name = checked_name(name, "group")
    if managed_groups(actor).filter(name__iexact=group.name).exclude(id=group_id or 0).exists():
        raise UserError(f"There is already a group called {group.name}.")
    wanted = set(member_ids)
    if managed_members(actor).filter(id__in=wanted).count() != len(wanted):
        raise NotFound("This member does not exist.")
    group.save()
    group.members.set(wanted)
    record(Action.GROUP_SAVED, actor, group=group.id, name=group.name, members=sorted(wanted))
    return group


@transaction.atomic
def delete_group(group_id: int, *, actor: Member) -> None:
    group = access_group(actor, group_id)
    record(Action.GROUP_DELETED, actor, group=group.id, name=group.name)
    group.delete()
