"""What "near" means in `Index.near_terms`, so that every index suggests the same terms."""

from collections.abc import Collection, Mapping

from rapidfuzz import process
from rapidfuzz.distance import OSA

MAX_EDITS = 2
MAX_SUGGESTIONS = 5


def within_reach(term: str, vocabulary: Collection[str]) -> list[str]:
    """The words of the vocabulary at most MAX_EDITS from the term. Swapping two neighbours is one edit."""
    matches = process.extract(term, vocabulary, scorer=OSA.distance, score_cutoff=MAX_EDITS, limit=None)
    return [word for word, _, _ in matches]


def nearest(term: str, chunk_counts: Mapping[str, int]) -> list[str]:
    """The best candidates, given how many chunks in scope hold each."""
    found = [word for word, count in chunk_counts.items() if count]
    if term in found:
        return [term]
    return sorted(found, key=lambda word: (OSA.distance(term, word), -chunk_counts[word], word))[:MAX_SUGGESTIONS]
