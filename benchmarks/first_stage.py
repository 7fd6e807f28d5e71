"""Latency, kNN recall and memory of the first search stage, on the embedded index and on Elasticsearch.

    python -m benchmarks.first_stage load WORK EVAL_DIR... [--sizes 10000 100000 1000000]
    python -m benchmarks.first_stage measure WORK [--sizes ...]

`load` keeps its work in WORK, and goes on where it stopped. Both start the Elasticsearch of .ci/install-servers, which
runs as `nobody` under root and must be able to reach WORK.
"""

import argparse
import multiprocessing
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from elasticsearch import Elasticsearch
from tqdm import tqdm

from benchmarks import blends
from benchmarks.blends import BATCH, MODELS, splice
from benchmarks.formats import cpu_name
from retrieval import models
from retrieval.index import Index, IndexEntry, KeywordLeg, VectorLeg
from retrieval.indexes import ServerOptions, open_index
from retrieval.search import Searcher
from retrieval.text.entries import chunk_terms
from retrieval.text.terms import terms
from retrieval.types import Passage, Question, Scope, Vector
from tests.stack import servers
from tests.stack.processes import Process, wait_until

MAX_EMBEDDED = 100_000
READERS = {"100%": 1, "10%": 10, "0.1%": 1000}  # each may read every nth chunk
HITS = 50
MEASURED, TURNS = 160, 40  # questions; the rest warm up
LONG_QUESTION = 40  # terms
HEAP = "2g"


class Corpus(blends.Corpus):
    """The chunks as an index takes them, and as a search reads them back."""

    @cached_property
    def terms(self) -> list[list[str]]:
        return [chunk_terms(*chunk) for chunk in self.chunks]

    def entries(self, batch: int) -> Iterator[IndexEntry]:
        rows = zip(*self.recipes(batch), self.batch_vectors(batch), strict=True)
        for chunk_id, (first, second, share, vector) in enumerate(rows, batch * BATCH):
            labels = frozenset(reader for reader, step in READERS.items() if chunk_id % step == 0)
            blend = splice(self.terms[first], self.terms[second], share)
            yield IndexEntry(chunk_id=chunk_id, terms=blend, vector=vector, labels=labels)

    def load(self, chunk_ids: Sequence[int]) -> list[Passage]:
        """With `load_at`, a PassageStore in which each chunk is a document."""
        recipes = {batch: self.recipes(batch) for batch in {chunk_id // BATCH for chunk_id in chunk_ids}}
        passages = []
        for chunk_id in chunk_ids:
            title, headings, text = self.blend(*(column[chunk_id % BATCH] for column in recipes[chunk_id // BATCH]))
            names = {"chunk_id": chunk_id, "document_id": chunk_id, "version_id": chunk_id, "path": f"{chunk_id}.md"}
            place = {"page": None, "ordinal": 0, "start": 0, "end": len(text), "changed": date.today()}
            passages.append(Passage(title=title, headings=headings, text=text, **names, **place))
        return passages

    def load_at(self, places: Sequence[tuple[int, int]]) -> list[Passage]:
        return self.load([document_id for document_id, ordinal in places if ordinal == 0])

    def exact_cutoffs(self, size: int, step: int) -> Vector:
        """For each measured question, the cosine of the last of exact search's hits."""
        best = np.empty((MEASURED, 0), np.float32)
        for batch in range(size // BATCH):
            cosines = self.question_vectors[:MEASURED] @ self.batch_vectors(batch)[::step].T
            best = np.sort(np.hstack([best, cosines]))[:, -HITS:]
        return best[:, 0]


def read_corpus(work: Path, folders: Sequence[Path] = ()) -> Corpus:
    return Corpus(**vars(blends.stored_corpus(work, folders)))


@dataclass(frozen=True)
class Target:
    work: Path
    size: int
    url: str  # empty for the embedded index

    @property
    def kind(self) -> str:
        return "Elasticsearch" if self.url else "Embedded"

    @property
    def name(self) -> str:
        return f"{self.kind.lower()}-{self.size}"

    @property
    def progress(self) -> Path:
        return self.work / f"{self.name}.batches"

    def batches_left(self) -> range:
        return range(int(self.progress.read_text()) if self.progress.exists() else 0, self.size // BATCH)

    def open(self, corpus: Corpus) -> Index:
        server = ServerOptions(self.url) if self.url else None
        return open_index(self.name, corpus.vectors.shape[1], folder=self.work, server=server)

    def disk_bytes(self) -> int:
        if self.url:
            return Elasticsearch(self.url).indices.stats(index=self.name)["_all"]["total"]["store"]["size_in_bytes"]
        return (self.work / f"{self.name}.sqlite3").stat().st_size


@contextmanager
def running(work: Path, sizes: Sequence[int]) -> Iterator[tuple[Process, list[Target]]]:
    with servers.elasticsearch(work, java_options=f"-Xms{HEAP} -Xmx{HEAP}") as server:
        settle(server.wait())
        embedded = [Target(work, size, "") for size in sizes if size <= MAX_EMBEDDED]
        yield server, embedded + [Target(work, size, server.url) for size in sizes]


def settle(server: Process) -> None:
    """Let recovery and merges end, so that they take no CPU from a measurement."""
    client = Elasticsearch(server.url, request_timeout=900)
    client.cluster.health(wait_for_status="green", timeout="600s")
    client.indices.flush()

    def is_idle() -> bool:
        return not client.indices.stats()["_all"]["total"].get("merges", {}).get("current")

    wait_until(is_idle, "merges to end", timeout_s=7200, every_s=2)


def load(work: Path, folders: Sequence[Path], sizes: Sequence[int]) -> None:
    corpus = read_corpus(work, folders)
    with running(work, sizes) as (server, targets):
        for target in targets:
            index = target.open(corpus)
            index.create()
            for batch in tqdm(target.batches_left(), target.name):
                index.put(1, list(corpus.entries(batch)))
                target.progress.write_text(str(batch + 1))
        settle(server)


def scope_of(reader: str) -> Scope:
    return Scope(tenant_id=1, principals=frozenset([reader]), required=frozenset())


def measure_legs(target: Target, reader: str) -> dict[str, float]:
    """Runs in a new process, and warms up on other questions, so that no cache has seen the measured ones."""
    corpus = read_corpus(target.work)
    resident = psutil.Process().memory_info().rss
    index = target.open(corpus)
    asked = []
    for question, vector in reversed(list(zip(corpus.questions, corpus.question_vectors, strict=True))):
        keywords = KeywordLeg(terms=terms(question), limit=HITS)
        start = time.perf_counter()
        results = index.search(scope_of(reader), [keywords, VectorLeg(vector=vector, limit=HITS)])
        asked.append(
            ((time.perf_counter() - start) * 1000, len(keywords.terms), [hit.score for hit in results[1].hits])
        )
        assert all(result.complete for result in results)
    resident = psutil.Process().memory_info().rss - resident
    times, lengths, cosines = zip(*asked[::-1][:MEASURED], strict=True)
    # Both indexes report unquantised cosines. Going by them lets either of two identical chunks count.
    cutoffs = corpus.exact_cutoffs(target.size, READERS[reader]) - 1e-5
    found = [np.sum(np.array(scores) >= cutoff) for scores, cutoff in zip(cosines, cutoffs, strict=True)]
    return {
        "median": np.median(times),
        "p95": np.percentile(times, 95),
        "long": np.median(np.array(times)[np.array(lengths) >= LONG_QUESTION]),
        "recall": np.mean(found) / min(HITS, target.size // READERS[reader]),
        "resident": resident,
    }


def measure_turns(target: Target) -> tuple[float, float]:
    """Mean milliseconds of the product's whole search, and of the part of it spent in `Index.search`."""
    corpus = read_corpus(target.work)
    index = target.open(corpus)
    untimed, in_index = index.search, []

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        results = untimed(*arguments)
        in_index.append(time.perf_counter() - start)
        return results

    embedder = models.load_embedder(models.DEFAULT_EMBEDDER, MODELS)
    searcher = Searcher(index, embedder, models.load_reranker(models.DEFAULT_RERANKER, MODELS))
    for question in corpus.questions[MEASURED:]:
        index.search(scope_of("100%"), [KeywordLeg(terms=terms(question), limit=HITS)])
    searcher.search(Question(corpus.questions[-1]), scope_of("100%"), corpus)
    index.search = timed  # type: ignore[method-assign]
    start = time.perf_counter()
    for question in corpus.questions[:TURNS]:
        searcher.search(Question(question), scope_of("100%"), corpus)
    return (time.perf_counter() - start) * 1000 / TURNS, sum(in_index) * 1000 / TURNS


def measure(work: Path, sizes: Sequence[int]) -> None:
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, running(work, sizes) as (server, targets):
        if unloaded := [target.name for target in targets if target.batches_left()]:
            raise SystemExit(f"Run `load` first for {', '.join(unloaded)}.")
        print(f"{cpu_name()}, {psutil.cpu_count()} cores; Elasticsearch heap {HEAP}\n")
        for reader in [*READERS] * 2:  # until the JVM has compiled its hot code
            pool.submit(measure_legs, Target(work, min(sizes), server.url), reader).result()
        print("| Index | Chunks | May read | Median | p95 | Long questions | Recall@50 | Memory | Disk |")
        print("| --- | --: | --: | --: | --: | --: | --: | --: | --: |")
        for target in targets:
            for reader in READERS:
                row = pool.submit(measure_legs, target, reader).result()
                if target.url:
                    row["resident"] = max(child.memory_info().rss for child in psutil.Process(server.pid).children())
                print(
                    f"| {target.kind} | {target.size:,} | {reader} | {row['median']:.1f} ms | {row['p95']:.1f} ms "
                    f"| {row['long']:.1f} ms | {row['recall']:.3f} | {row['resident'] / 1e6:,.0f} MB "
                    f"| {target.disk_bytes() / 1e6:,.0f} MB |",
                    flush=True,
                )
        print("\n| Index | Chunks | A turn's search | Of that, all its legs | Share |\n| --- | --: | --: | --: | --: |")
        for target in (target for target in targets if target.size == MAX_EMBEDDED):
            turn, legs = pool.submit(measure_turns, target).result()
            print(f"| {target.kind} | {target.size:,} | {turn:.0f} ms | {legs:.0f} ms | {legs / turn:.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["load", "measure"])
    parser.add_argument("work", type=lambda text: Path(text).absolute())
    parser.add_argument("folders", type=Path, nargs="*", help="evaluation sets, for the first `load`")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options = parser.parse_args()
    if any(size < BATCH or size % BATCH for size in options.sizes):
        parser.error(f"Each size must be a multiple of {BATCH}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped too
    if options.step == "load":
        load(options.work, options.folders, sorted(options.sizes))
    else:
        measure(options.work, sorted(options.sizes))


if __name__ == "__main__":
    main()
