"""Who can read a document or a collection, and why, in words for an admin."""

from collections.abc import Iterable

from assistant.documents.access import managed_collections
from assistant.documents.models import Collection, Document
from assistant.tenants.access import (
    EVERYONE,
    group_principal,
    managed_groups,
    managed_members,
    member_principal,
    principal_names,
)
from assistant.tenants.models import Member


class Audiences:
    """Names a tenant's groups and members once, for a page that describes many grants."""

    def __init__(self, manager: Member) -> None:
        self._manager = manager
        self._names = principal_names(manager) if manager.is_admin else None  # a lead is not told who

    def describe(self, subject: Document | Collection) -> str:
        principals = _in_force(subject)
        if EVERYONE in principals:
            return "Everyone"
        if self._names is None:
            return "Restricted"
        return ", ".join(name for principal, name in self._names.items() if principal in principals) or "Admins only"

    def of_collections(self) -> list[tuple[Collection, str]]:
        return [(each, self.describe(each)) for each in managed_collections(self._manager).prefetch_related("grants")]


def granted(subject: Document | Collection) -> set[str]:
    """Its own grants, or those of the collection that it follows."""
    if isinstance(subject, Document) and subject.follows_collection:
        subject = subject.collection
    return {grant.principal for grant in subject.grants.all()}


def readers_of(admin: Member, document: Document) -> list[tuple[Member, list[str]]]:
    principals = _in_force(document)
    members = managed_members(admin).filter(is_active=True).prefetch_related("groups")
    return [(member, reasons) for member in members if (reasons := list(_reasons(member, principals)))]


def possible_readers(admin: Member) -> dict[str, list[tuple[str, str]]]:
    """Principals and their labels, under the headings that a picker shows."""
    return {
        "Groups": [(group_principal(group.id), group.name) for group in managed_groups(admin)],
        "Members": [
            (member_principal(member.id), f"{member.name} ({member.email})" if member.name else member.email)
            for member in managed_members(admin)
        ],
    }


def _in_force(subject: Document | Collection) -> set[str]:
    return set() if isinstance(subject, Document) and subject.hidden else granted(subject)


def _reasons(member: Member, principals: set[str]) -> Iterable[str]:
    if member.is_admin:
        yield "Admin"
    if EVERYONE in principals:
        yield "Shared with everyone"
    if member_principal(member.id) in principals:
        yield "Shared with them"
    yield from (f"In {group.name}" for group in member.groups.all() if group_principal(group.id) in principals)
