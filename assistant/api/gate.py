"""The way into all three interfaces. Host, token, rate and size are checked before a body is taken in."""

import asyncio
from importlib import import_module
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.http.request import split_domain_port, validate_host

from assistant.api.caller import Caller
from assistant.api.errors import ApiError, explained
from assistant.api.handler import ApiHandler
from assistant.api.rates import count_request
from assistant.tenants.models import Token
from assistant.tenants.tokens import use_token
from assistant.threads import in_query_thread
from assistant.transport import LARGEST_UPLOAD, Message, Receive, Send, bounded_body, header, send_response
from ingestion.limits import MAX_FILE_BYTES, MB

PUBLIC_PATHS = {"/api/v1/docs", "/api/v1/openapi.json"}
MCP_PATHS = {"/mcp", "/mcp/"}
UPLOAD_PATH = "/api/v1/documents"
LARGEST_BODY = 2 * MB

_django: Any = ApiHandler()


def is_api(path: str) -> bool:
    return path.startswith(("/api/", "/v1/")) or path in MCP_PATHS


async def serve_api(scope: Message, receive: Receive, send: Send) -> None:
    path, client = scope["path"], _Client(receive)
    try:
        origin = _own_origin(scope)
        if path not in PUBLIC_PATHS:
            token = await in_query_thread(_admit, header(scope, "authorization"))
            scope["caller"] = Caller(token, origin, client.left)
        application = await _mcp() if path in MCP_PATHS else _django
    except Exception as error:
        await send_response(explained(error).response(), send)
        return
    most_bytes = LARGEST_UPLOAD if path == UPLOAD_PATH else LARGEST_BODY
    try:
        await bounded_body(application, most_bytes, _too_large)(scope, client.receive, send)
    finally:
        client.leave()


class _Client:
    """Once the body is in, listens for the client to hang up."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._listener: asyncio.Future[Message] | None = None
        self.left = asyncio.Event()

    async def receive(self) -> Message:
        if self._listener:
            await self.left.wait()
            return {"type": "http.disconnect"}
        message = await self._receive()
        if not message.get("more_body"):
            self._listener = asyncio.ensure_future(self._receive())
            self._listener.add_done_callback(lambda _: self.left.set())
        return message

    def leave(self) -> None:
        if self._listener:
            self._listener.cancel()


def _too_large() -> HttpResponse:
    message = f"A request can have {LARGEST_BODY // MB} MB, and a file {MAX_FILE_BYTES // MB} MB."
    return ApiError(413, message).response()


def _own_origin(scope: Message) -> str:
    host = header(scope, "host")
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        raise ApiError(400, "Footnote is not served at this address. The operator must set FOOTNOTE_PUBLIC_URL to it.")
    origin = settings.PUBLIC_URL or f"http://{host}"
    if scope["path"] in MCP_PATHS and header(scope, "origin") not in {"", origin}:  # as the MCP specification demands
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
