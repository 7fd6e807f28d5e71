"""Short ways to write an index's input."""

import numpy as np

from retrieval.index import IndexEntry, KeywordLeg, VectorLeg
from retrieval.types import Scope

DIMENSIONS = 16


def unit(values):
    return (values / np.linalg.norm(values)).astype(np.float32)


def direction(seed, dimensions=DIMENSIONS):
    return unit(np.random.default_rng(seed).normal(size=dimensions))


def entry(chunk_id, text="refund", labels=("everyone",), vector=None):
    vector = direction(chunk_id) if vector is None else vector
    return IndexEntry(chunk_id=chunk_id, terms=text.split(), vector=vector, labels=frozenset(labels))


def scope(*, tenant_id=1, principals=("everyone",), required=()):
    return Scope(tenant_id=tenant_id, principals=frozenset(principals), required=frozenset(required))


def keywords(text, limit=10, required=""):
    return KeywordLeg(terms=text.split(), limit=limit, required=required.split())


def both_legs(text="refund", limit=10):
    return [keywords(text, limit), VectorLeg(vector=direction(0), limit=limit)]


def ranked(index, leg, within=None):
    [result] = index.search(within or scope(), [leg])
    assert result.complete
    return [hit.chunk_id for hit in result.hits]


def visible(index, within=None, limit=10):
    """The ids that the scope finds, which must be the same by keyword and by vector."""
    by_keyword, by_vector = (set(ranked(index, leg, within)) for leg in both_legs(limit=limit))
    assert by_keyword == by_vector
    return by_keyword
