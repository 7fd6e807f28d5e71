"""Installs that keep their data in a work folder between runs, embedded or on the servers of .ci/install-servers."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import django
import numpy as np
import psycopg

from tests.stack import servers
from tests.stack.processes import HOST, Process, free_port

ROOT = Path(__file__).parents[1]
ELASTICSEARCH_HEAP = "2g"


@dataclass(frozen=True)
class Install:
    folder: Path
    settings: dict[str, str]

    @property
    def environment(self) -> dict[str, str]:
        unset = {name: "" for name in os.environ if name.startswith("FOOTNOTE_")}
        ours = {f"FOOTNOTE_{name}": value for name, value in {"DATA_DIR": str(self.folder), **self.settings}.items()}
        return os.environ | unset | ours | {"BENCHMARK_COUNTER": str(self.folder / "queries"), "PYTHONPATH": str(ROOT)}

    def given(self, **settings: str) -> "Install":
        return replace(self, settings=self.settings | settings)

    def queries(self) -> int:
        return int(np.fromfile(self.folder / "queries", np.int64)[0])

    def set_up_django(self) -> None:
        """Make this process one of the install's."""
        os.environ.update(self.environment, DJANGO_SETTINGS_MODULE="assistant.settings")
        django.setup()
        from assistant.operations.prepare import prepare_database

        prepare_database()

    def command(self, *arguments: object) -> subprocess.Popen[str]:
        command = [sys.executable, "-m", "benchmarks.counted", *map(str, arguments)]
        with (self.folder / "command.log").open("w") as log:
            return subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log, text=True)

    def web(self) -> Process:
        url = f"http://{HOST}:{(port := free_port())}"
        command = [sys.executable, "-m", "benchmarks.counted", "serve", "--port", port]
        return self._process("web", command, url=url, ready=lambda: servers.status_of(f"{url}/readyz") == 200)

    @contextmanager
    def running(self) -> Iterator[list[Process]]:
        """The web process and, with Redis, a worker and the sweeper."""
        processes = [self.web()]
        for name in ["worker", "beat"] if "REDIS_URL" in self.settings else []:
            processes.append(self._process(name, [sys.executable, "-m", "manage", name], ready=lambda: True))
        with ExitStack() as cleanup:
            yield [cleanup.enter_context(process).wait() for process in processes]

    def _process(self, name: str, command: list[object], **options: object) -> Process:
        (self.folder / f"{name}.log").unlink(missing_ok=True)
        return Process(name, command, self.folder, env=self.environment, stop_signal=signal.SIGTERM, **options)


class Machine:
    """With `stack`, it runs PostgreSQL, Redis and Elasticsearch, which all of its installs share."""

    def __init__(self, work: Path, *, stack: bool, cleanup: ExitStack) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
        self.name = "PostgreSQL, Redis, Celery and Elasticsearch" if stack else "embedded"
        self.folder, self._names = work / ("stack" if stack else "embedded"), list[str]()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.servers: list[Process] = []
        if stack:
            heap = f"-Xms{ELASTICSEARCH_HEAP} -Xmx{ELASTICSEARCH_HEAP}"
            search = servers.elasticsearch(self.folder, java_options=heap)
            prepared = [servers.postgresql(self.folder), servers.redis(self.folder), search]
            self.servers = [server.wait() for server in list(map(cleanup.enter_context, prepared))]

    def install(self, name: str, *, empty: bool = False) -> Install:
        folder, settings = self.folder / name, {"SECRET_KEY": "only-for-benchmarks" * 3}
        if empty and folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(exist_ok=True)
        np.zeros(1, np.int64).tofile(folder / "queries")
        if self.servers:
            database, redis, search = (server.url for server in self.servers)
            with psycopg.connect(database, autocommit=True) as server, suppress(psycopg.errors.DuplicateDatabase):
                if empty:
                    server.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
                server.execute(f"CREATE DATABASE {name}")
            self._names.append(name)
            settings["DATABASE_URL"] = f"{database.rpartition('/')[0]}/{name}"
            settings["REDIS_URL"] = f"{redis.rpartition('/')[0]}/{len(self._names)}"
            settings["SEARCH_URL"] = search
        return Install(folder, settings)


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=lambda text: Path(text).absolute(), metavar="WORK", help="keeps the data")
    parser.add_argument("sets", type=Path, nargs="*", metavar="EVAL_DIR", help="evaluation sets, for the first run")
    parser.add_argument("--stack", action="store_true", help="on real servers, which must be able to reach WORK")
    return parser
