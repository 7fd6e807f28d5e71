"""The part of a text that shows why it matched."""

import re
from typing import NamedTuple

from retrieval.text.terms import topic_terms

LENGTH = 240
LEAD_IN = 50


class Piece(NamedTuple):
    text: str
    matches: bool


def snippet(text: str, words: str) -> list[Piece]:
    """A word of the text matches if it opens with one that was typed, or has its stem."""
    text, stems = " ".join(text.split()), topic_terms(words)
    typed = tuple(word.casefold() for word in re.findall(r"\w+", words) if topic_terms(word) or not stems)

    def matches(word: str) -> bool:
        return word.casefold().startswith(typed) or bool(topic_terms(word) & stems)

    first = next((word.start() for word in re.finditer(r"\w+", text) if matches(word[0])), 0)
    start = 0 if first < LENGTH - LEAD_IN else text.rfind(" ", first - 2 * LEAD_IN, first - LEAD_IN) + 1 or first
    shown = text[start : start + LENGTH]
    shown = ("… " if start else "") + (f"{shown.rsplit(' ', 1)[0]} …" if start + LENGTH < len(text) else shown)
    return [Piece(part, at % 2 == 1 and matches(part)) for at, part in enumerate(re.split(r"(\w+)", shown))]
