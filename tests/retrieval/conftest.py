from pathlib import Path

import pytest

from tests.retrieval.shelf import Shelf

DEMO = Path(__file__).parents[2] / "assistant" / "demo" / "documents" / "halcyon"


@pytest.fixture(scope="session")
def _demo_shelf(tmp_path_factory):
    documents = {path.name: path.read_text(encoding="utf-8") for path in sorted(DEMO.rglob("*.*"))}
    return Shelf(tmp_path_factory.mktemp("demo"), documents)


@pytest.fixture
def demo(_demo_shelf):
    """The help centre and runbooks of the demo's router maker."""
    yield _demo_shelf
    _demo_shelf.revoked.clear()
