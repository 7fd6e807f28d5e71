"""These tests get their `services` fixture from `python -m tests.stack.run`."""

from contextlib import ExitStack

import pytest

from tests.fake_llm import FakeLlm
from tests.stack.deployment import Deployment
from tests.stack.install import new_install


@pytest.fixture(scope="session")
def llm_server():
    with FakeLlm() as server:
        yield server


@pytest.fixture
def llm(llm_server):
    llm_server.hung_up.clear()
    yield llm_server
    llm_server.say("The passages say so [1].")


@pytest.fixture(scope="session")
def stack(services, llm_server):
    with ExitStack() as cleanup:
        install = new_install(services, cleanup, "DATABASE", "REDIS", "ELASTICSEARCH", "STORAGE")
        install.settings |= {"LLM_BASE_URL": llm_server.url, "LLM_MODEL": "scripted", "METRICS_TOKEN": "scraper"}
        yield Deployment(install, cleanup)


@pytest.fixture
def admin(stack):
    return stack.visitor().join(stack.install)


@pytest.fixture
def cleanup():
    with ExitStack() as cleanup:
        yield cleanup
