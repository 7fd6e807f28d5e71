"""Probes for an orchestrator, and metrics for whoever holds the token."""

from django.conf import settings
from django.db import DatabaseError
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST

from assistant.documents.indexes import live_index, probe
from assistant.operations.metrics import exposition
from assistant.web.rules import public
from retrieval.index import IndexUnavailable


@public
def alive(request: HttpRequest) -> HttpResponse:
    return _plain("ok")


@public
def ready(request: HttpRequest) -> HttpResponse:
    """Whether a question can be answered. That needs neither Redis nor a worker."""
    try:
        probe(live_index())
    except DatabaseError:
        return _plain("the database is unavailable", 503)
    except IndexUnavailable:
        return _plain("the index is unavailable", 503)
    return _plain("ok")


@public
def metrics(request: HttpRequest) -> HttpResponse:
    offered = request.headers.get("Authorization", "")
    if not (settings.METRICS_TOKEN and constant_time_compare(offered, f"Bearer {settings.METRICS_TOKEN}")):
        raise Http404
    return HttpResponse(exposition(), content_type=CONTENT_TYPE_LATEST)


def _plain(text: str, status: int = 200) -> HttpResponse:
    return HttpResponse(f"{text}\n", content_type="text/plain", status=status)


urlpatterns = [path("healthz", alive), path("readyz", ready), path("metrics", metrics)]
