"""Getting in and out: passwords, demo personas and one-time links."""

from django.conf import settings
from django.contrib import auth
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.errors import NotFound, UserError
from assistant.tenants import links
from assistant.tenants.access import needs_first_admin, one_of
from assistant.tenants.models import Member
from assistant.tenants.signin import MemberBackend, check_credentials, demo_personas
from assistant.tenants.sso import sso_tenants
from assistant.web.requests import local_path, number, text
from assistant.web.rules import public

SECONDS_TO_CHOOSE = 300
_PROXY_HEADERS = ["Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP"]


@public
def sign_in(request: HttpRequest) -> HttpResponse:
    context = {
        "personas": _personas(request),
        "needs_first_admin": needs_first_admin(),
        "sso_tenants": sso_tenants(),
        "can_mail": bool(settings.EMAIL_HOST),
    }
    if request.method != "POST":
        return render(request, "signin/sign_in.html", context)
    try:
        accounts = check_credentials(
            text(request.POST, "email"), text(request.POST, "password"), request.META.get("REMOTE_ADDR", "")
        )
        if not accounts:
            raise UserError("That email address and password do not match.")
    except UserError as error:
        return render(request, "signin/sign_in.html", {**context, "error": error}, status=error.status)
    if len(accounts) == 1:
        return enter(request, accounts[0], text(request.GET, "next"))
    request.session.flush()
    request.session["opened"] = {str(each.id): each.get_session_auth_hash() for each in accounts}
    request.session.set_expiry(SECONDS_TO_CHOOSE)
    return render(request, "signin/choose.html", {"accounts": accounts})


@public
@require_POST
def choose_company(request: HttpRequest) -> HttpResponse:
    member = MemberBackend().get_user(number(request.POST, "account"))
    if member is None or request.session.get("opened", {}).get(str(member.id)) != member.get_session_auth_hash():
        raise NotFound("This choice has expired. Sign in again.")
    return enter(request, member, text(request.GET, "next"))


@public
@require_POST
def sign_in_as_persona(request: HttpRequest) -> HttpResponse:
    persona = one_of(_personas(request), number(request.POST, "account"), "This demo persona is not available.")
    return enter(request, persona, text(request.GET, "next"))


@public
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


@public
def join(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST uses the link up, because chat apps fetch the links that people paste."""
    invited = links.access_link(token).member
    if request.method != "POST":
        return render(request, "signin/join.html", {"invited": invited})
    name, password = text(request.POST, "name"), text(request.POST, "password")
    try:
        if invited:
            member = links.use_member_link(token, name=name, password=password)
        else:
            company, email = text(request.POST, "company"), text(request.POST, "email")
            member = links.use_setup_link(token, company=company, email=email, name=name, password=password)
    except UserError as error:
        return render(request, "signin/join.html", {"invited": invited, "error": error}, status=error.status)
    return enter(request, member, text(request.GET, "next"))


def enter(request: HttpRequest, member: Member, next_path: str) -> HttpResponse:
    request.session.flush()
    auth.login(request, member)
    record(Action.SIGNED_IN, member)
    return redirect(local_path(next_path, "/"))


def _personas(request: HttpRequest) -> QuerySet[Member]:
    """A proxy or tunnel in front of a loopback server would hand the demo's admin to all who reach it."""
    is_proxied = any(header in request.headers for header in _PROXY_HEADERS)
    return demo_personas().none() if is_proxied else demo_personas()


urlpatterns = [
    path("sign-in", sign_in, name="sign-in"),
    path("sign-in/company", choose_company, name="choose-company"),
    path("sign-in/persona", sign_in_as_persona, name="persona"),
    path("sign-out", sign_out, name="sign-out"),
    path("join/<token>", join, name="join"),
]
