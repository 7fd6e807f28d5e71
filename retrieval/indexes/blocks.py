"""Searches the embedded index's blocks in memory.

FTS5 stores the postings, but BM25 is worked out here. FTS5's own visits every term for every matching row, which takes
seconds for a long question, and it gives no weight to a term that half of a small tenant's chunks hold.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from retrieval.index import Hit, KeywordLeg, VectorLeg
from retrieval.types import Scope

K1, B = 1.2, 0.75  # Lucene's, so that a search server ranks alike
MAX_CACHED_TERMS = 20_000  # per block
POSTING = np.dtype([("row", np.uint16), ("count", np.uint16)])

Mask = NDArray[np.bool_]


class Block:
    """One version of a few thousand of a tenant's chunks. `db` must always be a transaction that sees this version."""

    def __init__(self, db: sqlite3.Connection, block_id: int, dimensions: int) -> None:
        self._id = block_id
        rows = db.execute(
            "SELECT id, length, labels, vector FROM chunks WHERE block_id = ? ORDER BY id", [block_id]
        ).fetchall()
        chunk_ids, lengths, labels, vectors = zip(*rows, strict=True)
        self.chunk_ids = np.array(chunk_ids, np.int64)
        self.lengths = np.array(lengths, np.float32)
        self.vectors = np.frombuffer(b"".join(vectors), np.float32).reshape(len(rows), dimensions)
        labelled = defaultdict(list)
        for row, row_labels in enumerate(json.loads(f"[{','.join(labels)}]")):
            for label in row_labels:
                labelled[label].append(row)
        self._labelled = {label: np.array(rows, np.uint16) for label, rows in labelled.items()}
        self._postings: dict[str, bytes] = {}
        self._vocabulary: dict[str, list[str]] = {}

    def mask(self, scope: Scope) -> Mask:
        mask = self._with_any(scope.principals)
        for label in scope.required:
            mask &= self._with_any(frozenset([label]))
        return mask

    def _with_any(self, labels: frozenset[str]) -> Mask:
        mask = np.zeros(len(self.chunk_ids), bool)
        for label in self._labelled.keys() & labels:
            mask[self._labelled[label]] = True
        return mask

    def postings(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[bytes]:
        """For each term, the packed POSTINGs of the chunks that hold it."""
        if len(self._postings) > MAX_CACHED_TERMS:
            self._postings = {}
        cached = self._postings
        if missing := [term for term in terms if term not in cached]:
            cached.update(zip(missing, self._read_postings(db, missing), strict=True))
        return [cached[term] for term in terms]

    def _read_postings(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[bytes]:
        # One row of text per term: Python would take far longer to fetch a row per occurrence.
        rows = db.execute(
            f"SELECT (SELECT group_concat(doc) FROM occurrences_{self._id} WHERE term = value) FROM json_each(?)",
            [json.dumps(terms)],
        )
        occurrences = [np.fromstring(chunk_ids or "", np.int64, sep=",") for (chunk_ids,) in rows]
        size = len(self.chunk_ids)
        term_starts = np.arange(len(terms) + 1) * size
        keys = np.repeat(term_starts[:-1], [len(chunk_ids) for chunk_ids in occurrences])
        keys, counts = np.unique(keys + self.chunk_ids.searchsorted(np.concatenate(occurrences)), return_counts=True)
        postings = np.empty(len(keys), POSTING)
        postings["row"], postings["count"] = keys % size, counts
        return [part.tobytes() for part in np.split(postings, keys.searchsorted(term_starts[1:-1]))]

    def vocabulary(self, db: sqlite3.Connection, initial: str) -> list[str]:
        if initial not in self._vocabulary:
            words = f"temp.words_{self._id}"
            db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {words} USING fts5vocab(main, terms_{self._id}, row)")
            rows = db.execute(f"SELECT term FROM {words} WHERE term BETWEEN ?1 AND ?1 || char(0x10FFFF)", [initial])
            self._vocabulary[initial] = [term for (term,) in rows]
        return self._vocabulary[initial]


class ScopedBlocks:
    """All of a tenant's blocks (at least one), as one searcher may see them."""

    def __init__(self, db: sqlite3.Connection, blocks: Sequence[Block], scope: Scope) -> None:
        self._db = db
        self._blocks = [(block, block.mask(scope)) for block in blocks]
        self._chunk_ids = np.concatenate([block.chunk_ids for block in blocks])

    def by_vector(self, leg: VectorLeg) -> list[Hit]:
        scores = []
        for block, mask in self._blocks:
            cosines = np.full(len(mask), -np.inf, np.float32)
            rows = mask if mask.mean() < 0.25 else slice(None)  # picking rows copies them, which pays only for a few
            cosines[rows] = np.vecdot(block.vectors[rows], leg.vector)
            scores.append(np.where(mask, cosines, -np.inf))
        return self._best(np.concatenate(scores), leg.limit)

    def by_keywords(self, leg: KeywordLeg) -> list[Hit]:
        if not leg.terms:
            return []
        repeats = Counter(leg.terms)
        packed = [block.postings(self._db, list(repeats)) for block, _ in self._blocks]
        chunk_counts = np.array([list(map(len, postings)) for postings in packed]) // POSTING.itemsize
        total, holding = len(self._chunk_ids), chunk_counts.sum(axis=0)
        weights = np.log1p((total - holding + 0.5) / (holding + 0.5)) * list(repeats.values())
        mean_length = max(sum(float(block.lengths.sum()) for block, _ in self._blocks), 1) / total
        scores = []
        for (block, mask), block_postings, counts in zip(self._blocks, packed, chunk_counts, strict=True):
            for required in block.postings(self._db, leg.required):
                mask = mask & np.isin(np.arange(len(mask)), np.frombuffer(required, POSTING)["row"])
            postings = np.frombuffer(b"".join(block_postings), POSTING)
            rows, frequencies = postings["row"].astype(np.intp), postings["count"].astype(np.float32)
            damping = K1 * (1 - B + B * block.lengths / mean_length)
            parts = np.repeat(weights, counts) * (frequencies / (frequencies + damping[rows]))
            sums = np.bincount(rows, parts, len(mask))
            scores.append(np.where(mask & (sums > 0), sums, -np.inf))
        return self._best(np.concatenate(scores), leg.limit)

    def vocabulary(self, initial: str) -> set[str]:
        """Terms that start with this character, some of which may be out of scope."""
        return set().union(*(block.vocabulary(self._db, initial) for block, mask in self._blocks if mask.any()))

    def chunk_counts(self, terms: Sequence[str]) -> dict[str, int]:
        """How many chunks in scope hold each term."""
        counts = dict.fromkeys(terms, 0)
        for block, mask in self._blocks:
            for term, postings in zip(terms, block.postings(self._db, terms), strict=True):
                if postings:
                    counts[term] += int(mask[np.frombuffer(postings, POSTING)["row"]].sum())
        return counts

    def _best(self, scores: NDArray[np.floating], limit: int) -> list[Hit]:
        rows = np.flatnonzero(scores > -np.inf)
        if len(rows) > limit:
            rows = rows[scores[rows] >= np.partition(scores[rows], -limit)[-limit]]
        rows = rows[np.lexsort((self._chunk_ids[rows], -scores[rows]))][:limit]
        return [Hit(int(self._chunk_ids[row]), float(scores[row])) for row in rows]
