"""Kills the processes of a busy install. The seed fixes each choice, but not how far a process has got by then."""

import os
import select
import signal
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle, islice
from random import Random

import psutil

from tests.faults.workload import REQUESTS
from tests.stack.processes import wait_until

SEED = int(os.environ.get("FOOTNOTE_TEST_SEED", "1"))
COMMANDS = {"ingest", "backup", "reindex"}


def kill_count(default):
    return int(os.environ.get("FOOTNOTE_TEST_KILLS", default))


class Killer:
    def __init__(self, workload, servers=()):
        self.workload, self.target, self.random = workload, workload.target, Random(workload.seed)
        self.processes = self.target.processes | dict(servers)
        self.kills = Counter()  # by victim and operation
        self._command_seconds = {"ingest": 2, "reindex": 2, "backup": 0.2}  # halved when one outruns its kill

    def run(self, victims, count):
        """Go round the victims until there have been this many kills."""
        with self.workload.running():
            # Else an install that refuses everything would break no promise.
            wait_until(lambda: self.workload.acknowledged.keys() >= {"upload", "answer"}, "the work to begin")
            for victim in islice(cycle(victims), count):
                time.sleep(self.random.uniform(0.3, 1.5))
                kill = self._command if victim in COMMANDS else self._parser if victim == "parser" else self._process
                while not (operation := kill(victim)):
                    pass
                self.kills[victim, operation] += 1

    def report(self):
        victims, operations = (Counter(kill[n] for kill in self.kills.elements()) for n in (0, 1))
        counts = {
            "kills by process": victims,
            "kills by operation": operations,
            "acknowledged": self.workload.acknowledged,
            "cut short or refused": +self.workload.cut_short,
        }
        return "\n".join(f"{name} ({each.total()}): {dict(each.most_common())}" for name, each in counts.items())

    def restart(self, name):
        self.processes[name].start().wait()

    def _process(self, name):
        operation = self._aim(REQUESTS)
        self.processes[name].kill()
        time.sleep(self.random.random())  # the others meet the outage
        with self.workload.paused():
            self.restart(name)
        return operation

    def _parser(self, _):
        """A parser is busy for a moment only, so it is frozen, and killed once a file has had time to reach it."""
        owner = psutil.Process(self.processes.get("worker", self.processes["web"]).pid)
        with suppress(psutil.NoSuchProcess):
            child = wait_until(owner.children, "a parser")[0]
            child.send_signal(signal.SIGSTOP)
            try:
                operation = self._aim(["upload", "replacement"])
                time.sleep(self.random.uniform(0, 1))
            finally:
                child.kill()
            return operation

    def _command(self, name):
        with self.workload.command(name, self.random) as process:
            with self.workload.paused():
                self._wait_for_start(name, process)
            time.sleep(self.random.random() ** 2 * self._command_seconds[name])
            process.kill()
        if process.returncode == -signal.SIGKILL:
            return name
        assert process.returncode == 0, self.workload.faults
        self._command_seconds[name] /= 2
        return None

    def _wait_for_start(self, name, process):
        def until(has_begun):
            wait_until(lambda: has_begun() or process.poll() is not None, f"{name} to begin", every_s=0.01)

        if name == "ingest":
            until(lambda: select.select([process.stderr], [], [], 0)[0])  # its first words
        elif name == "backup":
            (partial := self.target.folder / "backup.zip.partial").unlink(missing_ok=True)
            until(partial.exists)
        else:
            before = self.target.rows(newest := "SELECT max(id) FROM documents_searchindex")
            until(lambda: self.target.rows(newest) != before)

    def _aim(self, operations):
        """Return at a random point of the next request of a random kind."""
        operation = self.random.choice(operations)
        self.workload.began[operation].clear()
        assert self.workload.began[operation].wait(240), f"no {operation} began"
        time.sleep(self.random.random() * self.workload.seconds[operation])
        return operation
