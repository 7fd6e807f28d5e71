"""The library: finding documents, and changing one or many."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.documents import actions, library
from assistant.documents.access import access_document, managed_collections
from assistant.documents.library import Filter, Format, Order, Status
from assistant.documents.models import Chunk, Document
from assistant.documents.readers import Audiences, granted, possible_readers, readers_of
from assistant.errors import UserError
from assistant.tenants.models import Member
from assistant.web.requests import choice, local_path, number, numbers, optional_number, text
from assistant.web.rules import for_admins, for_members

PER_PAGE = 50
COPIES_SHOWN = 20


@for_members
def browse(request: HttpRequest, member: Member) -> HttpResponse:
    wanted = _filter(request)
    page = Paginator(library.listed_documents(member, wanted), PER_PAGE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {"page": page, "filter": wanted, "formats": Format, "statuses": Status, "orders": Order}
    if member.is_admin:
        context |= _for_managing(member, list(page))
    return render(request, "library/library.html", context)


@for_admins
def manage(request: HttpRequest, admin: Member, document_id: int) -> HttpResponse:
    document = access_document(admin, document_id)
    chunks = Chunk.objects.filter(version_id=document.current_id or 0).order_by("ordinal")
    context = {
        **_for_managing(admin, [document]),
        "document": document,
        "granted": granted(document),
        "readers": readers_of(admin, document),
        "copies": library.copies_of(admin, document)[:COPIES_SHOWN],
        "versions": document.versions.order_by("-id"),
        "page": Paginator(chunks, PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "library/manage.html", context)


@for_admins
@require_POST
def move(request: HttpRequest, admin: Member) -> HttpResponse:
    ids, adopt = _selected(request, admin), request.POST.get("readers") == "adopt"
    actions.move_documents(ids, number(request.POST, "collection"), adopt_access=adopt, actor=admin)
    return _done(request, "Moved", ids)


@for_admins
@require_POST
def share(request: HttpRequest, admin: Member) -> HttpResponse:
    ids, follow = _selected(request, admin), request.POST.get("readers") == "follow"
    actions.share_documents(ids, None if follow else request.POST.getlist("principal"), actor=admin)
    return _done(request, "Changed who can read", ids)


@for_admins
@require_POST
def archive(request: HttpRequest, admin: Member) -> HttpResponse:
    ids, restore = _selected(request, admin), "restore" in request.POST
    actions.archive_documents(ids, archived=not restore, actor=admin)
    return _done(request, "Restored" if restore else "Archived", ids)


@for_admins
@require_POST
def delete(request: HttpRequest, admin: Member) -> HttpResponse:
    ids = _selected(request, admin)
    actions.delete_documents(ids, actor=admin)
    return _done(request, "Deleted", ids)


def _filter(request: HttpRequest) -> Filter:
    return Filter(
        words=text(request.GET, "q").strip(),
        format=choice(request.GET, "type", Format, Format.ANY),
        order=choice(request.GET, "order", Order, Order.ADDED),
        collection_id=optional_number(request.GET, "collection"),
        status=choice(request.GET, "status", Status, Status.ANY),
    )


def _for_managing(admin: Member, documents: list[Document]) -> dict[str, Any]:
    prefetch_related_objects(documents, "grants", "collection__grants")
    audiences, repeated = Audiences(admin), library.repeated_digests(admin, documents)
    return {
        "rows": [(each, audiences.describe(each.document)) for each in library.progress_of(admin, documents)],
        "repeated": repeated,
        "collections": [
            (each, audiences.describe(each)) for each in managed_collections(admin).prefetch_related("grants")
        ],
        "possible_readers": possible_readers(admin),
    }


def _selected(request: HttpRequest, admin: Member) -> list[int]:
    """The ticked documents, or all that match the filter if they are still as many as the admin was told."""
    if (expected := optional_number(request.POST, "matching")) is None:
        ids = numbers(request.POST, "document")
    else:
        ids = list(library.listed_documents(admin, _filter(request)).values_list("id", flat=True))
        if len(ids) != expected:
            raise UserError("The list has changed since you selected it. Reload the page and select again.")
    if not ids:
        raise UserError("Select a document first.")
    return ids


def _done(request: HttpRequest, verb: str, ids: list[int]) -> HttpResponse:
    messages.success(request, f"{verb} {len(ids):,} document{pluralize(len(ids))}.")
    return redirect(local_path(text(request.POST, "back"), "library"))


urlpatterns = [
    path("library", browse, name="library"),
    path("library/<int:document_id>/manage", manage, name="manage-document"),
    path("library/move", move, name="move-documents"),
    path("library/share", share, name="share-documents"),
    path("library/archive", archive, name="archive-documents"),
    path("library/delete", delete, name="delete-documents"),
]
