"""The audit log as an admin reads it: filtered, with ids turned into the names that they have now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

from django.db.models import QuerySet
from django.db.models.fields.json import KT

from assistant.audit.models import Action, Event
from assistant.documents.access import managed_collections, readable_documents
from assistant.tenants.access import managed_groups, principal_names, require_admin
from assistant.tenants.models import Member

_KIND_OF_ID = {
    **dict.fromkeys(["member", "members"], "member"),
    **dict.fromkeys(["group", "joined", "left"], "group"),
    **dict.fromkeys(["document", "documents"], "document"),
    "collection": "collection",
}
_LABELS = dict(Action.choices)


@dataclass(frozen=True, kw_only=True)
class AuditFilter:
    action: str = ""  # an action, or the start of several: "document."
    actor_id: int | None = None
    document_id: int | None = None
    since: date | None = None
    until: date | None = None


@dataclass(frozen=True)
class Entry:
    id: int
    time: datetime
    actor: str
    action: str
    label: str
    details: dict[str, str]


def audit_events(actor: Member, wanted: AuditFilter) -> QuerySet[Event]:
    require_admin(actor)
    events = Event.objects.filter(tenant_id=actor.tenant_id).order_by("-id")
    if wanted.action:
        events = events.filter(action__in=[action for action in _LABELS if action.startswith(wanted.action)])
    if wanted.actor_id is not None:
        events = events.filter(actor_id=wanted.actor_id)
    if wanted.document_id is not None:
        # SQLite has no JSON containment, so the list is matched as the text that both databases give for it.
        events = events.alias(listed=KT("details__documents")).filter(listed__regex=rf"\D{wanted.document_id}\D")
    if wanted.since:
        events = events.filter(time__gte=datetime.combine(wanted.since, time.min, UTC))
    if wanted.until:
        events = events.filter(time__lte=datetime.combine(wanted.until, time.max, UTC))
    return events


def entries(actor: Member, events: Sequence[Event]) -> Iterator[Entry]:
    ids = {each for event in events for key in ("document", "documents") for each in _listed(event.details.get(key))}
    names = {
        "member": {each.id: each.email or each.name for each in Member.objects.filter(tenant_id=actor.tenant_id)},
        "group": dict(managed_groups(actor).values_list("id", "name")),
        "collection": dict(managed_collections(actor).values_list("id", "name")),
        "document": dict(readable_documents(actor).filter(id__in=ids).values_list("id", "path")),
    }
    readers = principal_names(actor)

    def named(key: str, value: Any) -> str:
        if kind := _KIND_OF_ID.get(key):
            return names[kind].get(value, f"removed {kind} #{value}")
        if isinstance(value, bool):
            return "yes" if value else "no"
        return readers.get(value, value) if key == "readers" else str(value)

    for event in events:
        details = {
            key.replace("_", " "): "not set" if value is None else ", ".join(named(key, v) for v in _listed(value))
            for key, value in event.details.items()
        }
        label = _LABELS.get(event.action, event.action)
        yield Entry(event.id, event.time, named("member", event.actor_id), event.action, label, details)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
