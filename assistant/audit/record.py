from typing import Any, Protocol

from django.db import transaction

from assistant.audit.models import Action, Event, Mention


class Actor(Protocol):
    @property
    def id(self) -> int: ...

    @property
    def tenant_id(self) -> int: ...


@transaction.atomic(savepoint=False)
def record(action: Action, actor: Actor, **details: Any) -> None:
    """Call this in the transaction that makes the change."""
    event = Event.objects.create(tenant_id=actor.tenant_id, actor_id=actor.id, action=action, details=details)
    Mention.objects.bulk_create(Mention(event=event, document_id=each) for each in set(details.get("documents") or ()))
