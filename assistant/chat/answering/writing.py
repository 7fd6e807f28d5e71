"""An answer by the LLM: streamed, with only true citations, and then checked."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from assistant.chat.answering.answer import Answer
from assistant.chat.answering.citations import cited_numbers, copied_marks, resolve_marks, without_open_mark
from assistant.chat.answering.declining import declined
from assistant.chat.answering.sentences import check_answer, settled_length
from assistant.chat.finding.findings import Findings
from assistant.chat.finding.prompt import NOT_FOUND_REPLY
from assistant.chat.models import Turn
from assistant.llm import Usage
from assistant.llm.errors import EMPTY_ANSWER, LlmError
from assistant.llm.frames import in_frames
from assistant.llm.reasoning import after_reasoning
from assistant.threads import after_searches

_WRAPPING = "*`\"'. \n"


async def written(findings: Findings) -> AsyncGenerator[Answer, None]:
    from assistant.llm.client import stream_reply  # a process with no LLM never pays for this import

    reply, usage = "", Usage()
    async with aclosing(in_frames(stream_reply(findings.prompt, usage))) as frames:
        async for frame in frames:
            reply = after_reasoning(frame)
            answer = _resolved(without_open_mark(reply), findings)
            if not (NOT_FOUND_REPLY.startswith(answer.text.strip(_WRAPPING)) or _is_refusal(answer, findings)):
                yield answer
    answer = _resolved(reply, findings)
    if _is_refusal(answer, findings):
        yield replace(declined(findings), usage=usage)
    elif not answer.text.strip():
        raise LlmError(EMPTY_ANSWER)
    else:
        yield replace(await after_searches(_checked, answer.text.strip(), "", findings), usage=usage)


def checked_so_far(answer: Answer, findings: Findings) -> Answer:
    """An answer that was stopped or broke off can still be copied, so its whole sentences are checked too."""
    settled = settled_length(answer.text)
    return _checked(answer.text[:settled], answer.text[settled:], findings)


def _checked(whole_sentences: str, rest: str, findings: Findings) -> Answer:
    text, sentences = check_answer(whole_sentences, findings.sources, findings.question.text)
    return replace(_answer(text + rest, findings), sentences=sentences)


def _resolved(reply: str, findings: Findings) -> Answer:
    return _answer(resolve_marks(reply, len(findings.sources), _copied(findings)), findings)


def _answer(text: str, findings: Findings) -> Answer:
    return Answer(Turn.Kind.WRITTEN, text, citations=cited_numbers(text, len(findings.sources), _copied(findings)))


def _copied(findings: Findings) -> frozenset[str]:
    return copied_marks(source.text for source in findings.sources)


def _is_refusal(answer: Answer, findings: Findings) -> bool:
    """The word may open or close an apology. In a passage it is an error's name, and then refuses only alone."""
    said = answer.text.strip(_WRAPPING)
    if any(NOT_FOUND_REPLY in source.text for source in findings.sources):
        return said == NOT_FOUND_REPLY
    return not answer.citations and (said.startswith(NOT_FOUND_REPLY) or said.endswith(NOT_FOUND_REPLY))
