"""One member's browser, socket, token and command line. Each method returns all the text that came back."""

import io
import json
import uuid
from contextlib import ExitStack, suppress

from django.conf import settings
from django.core.management import CommandError, call_command
from websockets import ConnectionClosed
from websockets.sync.client import connect

from tests.assistant.api.clients import Program
from tests.assistant.permissions.world import member_of
from tests.assistant.web.scenes import JSON, signed_in
from tests.sockets import ENDED


class Visitor:
    """Keeps its session, token and open socket through every change, as a member's tabs would."""

    def __init__(self, site, person):
        self._member, self._open = member_of(person), ExitStack()
        self._browser, self._program = signed_in(self._member), Program(site, self._member)
        self._open.enter_context(self._program.http)
        cookie = self._browser.cookies[settings.SESSION_COOKIE_NAME]
        self._handshake = {"origin": site, "additional_headers": {"Cookie": f"{cookie.key}={cookie.value}"}}
        self._socket = None

    def close(self):
        self._open.close()

    def page(self, path, form=None, *, json=False):
        response = (
            self._browser.get(path, headers=JSON if json else {}) if form is None else self._browser.post(path, form)
        )
        assert response.status_code in {200, 302, 401, 403, 404}, path
        return f"{response.headers} {response.getvalue().decode()}"

    def api(self, path, body=None):
        headers = {"Accept": "application/json, text/event-stream"}
        response = self._program.http.request("POST" if body else "GET", path, json=body, headers=headers)
        assert response.status_code in {200, 401, 403, 404}, response.text
        return f"{response.headers} {response.text}"

    def tool(self, name, **arguments):
        call = {"name": name, "arguments": arguments}
        return self.api("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})

    def command(self, *arguments):
        output, acting = io.StringIO(), ["--tenant", self._member.tenant.slug, "--user", self._member.email]
        try:
            call_command(*arguments, *acting, stdout=output, stderr=output)
        except CommandError as error:
            output.write(str(error))
        return output.getvalue()

    def socket(self, **message):
        """Return the frames, and the turn as it ended if there is one."""
        frames = []
        with suppress(ConnectionClosed):
            if self._socket is None:
                address = f"{self._program.site.replace('http', 'ws')}/ws/chat"
                self._socket = self._open.enter_context(connect(address, proxy=None, **self._handshake))
            self._socket.send(json.dumps({"id": uuid.uuid4().hex} | message if "turn" not in message else message))
            while not frames or frames[-1]["type"] != "error":
                frames.append(frame := json.loads(self._socket.recv(60)))
                if frame["type"] == "turn" and frame["turn"]["state"] in ENDED:
                    assert frame["turn"]["state"] == "done", frame
                    return json.dumps(frames), frame["turn"]
        return json.dumps(frames), None
