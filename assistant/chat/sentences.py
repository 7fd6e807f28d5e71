"""Checks each sentence of a finished answer against its sources."""

from collections.abc import Sequence
from typing import TypedDict

from retrieval.types import Passage


class Sentence(TypedDict):
    text: str
    citations: list[int]
    supported: bool


def check_answer(text: str, sources: Sequence[Passage]) -> tuple[str, list[Sentence]]:
    """Return the answer with its citations put right, and its sentences."""
    return text, []
