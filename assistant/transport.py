"""ASGI requests before Django sees them. Pages and the API both bound a body here."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from django.http import HttpResponse

from ingestion.limits import MAX_FILE_BYTES, MB

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

LARGEST_UPLOAD = MAX_FILE_BYTES + MB  # one file and its form fields


def header(scope: Message, name: str) -> str:
    return str(dict(scope["headers"]).get(name.encode(), b""), "latin-1")


async def send_response(response: HttpResponse, send: Send) -> None:
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})


def bounded_body(application: Application, most_bytes: int, refusal: Callable[[], HttpResponse]) -> Application:
    """Django spools a whole body to disk before any view can refuse it. Past the bound, it sees a client that left."""

    async def bounded(scope: Message, receive: Receive, send: Send) -> None:
        size = 0

        async def counting() -> Message:
            nonlocal size
            if size <= most_bytes:
                message = await receive()
                if (size := size + len(message.get("body", b""))) <= most_bytes:
                    return message
                await send_response(refusal(), send)
            return {"type": "http.disconnect"}

        async def unless_refused(message: Message) -> None:
            if size <= most_bytes:
                await send(message)

        if (declared := header(scope, "content-length")).isdecimal() and int(declared) > most_bytes:
            await send_response(refusal(), send)
        else:
            await application(scope, counting, unless_refused)

    return bounded
