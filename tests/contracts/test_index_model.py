"""Every index agrees with a few lines of plain Python."""

import math
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from retrieval.index import KeywordLeg, VectorLeg
from tests.contracts.entries import direction, entry, keywords, scope

texts = st.lists(st.sampled_from(["refund", "ord-1002", "2.4.1", "no", "退款"]), max_size=5).map(" ".join)
label_sets = st.frozensets(st.sampled_from(["everyone", "group:1", "in:5"]))
tenants = st.sampled_from([1, 2])
slots = st.integers(0, 9)
puts = st.tuples(tenants, st.dictionaries(slots, st.tuples(texts, label_sets), max_size=6))
deletes = st.tuples(tenants, st.lists(slots, max_size=4))
scopes = st.builds(
    scope, tenant_id=tenants, principals=label_sets.filter(bool), required=st.sampled_from([(), ["in:5"]])
)


def is_in_scope(chunk, within):
    return bool(chunk.labels & within.principals) and within.required <= chunk.labels


def bm25(chunk, terms, chunks):
    damping = 1.2 * (0.25 + 0.75 * len(chunk.terms) / np.mean([len(other.terms) for other in chunks]))
    holding = {term: sum(term in other.terms for other in chunks) for term in terms}
    weights = {term: math.log(1 + (len(chunks) - n + 0.5) / (n + 0.5)) for term, n in holding.items()}
    return sum(weights[term] * chunk.terms.count(term) / (chunk.terms.count(term) + damping) for term in terms)


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr("retrieval.indexes.sqlite.BLOCK_SIZE", 3)


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(st.tuples(puts | deletes, scopes, texts, st.sampled_from(["", "no"])), min_size=3, max_size=6))
def test_any_run_of_writes_leaves_what_a_dict_would(index, steps):
    held = {1: {}, 2: {}}
    seeds = count(1)
    for tenant_id in held:
        index.delete_tenant(tenant_id)
    for (tenant_id, change), within, question, required in steps:
        if isinstance(change, dict):
            chunks = [entry(100 * tenant_id + slot, *change[slot], direction(next(seeds))) for slot in change]
            index.put(tenant_id, chunks)
            held[tenant_id] |= {chunk.chunk_id: chunk for chunk in chunks}
        else:
            chunk_ids = [100 * tenant_id + slot for slot in change]
            index.delete(tenant_id, chunk_ids)
            held[tenant_id] = {n: chunk for n, chunk in held[tenant_id].items() if n not in chunk_ids}

        leg = keywords(question, required=required)
        by_keyword, by_vector = index.search(within, [leg, VectorLeg(vector=direction(0), limit=10)])
        readable = [chunk for chunk in held[within.tenant_id].values() if is_in_scope(chunk, within)]
        matching = [chunk for chunk in readable if {*leg.terms} & {*chunk.terms} and {*leg.required} <= {*chunk.terms}]
        assert sorted(hit.chunk_id for hit in by_keyword.hits) == sorted(chunk.chunk_id for chunk in matching)
        cosines = {chunk.chunk_id: chunk.vector @ direction(0) for chunk in readable}
        assert {hit.chunk_id: hit.score for hit in by_vector.hits} == pytest.approx(cosines, abs=1e-3)
        assert list(index.labels(tenant_id)) == sorted((n, chunk.labels) for n, chunk in held[tenant_id].items())


def test_keyword_scores_are_bm25_over_the_whole_tenant(index):
    random = np.random.default_rng(0)

    def words(size):
        return [f"word{n}" for n in random.zipf(1.3, size) % 200]

    # Lucene rounds the length of a chunk of more than 40 terms.
    chunks = [entry(n, " ".join(words(random.integers(3, 40))), [f"group:{n % 2}"]) for n in range(1, 90)]
    index.put(1, chunks)
    for size in (1, 5, 60):
        terms = [*words(size), "word1"]
        [result] = index.search(scope(principals=["group:1"]), [KeywordLeg(terms=terms, limit=10)])
        scores = {chunk.chunk_id: bm25(chunk, terms, chunks) for chunk in chunks if "group:1" in chunk.labels}
        best = sorted(scores.values(), reverse=True)[:10]
        scale = best[0] / result.hits[0].score  # Elasticsearch multiplies every score by k1 + 1
        assert [hit.score * scale for hit in result.hits] == pytest.approx(best, rel=1e-4)
        assert [scores[hit.chunk_id] for hit in result.hits] == pytest.approx(best, rel=1e-4)
