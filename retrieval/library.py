"""An index as one searcher may see it, for the length of one search."""

from collections.abc import Sequence

from retrieval.index import Index, KeywordLeg, Leg
from retrieval.types import Passage, PassageStore, Scope

Scores = dict[int, float]  # by chunk id, best first


class Library:
    """The index lags behind revocations and new versions, so a hit counts only once the store has handed it out."""

    def __init__(self, index: Index, scope: Scope, store: PassageStore) -> None:
        self._index, self._scope, self._store = index, scope, store
        self.passages: dict[int, Passage] = {}  # every readable hit so far
        self.degraded = False

    def search(self, legs: Sequence[Leg]) -> list[Scores]:
        results = self._index.search(self._scope, legs) if legs else []
        self.degraded |= not all(result.complete for result in results)
        if new := {hit.chunk_id for result in results for hit in result.hits} - self.passages.keys():
            self.passages |= {passage.chunk_id: passage for passage in self._store.load(sorted(new))}
        return [{hit.chunk_id: hit.score for hit in each.hits if hit.chunk_id in self.passages} for each in results]

    def near_terms(self, terms: Sequence[str]) -> dict[str, list[str]]:
        """Straight from the index: pass them through `examples` before anyone sees them."""
        return self._index.near_terms(self._scope, list(dict.fromkeys(terms))) if terms else {}

    def examples(self, terms: Sequence[str]) -> dict[str, list[Passage]]:
        """For each term, a few passages that hold it."""
        found = self.search([KeywordLeg(terms=[term], limit=3) for term in terms])
        return {term: [self.passages[chunk_id] for chunk_id in hits] for term, hits in zip(terms, found, strict=True)}

    def around(self, passages: Sequence[Passage], *, before: int, after: int) -> dict[tuple[int, int], Passage]:
        """The chunks near these, by version and ordinal."""
        places = {
            (passage.document_id, ordinal)
            for passage in passages
            for ordinal in range(max(passage.ordinal - before, 0), passage.ordinal + after + 1)
        }
        return {
            (near.version_id, near.ordinal): near for near in (self._store.load_at(sorted(places)) if places else [])
        }
