"""django-allauth speaks the protocol. Accounts and sessions stay ours, so its adapter ends each flow itself."""

from datetime import timedelta
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from requests import RequestException

from assistant.errors import Forbidden, UserError
from assistant.tenants.sso import admit
from assistant.web.views.signin import enter

SESSION_LIFETIME = timedelta(hours=12)  # the provider is asked again each working day, and may have let the member go


class MembersOnly(DefaultSocialAccountAdapter):
    def list_apps(
        self, request: HttpRequest, provider: str | None = None, client_id: str | None = None
    ) -> list[SocialApp]:
        return [
            SocialApp(
                provider="openid_connect",
                provider_id=slug,
                name=slug,
                client_id=each["client_id"],
                secret=each["client_secret"],
                settings={"server_url": each["issuer"], "oauth_pkce_enabled": True},
            )
            for slug, each in settings.SSO_PROVIDERS.items()
            if provider in {None, "openid_connect", slug}
        ]

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        token, about = (sociallogin.account.extra_data.get(part, {}) for part in ("id_token", "userinfo"))
        if not token.get("sub") or about.get("sub") != token["sub"]:
            raise Forbidden("Your provider's answer does not say who you are.")
        member = admit(sociallogin.account.provider, about | token)
        response = enter(request, member, sociallogin.state.get("next") or "")
        request.session.set_expiry(timezone.now() + SESSION_LIFETIME)
        raise ImmediateHttpResponse(response)

    def on_authentication_error(self, request: HttpRequest, *args: Any, **details: Any) -> NoReturn:
        if details.get("exception"):
            raise UserError("The provider did not confirm the sign-in. An admin should check the client id and secret.")
        raise UserError("The sign-in was cancelled, refused or left too long. Start it again.")


def to_provider(request: HttpRequest, slug: str, next_path: str) -> HttpResponse:
    adapter = OpenIDConnectOAuth2Adapter(request, slug)
    try:
        # Some providers send groups only for this scope, and others refuse a scope that they do not list.
        groups = ["groups"] if "groups" in adapter.openid_config.get("scopes_supported", []) else []
        scope = ["openid", "profile", "email", *groups]
        return adapter.get_provider().redirect(request, process="login", next_url=next_path, scope=scope)
    except RequestException:
        raise UserError("The sign-in provider cannot be reached. An admin should check its issuer URL.") from None
