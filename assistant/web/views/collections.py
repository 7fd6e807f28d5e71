"""Collections and who they are shared with."""

from collections import Counter

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.documents.access import access_collection, readable_documents
from assistant.documents.collections import default_collection, delete_collection, mark_collection, save_collection
from assistant.documents.readers import collections_with_audiences, granted, possible_readers
from assistant.tenants.models import Member
from assistant.web.requests import text
from assistant.web.rules import for_admins


@for_admins
def overview(request: HttpRequest, admin: Member) -> HttpResponse:
    default_collection(admin)
    counted = readable_documents(admin).values_list("collection_id", "follows_collection").annotate(size=Count("*"))
    sizes = Counter({(collection_id, follows): count for collection_id, follows, count in counted})
    rows = [
        (each, audience, sizes[each.id, True] + sizes[each.id, False], sizes[each.id, False])
        for each, audience in collections_with_audiences(admin)
    ]
    return render(request, "collections/collections.html", {"rows": rows})


@for_admins
def edit(request: HttpRequest, admin: Member, collection_id: int | None = None) -> HttpResponse:
    if request.method == "POST":
        name, principals = text(request.POST, "name"), request.POST.getlist("principal")
        saved = save_collection(name, principals, actor=admin, collection_id=collection_id)
        mark_collection(saved.id, customer_safe="customer_safe" in request.POST, actor=admin)
        messages.success(request, f"Saved {saved.name}.")
        return redirect("collections")
    collection = None if collection_id is None else access_collection(admin, collection_id)
    context = {
        "collection": collection,
        "granted": granted(collection) if collection else set(),
        "possible_readers": possible_readers(admin),
    }
    return render(request, "collections/edit.html", context)


@for_admins
@require_POST
def delete(request: HttpRequest, admin: Member, collection_id: int) -> HttpResponse:
    delete_collection(collection_id, actor=admin)
    messages.success(request, "Deleted the collection.")
    return redirect("collections")


urlpatterns = [
    path("collections", overview, name="collections"),
    path("collections/new", edit, name="new-collection"),
    path("collections/<int:collection_id>", edit, name="collection"),
    path("collections/<int:collection_id>/delete", delete, name="delete-collection"),
]
