"""Checks each sentence of a finished answer against its sources."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from assistant.chat.answering.citations import Mark, copied_marks, find_marks, replace_marks, without_open_mark
from retrieval.support.check import Checker
from retrieval.support.claims import find_claims
from retrieval.types import Passage

_ANY_NUMBER = 999
_CLOSING = re.compile(r"[.!?。！？]{0,3}\Z")


class Sentence(TypedDict):
    text: str  # without citation marks
    citations: list[int]
    supported: bool
    reason: NotRequired[str]  # why it is not supported
    evidence: NotRequired[str]  # the words that support it, or that come nearest
    source: NotRequired[int | None]  # where those stand
    start: NotRequired[int]  # its place in the answer
    end: NotRequired[int]


def check_answer(text: str, sources: Sequence[Passage], question: str = "") -> tuple[str, list[Sentence]]:
    """Return the answer with its citations put right, and its sentences. Greetings and lead-ins are left out."""
    marks = find_marks(text, len(sources), copied_marks(source.text for source in sources))
    starts = [mark.start for mark in marks]
    claims = list(find_claims(replace_marks(text, marks, " ")))
    checker = Checker(sources, question)
    answer, done, sentences = "", 0, []
    for claim, limit in zip(claims, [*(claim.start for claim in claims[1:]), len(text)], strict=False):
        own = marks[bisect_left(starts, claim.start) : bisect_left(starts, limit)]
        cited = list(dict.fromkeys(n for mark in own for n in mark.numbers))
        if (support := checker.check(claim, [n - 1 for n in cited])) is None:
            continue
        found = [place + 1 for place in support.passages]
        end = max([claim.end, *(mark.end for mark in own)])
        inside = [Mark(a - claim.start, b - claim.start, n) for a, b, n in own if a < claim.end]
        words = replace_marks(text[claim.start : claim.end], inside, "")
        before, written = text[done : claim.start], text[claim.start : end]
        if text[claim.end : end].strip(" []0123456789") or claim.is_code:  # its marks stand on a line below
            written, end = text[claim.start : claim.end], claim.end
            cited = cited or found * support.supported
        elif support.supported and found and set(found) != set(cited):
            cited = sorted(found)
            written = _with_marks(words, cited)
        start = len(answer) + len(before)
        answer, done = answer + before + written, end
        sentences.append(
            Sentence(
                text=words,
                citations=cited,
                supported=support.supported,
                reason=support.reason,
                evidence=support.evidence,
                source=found[0] if found else None,
                start=start,
                end=len(answer),
            )
        )
    return answer + text[done:], sentences


def settled_length(text: str) -> int:
    """How much of a growing answer is whole sentences with their marks, on which nothing that follows can bear."""
    text = without_open_mark(text)
    for claim in reversed(list(find_claims(replace_marks(text, find_marks(text, _ANY_NUMBER), " ")))):
        settled = text[: claim.opening].rstrip()
        last_line = settled.rpartition("\n")[2]
        if "|" not in last_line and not last_line.replace("```", "").count("`") % 2:
            return len(settled)  # a table's first row is known as its header only from the next
    return 0


def _with_marks(words: str, numbers: Sequence[int]) -> str:
    return _CLOSING.sub(lambda closing: " " + "".join(f"[{n}]" for n in numbers) + closing[0], words, count=1)
