from contextlib import ExitStack

import pytest

from assistant.sources import runs
from tests.assistant.sources.scene import TEN, list_pages, text
from tests.ingestion.connectors.fakes import FakeConfluence, FakeZendesk, Server, html


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(runs, "FIRST_PAUSE_SECONDS", 0)


@pytest.fixture
def serve(settings):
    """Start a fake on loopback, and allow it as an operator would."""
    with ExitStack() as servers:

        def start(kind):
            server = servers.enter_context(kind())
            settings.ALLOWED_PRIVATE_HOSTS = [*settings.ALLOWED_PRIVATE_HOSTS, server.host]
            return server

        yield start


@pytest.fixture
def site(serve):
    """Ten pages, /1 to /10, in a sitemap and linked from the home page."""
    server = serve(Server)
    server.pages = {f"/{number}": html(f"Page {number}", text(number)) for number in TEN}
    server.pages["/"] = html("Home", "Welcome to the help pages.", links=list(server.pages))
    list_pages(server, TEN)
    return server


@pytest.fixture
def zendesk(serve):
    server = serve(FakeZendesk)
    for number in TEN:
        server.put(number, f"Page {number}", f"<p>{text(number)}</p>")
    return server


@pytest.fixture
def confluence(serve):
    server = serve(FakeConfluence)
    for number in TEN:
        server.put(number, f"Page {number}", f"<p>{text(number)}</p>", parent=1 if number > 1 else None)
    return server
