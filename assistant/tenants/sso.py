"""From what a tenant's OpenID provider asserts to a member. Nobody joins this way: an admin invites them first."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.errors import Forbidden
from assistant.tenants.actions import normal_email
from assistant.tenants.models import Group, Member, Tenant
from assistant.text import storable


def sso_tenants() -> QuerySet[Tenant]:
    return Tenant.objects.filter(slug__in=settings.SSO_PROVIDERS, kind=Tenant.Kind.COMPANY).order_by("name")


@transaction.atomic
def admit(tenant_slug: str, claims: Mapping[str, Any]) -> Member:
    people = Member.objects.select_for_update(of=["self"]).filter(
        tenant__in=sso_tenants().filter(slug=tenant_slug), kind=Member.Kind.PERSON, is_active=True
    )
    issuer = settings.SSO_PROVIDERS[tenant_slug]["issuer"]
    identity = f"{issuer} {claims['sub']}"
    member = people.filter(sso_identity=identity).first()
    if member is None:
        if str(claims.get("email_verified", True)).lower() != "true":
            raise Forbidden("Your provider has not verified your email address.")
        # An address finds a member only once. Whoever is given it next is somebody else.
        unclaimed = people.exclude(sso_identity__startswith=f"{issuer} ")
        if (member := unclaimed.filter(email=normal_email(str(claims.get("email") or ""))).first()) is None:
            raise Forbidden("You have no account here. Ask an admin to invite the address that your provider has.")
        member.sso_identity = identity
        member.name = member.name or " ".join(storable(str(claims.get("name") or "")).split())[:80]
    if member.has_usable_password():
        member.set_unusable_password()  # a password would go on working after the provider has let them go
    member.save()
    member.links.all().delete()
    _map_groups(member, claims.get("groups") or [])
    return member


def _map_groups(member: Member, claim: str | list[object]) -> None:
    """No claim means no groups, because some providers leave an empty one out. Keycloak writes a path."""
    named = {str(name).removeprefix("/").casefold() for name in ([claim] if isinstance(claim, str) else claim)}
    groups = Group.objects.filter(tenant_id=member.tenant_id)
    wanted = {group.id for group in groups if group.name.casefold() in named}
    groups.filter(id__in=wanted, synced=False).update(synced=True)
    held = set(member.groups.filter(synced=True).values_list("id", flat=True))
    if wanted != held:
        member.groups.remove(*held - wanted)
        member.groups.add(*wanted - held)
        record(Action.GROUPS_MAPPED, member, joined=sorted(wanted - held), left=sorted(held - wanted))
