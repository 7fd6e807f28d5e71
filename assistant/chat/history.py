"""What a follow-up question may know of the turns before it."""

from collections.abc import Sequence

from assistant.chat.access import withheld_turn_ids
from assistant.chat.cards import mask_cards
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
    earlier = list(
        Turn.objects.filter(conversation_id=turn.conversation_id, id__lt=turn.id, draft=False).order_by("-id")[
            :EARLIER_TURNS
        ]
    )
    withheld = withheld_turn_ids(member, earlier)
    history: list[Message] = []
    answered = []
    for past in reversed(earlier):
        history.append(Message("user", past.question))
        # An earlier answer may hold internal text, so a draft sees only the questions.
        if not turn.draft and past.id not in withheld and past.answer and past.kind != Turn.Kind.DECLINED:
            history.append(Message("assistant", "\n".join(quote["text"] for quote in past.quotes) or past.answer))
            answered.append(past)
    if turn.draft and history and history[-1].text == turn.question:  # a draft of the answer just given
        history.pop()
    return Question(turn.question, history), answered
