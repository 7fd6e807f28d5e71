"""Checking passwords, under a throttle, and turning a session back into a member."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.hashers import make_password
from django.db.models import Q, QuerySet
from django.utils import timezone

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.errors import Throttled
from assistant.tenants.actions import normal_email
from assistant.tenants.models import Member, SignInAttempt

THROTTLE_MINUTES = 15
# The tightest limit is for one account from one address, so a stranger's guesses do not lock its owner out.
TRIES_FOR_ACCOUNT_AT_ADDRESS = 5
TRIES_FOR_ACCOUNT = 50
TRIES_FOR_ADDRESS = 200


class MemberBackend(BaseBackend):
    def get_user(self, user_id: int) -> Member | None:
        kinds = [Member.Kind.PERSON, Member.Kind.PERSONA] if settings.DEMO_SIGN_IN else [Member.Kind.PERSON]
        return Member.objects.select_related("tenant").filter(id=user_id, is_active=True, kind__in=kinds).first()


def check_credentials(email: str, password: str, address: str) -> list[Member]:
    """Return the accounts that these open: none, one, or one in each of several tenants."""
    email = normal_email(email)
    attempt = count_attempt(email, address)
    people = Member.objects.filter(email=email, kind=Member.Kind.PERSON, is_active=True).select_related("tenant")
    accounts = [member for member in people if member.has_usable_password()]
    if not accounts:
        make_password(password)  # an unknown address takes as long as a wrong password
    opened = [member for member in accounts if member.check_password(password)]
    if opened:
        # Opening one tenant's account must not reset the guesses made at another tenant's.
        forgiven = Q(email=email, address=attempt.address) if opened == accounts else Q(id=attempt.id)
        SignInAttempt.objects.filter(forgiven).delete()
    else:
        for member in accounts:
            record(Action.SIGN_IN_FAILED, member, address=attempt.address)
    return opened


def demo_personas() -> QuerySet[Member]:
    personas = Member.objects.filter(kind=Member.Kind.PERSONA, is_active=True).select_related("tenant").order_by("id")
    return personas if settings.DEMO_SIGN_IN else personas.none()


def count_attempt(email: str, address: str) -> SignInAttempt:
    email, address = email[:254], address[:64]
    attempts = SignInAttempt.objects
    attempts.filter(time__lt=timezone.now() - timedelta(minutes=THROTTLE_MINUTES)).delete()
    attempt = attempts.create(email=email, address=address)  # before the check, so that parallel guesses all count
    if (
        attempts.filter(email=email, address=address).count() > TRIES_FOR_ACCOUNT_AT_ADDRESS
        or attempts.filter(email=email).count() > TRIES_FOR_ACCOUNT
        or attempts.filter(address=address).count() > TRIES_FOR_ADDRESS
    ):
        attempt.delete()
        raise Throttled(f"Too many failed sign-ins. Wait {THROTTLE_MINUTES} minutes, or ask an admin for a reset link.")
    return attempt
