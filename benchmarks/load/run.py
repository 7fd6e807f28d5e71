"""The run's three parts: idle, busy and overloaded. Django must be set up before this is imported."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle

import numpy as np
import psutil

from assistant.chat.models import Turn
from assistant.documents.models import Version
from assistant.tenants.models import Member
from benchmarks.blends import Corpus
from benchmarks.clients import browser_headers
from benchmarks.company import SIZES, ensure_company
from benchmarks.installs import Install
from benchmarks.load.desk import ANSWER, Asked, Tab
from benchmarks.load.importer import Importer
from tests.fake_llm import FakeLlm
from tests.stack.processes import Process

SOCKETS, AGENTS, EVERY_SECONDS = 200, 50, 30
TOKEN_SECONDS = 0.03
WARM_UP_TURNS, IDLE_TURNS = 240, 120  # a search server is slow until its hot code is compiled
RATES, STEP_SECONDS = [4, 8, 16, 32, 64, 128], 8  # questions a second


def measure(install: Install, corpus: Corpus, llm: FakeLlm, seconds: int) -> None:
    tenant = ensure_company(replace(SIZES["medium"], members=SOCKETS), corpus)
    members = list(tenant.members.filter(kind=Member.Kind.PERSON).order_by("id"))
    with install.running() as processes:
        url = processes[0].url
        run = _Run(corpus, llm, Importer(members[0], corpus, url), processes)
        asyncio.run(run.all_parts(url, [browser_headers(member, url) for member in members], seconds))
    turns = Turn.objects.exclude(message_id__startswith="past:")
    taken = sum(each.outcome != "refused" for each in run.everything)
    _row("Questions taken; turns stored as done", f"{taken:,}; {turns.filter(state=Turn.State.DONE).count():,}")
    reduced = turns.filter(id__in=[each.turn.get("id", 0) for each in run.busy], reduced=True).count()
    _row("Busy: searches re-ranked less", f"{reduced} of {len(run.busy):,} ({reduced / len(run.busy):.1%})")
    _row("Uploads that failed", str(Version.objects.filter(state=Version.State.FAILED).count()))


class _Run:
    def __init__(self, corpus: Corpus, llm: FakeLlm, importer: Importer, processes: Sequence[Process]) -> None:
        self.llm, self.importer, self.processes = llm, importer, processes
        self.questions, self.chance = cycle(corpus.questions), random.Random(0)
        self.everything: list[Asked] = []

    async def all_parts(self, url: str, browsers: list[dict[str, str]], seconds: int) -> None:
        self.tabs = await asyncio.gather(*(Tab.open(url, headers) for headers in browsers))
        print("| Measure | Result |\n| --- | --- |")
        await self.one_at_a_time(WARM_UP_TURNS)
        idle = _times(await self.one_at_a_time(IDLE_TURNS))
        _row("Idle: time to sources, median; p95", f"{idle[0]:.0f} ms; {idle[1]:.0f} ms")
        self.llm.say(*(step for token in ANSWER for step in (token, TOKEN_SECONDS)))
        with self.importer.running():
            await self.be_busy(seconds, idle[0])
        _row("Busy: import", f"{self.importer.chunks_per_second:.0f} chunks a second")
        await self.overload()
        after = await self.one_at_a_time(40)
        _row("Afterwards: turns; time to sources, median", f"{_outcomes(after)}; {_times(after)[0]:.0f} ms")
        _row("Sockets still open", f"{sum(tab.is_open for tab in self.tabs)} of {SOCKETS}")
        await asyncio.gather(*(tab.socket.close() for tab in self.tabs))

    async def ask(self, tab: Tab, earlier: Sequence[Asked] = ()) -> Asked:
        """Every third question of an agent follows up on the one before."""
        conversation = earlier[-1].turn.get("conversation") if len(earlier) % 3 == 2 else None
        self.everything.append(asked := await tab.ask(next(self.questions), conversation))
        return asked

    async def one_at_a_time(self, count: int) -> list[Asked]:
        self.llm.say("".join(ANSWER))
        asked: list[Asked] = []
        for n in range(count):
            asked.append(await self.ask(self.tabs[n // 3], asked))
        return asked

    async def be_busy(self, seconds: int, idle_median: float) -> None:
        async def agent(tab: Tab) -> list[Asked]:
            """Asks at a random moment of each period, so that questions sometimes come together."""
            asked: list[Asked] = []
            for period in range(0, seconds, EVERY_SECONDS):
                await asyncio.sleep(started + period + self.chance.uniform(0, EVERY_SECONDS) - time.perf_counter())
                asked.append(await self.ask(tab, asked))
            return asked

        async def memory() -> list[str]:
            samples = []
            for _ in range(5):
                await asyncio.sleep(seconds / 5)
                samples.append(f"{self.megabytes():.0f}")
            return samples

        started = time.perf_counter()
        megabytes, *agents = await asyncio.gather(memory(), *map(agent, self.tabs[:AGENTS]))
        self.busy = [each for asked in agents for each in asked]
        median, p95, most = _times(self.busy)
        _row("Busy: turns", _outcomes(self.busy))
        _row("Busy: time to sources, median; p95; most", f"{median:.0f} ms; {p95:.0f} ms; {most:.0f} ms")
        _row("Busy: p95 against the idle median (target 3x)", f"{p95 / idle_median:.2f}x")
        _row("Busy: Footnote's memory after each fifth of the time", f"{', '.join(megabytes)} MB")

    async def overload(self) -> None:
        """Doubles the rate until a step is refused in part."""
        tabs = cycle(self.tabs)
        steps: dict[int, list[asyncio.Task[Asked]]] = {}
        for rate in RATES:
            started, steps[rate] = time.perf_counter(), []
            for n in range(rate * STEP_SECONDS):
                await asyncio.sleep(started + n / rate - time.perf_counter())
                steps[rate].append(asyncio.create_task(self.ask(next(tabs))))
            if any(task.done() and task.result().outcome == "refused" for task in steps[rate]):
                break
        stopped = time.perf_counter()
        results = {rate: await asyncio.gather(*tasks) for rate, tasks in steps.items()}
        drained = time.perf_counter() - stopped
        for rate, asked in results.items():
            _row(f"At {rate} a second: turns; p95 to sources", f"{_outcomes(asked)}; {_times(asked)[1]:,.0f} ms")
        if refused := [each for asked in results.values() for each in asked if each.outcome == "refused"]:
            _row("The refusal", " ".join(f"“{message}”" for message in {each.message for each in refused}))
            _row("Time to a refusal, p95", f"{np.percentile([each.milliseconds for each in refused], 95):,.0f} ms")
        _row("From the last question until all have ended; memory", f"{drained:.1f} s; {self.megabytes():.0f} MB")

    def megabytes(self) -> float:
        parents, total = [psutil.Process(process.pid) for process in self.processes], 0
        for process in [*parents, *(child for parent in parents for child in parent.children(recursive=True))]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total / 1e6


def _times(asked: Sequence[Asked]) -> list[float]:
    return list(np.percentile([each.milliseconds for each in asked if each.outcome == "answered"], [50, 95, 100]))


def _outcomes(asked: Sequence[Asked]) -> str:
    counts = Counter(each.outcome + f" ({each.message})" * (each.outcome == "failed") for each in asked)
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())


def _row(measure: str, result: str) -> None:
    print(f"| {measure} | {result} |", flush=True)
