"""Checks that must come before Django or Channels sees a request."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from ingestion.limits import MAX_FILE_BYTES

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

LARGEST_BODY = MAX_FILE_BYTES + 1024**2  # one file and its form fields


def same_origin_only(application: Application) -> Application:
    """Refuse a socket that another site, or another port of this host, opens with the member's cookie."""

    async def guarded(scope: Message, receive: Receive, send: Send) -> None:
        origin, host = _header(scope, b"origin"), _header(scope, b"host")
        is_local = origin == f"http://{host}" and validate_host(split_domain_port(host)[0], settings.LOOPBACK_HOSTS)
        if origin and (is_local or origin == settings.PUBLIC_URL):
            await application(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    return guarded


def bounded_body(application: Application) -> Application:
    """Django spools a whole body to disk before any view can refuse it."""

    async def guarded(scope: Message, receive: Receive, send: Send) -> None:
        size = 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) <= LARGEST_BODY:
                return message
            await _refuse(send)
            return {"type": "http.disconnect"}

        declared = _header(scope, b"content-length")
        if declared.isdecimal() and int(declared) > LARGEST_BODY:
            await _refuse(send)
        else:
            await application(scope, counting, send)

    return guarded


async def _refuse(send: Send) -> None:
    body = f"This upload is over the limit of {MAX_FILE_BYTES // 1024**2} MB for one file.".encode()
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"text/plain")]})
    await send({"type": "http.response.body", "body": body})


def _header(scope: Message, name: bytes) -> str:
    return str(dict(scope["headers"]).get(name, b""), "latin-1")
