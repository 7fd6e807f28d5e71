"""The values that pass between a search and its callers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]  # unit length; several vectors are the rows of a matrix


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Who is searching. A chunk is in scope when it is the tenant's and has one principal and every required label."""

    tenant_id: int
    principals: frozenset[str]  # an empty set matches nothing
    required: frozenset[str]


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    history: Sequence[Message] = ()  # oldest first


@dataclass(frozen=True, kw_only=True)
class Passage:
    """A chunk, or a run of neighbouring chunks, that the searcher may read."""

    chunk_id: int
    document_id: int
    version_id: int
    path: str
    title: str
    headings: tuple[str, ...]
    text: str
    page: int | None
    ordinal: int  # the chunk's place in its document, from 0
    start: int  # character offsets in the document's extracted text
    end: int
    changed: date


class PassageStore(Protocol):
    """The database's last word on a search: it hands out only current chunks that the searcher may read."""

    def load(self, chunk_ids: Sequence[int]) -> list[Passage]: ...

    def load_at(self, places: Sequence[tuple[int, int]]) -> list[Passage]:
        """The chunks at these (document id, ordinal) places."""
