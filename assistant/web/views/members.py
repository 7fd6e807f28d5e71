"""Inviting members, resetting their passwords, changing their roles and deactivating leavers."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.errors import UserError
from assistant.tenants.access import access_member, managed_members
from assistant.tenants.actions import ensure_member, update_member
from assistant.tenants.links import LINK_LIFETIME, issue_member_link
from assistant.tenants.models import Member
from assistant.web.requests import choice, text
from assistant.web.rules import for_admins


@for_admins
def overview(request: HttpRequest, admin: Member) -> HttpResponse:
    members = managed_members(admin).order_by("-is_active", "email").prefetch_related("groups")
    return render(request, "people/members.html", {"members": members, "link_days": LINK_LIFETIME.days})


@for_admins
@require_POST
def invite(request: HttpRequest, admin: Member) -> HttpResponse:
    role = choice(request.POST, "role", Member.Role)
    member = ensure_member(text(request.POST, "email"), role, actor=admin)
    if member.has_usable_password() or member.role != role:
        raise UserError(f"{member.email} is already in the list below. Change their role or make a link there.")
    return _link_for(request, member, admin)


@for_admins
@require_POST
def link(request: HttpRequest, admin: Member, member_id: int) -> HttpResponse:
    return _link_for(request, access_member(admin, member_id), admin)


@for_admins
@require_POST
def update(request: HttpRequest, admin: Member, member_id: int) -> HttpResponse:
    role = choice(request.POST, "role", Member.Role) if "role" in request.POST else None
    active = request.POST["active"] == "yes" if "active" in request.POST else None
    update_member(member_id, role=role, active=active, actor=admin)
    member = access_member(admin, member_id)
    if active:
        messages.success(request, f"{member.display_name} is active again, and needs a new link to sign in.")
    else:
        messages.success(request, f"{member.display_name} is now {f'an {role}' if role else 'deactivated'}.")
    return redirect("members")


def _link_for(request: HttpRequest, member: Member, admin: Member) -> HttpResponse:
    url = request.build_absolute_uri(settings.PUBLIC_URL + issue_member_link(member.id, actor=admin))
    return JsonResponse({"link": url, "member": member.display_name})


urlpatterns = [
    path("members", overview, name="members"),
    path("members/invite", invite, name="invite"),
    path("members/<int:member_id>/link", link, name="member-link"),
    path("members/<int:member_id>", update, name="update-member"),
]
