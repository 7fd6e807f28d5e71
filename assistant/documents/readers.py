"""Who can read a document or a collection, and why, in words for an admin."""

from collections import defaultdict
from collections.abc import Sequence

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


def audiences(manager: Member, subjects: Sequence[Document | Collection]) -> list[str]:
    """A few words for each. Prefetch their grants."""
    grants = [_in_force(subject) for subject in subjects]
    if not manager.is_admin:  # a lead is not told who
        return ["Everyone" if EVERYONE in principals else "Restricted" for principals in grants]
    names = principal_names(manager, set().union(*grants))
    return [
        "Everyone"
        if EVERYONE in principals
        else ", ".join(name for principal, name in names.items() if principal in principals) or "Admins only"
        for principals in grants
    ]


def collections_with_audiences(manager: Member) -> list[tuple[Collection, str]]:
    collections = list(managed_collections(manager).prefetch_related("grants"))
    return list(zip(collections, audiences(manager, collections), strict=True))


def granted(subject: Document | Collection) -> set[str]:
    """Its own grants, or those of the collection that it follows."""
    if isinstance(subject, Document) and subject.follows_collection:
        subject = subject.collection
    return {grant.principal for grant in subject.grants.all()}


def readers_of(admin: Member, document: Document) -> list[tuple[str, str]]:
    """Each reader's name, and their reasons."""
    principals = _in_force(document)
    members = managed_members(admin).filter(is_active=True)
    groups = [
        each for each in managed_groups(admin).values_list("id", flat=True) if group_principal(each) in principals
    ]
    through_groups = defaultdict(list)
    for member_id, group in members.filter(groups__in=groups).values_list("id", "groups__name"):
        through_groups[member_id].append(f"In {group}")
    readers = []
    for member_id, name, email, role in members.values_list("id", "name", "email", "role"):
        direct = {
            "Admin": role == Member.Role.ADMIN,
            "Shared with everyone": EVERYONE in principals,
            "Shared with them": member_principal(member_id) in principals,
        }
        if reasons := [*filter(direct.get, direct), *through_groups[member_id]]:
            readers.append((name or email, " · ".join(reasons)))
    return readers


def possible_readers(admin: Member) -> dict[str, list[tuple[str, str]]]:
    """Principals and their labels, under the headings that a picker shows."""
    return {
        "Groups": [(group_principal(each), name) for each, name in managed_groups(admin).values_list("id", "name")],
        "Members": [(member_principal(each), label) for each, label in member_labels(admin)],
    }


def member_labels(admin: Member) -> list[tuple[int, str]]:
    return [
        (member_id, (f"{name} ({email})" if name else email) + ("" if is_active else ", deactivated"))
        for member_id, name, email, is_active in managed_members(admin).values_list("id", "name", "email", "is_active")
    ]


def _in_force(subject: Document | Collection) -> set[str]:
    return set() if isinstance(subject, Document) and subject.hidden else granted(subject)
