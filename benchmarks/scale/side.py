"""One company's side of the comparison. It has a process of its own, since Django takes one install's settings."""

import multiprocessing
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from benchmarks.blends import stored_corpus
from benchmarks.installs import Install
from benchmarks.scale.probes import Probe, Target

_caller: Any = None


@dataclass(frozen=True)
class Timing:
    milliseconds: float
    queries: int
    megabytes: float  # the most that the command held, or that the server gained; only for linear work


class Side:
    def __init__(self, pool: ProcessPoolExecutor) -> None:
        self._pool = pool

    def time(self, probe: Probe, on: Install | None = None) -> Timing:
        """`on` runs a command in another install."""
        return self._pool.submit(_time, probe, on).result()

    def tidy(self) -> None:
        self._pool.submit(_tidy).result()


@contextmanager
def side(install: Install, size: str, work: Path) -> Iterator[Side]:
    install = install.given(METRICS_TOKEN="only-for-benchmarks", API_REQUESTS_PER_MINUTE="100000")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), install.set_up_django) as pool:
        pool.submit(_fill, size, work).result()
        with install.running() as (web, *_):
            pool.submit(_begin, install, work, web.url, web.pid).result()
            yield Side(pool)


def _fill(size: str, work: Path) -> None:
    from benchmarks.company import SIZES, ensure_company

    ensure_company(SIZES[size], stored_corpus(work))


def _begin(install: Install, work: Path, url: str, web_pid: int) -> None:
    from benchmarks.scale.calls import Caller
    from benchmarks.scale.scene import Scene

    global _caller
    _caller = Caller(Scene(stored_corpus(work), install.folder), install, url)
    _caller.web = psutil.Process(web_pid)


def _tidy() -> None:
    _caller.scene.tidy()


def _time(probe: Probe, on: Install | None) -> Timing:
    caller = type(_caller)(_caller.scene, on, _caller.url) if on else _caller
    call = caller.prepare(probe)
    caller.scene.settle()
    with _watching_memory(probe) as samples:
        queries, started = caller.install.queries(), time.perf_counter()
        call()
        seconds = time.perf_counter() - started
    return Timing(seconds * 1000, caller.install.queries() - queries, (max(samples) - samples[0]) / 1e6)


@contextmanager
def _watching_memory(probe: Probe) -> Iterator[list[int]]:
    if probe.target != Target.LINEAR:
        yield [0]
        return
    earlier, ended = psutil.Process().children(), threading.Event()

    def resident() -> int:
        started = [child for child in psutil.Process().children() if child not in earlier]
        return sum(each.memory_info().rss for each in (started if probe.interface == "Command" else [_caller.web]))

    def watch() -> None:
        while not ended.wait(0.05):
            with suppress(psutil.NoSuchProcess):
                samples.append(resident())

    samples = [resident()]
    (watcher := threading.Thread(target=watch)).start()
    try:
        yield samples
    finally:
        ended.set()
        watcher.join()
