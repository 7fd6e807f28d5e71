"""Groups and their members."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.tenants.access import access_group, managed_groups, managed_members
from assistant.tenants.actions import delete_group, save_group
from assistant.tenants.models import Member
from assistant.web.requests import numbers, text
from assistant.web.rules import for_admins


@for_admins
def overview(request: HttpRequest, admin: Member) -> HttpResponse:
    return render(request, "people/groups.html", {"groups": managed_groups(admin).prefetch_related("members")})


@for_admins
def edit(request: HttpRequest, admin: Member, group_id: int | None = None) -> HttpResponse:
    if request.method == "POST":
        saved = save_group(text(request.POST, "name"), numbers(request.POST, "member"), actor=admin, group_id=group_id)
        messages.success(request, f"Saved {saved.name}.")
        return redirect("groups")
    group = None if group_id is None else access_group(admin, group_id)
    context = {"group": group, "inside": set(group.members.all() if group else ()), "members": managed_members(admin)}
    return render(request, "people/group.html", context)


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
