"""Supplies each index in turn: the embedded one always, and a server whenever its URL is set."""

import os
from uuid import uuid4

import pytest

from retrieval.indexes import ServerOptions, open_index
from tests.contracts.entries import DIMENSIONS

SERVERS = {
    name: url
    for name in ("elasticsearch", "opensearch")
    if (url := os.environ.get(f"FOOTNOTE_TEST_{name.upper()}_URL"))
}


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", ["sqlite", *SERVERS])


@pytest.fixture
def reopen(backend, tmp_path):
    """Opens the test's index afresh, as another process would."""
    name = f"footnote-test-{uuid4().hex}"
    server = ServerOptions(SERVERS[backend], shards=2) if backend in SERVERS else None

    def reopen(suffix="", dimensions=DIMENSIONS):
        opened[suffix] = open_index(name + suffix, dimensions, folder=tmp_path, server=server)
        return opened[suffix]

    opened = {}
    yield reopen
    for index in opened.values():
        index.drop()


@pytest.fixture
def index(reopen):
    index = reopen()
    index.create()
    return index
