"""The ASGI application that `footnote serve` runs."""

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application
from django.urls import path

from assistant.web.consumers import ChatConsumer
from assistant.web.guards import bounded_body, same_origin_only

_sockets = CookieMiddleware(URLRouter([path("ws/chat", ChatConsumer.as_asgi())]))
application = ProtocolTypeRouter(
    {"http": bounded_body(get_asgi_application()), "websocket": same_origin_only(_sockets)}  # type: ignore[arg-type]
)
