"""What a follow-up question may know of the turns before it."""

from collections.abc import Sequence

from django.db.models import Q

from assistant.chat.access import withheld_turn_ids
from assistant.chat.finding.cards import mask_cards
from assistant.chat.models import Turn
from assistant.tenants.models import Member
from assistant.text import storable
from retrieval.types import Message, Question

EARLIER_TURNS = 6


def question_in_context(member: Member, turn: Turn, given: Sequence[Message] | None) -> tuple[Question, list[Turn]]:
    """Return the question with its history, and the turns whose answers are in that history."""
    if given is not None:
        recent = [each for each in given if each.role == "user" or not turn.draft][-2 * EARLIER_TURNS :]
        return Question(turn.question, [Message(each.role, mask_cards(storable(each.text))) for each in recent]), []
    earlier = _turns_before(turn)
    withheld = withheld_turn_ids(member, earlier)
    history: list[Message] = []
    answered = []
    for past in earlier:
        history.append(Message("user", past.question))
        # An earlier answer may hold internal text, so a draft sees only the questions.
        if (
            not (turn.draft or past.draft)
            and past.id not in withheld
            and past.answer
            and past.kind != Turn.Kind.DECLINED
        ):
            history.append(Message("assistant", past.plain_answer))
            answered.append(past)
    return Question(turn.question, history), answered


def _turns_before(turn: Turn) -> list[Turn]:
    """Oldest first. A question that was asked again counts once, with its newest answer, and a draft has none."""
    before = Turn.objects.filter(conversation_id=turn.conversation_id, id__lt=turn.repeats_id or turn.id)
    newest: dict[int, Turn] = {}
    for past in before.filter(Q(draft=False) | Q(repeats_id=None)).order_by("-id")[: 3 * EARLIER_TURNS]:
        newest.setdefault(past.repeats_id or past.id, past)
    return list(newest.values())[:EARLIER_TURNS][::-1]
