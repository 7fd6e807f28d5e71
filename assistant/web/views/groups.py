"""Groups and their members."""

from collections import defaultdict

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.documents.readers import member_labels
from assistant.tenants.access import access_group, managed_groups, managed_members
from assistant.tenants.actions import delete_group, save_group
from assistant.tenants.models import Member
from assistant.web.requests import numbers, text
from assistant.web.rules import for_admins

PER_PAGE = 25


@for_admins
def overview(request: HttpRequest, admin: Member) -> HttpResponse:
    words = text(request.GET, "q").strip()[:200]
    page = Paginator(managed_groups(admin).filter(name__icontains=words), PER_PAGE).get_page(request.GET.get("page"))
    names = defaultdict(list)
    inside = managed_members(admin).filter(groups__in=list(page))
    for group_id, name, email in inside.values_list("groups", "name", "email"):
        names[group_id].append(name or email)
    rows = [(group, names[group.id]) for group in page]
    return render(request, "people/groups.html", {"page": page, "rows": rows, "words": words})


@for_admins
def edit(request: HttpRequest, admin: Member, group_id: int | None = None) -> HttpResponse:
    if request.method == "POST":
        saved = save_group(text(request.POST, "name"), numbers(request.POST, "member"), actor=admin, group_id=group_id)
        messages.success(request, f"Saved {saved.name}.")
        return redirect("groups")
    group = None if group_id is None else access_group(admin, group_id)
    inside = set(group.members.values_list("id", flat=True) if group else ())
    return render(request, "people/group.html", {"group": group, "inside": inside, "members": member_labels(admin)})


@for_admins
@require_POST
def delete(request: HttpRequest, admin: Member, group_id: int) -> HttpResponse:
    delete_group(group_id, actor=admin)
    messages.success(request, "Deleted the group.")
    return redirect("groups")


urlpatterns = [
    path("groups", overview, name="groups"),
    path("groups/new", edit, name="new-group"),
    path("groups/<int:group_id>", edit, name="group"),
    path("groups/<int:group_id>/delete", delete, name="delete-group"),
]
