"""Finds the sentences, steps, rows and code blocks of a text."""

import re
from itertools import pairwise
from typing import NamedTuple

STEP = re.compile(r"[ \t]*(?:\d{1,3}[.)]|[a-z][.)]|[-*•]|Step \d+[:.]?)\s")
_BLOCK = re.compile(r"```.*?(?:```|\Z)|[^\n]+", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<!\b[A-Za-z])(?<!\bvs)(?<!\bNo)[.!?][)\"”]?\s+(?=[^a-z\s(])|[。！？]")


class Span(NamedTuple):
    start: int
    end: int
    is_step: bool = False


def sentence_spans(text: str, start: int = 0) -> list[Span]:
    """A list item, a table row or a code block counts as one sentence."""
    spans = []
    for block in _BLOCK.finditer(text, start):
        is_step = bool(STEP.match(block[0]))
        whole = is_step or block[0].startswith("```") or " | " in block[0]
        ends = [] if whole else [match.end() for match in _SENTENCE_END.finditer(text, *block.span())]
        for begin, end in pairwise([block.start(), *ends, block.end()]):
            if sentence := text[begin:end].strip():
                begin = text.index(sentence, begin)
                spans.append(Span(begin, begin + len(sentence), is_step))
    return spans


def sentences(text: str) -> list[str]:
    return [text[span.start : span.end] for span in sentence_spans(text)]


def first_words(text: str, count: int) -> str:
    return " ".join(text.split(maxsplit=count)[:count])[: count * 20]  # some scripts have no spaces


def last_words(text: str, count: int) -> str:
    return " ".join(text.rsplit(maxsplit=count)[-count:])[-count * 20 :]
