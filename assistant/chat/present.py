"""Turns as their asker may see them now. The page and the socket both send this."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from assistant.chat import markup
from assistant.chat.access import withheld_turn_ids
from assistant.chat.models import Source, Turn
from assistant.errors import NotFound
from assistant.tenants.models import Member

Json = dict[str, Any]

_ANSWER_KEYS = (
    "id",
    "conversation",
    "state",
    "error",
    "kind",
    "draft",
    "degraded",
    "suggested_codes",
    "sentences",
    "internal_says_more",
)
_PASSAGE_KEYS = ("n", "title", "file", "page", "text", "headings", "document", "changed", "internal", "url")


def present_turns(member: Member, turns: Sequence[Turn]) -> list[Json]:
    withheld = withheld_turn_ids(member, turns)
    sources = defaultdict(list)
    if shown := [turn.id for turn in turns if turn.kind and turn.id not in withheld]:
        for source in (
            Source.objects.filter(turn_id__in=shown).select_related("version__document__collection").order_by("n")
        ):
            sources[source.turn_id].append(source)
    return [_withheld(turn) if turn.id in withheld else _shown(turn, sources[turn.id]) for turn in turns]


def present_answer(member: Member, turn: Turn) -> Json:
    """An ended turn as programs get it."""
    [shown] = present_turns(member, [turn])
    if shown["withheld"]:
        raise NotFound("This answer is withheld: a document behind it is gone, or is no longer shared with you.")
    declined = shown["kind"] == Turn.Kind.DECLINED
    passages = [{key: source[key] for key in _PASSAGE_KEYS} for source in shown["sources"]]
    return {
        **{key: shown[key] for key in _ANSWER_KEYS},
        "answer": shown["text"],
        "declined": declined,
        "uncertain": shown["uncertain"] and not declined,
        "citations": [passage for passage, source in zip(passages, shown["sources"], strict=True) if source["cited"]],
        "passages": passages,
    }


def _withheld(turn: Turn) -> Json:
    return {
        "id": turn.id,
        "conversation": turn.conversation_id,
        "message_id": turn.message_id.partition(":")[2],
        "question": turn.question,
        "asked": turn.asked.isoformat(),
        "state": turn.state,
        "draft": turn.draft,
        "withheld": True,
        "kind": "",
        "text": "",
        "html": "",
        "error": "",
        "uncertain": False,
        "degraded": False,
        "suggested_codes": [],
        "sources": [],
    }


def _shown(turn: Turn, sources: list[Source]) -> Json:
    return _withheld(turn) | {
        "withheld": False,
        "kind": turn.kind,
        "text": turn.answer,
        "html": _html(turn, len(sources)),
        "error": turn.error,
        "uncertain": turn.uncertain,
        "degraded": turn.degraded,
        "sentences": turn.sentences,
        "internal_says_more": turn.internal_says_more,
        "suggested_codes": turn.suggested_codes,
        "sources": [_source(source) for source in sources],
    }


def _html(turn: Turn, source_count: int) -> str:
    if turn.kind == Turn.Kind.WRITTEN:
        return markup.written_html(turn.answer, turn.id, source_count)
    if turn.kind == Turn.Kind.QUOTED:
        return markup.quoted_html(turn.quotes, turn.id)
    return markup.plain_html(turn.answer) if turn.answer else ""


def _source(source: Source) -> Json:
    version, document = source.version, source.version.document
    return {
        "n": source.n,
        "url": markup.source_path(source.turn_id, source.n),
        "document": document.id,
        "title": version.title or document.filename,
        "file": document.path,
        "headings": source.headings,
        "page": source.page,
        "text": source.text,
        "changed": version.changed.date().isoformat(),
        "outdated": document.archived or document.current_id != version.id,
        "internal": source.note or not document.is_customer_safe,
        "cited": source.cited,
    }
