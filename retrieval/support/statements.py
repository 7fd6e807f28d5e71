"""A sentence as the check sees it, whether an answer's or a passage's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from retrieval.support.figures import Figure, split_figures
from retrieval.text.entries import heading_path, passage_terms
from retrieval.text.sentences import STEP, sentences
from retrieval.text.terms import NEGATED, terms, topic_terms
from retrieval.types import Passage

DENIED_WORDS = 2

# Words that join an answer together, and that its passages have no reason to hold.
_GLUE = frozenset(
    terms(
        """
        according additionally after article based because before both case currently document each either ensure
        example first follow following generally however include including indeed information instead like likely make
        may mention might must note other otherwise passage provide provided recommend regarding remember source
        specific state step such suggest therefore through typically unfortunately updated use usually various via
        whether within able possible
        """
    )
)
_CLAUSE_END = re.compile(r"(?i)[,;:()]|\b(?:if|but|because|when|while|although|so|which|who)\b")
_NOT_A_DENIAL = re.compile(r"(?i)^\W*no\s*[,.!:;—–]|\bnot only\b|\bor not\b|\bno\.\s|\bnon\b")
_QUIET_DENIAL = re.compile(
    r"(?i)\b(?:n[o']t|\w+n['’ ]t|none|nor|neither|nothing|nobody|unable|unless|until|only|except\w*|exempt\w*|exclud\w+"
    r"|lack\w*|fail\w*|free|avoid\w*|prevent\w*|prohibit\w*|forbid\w*|den(?:y|ied)|instead|rather|optional|missing"
    r"|(?:un|in|im|il|dis)\w+(?:ble|ed|lid|gal))\b"
)


@dataclass(frozen=True)
class Statement:
    text: str
    words: frozenset[str]
    figures: tuple[Figure, ...]
    denied: frozenset[str]  # the words that follow a negation
    affirmed: frozenset[str]  # the words of clauses with no negation, nor a word that can stand in for one

    @classmethod
    @lru_cache(maxsize=512)
    def of(cls, text: str) -> "Statement":
        figures, rest = split_figures(text)
        denied, affirmed = set[str](), set[str]()
        for clause in _CLAUSE_END.split(_NOT_A_DENIAL.sub(" ", rest)):
            own = [term for term in terms(clause) if term[0] != NEGATED]
            if "not" in own:
                denied.update(own[own.index("not") + 1 :][:DENIED_WORDS])
            elif not _QUIET_DENIAL.search(clause):
                affirmed.update(own)
        words = frozenset(topic_terms(rest) - _GLUE)
        return cls(
            text, words, tuple(dict.fromkeys(figures)), frozenset(denied - affirmed), frozenset(affirmed - denied)
        )

    def holds(self, figure: Figure) -> bool:
        return any(figure.stands_in(other) for value in figure.values for other in self._by_value.get(value, ()))

    @cached_property
    def plain_terms(self) -> frozenset[str]:
        """Empty where anything is denied: "not before" may well mean "after"."""
        own = frozenset(terms(self.text))
        return frozenset() if "not" in own else own

    @cached_property
    def _by_value(self) -> dict[str, list[Figure]]:
        found: dict[str, list[Figure]] = {}
        for figure in self.figures:
            for value in figure.values | figure.parts:
                found.setdefault(value, []).append(figure)
        return found


class Reading:
    """A passage, with the heading and the date that the model saw above it. Most are never read closely."""

    def __init__(self, passage: Passage) -> None:
        self._text = passage.text
        self.heading = Statement.of(heading_path(passage.title, passage.headings))
        self.date = Statement.of(passage.changed.isoformat())
        self.words = frozenset(passage_terms(passage))

    @cached_property
    def statements(self) -> list[Statement]:
        return [Statement.of(_without_list_mark(text)) for text in sentences(self._text)]

    def holds(self, figure: Figure) -> bool:
        return any(statement.holds(figure) for statement in (self.heading, *self.statements))


read_passage = lru_cache(maxsize=64)(Reading)  # a streamed answer is checked again as it grows


def words_of(statements: Iterable[Statement | Reading]) -> frozenset[str]:
    return frozenset(word for statement in statements for word in statement.words)


def _without_list_mark(text: str) -> str:
    return text[mark.end() :] if (mark := STEP.match(text)) else text
