"""What only the embedded index promises."""

import sqlite3
from contextlib import closing

import pytest

from retrieval.index import IndexUnavailable
from retrieval.indexes import sqlite
from retrieval.indexes.sqlite import SqliteIndex
from tests.contracts.entries import DIMENSIONS, both_legs, entry, scope, visible


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a folder?#" / "index.sqlite3"


@pytest.fixture
def index(path):
    index = SqliteIndex(path, DIMENSIONS)
    index.create()
    return index


@pytest.mark.parametrize("erase", [lambda index: index.delete(1, [7]), lambda index: index.delete_tenant(1)])
def test_deleted_text_is_gone_from_the_disk(index, path, erase):
    def on_disk():
        return b"".join(file.read_bytes() for file in path.parent.iterdir())

    secret = entry(7, "refund zebracorn")
    with closing(sqlite3.connect(path)) as other:  # keeps the write-ahead log from being removed
        other.execute("SELECT * FROM blocks").fetchall()
        for batch in ([secret, entry(8)], [entry(n) for n in range(10, 400)], [secret]):
            index.put(1, batch)
        assert b"zebracorn" in on_disk()
        erase(index)
        assert b"zebracorn" not in on_disk()
        assert secret.vector.tobytes() not in on_disk()


def test_another_tenants_chunks_move_no_score(index):
    index.put(1, [entry(1, "refund policy"), entry(2, "invoice")])
    before = index.search(scope(), both_legs())
    index.put(2, [entry(n) for n in range(10, 60)])
    assert index.search(scope(), both_legs()) == before


def test_during_an_import_a_search_reads_only_the_block_that_changed(index, path, monkeypatch):
    monkeypatch.setattr(sqlite, "BLOCK_SIZE", 2)
    importer = SqliteIndex(path, DIMENSIONS)
    importer.put(1, [entry(n) for n in range(1, 8)])
    assert visible(index) == set(range(1, 8))
    read, block = [], sqlite.Block
    monkeypatch.setattr(sqlite, "Block", lambda *arguments: read.append(arguments) or block(*arguments))
    importer.put(1, [entry(8)])
    assert visible(index) == set(range(1, 9))
    assert len(read) == 1


def test_a_damaged_file_is_an_error_and_not_an_empty_index(index, path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(IndexUnavailable, match=r"index\.sqlite3"):
        index.search(scope(), both_legs())
