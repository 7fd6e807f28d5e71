"""What a model looks like from outside, whichever runtime carries it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

Kind = Literal["embedder", "reranker"]


class ModelError(Exception):
    """A model could not be loaded. The message is for the operator."""


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    window: int  # tokens, special ones included
    outputs: int
    query_prompt: str
    passage_prompt: str


class Network(Protocol):
    card: ModelCard
    tokenizer: Tokenizer  # neither truncates nor pads

    def run(self, inputs: Sequence[Encoding], *, urgent: bool) -> NDArray[np.float32]:
        """One row of outputs for each input. Urgent work goes ahead of any other that is waiting."""
