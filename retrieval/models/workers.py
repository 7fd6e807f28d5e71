"""One thread per core for all models. Work that someone is waiting on goes first, and has the cores to itself."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Task = tuple[Callable[[], Any], Future[Any]]

MAX_THREADS = 16
CORES_PER_SEARCH = 2  # the rest of a larger machine goes on with other work
PATIENCE_SECONDS = 1.0  # so that searches without end slow other work, but never stop it


class Workers:
    def __init__(self, threads: int) -> None:
        self._urgent, self._patient = deque[Task](), deque[Task]()
        self._changed = threading.Condition()
        self._searches = 0
        for number in range(threads):
            threading.Thread(target=self._work, args=[number], name="model", daemon=True).start()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], *, urgent: bool) -> list[Result]:
        tasks: list[Task] = [(partial(function, item), Future()) for item in items]
        with self._changed:
            (self._urgent if urgent else self._patient).extend(tasks)
            self._changed.notify_all()
        try:
            return [future.result() for _, future in tasks]
        finally:
            for _, future in tasks:
                future.cancel()

    @contextmanager
    def right_of_way(self) -> Iterator[None]:
        """For the whole of a search, which needs a core between its calls to the models too."""
        with self._changed:
            self._searches += 1
        try:
            yield
        finally:
            with self._changed:
                self._searches -= 1
                self._changed.notify_all()

    def give_way(self, seconds: float = PATIENCE_SECONDS) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._searches, seconds)

    def _work(self, number: int) -> None:
        def has_work() -> bool:
            return bool(self._urgent or (self._patient and self._searches * CORES_PER_SEARCH <= number))

        while True:
            with self._changed:
                self._changed.wait_for(has_work, PATIENCE_SECONDS)
                if not (lane := self._urgent or self._patient):
                    continue
                task, future = lane.popleft()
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
