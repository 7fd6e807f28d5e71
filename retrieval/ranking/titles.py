"""Tells apart pages whose titles differ by one word: Atlas and Atlas Pro, or Return policy and No return policy."""

from collections.abc import Iterable
from itertools import permutations

from retrieval.question.query import Query
from retrieval.text.terms import NEGATED, terms
from retrieval.types import Passage


def wrong_variants(query: Query, passages: Iterable[Passage]) -> set[str]:
    """Of each such pair that the question touches, the title that disagrees with it about that word."""
    asked = set(query.terms)
    titles = {
        title: {term for term in terms(title) if term[0] != NEGATED} for title in {each.title for each in passages}
    }
    touched = [title for title, words in titles.items() if 2 * len(words & asked) >= len(words) - 1 and words & asked]
    return {
        plain if titles[marked] - titles[plain] <= asked else marked
        for plain, marked in permutations(touched, 2)
        if titles[plain] < titles[marked] and len(titles[marked] - titles[plain]) == 1
    }
