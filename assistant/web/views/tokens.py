"""API tokens. Members manage their own, and admins see and revoke all."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.tenants.models import Member
from assistant.tenants.tokens import make_token, managed_tokens, revoke_token
from assistant.web.requests import optional_number, text
from assistant.web.rules import for_members

PAGE_SIZE = 50


@for_members
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    page = Paginator(managed_tokens(member), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "people/tokens.html", {"page": page})


@for_members
@require_POST
def make(request: HttpRequest, member: Member) -> HttpResponse:
    read_only, days = text(request.POST, "access") != "write", optional_number(request.POST, "days")
    return JsonResponse({"token": make_token(text(request.POST, "name"), actor=member, read_only=read_only, days=days)})


@for_members
@require_POST
def revoke(request: HttpRequest, member: Member, token_id: int) -> HttpResponse:
    messages.success(request, f"Revoked “{revoke_token(token_id, actor=member).name}”.")
    return redirect("tokens")


urlpatterns = [
    path("tokens", overview, name="tokens"),
    path("tokens/new", make, name="make-token"),
    path("tokens/<int:token_id>/revoke", revoke, name="revoke-token"),
]
