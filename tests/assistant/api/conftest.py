import socket
import threading

import pytest
import uvicorn

from tests.assistant.api.clients import Program


@pytest.fixture(scope="module")
def site():
    """The whole application on a loopback port."""
    from assistant.asgi import application

    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_config=None, timeout_graceful_shutdown=2))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    server.should_exit = True
    thread.join()


@pytest.fixture
def program(site, cast, settings):
    """Makes a token for a member, and the clients that use it."""
    settings.API_REQUESTS_PER_MINUTE = 10**6  # member ids come round again, and their counts with them
    made = []

    def acting_as(member, **options):
        made.append(Program(site, member, **options))
        return made[-1]

    yield acting_as
    for each in made:
        each.http.close()
