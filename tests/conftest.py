import os
import threading

import pytest
from django.db import connections
from django.db.backends.signals import connection_created
from hypothesis import settings as hypothesis_settings

EXAMPLES = int(os.environ.get("FOOTNOTE_TEST_EXAMPLES", 100))
hypothesis_settings.register_profile("footnote", max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("footnote")

os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"  # async tests set their scenes with plain ORM calls


@pytest.fixture(autouse=True)
def _hand_back_connections():
    """An async test's ORM calls open a connection of their own, which would drain PostgreSQL's pool."""
    opened = []

    def note(connection, **_):
        if threading.current_thread() is threading.main_thread():
            opened.append(connection)

    connection_created.connect(note)
    yield
    connection_created.disconnect(note)
    for connection in opened:
        if connection is not connections["default"]:
            connection.close()


@pytest.fixture
def cast(transactional_db):
    """Two companies and their people, on an index of their own. See tests/cast.py."""
    from assistant.documents.indexes import opened
    from assistant.documents.models import SearchIndex
    from tests.cast import Cast

    yield Cast()
    for index in SearchIndex.objects.all():
        opened(index).drop()


@pytest.fixture(scope="module")
def site():
    """The address of the whole application, served on loopback."""
    from tests.site import running_site

    with running_site() as url:
        yield url


@pytest.fixture
def llm(settings):
    """A scripted LLM server on loopback that the product is set to use. See tests/fake_llm.py."""
    from tests.fake_llm import FakeLlm

    with FakeLlm() as server:
        settings.LLM_BASE_URL, settings.LLM_MODEL = server.url, "scripted"
        yield server
