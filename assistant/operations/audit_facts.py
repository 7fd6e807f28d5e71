"""An audit event's details in words, with the names that its ids have now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from assistant.answers.models import Phrasing
from assistant.audit.models import Event
from assistant.documents.access import managed_collections, readable_documents
from assistant.sources.models import Source
from assistant.tenants.access import EVERYONE, managed_groups
from assistant.tenants.models import Member

MOST_LISTED = 8

_KIND_OF_ID = {
    **dict.fromkeys(["member", "members"], "member"),
    **dict.fromkeys(["group", "joined", "left"], "group"),
    **dict.fromkeys(["document", "documents"], "document"),
    **{kind: kind for kind in ["collection", "source", "answer"]},
}
_UNTOLD = {"turn", "token"}  # ids that no page shows
_HEADINGS = {"answer": "Question", "audience": "For", "address": "From", "days": "Days valid", "paths": "Uploaded as"}
_WORDS: dict[str, dict[object, str]] = {
    "draft": {True: "For a reply draft", False: ""},
    "customer_safe": {True: "Customer-safe", False: "Internal", None: "Customer-safe if its collection is"},
    "archived": {True: "Archived", False: "Back in search"},
    "hidden": {True: "Hidden", False: "Shown again"},
    "active": {True: "Active", False: "Deactivated"},
    "read_only": {True: "Read-only", False: "May read and write"},
    "new_credentials": {True: "New credentials", False: ""},
    "adopt_safety": {True: "Takes the collection's customer-safe mark", False: ""},
    "change": {"added": "New", "replaced": "New version"},
    "readers": {None: "Readers: those of its collection"},
    "days": {None: "Never expires"},
    "retention_days": {None: "Conversations are kept for good"},
    "storage_megabytes": {None: "No storage limit"},
    "questions_per_day": {None: "No limit on questions"},
}


class Names:
    """Of just the things that these events mention."""

    def __init__(self, admin: Member, events: Sequence[Event]) -> None:
        ids = defaultdict(set, member={event.actor_id for event in events})
        for event in events:
            for key, value in event.details.items():
                for kind, each in filter(None, (_reference(key, each) for each in _listed(value))):
                    ids[kind].add(each)
        members = Member.objects.filter(tenant_id=admin.tenant_id, id__in=ids["member"])
        sources = Source.objects.filter(tenant_id=admin.tenant_id, id__in=ids["source"])
        phrasings = Phrasing.objects.filter(answer__tenant_id=admin.tenant_id, answer_id__in=ids["answer"])
        self._names = {
            "member": {each.id: each.email or each.name for each in members},
            "group": dict(managed_groups(admin).filter(id__in=ids["group"]).values_list("id", "name")),
            "collection": dict(managed_collections(admin).filter(id__in=ids["collection"]).values_list("id", "name")),
            "document": dict(readable_documents(admin).filter(id__in=ids["document"]).values_list("id", "path")),
            "source": {each.id: each.name for each in sources},
            "answer": dict(phrasings.order_by("-id").values_list("answer_id", "question")),
        }

    def spelled(self, key: str, value: Any) -> str:
        return "not set" if value is None else ", ".join(self._name(key, each) for each in _listed(value))

    def _name(self, key: str, value: Any) -> str:
        if reference := _reference(key, value):
            return self._names[reference[0]].get(reference[1], f"removed {reference[0]} #{reference[1]}")
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "Everyone" if value == EVERYONE and key in {"readers", "audience"} else str(value)


def facts_of(event: Event, names: Names) -> Iterator[str]:
    told = {key: value for key, value in event.details.items() if key not in _UNTOLD}
    for key, subject in [("paths", "documents"), ("name", "group"), ("name", "collection")]:
        if key in told and subject in told and names.spelled(key, told[key]) == names.spelled(subject, told[subject]):
            del told[key]  # it is still called that
    for key, value in sorted(told.items(), key=lambda item: item[0] not in _KIND_OF_ID):
        if not isinstance(value, list | dict) and value in _WORDS.get(key, {}):
            yield from filter(None, [_WORDS[key][value]])
            continue
        values = _listed(value)
        heading = "Document" if key == "documents" and len(values) == 1 else _HEADINGS.get(key, key.replace("_", " "))
        more = f" and {len(values) - MOST_LISTED:,} more" if len(values) > MOST_LISTED else ""
        yield f"{heading.capitalize()}: {names.spelled(key, values[:MOST_LISTED]) or 'none'}{more}"


def _reference(key: str, value: Any) -> tuple[str, int] | None:
    if key in _KIND_OF_ID and isinstance(value, int):
        return _KIND_OF_ID[key], value
    kind, _, holder = str(value).partition(":")
    is_principal = key in {"readers", "audience"} and kind in {"group", "member"} and holder.isdecimal()
    return (kind, int(holder)) if is_principal else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
