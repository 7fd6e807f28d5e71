"""A company's instructions, retention and limits, and erasing a member or the company."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.documents.files import stored_bytes
from assistant.errors import UserError
from assistant.operations.erase import erase_member, request_erasure
from assistant.operations.policies import LONGEST_INSTRUCTIONS, Policies, save_policies
from assistant.tenants.models import Member
from assistant.web.requests import optional_number, text
from assistant.web.rules import for_admins


@for_admins
def policies(request: HttpRequest, admin: Member) -> HttpResponse:
    if request.method != "POST":
        context = {"tenant": admin.tenant, "stored": stored_bytes(admin.tenant), "longest": LONGEST_INSTRUCTIONS}
        return render(request, "settings/company.html", context)
    chosen = Policies(
        instructions=text(request.POST, "instructions").replace("\r\n", "\n").strip(),
        retention_days=optional_number(request.POST, "retention_days"),
        storage_megabytes=optional_number(request.POST, "storage_megabytes"),
        questions_per_day=optional_number(request.POST, "questions_per_day"),
    )
    save_policies(chosen, actor=admin)
    messages.success(request, "Saved.")
    return redirect("company")


@for_admins
@require_POST
def erase_company(request: HttpRequest, admin: Member) -> HttpResponse:
    if text(request.POST, "name").strip() != admin.tenant.name:
        raise UserError(f"Nothing was erased. Type {admin.tenant.name} to confirm.")
    request_erasure(admin.tenant)
    return redirect("sign-in")


@for_admins
@require_POST
def erase_one_member(request: HttpRequest, admin: Member, member_id: int) -> HttpResponse:
    erase_member(member_id, actor=admin)
    messages.success(request, "Erased the member and their conversations.")
    return redirect("members")


urlpatterns = [
    path("company", policies, name="company"),
    path("company/erase", erase_company, name="erase-company"),
    path("members/<int:member_id>/erase", erase_one_member, name="erase-member"),
]
