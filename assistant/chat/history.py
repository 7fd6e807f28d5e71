"""What a follow-up question may know of the turns before it."""

from assistant.chat.access import withheld_turn_ids
from assistant.chat.models import Turn
from assistant.tenants.models import Member
from retrieval.types import Message, Question

EARLIER_TURNS = 6


def question_in_context(member: Member, turn: Turn) -> tuple[Question, list[Turn]]:
    """Return the question with its history, and the turns whose answers are in that history."""
    earlier = list(
        Turn.objects.filter(conversation_id=turn.conversation_id, id__lt=turn.id).order_by("-id")[:EARLIER_TURNS]
    )
    withheld = withheld_turn_ids(member, earlier)
    history: list[Message] = []
    answered = []
    for past in reversed(earlier):
        history.append(Message("user", past.question))
        if past.id not in withheld and past.answer and past.kind != Turn.Kind.DECLINED:
            history.append(Message("assistant", "\n".join(quote["text"] for quote in past.quotes) or past.answer))
            answered.append(past)
    return Question(turn.question, history), answered
