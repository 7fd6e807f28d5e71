"""From findings to an answer: written by the LLM, quoted, or declined. Nothing here is stored."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import TypedDict

from assistant import backends
from assistant.chat.citations import cited_numbers, resolve_marks
from assistant.chat.drafts import letter, quoted_paragraph
from assistant.chat.findings import Findings
from assistant.chat.models import Turn
from assistant.chat.prompt import NOT_FOUND_REPLY
from assistant.chat.sentences import Sentence, check_answer
from assistant.chat.wording import body_of
from assistant.documents.indexes import live_index
from assistant.errors import UserError
from assistant.llm import Usage
from assistant.llm.errors import LlmError
from assistant.threads import in_search_thread
from retrieval.quotes import PROCEDURE_WORDS, select_quotes
from retrieval.sentences import STEP
from retrieval.types import Passage

_FIRST_STEP = re.compile(r"^1[.)] ", re.MULTILINE)
_WRAPPING = "*`\"'. \n"


class QuotedText(TypedDict):
    n: int
    heading: str  # what the quote stands under, which shows an agent at a glance when it is beside the point
    text: str
    date: str  # set where sources disagree


@dataclass(frozen=True)
class Answer:
    kind: Turn.Kind
    text: str = ""
    quotes: list[QuotedText] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def cited(self, source_count: int) -> list[int]:
        if self.kind == Turn.Kind.WRITTEN:
            return cited_numbers(self.text, source_count)
        return sorted({quote["n"] for quote in self.quotes})


async def grow_answer(findings: Findings) -> AsyncGenerator[Answer, None]:
    """Yield the answer so far, each time it grows. If LlmError follows, the last one is incomplete."""
    if findings.kind == Turn.Kind.DECLINED:
        yield _declined(findings)
    elif findings.kind == Turn.Kind.VERIFIED:
        yield Answer(Turn.Kind.VERIFIED)
    elif findings.kind == Turn.Kind.QUOTED:
        yield await in_search_thread(_quoted, findings)
    else:
        async with aclosing(_written(findings)) as answers:
            async for answer in answers:
                yield answer


async def whole_answer(findings: Findings) -> Answer:
    """An answer that breaks off counts as far as it got. Only an LLM that gives nothing is an error."""
    answers = []
    try:
        async for answer in grow_answer(findings):
            answers.append(answer)
    except LlmError:
        if not answers:
            raise
    return answers[-1]


def _declined(findings: Findings) -> Answer:
    result = findings.result
    if findings.verified_answer_id is not None:
        return Answer(Turn.Kind.VERIFIED)
    if result.degraded:
        raise UserError("Part of the search failed, and the rest found no answer. Ask again.")
    text = f"There is no draft: {_not_found(findings)}" if findings.draft else _not_found(findings)
    if findings.internal_says_more:
        return Answer(
            Turn.Kind.DECLINED,
            f"{text} Only internal documents cover it. A lead or admin can mark them customer-safe in the Library.",
        )
    if result.suggested_codes:
        text += f" Did you mean {' or '.join(result.suggested_codes)}?"
    return Answer(Turn.Kind.DECLINED, text)


def _not_found(findings: Findings) -> str:
    wanted = " or ".join(findings.result.missing_codes) or "an answer to this"
    return f"I could not find {wanted} in the {'customer-safe ' if findings.draft else ''}documents that you can read."


def _quoted(findings: Findings) -> Answer:
    embedder = backends.embedder(live_index().model)
    quotes = [
        QuotedText(
            n=quote.passage + 1,
            heading=_place(findings.sources[quote.passage]),
            text=quote.text,
            date=findings.sources[quote.passage].changed.isoformat() if quote.conflicts else "",
        )
        for quote in select_quotes(findings.question, findings.sources, embedder, backends.reranker())
    ]
    if not quotes:
        return _declined(findings)
    if findings.draft:
        return _quoted_draft(quotes, findings.sources)
    parts = (
        (q["heading"] and f"{q['heading']}:\n")
        + f"“{q['text']}” [{q['n']}]"
        + (f" (as of {q['date']})" if q["date"] else "")
        for q in quotes
    )
    absent = [_not_found(findings)] if findings.result.missing_codes else []
    return Answer(
        Turn.Kind.QUOTED, "\n\n".join([*absent, "Quoted from your documents:", *parts]), quotes, _verbatim(quotes)
    )


def _place(passage: Passage) -> str:
    return " › ".join(dict.fromkeys(filter(None, [passage.title, *passage.headings[-1:]])))


def _quoted_draft(quotes: list[QuotedText], sources: Sequence[Passage]) -> Answer:
    """One article's words in their own order: a customer is sent neither a near miss nor two that disagree."""
    best = max(quotes, key=lambda quote: quote["date"])  # of disputed ones the newest, whose date warns the agent
    article = [quote for quote in quotes if sources[quote["n"] - 1].document_id == sources[best["n"] - 1].document_id]
    quotes = [_with_steps(quote, sources[quote["n"] - 1]) for quote in article]
    quotes.sort(key=lambda quote: sources[quote["n"] - 1].start)
    text = letter([quoted_paragraph(quote["text"], sources[quote["n"] - 1].headings) for quote in quotes])
    return Answer(Turn.Kind.QUOTED, text, quotes, _verbatim(quotes))


def _with_steps(quote: QuotedText, passage: Passage) -> QuotedText:
    """A customer cannot open the source, so a remark on a procedure comes with the procedure."""
    body = body_of(passage.headings, passage.text)
    lacks_steps = _FIRST_STEP.search(body) and not any(map(STEP.match, quote["text"].splitlines()))
    return quote | {"text": body} if lacks_steps and len(body.split()) <= PROCEDURE_WORDS else quote


def _verbatim(quotes: list[QuotedText]) -> list[Sentence]:
    return [Sentence(text=quote["text"], citations=[quote["n"]], supported=True) for quote in quotes]


async def _written(findings: Findings) -> AsyncGenerator[Answer, None]:
    from assistant.llm.client import stream_reply  # a process with no LLM never pays for this import

    raw, usage = "", Usage()
    async with aclosing(stream_reply(findings.prompt, usage)) as reply:
        async for text in reply:
            raw += text
            if not NOT_FOUND_REPLY.startswith(raw.strip(_WRAPPING)):  # held back while it may yet be a refusal
                yield Answer(Turn.Kind.WRITTEN, resolve_marks(raw, len(findings.sources)))
    answer = Answer(Turn.Kind.WRITTEN, resolve_marks(raw, len(findings.sources)).strip())
    refused = raw.lstrip(_WRAPPING).startswith(NOT_FOUND_REPLY) and not answer.cited(len(findings.sources))
    if refused:
        yield replace(_declined(findings), usage=usage)
    else:
        text, sentences = await in_search_thread(check_answer, answer.text, findings.sources, findings.question.text)
        yield Answer(Turn.Kind.WRITTEN, text, sentences=sentences, usage=usage)
