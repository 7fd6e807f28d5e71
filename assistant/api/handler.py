"""Django without the pages' middleware: no cookie counts here, and no request waits for a thread per layer."""

from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from assistant.api.errors import ApiError

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class ApiHandler(ASGIHandler):
    def load_middleware(self, is_async: bool = False) -> None:
        none: list[object] = []
        self._view_middleware = self._template_response_middleware = self._exception_middleware = none
        self._middleware_chain = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        request.urlconf = "assistant.api.urls"
        response = await super().get_response_async(request)
        if response.status_code == 405:  # django-ninja words this one itself
            allowed = response["Allow"]
            response = ApiError(405, f"This address takes {allowed}.").response()
            response["Allow"] = allowed
        for name, value in _HEADERS.items():
            response[name] = value
        return response
