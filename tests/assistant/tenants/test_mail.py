import email
import email.policy
import queue
import re
import socket

import pytest
from aiosmtpd.controller import Controller

from assistant.tenants.links import access_link
from assistant.threads import in_background


@pytest.fixture
def mailbox(settings):
    """A real SMTP server on loopback."""
    received = queue.Queue()

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.put(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Handler(), hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.PUBLIC_URL = "127.0.0.1", port, "https://help.acme.example"
    yield received
    server.stop()


def owner_of_link(message):
    return access_link(re.search(r"https://help\.acme\.example/join/(\S+)", message.get_content())[1]).member


def test_an_invitation_is_mailed(cast, client, mailbox):
    client.force_login(cast.admin)
    reply = client.post("/members/invite", {"email": "new@acme.example", "role": "agent"}).json()
    message = mailbox.get(timeout=5)
    assert (message["To"], message["Subject"]) == ("new@acme.example", "Join Acme on Footnote")
    assert owner_of_link(message).email == "new@acme.example"
    assert "mailed to new@acme.example" in reply["note"]


def test_the_link_is_still_shown_when_mail_fails(cast, client, mailbox, settings):
    settings.EMAIL_USE_TLS = True  # which this server does not offer
    client.force_login(cast.admin)
    reply = client.post(f"/members/{cast.agent.id}/link").json()
    assert "could not be mailed" in reply["note"]
    assert access_link(reply["link"].rpartition("/")[2]).member == cast.agent


def test_a_reset_request_tells_nothing_and_is_throttled(cast, client, mailbox):
    def request(address):
        return client.post("/sign-in/forgot", {"email": address})

    assert "on its way" in request("nobody@acme.example").text
    assert "on its way" in request("Agent@acme.example").text
    assert owner_of_link(mailbox.get(timeout=5)) == cast.agent
    assert [request("nobody@acme.example").status_code for _ in range(5)] == [200] * 4 + [429]
    in_background(lambda: mailbox.put("nothing more"))
    assert mailbox.get(timeout=5) == "nothing more"
