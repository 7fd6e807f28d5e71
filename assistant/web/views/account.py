"""A member's own account."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from assistant.errors import UserError
from assistant.tenants.links import set_password
from assistant.tenants.models import Member
from assistant.tenants.signin import check_credentials
from assistant.web.requests import text
from assistant.web.rules import for_members


@for_members
def account(request: HttpRequest, member: Member) -> HttpResponse:
    if request.method != "POST":
        return render(request, "people/account.html")
    # Through the sign-in throttle, so that an unlocked screen is no place to guess the password.
    if member not in check_credentials(member.email, text(request.POST, "current"), request.META["REMOTE_ADDR"]):
        raise UserError("That is not your current password.")
    set_password(member, text(request.POST, "password"))
    update_session_auth_hash(request, member)
    messages.success(request, "Changed your password, and signed you out everywhere else.")
    return redirect("account")


urlpatterns = [path("account", account, name="account")]
