"""Adding documents from the browser, one file to a request, and following their progress."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST

from assistant.documents.access import NO_SUCH_DOCUMENT, access_collection, in_care_of
from assistant.documents.actions import retry_documents
from assistant.documents.arrivals import Upload, unpacked
from assistant.documents.collections import default_collection
from assistant.documents.library import progress_of
from assistant.documents.paths import clean_path
from assistant.documents.readers import collections_with_audiences
from assistant.documents.uploads import Collision, OnCollision, add_documents
from assistant.errors import UserError
from assistant.tenants.access import one_of
from assistant.tenants.models import Member
from assistant.web.requests import choice, number, numbers, optional_number, text
from assistant.web.rules import for_managers
from ingestion.extract import SUPPORTED_SUFFIXES
from ingestion.limits import MAX_FILE_BYTES


@for_managers
def upload_page(request: HttpRequest, manager: Member) -> HttpResponse:
    default = default_collection(manager)
    replaced_id = optional_number(request.GET, "replace")
    context = {
        "collections": collections_with_audiences(manager),
        "chosen_id": optional_number(request.GET, "collection") or default.id,
        "replaced": None if replaced_id is None else one_of(in_care_of(manager), replaced_id, NO_SUCH_DOCUMENT),
        "suffixes": ",".join(sorted({*SUPPORTED_SUFFIXES, ".zip"})),
        "most_bytes": MAX_FILE_BYTES,
    }
    return render(request, "library/upload.html", context)


@for_managers
@require_POST
def upload(request: HttpRequest, manager: Member) -> HttpResponse:
    """A ZIP holds many files, so the reply lists what was taken, what collides and what was refused."""
    collection = access_collection(manager, number(request.POST, "collection"))
    on_collision = choice(request.POST, "on_collision", OnCollision, OnCollision.ASK)
    if not (files := request.FILES.getlist("file")):
        raise UserError("The upload holds no file.")
    name = clean_path(text(request.POST, "path") or files[0].name or "")
    reply: dict[str, list[Any]] = {"documents": [], "collisions": [], "refusals": []}

    def readable() -> Iterator[Upload]:
        for each in unpacked(Upload(path=name, data=files[0].read(), changed=_changed(request))):
            if isinstance(each, UserError):
                reply["refusals"].append(str(each))
            else:
                yield each

    for _, result in add_documents(collection, readable(), on_collision, actor=manager):
        if isinstance(result, UserError):
            reply["collisions" if isinstance(result, Collision) else "refusals"].append(str(result))
        else:
            reply["documents"].append({"id": result[0].id, "path": result[0].path, "change": result[1]})
    return JsonResponse(reply)


@for_managers
def progress(request: HttpRequest, manager: Member) -> HttpResponse:
    """Read from the database, so any web process can answer. A document that is gone is left out."""
    documents = in_care_of(manager).filter(id__in=numbers(request.GET, "document")).select_related("latest")
    statuses = {
        each.document.id: render_to_string("library/status.html", {"progress": each})
        for each in progress_of(manager, documents)
    }
    return JsonResponse({"statuses": statuses})


@for_managers
@require_POST
def retry(request: HttpRequest, manager: Member) -> HttpResponse:
    retry_documents(numbers(request.POST, "document"), actor=manager)
    return JsonResponse({})


def _changed(request: HttpRequest) -> datetime | None:
    """When the file was last saved, by its owner's clock."""
    if milliseconds := optional_number(request.POST, "changed"):
        return datetime.fromtimestamp(min(milliseconds / 1000, timezone.now().timestamp()), UTC)
    return None


urlpatterns = [
    path("library/add", upload_page, name="upload"),
    path("library/upload", upload, name="upload-file"),
    path("library/progress", progress, name="progress"),
    path("library/retry", retry, name="retry-documents"),
]
