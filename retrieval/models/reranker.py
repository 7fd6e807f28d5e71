"""Scores how well passages answer a question."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.models.network import Network


class CrossEncoder:
    def __init__(self, network: Network) -> None:
        self._network = network

    def score(self, question: str, texts: Sequence[str], *, max_tokens: int = 512) -> NDArray[np.float32]:
        """A logit for each text. The question takes at most half of `max_tokens`, and the text what is left."""
        tokenizer = self._network.tokenizer
        room = min(max_tokens, self._network.card.window) - tokenizer.num_special_tokens_to_add(True)
        asked, *passages = tokenizer.encode_batch_fast([question, *texts], add_special_tokens=False)
        asked.truncate(room // 2)
        for passage in passages:
            passage.truncate(room - len(asked))
        pairs = [tokenizer.post_process(asked, passage) for passage in passages]
        return self._network.run(pairs, urgent=True)[:, 0]


@dataclass(frozen=True, kw_only=True)
class Reranker:
    name: str
    judge: CrossEncoder  # the named model
    screener: CrossEncoder | None  # a far smaller one, which picks the candidates that the judge reads
