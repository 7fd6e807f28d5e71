"""A tenant's documents and jobs have one writer at a time, so writers of many rows cannot deadlock each other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from django.db import connection, transaction

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@contextmanager
def tenant_transaction(tenant_id: int) -> Iterator[None]:
    """Enter it before locking any row. It nests, and the lock is held until the outermost transaction ends."""
    with transaction.atomic():
        if connection.vendor == "postgresql":  # SQLite has one writer anyway
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [tenant_id])
        yield


def in_tenant_transaction(action: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For an action that takes an `actor`."""

    @wraps(action)
    def locked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with tenant_transaction(kwargs["actor"].tenant_id):  # type: ignore[attr-defined]
            return action(*args, **kwargs)

    return locked
