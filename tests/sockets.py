"""A member's chat socket, through the whole ASGI application."""

import json
import uuid
from contextlib import asynccontextmanager

from asgiref.testing import ApplicationCommunicator
from django.conf import settings
from django.test import Client

from assistant.asgi import application

ENDED = {"done", "stopped", "failed"}


class Socket:
    def __init__(self, member, origin="http://localhost:8000"):
        self.browser = Client()
        headers = [(b"host", b"localhost:8000"), *([(b"origin", origin.encode())] if origin else [])]
        if member:
            self.browser.force_login(member)
            name = settings.SESSION_COOKIE_NAME
            headers.append((b"cookie", f"{name}={self.browser.cookies[name].value}".encode()))
        self.peer = ApplicationCommunicator(application, {"type": "websocket", "path": "/ws/chat", "headers": headers})
        self.frames = []

    async def connect(self):
        await self.peer.send_input({"type": "websocket.connect"})
        return (await self.peer.receive_output(10))["type"] == "websocket.accept"

    async def send(self, **message):
        await self.send_text(json.dumps(message))

    async def send_text(self, text):
        await self.peer.send_input({"type": "websocket.receive", "text": text})

    async def receive(self):
        output = await self.peer.receive_output(60)
        self.frames.append(json.loads(output["text"]) if "text" in output else output)
        return self.frames[-1]

    async def until(self, wanted):
        while not wanted(frame := await self.receive()):
            assert frame["type"] in {"turn", "text"}, frame
        return frame

    async def ending(self):
        return (await self.until(lambda frame: frame["type"] == "turn" and frame["turn"]["state"] in ENDED))["turn"]

    async def start(self, question, conversation=None, message_id=None):
        await self.send(type="ask", id=message_id or uuid.uuid4().hex, conversation=conversation, question=question)

    async def ask(self, question, conversation=None):
        await self.start(question, conversation)
        return await self.ending()

    def everything_received(self):
        """All but the member's own questions, which the frames repeat."""
        return json.dumps([{**f["turn"], "question": ""} if f["type"] == "turn" else f for f in self.frames])


@asynccontextmanager
async def socket_of(member, **options):
    socket = Socket(member, **options)
    assert await socket.connect()
    try:
        yield socket
    finally:
        await socket.peer.send_input({"type": "websocket.disconnect", "code": 1001})
        await socket.peer.wait()


async def ask(member, question, conversation=None):
    async with socket_of(member) as socket:
        return await socket.ask(question, conversation)
