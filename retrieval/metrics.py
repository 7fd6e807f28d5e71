"""Ranking metrics with binary relevance. A document counts once, at the place of its best chunk."""

import math
from collections.abc import Collection, Hashable, Iterable


def recall_at(ranked: Iterable[Hashable], relevant: Collection[Hashable], k: int) -> float:
    return sum(rank <= k for rank in _relevant_ranks(ranked, relevant)) / len(relevant) if relevant else 0.0


def reciprocal_rank(ranked: Iterable[Hashable], relevant: Collection[Hashable]) -> float:
    return 1 / min(_relevant_ranks(ranked, relevant), default=math.inf)


def ndcg_at(ranked: Iterable[Hashable], relevant: Collection[Hashable], k: int) -> float:
    ideal = _gain(range(1, len(relevant) + 1), k)
    return _gain(_relevant_ranks(ranked, relevant), k) / ideal if ideal else 0.0


def _gain(ranks: Iterable[int], k: int) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks if rank <= k)


def _relevant_ranks(ranked: Iterable[Hashable], relevant: Collection[Hashable]) -> list[int]:
    return [rank for rank, document in enumerate(dict.fromkeys(ranked), start=1) if document in relevant]
