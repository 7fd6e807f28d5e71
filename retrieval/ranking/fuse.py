"""Reciprocal rank fusion."""

from collections import defaultdict
from collections.abc import Iterable

RRF_K = 60


def fuse(rankings: Iterable[Iterable[int]]) -> list[int]:
    """Merge rankings of chunk ids into one, best first."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, chunk_id in enumerate(ranking, start=1):
            scores[chunk_id] += 1 / (RRF_K + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)
