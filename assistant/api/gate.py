"""The way into all three interfaces. Host, token, rate and size are checked before a body is taken in."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from importlib import import_module
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from assistant.api.caller import Caller
from assistant.api.errors import ApiError, explained
from assistant.api.handler import ApiHandler
from assistant.api.rates import count_request
from assistant.tenants.models import Token
from assistant.tenants.tokens import use_token
from assistant.threads import in_query_thread
from ingestion.limits import MAX_FILE_BYTES, MB

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

PUBLIC_PATHS = {"/api/v1/docs", "/api/v1/openapi.json"}
MCP_PATHS = {"/mcp", "/mcp/"}
UPLOAD_PATH = "/api/v1/documents"
LARGEST_BODY = 2 * MB
LARGEST_UPLOAD = MAX_FILE_BYTES + MB  # one file and its form fields

_django: Any = ApiHandler()


def is_api(path: str) -> bool:
    return path.startswith(("/api/", "/v1/")) or path in MCP_PATHS


async def serve_api(scope: Message, receive: Receive, send: Send) -> None:
    path, headers = scope["path"], {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    client = _Client(receive, send, LARGEST_UPLOAD if path == UPLOAD_PATH else LARGEST_BODY)
    try:
        origin = _own_origin(headers, is_mcp=path in MCP_PATHS)
        if path not in PUBLIC_PATHS:
            token = await in_query_thread(_admit, headers.get("authorization", ""))
            scope["caller"] = Caller(token, origin, client.left)
        if (declared := headers.get("content-length", "")).isdecimal() and int(declared) > client.most_bytes:
            raise _too_large()
        application = await _mcp() if path in MCP_PATHS else _django
    except Exception as error:
        await _refuse(explained(error), send)
        return
    try:
        await application(scope, client.receive, client.send)
    finally:
        client.leave()
    if client.sent_too_much:
        await _refuse(_too_large(), send)


class _Client:
    """Counts the body as it comes in, and then listens for the client to hang up."""

    def __init__(self, receive: Receive, send: Send, most_bytes: int) -> None:
        self._receive, self._send, self.most_bytes, self._bytes = receive, send, most_bytes, 0
        self._listener: asyncio.Future[Message] | None = None
        self.left = asyncio.Event()

    @property
    def sent_too_much(self) -> bool:
        return self._bytes > self.most_bytes

    async def receive(self) -> Message:
        if self._listener:
            await self.left.wait()
        elif not self.sent_too_much:
            message = await self._receive()
            self._bytes += len(message.get("body", b""))
            if not message.get("more_body"):
                self._listener = asyncio.ensure_future(self._receive())
                self._listener.add_done_callback(lambda _: self.left.set())
            if not self.sent_too_much:
                return message
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if not self.sent_too_much:
            await self._send(message)

    def leave(self) -> None:
        if self._listener:
            self._listener.cancel()


def _too_large() -> ApiError:
    return ApiError(413, f"A request can have {LARGEST_BODY // MB} MB, and a file {MAX_FILE_BYTES // MB} MB.")


def _own_origin(headers: dict[str, str], *, is_mcp: bool) -> str:
    host = headers.get("host", "")
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        raise ApiError(400, "Footnote is not served at this address. The operator must set FOOTNOTE_PUBLIC_URL to it.")
    origin = settings.PUBLIC_URL or f"http://{host}"
    if is_mcp and headers.get("origin", origin) != origin:  # as the MCP specification demands
        raise ApiError(403, "A page of another site cannot call this server.")
    return origin


def _admit(authorization: str) -> Token:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise ApiError(401, "Send an API token in the header `Authorization: Bearer TOKEN`.")
    if (token := use_token(secret.strip())) is None:
        raise ApiError(401, "This token is unknown, expired or revoked. Make a new one on the API tokens page.")
    count_request(token.member_id)
    return token


async def _mcp() -> Any:
    """The SDK takes most of a second to import, so only an install that uses MCP pays for it."""
    return (await in_query_thread(import_module, "assistant.api.mcp")).serve_mcp


async def _refuse(error: ApiError, send: Send) -> None:
    response = error.response()
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
