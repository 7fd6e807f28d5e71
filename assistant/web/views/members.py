"""Inviting members, resetting their passwords, changing their roles and deactivating leavers."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.errors import UserError
from assistant.tenants.access import access_member, managed_members
from assistant.tenants.actions import ensure_member, update_member
from assistant.tenants.links import LINK_LIFETIME, issue_member_link
from assistant.tenants.mail import mail_link
from assistant.tenants.models import Member
from assistant.web.requests import choice, text
from assistant.web.rules import for_admins

PER_PAGE = 25
ROLES = {
    Member.Role.AGENT: "Asks questions, and reads what is shared with them.",
    Member.Role.LEAD: "Also manages content, in the collections that are shared with them.",
    Member.Role.ADMIN: "Reads and manages everything, including members, sharing and settings.",
}


@for_admins
def overview(request: HttpRequest, admin: Member) -> HttpResponse:
    members = managed_members(admin).order_by("-is_active", "email").prefetch_related("groups")
    if words := text(request.GET, "q").strip()[:200]:
        members = members.filter(Q(email__icontains=words) | Q(name__icontains=words))
    page = Paginator(members, PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "people/members.html", {"page": page, "words": words, "roles": ROLES})


@for_admins
@require_POST
def invite(request: HttpRequest, admin: Member) -> HttpResponse:
    role = choice(request.POST, "role", Member.Role)
    member = ensure_member(text(request.POST, "email"), role, actor=admin)
    if member.has_joined or member.role != role:
        raise UserError(
            f"{member.email} is already a member. Find them below, and choose Edit to change their role or make a link."
        )
    return _link_for(request, member, admin)


@for_admins
@require_POST
def link(request: HttpRequest, admin: Member, member_id: int) -> HttpResponse:
    return _link_for(request, access_member(admin, member_id), admin)


@for_admins
def edit(request: HttpRequest, admin: Member, member_id: int) -> HttpResponse:
    member = access_member(admin, member_id)
    if request.method != "POST":
        return render(request, "people/member.html", {"member": member, "roles": ROLES})
    if "active" not in request.POST:
        update_member(member_id, role=choice(request.POST, "role", Member.Role), actor=admin)
        messages.success(request, f"Saved the role of {member.display_name}.")
    elif request.POST["active"] == "yes":
        update_member(member_id, active=True, actor=admin)
        messages.success(request, f"Reactivated {member.display_name}. Their old password no longer works.")
    else:
        update_member(member_id, active=False, actor=admin)
        messages.success(request, f"Deactivated {member.display_name}.")
    return redirect("members")


def _link_for(request: HttpRequest, member: Member, admin: Member) -> HttpResponse:
    link_path = issue_member_link(member.id, actor=admin)
    note = f"It works once, for {LINK_LIFETIME.days} days, and is shown only now."
    return JsonResponse(
        {
            "link": request.build_absolute_uri(settings.PUBLIC_URL + link_path),
            "member": member.display_name,
            "note": f"{note} {mail_link(member, link_path) or 'Send it to them yourself.'}",
        }
    )


urlpatterns = [
    path("members", overview, name="members"),
    path("members/invite", invite, name="invite"),
    path("members/<int:member_id>/link", link, name="member-link"),
    path("members/<int:member_id>", edit, name="member"),
]
