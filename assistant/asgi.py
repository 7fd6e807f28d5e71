"""The ASGI application that `footnote serve` runs."""

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application
from django.urls import path

from assistant.api.gate import is_api, serve_api
from assistant.transport import Message, Receive, Send
from assistant.web.consumers import ChatConsumer
from assistant.web.guards import one_upload_at_most, same_origin_only

_pages = one_upload_at_most(get_asgi_application())  # type: ignore[arg-type]
_sockets = CookieMiddleware(URLRouter([path("ws/chat", ChatConsumer.as_asgi())]))


async def _http(scope: Message, receive: Receive, send: Send) -> None:
    await (serve_api if is_api(scope["path"]) else _pages)(scope, receive, send)


application = ProtocolTypeRouter({"http": _http, "websocket": same_origin_only(_sockets)})
