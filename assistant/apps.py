from typing import Any
from weakref import WeakSet

from django.apps import AppConfig
from django.db.backends.signals import connection_created

_adjusted: WeakSet[Any] = WeakSet()  # the pool hands each connection out many times


class AssistantConfig(AppConfig):
    name = "assistant"

    def ready(self) -> None:
        connection_created.connect(_without_jit)


def _without_jit(connection: Any, **_: Any) -> None:
    """PostgreSQL overrates the cost of our access rules, and would compile for a second what runs in a millisecond."""
    if connection.vendor == "postgresql" and connection.connection not in _adjusted:
        connection.connection.execute("SET jit = off")  # as a start-up option, PgBouncer would refuse it
        _adjusted.add(connection.connection)
