"""Decides whether passages support a claim, and which."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from retrieval.support.claims import Claim
from retrieval.support.conflicts import misplaced_figure, reversed_by
from retrieval.support.figures import Figure
from retrieval.support.languages import language_of
from retrieval.support.statements import Reading, Statement, read_passage, words_of
from retrieval.types import Passage

ENOUGH = 0.5  # the share of a claim's words that its passages must hold
MOST_PASSAGES = 3


@dataclass(frozen=True, kw_only=True)
class Support:
    supported: bool
    passages: tuple[int, ...] = ()  # indexes of those that support it, or that come nearest
    evidence: str = ""  # a verbatim slice of the first of them
    reason: str = ""


class Checker:
    """Checks the claims of one answer, in order. No verdict depends on a later claim."""

    def __init__(self, passages: Sequence[Passage], question: str = "", enough: float = ENOUGH) -> None:
        self._readings = [read_passage(passage) for passage in passages]
        self._language = language_of(passages[0].text) if passages else None
        self._question, self._enough = question, enough
        self._said_so_far = ""

    def check(self, claim: Claim, cited: Sequence[int] = ()) -> Support | None:
        """None if the sentence has nothing to check."""
        said = claim.statement
        self._said_so_far += "" if claim.is_code else f" {said.text}"
        figures_only = claim.is_aside or self._is_translated(said)
        figures = (figure for figure in said.figures if not (figures_only and figure.in_words))
        dates = [reading.date for reading in self._readings if all(map(said.holds, reading.date.figures))]
        said = replace(said, figures=tuple(figure for figure in figures if self._must_stand(figure, claim, dates)))
        if figures_only:
            if not said.figures:
                return None
            said = replace(said, words=frozenset())
        chosen = self._choose(said, cited)
        readings = [self._readings[place] for place in chosen]
        reason = self._fault(said, readings)
        if claim.is_aside and not reason:
            return None
        evidence = _evidence(said, readings[0]) if readings else ""
        return Support(supported=not reason, passages=tuple(chosen), evidence=evidence, reason=reason)

    def _is_translated(self, said: Statement) -> bool:
        if not self._language or any(said.words <= reading.words for reading in self._readings):
            return False
        language = language_of(self._said_so_far) or language_of(self._question)
        return language not in {None, self._language}

    def _must_stand(self, figure: Figure, claim: Claim, dates: Sequence[Statement]) -> bool:
        """`dates` are the passages' own dates that the claim gives, as the model is told to."""
        is_echo = claim.is_aside and figure.spelling in self._question  # "Sorry that order 1002 is late"
        is_dating = figure.family in {"date", "month name", ""} and any(date.holds(figure) for date in dates)
        return figure.is_firm and not (is_echo or is_dating)

    def _choose(self, said: Statement, cited: Sequence[int]) -> list[int]:
        """The passages that each add most. The cited ones win a tie, and one word alone earns no citation."""
        held: list[set[str | Figure]] = [
            {*(said.words & reading.words), *filter(reading.holds, said.figures)} for reading in self._readings
        ]
        chosen: list[int] = []
        covered: set[str | Figure] = set()

        def gain(place: int) -> float:
            new = sum(2 if isinstance(each, Figure) else 1 for each in held[place] - covered)
            on_topic = not chosen or len(said.words & held[place]) >= self._enough * len(said.words) / 2
            return on_topic * (new + (place in cited) * bool(new) * 1.5)

        while held and len(chosen) < MOST_PASSAGES:
            best = max(range(len(held)), key=gain)
            if gain(best) < (2 if chosen else 1):
                break
            chosen.append(best)
            covered |= held[best]
        return chosen + [place for place in cited if place not in chosen and held[place] and held[place] >= covered]

    def _fault(self, said: Statement, readings: Sequence[Reading]) -> str:
        for figure in said.figures:
            if not any(reading.holds(figure) for reading in readings):
                return f"The sources do not give “{figure.spelling}” for this."
        if len(said.words & words_of(readings)) < self._enough * len(said.words):
            return "The sources do not seem to say this."
        if said.words and (mixed := misplaced_figure(said, readings)):
            return f"The source gives “{mixed[1].spelling}” for this, not “{mixed[0].spelling}”."
        if reversed_by(said, readings):
            return "The source seems to say the opposite."
        return ""


def _evidence(said: Statement, reading: Reading) -> str:
    def nearness(statement: Statement) -> tuple[int, bool]:
        shared = len(said.words & statement.words) + sum(map(statement.holds, said.figures))
        return shared, statement.text not in reading.heading.text

    return max(reading.statements, key=nearness, default=reading.heading).text
