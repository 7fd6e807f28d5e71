"""Every write to conversations and turns."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from assistant.chat.access import access_conversation
from assistant.chat.answers import Answer, Findings, checked_question
from assistant.chat.models import Conversation, Reliance, Source, Turn
from assistant.errors import UserError
from assistant.tenants.models import Member
from retrieval.search import Verdict

ABANDONED_AFTER = timedelta(seconds=20)
INTERRUPTED = "The server stopped while it was answering. Ask again."


def add_turn(member: Member, message_id: str, conversation_id: int | None, text: str) -> tuple[Turn, bool]:
    """Return the turn and whether it is new. A message sent twice gives the first turn again."""
    question = checked_question(text)
    key = f"{member.id}:{message_id}"
    try:
        with transaction.atomic():
            if conversation_id is None:
                conversation = Conversation.objects.create(member=member, title=_title(question))
            else:
                conversation = access_conversation(member, conversation_id)
                conversation.updated = timezone.now()
                conversation.save(update_fields=["updated"])
                end_abandoned(conversation.turns.all())
            return conversation.turns.create(message_id=key, question=question), True
    except IntegrityError:
        if first := Turn.objects.filter(message_id=key).first():
            return first, False
        raise UserError("The last question is still being answered. Wait for it, or stop it.") from None


def save_findings(turn: Turn, findings: Findings, turns_in_history: Sequence[Turn]) -> bool:
    """Return False if the turn has been stopped in the meantime."""
    result = findings.result
    behind: set[int | None] = {passage.document_id for passage in findings.sources}
    if findings.prompt:
        behind.update(Reliance.objects.filter(turn__in=turns_in_history).values_list("document_id", flat=True))
    try:
        with transaction.atomic():
            running = _running(turn.id).update(
                state=Turn.State.ANSWERING,
                kind=findings.kind,
                uncertain=result.verdict == Verdict.UNCERTAIN,
                degraded=result.degraded,
                reduced=result.reduced,
                suggested_codes=result.suggested_codes,
                timings=result.timings,
            )
            if running:
                Reliance.objects.bulk_create(Reliance(turn=turn, document_id=each) for each in behind)
                Source.objects.bulk_create(
                    Source(
                        turn=turn,
                        n=n,
                        version_id=passage.version_id,
                        headings=list(passage.headings),
                        text=passage.text,
                        page=passage.page,
                        start=passage.start,
                        end=passage.end,
                    )
                    for n, passage in enumerate(findings.sources, 1)
                )
            return bool(running)
    except IntegrityError:
        raise UserError("A document was deleted during the search. Ask again.") from None


def save_progress(turn_id: int, answer: Answer | None, **ending: str) -> bool:
    """Doubles as the heartbeat. Return False if the turn has been stopped or deleted, from whichever process."""
    grown = {"kind": answer.kind, "answer": answer.text, "quotes": answer.quotes} if answer else {}
    return bool(_running(turn_id).update(touched=timezone.now(), **grown, **ending))


def seems_abandoned(turn: Turn) -> bool:
    return turn.state in Turn.RUNNING and turn.touched < timezone.now() - ABANDONED_AFTER


def end_abandoned(turns: QuerySet[Turn]) -> int:
    """End the turns whose process has died, keeping what they had written."""
    abandoned = turns.filter(state__in=Turn.RUNNING, touched__lt=timezone.now() - ABANDONED_AFTER)
    return abandoned.update(state=Turn.State.FAILED, error=INTERRUPTED)


def rename_conversation(conversation_id: int, title: str, *, actor: Member) -> None:
    conversation = access_conversation(actor, conversation_id)
    conversation.title = _title(checked_question(title))
    conversation.save(update_fields=["title"])


def delete_conversation(conversation_id: int, *, actor: Member) -> None:
    access_conversation(actor, conversation_id).delete()


def _running(turn_id: int) -> QuerySet[Turn]:
    return Turn.objects.filter(id=turn_id, state__in=Turn.RUNNING)


def _title(question: str) -> str:
    words = " ".join(question[:400].split())
    return words if len(words) <= 80 else f"{words[:79].rstrip()}…"
