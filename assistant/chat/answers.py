"""From a search result to an answer: written by the LLM, quoted, or declined. Nothing here is stored."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import TypedDict

from django.conf import settings

from assistant import backends
from assistant.chat.citations import cited_numbers, resolve_marks
from assistant.chat.models import Turn
from assistant.chat.prompt import NOT_FOUND_REPLY, build_prompt
from assistant.documents.indexes import live_index
from assistant.documents.search import search_documents
from assistant.errors import UserError
from assistant.llm import PromptMessage
from assistant.tenants.models import Member
from assistant.text import storable
from assistant.threads import in_search_thread
from retrieval.quotes import select_quotes
from retrieval.search import SearchResult, Verdict
from retrieval.types import Passage, Question

LONGEST_QUESTION = 60_000  # characters; about 10,000 words
NOTHING_FOUND = "I could not find an answer to this in the documents that you can read."
_WRAPPING = "*`\"'. \n"


class QuotedText(TypedDict):
    n: int
    text: str
    date: str  # set where sources disagree


@dataclass(frozen=True)
class Findings:
    question: Question
    result: SearchResult
    sources: list[Passage]  # numbered from 1
    kind: Turn.Kind
    prompt: list[PromptMessage]


@dataclass(frozen=True)
class Answer:
    kind: Turn.Kind
    text: str = ""
    quotes: list[QuotedText] = field(default_factory=list)

    def cited(self, source_count: int) -> list[int]:
        if self.kind == Turn.Kind.WRITTEN:
            return cited_numbers(self.text, source_count)
        return sorted({quote["n"] for quote in self.quotes})


def checked_question(text: str) -> str:
    if len(text) > LONGEST_QUESTION:
        raise UserError(f"A question can have {LONGEST_QUESTION:,} characters. Paste only the part that matters.")
    if not (text := storable(text).strip()):
        raise UserError("Type a question first.")
    return text


def find_sources(member: Member, question: Question) -> Findings:
    return findings_from(question, search_documents(member, question))


def findings_from(question: Question, result: SearchResult) -> Findings:
    if result.verdict == Verdict.NOT_FOUND:
        return Findings(question, result, result.passages, Turn.Kind.DECLINED, [])
    if not settings.LLM_BASE_URL:
        return Findings(question, result, result.passages, Turn.Kind.QUOTED, [])
    prompt = build_prompt(question, result.passages, settings.LLM_CONTEXT_TOKENS)
    return Findings(question, result, prompt.passages, Turn.Kind.WRITTEN, prompt.messages)


async def grow_answer(findings: Findings) -> AsyncGenerator[Answer, None]:
    """Yield the answer so far, each time it grows. If LlmError follows, the last one is incomplete."""
    if findings.kind == Turn.Kind.DECLINED:
        yield _declined(findings.result)
    elif findings.kind == Turn.Kind.QUOTED:
        yield await in_search_thread(_quoted, findings)
    else:
        async with aclosing(_written(findings)) as answers:
            async for answer in answers:
                yield answer


async def whole_answer(findings: Findings) -> Answer:
    return [answer async for answer in grow_answer(findings)][-1]


def _declined(result: SearchResult) -> Answer:
    if result.degraded:
        raise UserError("Part of the search failed, and the rest found no answer. Ask again.")
    if not result.missing_codes:
        return Answer(Turn.Kind.DECLINED, NOTHING_FOUND)
    text = f"I could not find {' or '.join(result.missing_codes)} in the documents that you can read."
    if result.suggested_codes:
        text += f" Did you mean {' or '.join(result.suggested_codes)}?"
    return Answer(Turn.Kind.DECLINED, text)


def _quoted(findings: Findings) -> Answer:
    embedder = backends.embedder(live_index().model)
    quotes = [
        QuotedText(
            n=quote.passage + 1,
            text=quote.text,
            date=findings.sources[quote.passage].changed.isoformat() if quote.conflicts else "",
        )
        for quote in select_quotes(findings.question, findings.sources, embedder, backends.reranker())
    ]
    if not quotes:
        return _declined(findings.result)
    parts = (f"“{q['text']}” [{q['n']}]" + (f" (as of {q['date']})" if q["date"] else "") for q in quotes)
    return Answer(Turn.Kind.QUOTED, "\n\n".join(["Quoted from your documents:", *parts]), quotes)


async def _written(findings: Findings) -> AsyncGenerator[Answer, None]:
    from assistant.llm.client import stream_reply  # a process with no LLM never pays for this import

    raw = ""
    async with aclosing(stream_reply(findings.prompt)) as reply:
        async for text in reply:
            raw += text
            if not NOT_FOUND_REPLY.startswith(raw.strip(_WRAPPING)):  # held back while it may yet be a refusal
                yield Answer(Turn.Kind.WRITTEN, resolve_marks(raw, len(findings.sources)))
    answer = Answer(Turn.Kind.WRITTEN, resolve_marks(raw, len(findings.sources)).strip())
    refused = raw.lstrip(_WRAPPING).startswith(NOT_FOUND_REPLY) and not answer.cited(len(findings.sources))
    yield _declined(findings.result) if refused else answer
