"""A question, worked into what the search needs of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from retrieval.models import Embedder
from retrieval.question.tickets import latest_message, split_ticket
from retrieval.text.sentences import first_words, last_words
from retrieval.text.terms import SMALL_TALK, terms, tokens, topic_terms
from retrieval.types import Message, Question

SHORT_QUESTION = 6  # topic terms
MOST_WORDS = 300
MODEL_WORDS = 64
TURN_WORDS = 60
CONTEXT_WORDS = 80
TURN_WEIGHTS = (4, 3, 3, 2, 2, 2, 1, 1, 1, 1)  # newest first

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]")


@dataclass(frozen=True)
class Query:
    text: str
    history: Sequence[Message] = ()  # oldest first

    @cached_property
    def terms(self) -> list[str]:
        return terms(both_ends(self.text, MOST_WORDS))[: 2 * MOST_WORDS]

    @cached_property
    def topic(self) -> set[str]:
        return topic_terms(both_ends(self.text, MOST_WORDS))

    @cached_property
    def keywords(self) -> list[str]:
        """Each term once, however often a pasted log repeats it. In a long question, small talk only adds noise."""
        ignored = SMALL_TALK if len(self.topic) > SHORT_QUESTION else frozenset()
        return [term for term in dict.fromkeys(self.terms) if term not in ignored]

    @cached_property
    def model_text(self) -> str:
        return both_ends(self.text, MODEL_WORDS)

    @property
    def turns(self) -> Sequence[Message]:
        """The latest turns, newest first."""
        return self.history[::-1][: len(TURN_WEIGHTS)]

    @cached_property
    def turn_terms(self) -> list[list[str]]:
        return [terms(first_words(turn.text, TURN_WORDS))[: 2 * TURN_WORDS] for turn in self.turns]

    @cached_property
    def history_terms(self) -> list[str]:
        """A newer turn's terms are repeated more often, which weighs them more."""
        return [term for turn, weight in zip(self.turn_terms, TURN_WEIGHTS, strict=False) for term in turn * weight]

    @cached_property
    def history_text(self) -> str:
        """The opening of each of the latest turns, newest first."""
        return first_words(
            " ".join(first_words(turn.text, CONTEXT_WORDS // 2) for turn in self.turns[:6]), CONTEXT_WORDS
        )

    def is_foreign(self, embedder: Embedder) -> bool:
        """Whether the models were made for one language and know too few of these words to be trusted."""
        words = [token for token in tokens(self.model_text) if token.isalpha()]
        return not embedder.multilingual and sum(map(embedder.knows, words)) < len(words) / 2


def read_question(question: Question, embedder: Embedder) -> Query:
    """Of a pasted thread, what leads up to the question counts as earlier turns."""
    history = []
    for turn in question.history[-len(TURN_WEIGHTS) :]:
        text = printable(turn.text)
        history.append(Message(turn.role, latest_message(text) if turn.role == "user" else text))
    text, lead_up = split_ticket(printable(question.text), embedder)
    return Query(text, [*history, *(Message("user", paragraph) for paragraph in lead_up)])


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def both_ends(text: str, count: int) -> str:
    """A long question names its subject at the start and asks at the end."""
    if len(text.split()) <= count:
        return first_words(text, count)
    return f"{first_words(text, count * 3 // 4)} {last_words(text, count // 4)}"
