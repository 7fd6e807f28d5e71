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
from assistant.documents.access import NO_SUCH_DOCUMENT
from assistant.documents.library import Filter, Format, Order, Status
from assistant.documents.models import Chunk, Document
from assistant.documents.readers import audiences, collections_with_audiences, granted, possible_readers, readers_of
from assistant.errors import UserError
from assistant.tenants.access import one_of
from assistant.tenants.models import Member
from assistant.web.paging import page_of
from assistant.web.requests import choice, local_path, number, numbers, optional_number, text
from assistant.web.rules import for_admins, for_managers, for_members

PER_PAGE = 50
COPIES_SHOWN = 20


@for_members
def browse(request: HttpRequest, member: Member) -> HttpResponse:
    wanted, managing = _filter(request), member.is_manager and request.GET.get("as") != "reader"
    documents = library.listed_documents(member, wanted, managing=managing)
    page = page_of(request, documents, PER_PAGE, Document.objects.select_related("current", "latest"))
    context: dict[str, Any] = {"page": page, "filter": wanted, "formats": Format, "statuses": Status, "orders": Order}
    context["granted"] = set()
    if managing:
        context |= _for_managing(member, list(page))
    return render(request, "library/library.html", {**context, "managing": managing})


@for_managers
def manage(request: HttpRequest, manager: Member, document_id: int) -> HttpResponse:
    document = one_of(library.in_care_of(manager), document_id, NO_SUCH_DOCUMENT)
    chunks = Chunk.objects.filter(version_id=document.current_id or 0).order_by("ordinal")
    context = {
        **_for_managing(manager, [document]),
        "document": document,
        "granted": granted(document),
        "readers": readers_of(manager, document) if manager.is_admin else [],
        "copies": library.copies_of(manager, document)[:COPIES_SHOWN],
        "versions": document.versions.order_by("-id"),
        "page": Paginator(chunks, PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "library/manage.html", context)


@for_managers
@require_POST
def move(request: HttpRequest, manager: Member) -> HttpResponse:
    ids = _selected(request, manager)
    actions.move_documents(
        ids,
        number(request.POST, "collection"),
        adopt_access=request.POST.get("readers") == "adopt",
        adopt_safety="adopt_safety" in request.POST,
        actor=manager,
    )
    return _done(request, "Moved", ids)


@for_managers
@require_POST
def mark(request: HttpRequest, manager: Member) -> HttpResponse:
    ids, safe = _selected(request, manager), {"yes": True, "follow": None}.get(text(request.POST, "safe"), False)
    actions.mark_documents(ids, customer_safe=safe, actor=manager)
    return _done(request, "Marked", ids)


@for_admins
@require_POST
def share(request: HttpRequest, admin: Member) -> HttpResponse:
    ids, follow = _selected(request, admin), request.POST.get("readers") == "follow"
    actions.share_documents(ids, None if follow else request.POST.getlist("principal"), actor=admin)
    return _done(request, "Changed who can read", ids)


@for_managers
@require_POST
def archive(request: HttpRequest, manager: Member) -> HttpResponse:
    ids, restore = _selected(request, manager), "restore" in request.POST
    actions.archive_documents(ids, archived=not restore, actor=manager)
    return _done(request, "Restored" if restore else "Archived", ids)


@for_managers
@require_POST
def delete(request: HttpRequest, manager: Member) -> HttpResponse:
    ids = _selected(request, manager)
    actions.delete_documents(ids, actor=manager)
    return _done(request, "Deleted", ids)


def _filter(request: HttpRequest) -> Filter:
    return Filter(
        words=text(request.GET, "q").strip(),
        format=choice(request.GET, "type", Format, Format.ANY),
        order=choice(request.GET, "order", Order, Order.ADDED),
        collection_id=optional_number(request.GET, "collection"),
        status=choice(request.GET, "status", Status, Status.ANY),
    )


def _for_managing(manager: Member, documents: list[Document]) -> dict[str, Any]:
    prefetch_related_objects(documents, "grants", "collection__grants")
    return {
        "rows": list(zip(library.progress_of(manager, documents), audiences(manager, documents), strict=True)),
        "repeated": library.repeated_digests(manager, documents),
        "collections": collections_with_audiences(manager),
        "possible_readers": possible_readers(manager) if manager.is_admin else {},
    }


def _selected(request: HttpRequest, manager: Member) -> list[int]:
    """The ticked documents, or all that match the filter if they are still as many as the manager was told."""
    if (expected := optional_number(request.POST, "matching")) is None:
        ids = numbers(request.POST, "document")
    else:
        ids = list(library.listed_documents(manager, _filter(request), managing=True).values_list("id", flat=True))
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
    path("library/mark", mark, name="mark-documents"),
    path("library/share", share, name="share-documents"),
    path("library/archive", archive, name="archive-documents"),
    path("library/delete", delete, name="delete-documents"),
]
