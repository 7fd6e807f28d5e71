"""What an agent does with an answer: rates it, shares it with leads, or copies it."""

from django.db import transaction
from django.utils import timezone

from assistant.chat.access import access_turn
from assistant.chat.finding.cards import mask_cards
from assistant.chat.models import Turn
from assistant.chat.totals import recount_thumb
from assistant.errors import UserError
from assistant.tenants.models import Member
from assistant.text import storable

LONGEST_REASON = 1000


@transaction.atomic
def rate_turn(turn_id: int, rating: int, reason: str = "", *, actor: Member) -> Turn:
    """A rating of 0 takes an earlier one back, along with its reason."""
    turn = _ended_turn(actor, turn_id)
    if rating not in {-1, 0, 1}:
        raise UserError("A rating is 1 (helpful), -1 (not helpful) or 0 (none).")
    if len(reason) > LONGEST_REASON:
        raise UserError(f"A reason can have {LONGEST_REASON:,} characters.")
    recount_thumb(actor.tenant_id, turn, rating)
    turn.rating, turn.reason = rating, mask_cards(storable(reason).strip()) if rating else ""
    turn.save(update_fields=["rating", "reason"])
    return turn


def share_turn(turn_id: int, shared: bool, *, actor: Member) -> Turn:
    turn = _ended_turn(actor, turn_id)
    turn.shared = shared
    turn.save(update_fields=["shared"])
    return turn


def note_copy(turn_id: int, *, actor: Member) -> None:
    """Whoever copied an answer may have passed it on, and is told if a passage behind it changes."""
    Turn.objects.filter(id=access_turn(actor, turn_id).id).update(copied=timezone.now())


def _ended_turn(actor: Member, turn_id: int) -> Turn:
    turn = access_turn(actor, turn_id)
    if turn.state in Turn.RUNNING:
        raise UserError("This question is still being answered.")
    return turn
