import numpy as np
import pytest

from assistant import backends
from assistant.documents import actions
from assistant.documents.indexes import live_index, opened, probe
from assistant.documents.models import ChunkVector, SearchIndex
from assistant.jobs.queue import chores
from assistant.operations import reindex as rebuilding
from assistant.operations.drift import find_drift
from assistant.operations.reindex import reindex
from retrieval.index import IndexUnavailable
from retrieval.models import ModelError
from tests.cast import REFUND_QUESTION, REFUNDS, found, run_jobs


class Narrowed:
    """Stands for another model: the real one's leading dimensions, reversed."""

    def __init__(self, real, dimensions):
        self.real, self.dimensions, self.name = real, dimensions, f"other-{dimensions}"

    def embed_queries(self, texts):
        rows = self.real.embed_queries(texts)[:, self.dimensions - 1 :: -1]
        return np.ascontiguousarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    embed_passages = embed_queries

    def __getattr__(self, name):
        return getattr(self.real, name)


@pytest.mark.parametrize("dimensions", [384, 128])
def test_a_new_model_answers_only_once_all_its_vectors_are_in(cast, settings, monkeypatch, dimensions):
    cast.upload("refunds.md", REFUNDS)
    doomed = cast.upload("doomed.md", "# Old refund rules\n\nA refund used to take a month.")
    old, load = live_index(), backends.embedder
    other = Narrowed(load(old.model), dimensions)
    monkeypatch.setattr(backends, "embedder", lambda name: other if name == other.name else load(name))
    settings.EMBEDDING_MODEL = other.name
    assert found(cast.agent, REFUND_QUESTION)
    assert live_index().model == old.model

    def meanwhile():
        actions.delete_documents([doomed.id], actor=cast.admin)
        cast.upload("abroad.md", "# Refunds abroad\n\nA refund abroad takes ten days.")
        assert live_index() == old
        assert sorted(found(cast.agent, REFUND_QUESTION)) == ["abroad.md", "refunds.md"]

    monkeypatch.setattr(rebuilding, "finish_indexing", meanwhile)
    reindex()
    assert list(SearchIndex.objects.values_list("model", "dimensions")) == [(other.name, dimensions)]
    assert set(ChunkVector.objects.values_list("model", flat=True)) == {other.name}
    assert sorted(found(cast.agent, REFUND_QUESTION)) == ["abroad.md", "refunds.md"]
    assert not find_drift(live_index())
    with pytest.raises(IndexUnavailable):
        probe(old)


def test_a_lost_index_is_rebuilt_without_embedding(cast, monkeypatch):
    cast.upload("refunds.md", REFUNDS)
    opened(live_index()).drop()
    monkeypatch.setattr(backends.embedder(live_index().model), "embed_passages", None)
    reindex()
    assert found(cast.agent, REFUND_QUESTION) == ["refunds.md"]


def test_a_model_that_does_not_load_changes_nothing(cast, settings, monkeypatch):
    def refuse(name):
        raise ModelError(name)

    cast.upload("refunds.md", REFUNDS)
    before = live_index()
    monkeypatch.setattr(backends, "embedder", refuse)
    with pytest.raises(ModelError):
        reindex()
    run_jobs()
    assert SearchIndex.objects.get() == before


def test_a_worker_drops_the_old_index_that_a_killed_rebuild_left(cast, monkeypatch):
    cast.upload("refunds.md", REFUNDS)
    old = live_index()
    monkeypatch.setattr(rebuilding, "finish_indexing", run_jobs)
    monkeypatch.setattr(rebuilding, "drop_retired", lambda: None)
    reindex()
    assert live_index() != old

    for tidy in chores:
        tidy()
    with pytest.raises(IndexUnavailable):
        probe(old)
    assert found(cast.agent, REFUND_QUESTION) == ["refunds.md"]
