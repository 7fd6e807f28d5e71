"""Behind an https:// public URL, tells Django which requests came over TLS, so that it redirects only the others."""

from django.conf import settings
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from assistant.web.guards import is_local_origin


class SchemeMiddleware(MiddlewareMixin):
    """Footnote speaks plain HTTP, so to redirect all that no proxy vouches for would loop behind many proxies."""

    def process_request(self, request: HttpRequest) -> None:
        meta = request.META
        says_plain = meta.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip().lower() == "http"
        # An inner proxy may call its own hop plain. Browsers send Sec-Fetch-* only over TLS or to loopback.
        if not says_plain or "HTTP_SEC_FETCH_MODE" in meta:
            meta["HTTP_X_FORWARDED_PROTO"] = "https"
        if is_local_origin(meta.get("HTTP_ORIGIN", ""), meta.get("HTTP_HOST", "")):
            meta["HTTP_ORIGIN"] = settings.PUBLIC_URL  # or the CSRF check would take its http:// for another site
