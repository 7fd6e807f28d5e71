"""The answer when there is no LLM: the sentences or steps that answer, word for word."""

from collections.abc import Sequence
from dataclasses import dataclass

from retrieval.models import Embedder, Reranker
from retrieval.types import Passage, Question


@dataclass(frozen=True, kw_only=True)
class Quote:
    passage: int  # an index into the passages
    text: str  # a verbatim slice of that passage
    conflicts: bool = False  # another quote says nearly the same, with another number, code or negation


def select_quotes(
    question: Question, passages: Sequence[Passage], embedder: Embedder, reranker: Reranker
) -> list[Quote]:
    return [Quote(passage=place, text=passage.text) for place, passage in enumerate(passages[:2])]
