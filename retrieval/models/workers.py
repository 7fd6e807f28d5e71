"""One thread per core for all models, with a fast lane for work that someone is waiting on."""

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cache, partial
from queue import PriorityQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 16


class Workers:
    def __init__(self, threads: int) -> None:
        self._queue: PriorityQueue[tuple[bool, int, Callable[[], Any], Future[Any]]] = PriorityQueue()
        self._arrivals = itertools.count()
        for _ in range(threads):
            threading.Thread(target=self._work, name="model", daemon=True).start()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], *, urgent: bool) -> list[Result]:
        futures: list[Future[Result]] = [Future() for _ in items]
        for item, future in zip(items, futures, strict=True):
            self._queue.put((not urgent, next(self._arrivals), partial(function, item), future))
        try:
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()

    def _work(self) -> None:
        while True:
            *_, task, future = self._queue.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except Exception as error:
                    future.set_exception(error)


def core_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


def shared_workers() -> Workers:
    return _workers_of(os.getpid())  # threads do not survive a fork


@cache
def _workers_of(process_id: int) -> Workers:
    return Workers(core_count())
