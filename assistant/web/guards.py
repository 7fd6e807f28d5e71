"""Checks that must come before Django or Channels sees a request."""

from django.conf import settings
from django.http import HttpResponse
from django.http.request import split_domain_port, validate_host

from assistant.transport import LARGEST_UPLOAD, Application, Message, bounded_body, header
from ingestion.limits import MAX_FILE_BYTES, MB


def is_local_origin(origin: str, host: str) -> bool:
    """Whether a page of this very server, opened on loopback, makes the request."""
    return origin == f"http://{host}" and validate_host(split_domain_port(host)[0], settings.LOOPBACK_HOSTS)


def is_same_origin(scope: Message) -> bool:
    """Another site, or another port of this host, could open a socket with the member's cookie."""
    origin = header(scope, "origin")
    return bool(origin) and (origin == settings.PUBLIC_URL or is_local_origin(origin, header(scope, "host")))


def one_upload_at_most(application: Application) -> Application:
    message = f"This upload is over the limit of {MAX_FILE_BYTES // MB} MB for one file."
    return bounded_body(application, LARGEST_UPLOAD, lambda: HttpResponse(message, "text/plain", 413))
