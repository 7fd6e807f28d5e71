from contextlib import closing

import pytest

from ingestion.connectors.http import Client
from tests.ingestion.connectors.fakes import Server


@pytest.fixture
def site():
    with Server() as server:
        yield server


@pytest.fixture
def other():
    with Server() as server:
        yield server


@pytest.fixture
def http(site):
    """May reach `site`, and no other server on loopback."""
    with closing(Client([site.host])) as client:
        yield client
