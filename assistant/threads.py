"""Blocking work, off the event loop. Searches have threads of their own, so Stop never waits behind one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import close_old_connections, connection

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_search_threads = ThreadPoolExecutor(6, "search")
_query_threads = ThreadPoolExecutor(4, "query")
_background_thread = ThreadPoolExecutor(1, "background")


async def in_search_thread(work: Callable[Arguments, Result], *args: Arguments.args, **kw: Arguments.kwargs) -> Result:
    return await asyncio.wrap_future(_search_threads.submit(_tidily, lambda: work(*args, **kw)))


async def in_query_thread(work: Callable[Arguments, Result], *args: Arguments.args, **kw: Arguments.kwargs) -> Result:
    return await asyncio.wrap_future(_query_threads.submit(_tidily, lambda: work(*args, **kw)))


def in_background(work: Callable[[], None]) -> None:
    """For short work that nobody waits for, and that is no loss if the process ends first."""
    _background_thread.submit(_tidily, work)


def _tidily(work: Callable[[], Result]) -> Result:
    try:
        return work()
    finally:
        if connection.vendor != "sqlite":  # SQLite has no pool to hand back to, and reopening it costs a millisecond
            close_old_connections()
