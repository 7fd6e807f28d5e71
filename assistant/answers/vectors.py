"""Stored question vectors, always of the live index's model."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from assistant import backends
from assistant.answers.models import Embedded
from assistant.documents.indexes import live_index
from retrieval.models import Embedder
from retrieval.types import Vector

Row = TypeVar("Row", bound=Embedded)


def live_embedder() -> Embedder:
    return backends.embedder(live_index().model)


def vectors_of(rows: Sequence[Row], texts: Sequence[str], embedder: Embedder) -> Vector:
    """A vector for each row. Those that are missing or of another model are made from its text, and kept."""
    if stale := [(row, text) for row, text in zip(rows, texts, strict=True) if row.model != embedder.name]:
        distinct = list({text for _, text in stale})
        made = dict(zip(distinct, embedder.embed_queries(distinct), strict=True))
        for row, text in stale:
            row.model, row.vector = embedder.name, made[text].astype("<f4").tobytes()
        type(rows[0])._default_manager.bulk_update(
            [row for row, _ in stale if not row._state.adding], ["model", "vector"], 200
        )
    return np.frombuffer(b"".join(row.vector for row in rows), "<f4").reshape(len(rows), embedder.dimensions)
