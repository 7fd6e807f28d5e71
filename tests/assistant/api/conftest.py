import pytest

from tests.assistant.api.clients import Program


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
