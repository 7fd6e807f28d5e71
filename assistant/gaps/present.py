"""Other people's turns for a lead's pages, with no more in them than the lead may see."""

from collections.abc import Sequence
from typing import Any

from assistant.answers.access import managed_answers
from assistant.chat.models import Turn
from assistant.chat.showing.present import present_turns
from assistant.documents.access import readable_documents
from assistant.gaps.models import Miss
from assistant.tenants.models import Member


def present_disclosed(reader: Member, turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """Citations open only for the asker, so the answer comes as plain text with links to its documents."""
    return [
        {
            "id": turn.id,
            "question": turn.question,
            "asked": turn.asked,
            "asker": turn.conversation.member.display_name,
            "thumbed_down": turn.rating < 0,
            "draft": turn.draft,
            "reason": shown["reason"],
            "verified": shown["verified"],
            "answer": _answer(turn, shown["text"]),
            "documents": {source["document"]: source["title"] for source in shown["sources"] if source["cited"]},
        }
        for turn, shown in zip(turns, present_turns(reader, turns), strict=True)
    ]


def present_misses(reader: Member, misses: Sequence[Miss]) -> list[dict[str, Any]]:
    """What answers the asker now may be closed to the reader, who then learns only that something does."""
    turns = [miss.turn for miss in misses if miss.turn.disclosed]
    disclosed = {turn["id"]: turn for turn in present_disclosed(reader, turns)}
    documents = readable_documents(reader).select_related("current").in_bulk({miss.document_id for miss in misses})
    answers = managed_answers(reader).in_bulk({miss.answer_id for miss in misses})
    return [
        {
            "question": miss.turn.question,
            "asked": miss.turn.asked,
            "cause": _cause(miss.turn),
            "disclosed": disclosed.get(miss.pk),
            "outcome": Miss.Outcome(miss.outcome),
            "document": documents.get(miss.document_id),
            "answer": answers.get(miss.answer_id),
        }
        for miss in misses
    ]


def _answer(turn: Turn, shown: str) -> str:
    if turn.kind == Turn.Kind.DECLINED:  # its own words may suggest a code from a document that only the asker reads
        return "No answer was found."
    return turn.plain_answer if shown and not turn.draft else shown


def _cause(turn: Turn) -> str:
    if turn.rating < 0:
        return "Thumbed down"
    return "Not found" if turn.kind == Turn.Kind.DECLINED else "Uncertain"
