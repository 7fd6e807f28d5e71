from typing import Protocol

from assistant.audit.models import Action, Event


class Actor(Protocol):
    @property
    def id(self) -> int: ...

    @property
    def tenant_id(self) -> int: ...


def record(action: Action, actor: Actor, **details: object) -> None:
    """Call this in the transaction that makes the change."""
    Event.objects.create(tenant_id=actor.tenant_id, actor_id=actor.id, action=action, details=details)
