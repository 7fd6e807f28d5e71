"""From findings to an answer: written by the LLM, quoted, or declined. Nothing here is stored."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from assistant.chat.answering.answer import Answer
from assistant.chat.answering.declining import declined
from assistant.chat.answering.quoting import quoted
from assistant.chat.answering.writing import written
from assistant.chat.finding.findings import Findings
from assistant.chat.models import Turn
from assistant.llm.errors import LlmError
from assistant.threads import in_search_thread


async def grow_answer(findings: Findings) -> AsyncGenerator[Answer, None]:
    """Yield the answer so far, each time it grows. If LlmError follows, the last one is incomplete."""
    if findings.kind == Turn.Kind.WRITTEN:
        async with aclosing(written(findings)) as answers:
            async for answer in answers:
                yield answer
    elif findings.kind == Turn.Kind.QUOTED:
        yield await in_search_thread(quoted, findings)
    else:
        yield declined(findings)


async def whole_answer(findings: Findings) -> Answer:
    """An answer that breaks off counts as far as it got. Only an LLM that gives nothing is an error."""
    newest = None
    try:
        async for answer in grow_answer(findings):
            newest = answer
    except LlmError:
        if newest is None:
            raise
    assert newest
    return newest
