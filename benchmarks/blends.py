"""As many chunks as a benchmark needs, with no more embedding than 10,000 real ones take.

Each further chunk blends the vectors and the words of two of those.
"""

import json
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from tqdm import tqdm

from ingestion.extract import extract
from retrieval import models
from retrieval.text.entries import embedding_text
from retrieval.types import Vector

BATCH = 10_000
QUESTIONS = 360
MODELS = user_cache_path("footnote") / "models"

Chunk = tuple[str, tuple[str, ...], str]  # title, headings, text


@dataclass
class Corpus:
    """Chunks 0 to BATCH - 1 and the questions. Every later chunk follows from its number."""

    chunks: list[Chunk]
    vectors: Vector
    questions: list[str]
    question_vectors: Vector

    def recipes(self, batch: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each chunk of the batch: two real chunks, and the first one's share."""
        if batch == 0:
            return np.arange(BATCH), np.arange(BATCH), np.ones(BATCH)
        random = np.random.default_rng(batch)
        return random.integers(BATCH, size=BATCH), random.integers(BATCH, size=BATCH), random.uniform(0.5, 0.8, BATCH)

    def batch_vectors(self, batch: int) -> Vector:
        first, second, share = self.recipes(batch)
        blends = self.vectors[first] * share[:, None] + self.vectors[second] * (1 - share[:, None])
        return (blends / np.linalg.norm(blends, axis=1, keepdims=True)).astype(np.float32)

    def blend(self, first: int, second: int, share: float) -> Chunk:
        title, headings, text = self.chunks[first]
        return title, headings, splice(text, self.chunks[second][2], share)


def splice(first: Any, second: Any, share: float) -> Any:
    return first[: round(len(first) * share)] + second[round(len(second) * share) :]


def stored_corpus(work: Path, folders: Sequence[Path] = ()) -> Corpus:
    """The first call makes it from the folders, which are in the format of `footnote evaluate`."""
    if not (stored := work / "corpus.pickle").exists():
        work.mkdir(parents=True, exist_ok=True)
        stored.write_bytes(pickle.dumps(vars(_build(folders))))
    return Corpus(**pickle.loads(stored.read_bytes()))


def _build(folders: Sequence[Path]) -> Corpus:
    found = (
        (row["title"], tuple(chunk.headings), chunk.text)
        for row in _rows(folders, "corpus.jsonl")
        for chunk in extract("document.md", row["text"].encode()).chunks
    )
    chunks = list(islice(found, BATCH))
    questions = [row["text"] for row in _rows(folders, "queries.jsonl")][:QUESTIONS]
    if len(chunks) < BATCH or len(questions) < QUESTIONS:
        raise SystemExit(f"Give more evaluation sets: this takes {BATCH} chunks and {QUESTIONS} questions.")
    embedder = models.load_embedder(models.DEFAULT_EMBEDDER, MODELS)
    texts = [embedding_text(*chunk) for chunk in chunks]
    vectors = [embedder.embed_passages(texts[n : n + 100]) for n in tqdm(range(0, BATCH, 100), "Embedding")]
    return Corpus(chunks, np.vstack(vectors), questions, embedder.embed_queries(questions))


def _rows(folders: Sequence[Path], name: str) -> list[dict[str, str]]:
    rows = [json.loads(line) for folder in folders for line in (folder / name).read_bytes().splitlines()]
    return [rows[n] for n in np.random.default_rng(0).permutation(len(rows))]
