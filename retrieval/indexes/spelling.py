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
    ranked = sorted((OSA.distance(term, word), -count, word) for word, count in chunk_counts.items() if count)
    # As many edits as the shorter word has letters would turn it into anything.
    return [word for edits, _, word in ranked if edits < min(len(term), len(word))][:MAX_SUGGESTIONS]
