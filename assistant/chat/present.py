"""Turns as their asker may see them now. The page and the socket both send this."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from assistant.chat import markup
from assistant.chat.access import withheld_turn_ids
from assistant.chat.answers import Answer, Findings
from assistant.chat.models import Source, Turn
from assistant.tenants.models import Member
from retrieval.search import Verdict
from retrieval.types import Passage

Json = dict[str, Any]


def present_turns(member: Member, turns: Sequence[Turn]) -> list[Json]:
    withheld = withheld_turn_ids(member, turns)
    sources = defaultdict(list)
    if shown := [turn.id for turn in turns if turn.kind and turn.id not in withheld]:
        for source in Source.objects.filter(turn_id__in=shown).select_related("version__document").order_by("n"):
            sources[source.turn_id].append(source)
    return [_withheld(turn) if turn.id in withheld else _shown(turn, sources[turn.id]) for turn in turns]


def present_answer(findings: Findings, answer: Answer) -> Json:
    """An answer that belongs to no conversation, as programs get it."""
    passages = [present_passage(n, passage) for n, passage in enumerate(findings.sources, 1)]
    declined = answer.kind == Turn.Kind.DECLINED
    return {
        "answer": answer.text,
        "kind": answer.kind,
        "declined": declined,
        "uncertain": not declined and findings.result.verdict == Verdict.UNCERTAIN,
        "degraded": findings.result.degraded,
        "suggested_codes": findings.result.suggested_codes,
        "citations": [passages[n - 1] for n in answer.cited(len(passages))],
        "passages": passages,
    }


def present_passage(n: int, passage: Passage) -> Json:
    return {
        "n": n,
        "title": passage.title,
        "file": passage.path,
        "page": passage.page,
        "text": passage.text,
        "headings": list(passage.headings),
        "changed": passage.changed.isoformat(),
    }


def _withheld(turn: Turn) -> Json:
    return {
        "id": turn.id,
        "conversation": turn.conversation_id,
        "message_id": turn.message_id.partition(":")[2],
        "question": turn.question,
        "asked": turn.asked.isoformat(),
        "state": turn.state,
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
    cited = Answer(Turn.Kind(turn.kind), turn.answer, turn.quotes).cited(len(sources)) if turn.kind else []
    return _withheld(turn) | {
        "withheld": False,
        "kind": turn.kind,
        "text": turn.answer,
        "html": _html(turn, len(sources)),
        "error": turn.error,
        "uncertain": turn.uncertain,
        "degraded": turn.degraded,
        "suggested_codes": turn.suggested_codes,
        "sources": [_source(source, cited=source.n in cited) for source in sources],
    }


def _html(turn: Turn, source_count: int) -> str:
    if turn.kind == Turn.Kind.WRITTEN:
        return markup.written_html(turn.answer, turn.id, source_count)
    if turn.kind == Turn.Kind.QUOTED:
        return markup.quoted_html(turn.quotes, turn.id)
    return markup.plain_html(turn.answer) if turn.answer else ""


def _source(source: Source, *, cited: bool) -> Json:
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
        "cited": cited,
    }
