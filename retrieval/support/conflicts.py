"""A claim can have every word from its passages and still say something else."""

from collections.abc import Iterator, Sequence

from retrieval.support.figures import Figure
from retrieval.support.statements import Reading, Statement, words_of
from retrieval.text.terms import whole_term

CLOSE = 0.5  # the share of a claim's words with which a sentence is about the same thing

_OPPOSITES = [
    tuple(map(whole_term, pair.split("/")))
    for pair in """
        before/after above/below more/less more/fewer minimum/maximum increase/decrease enable/disable include/exclude
        earlier/later older/newer higher/lower allow/forbid required/optional lock/unlock connect/disconnect
        install/uninstall upgrade/downgrade activate/deactivate inside/outside
        """.split()  # noqa: SIM905
]


def misplaced_figure(claim: Statement, readings: Sequence[Reading]) -> tuple[Figure, Figure] | None:
    """A figure from the wrong row or article, and the one that stands beside the claim's words."""
    for figure in claim.figures:
        rest = [other for other in claim.figures if other != figure]
        with_it = [_shared(claim, rest, around) for around in _surroundings(figure, readings)]
        for reading in readings:
            for statement in reading.statements:
                around = (statement, reading.heading)
                rivals = [rival for part in around for rival in _rivals(figure, part) if not claim.holds(rival)]
                shared = _shared(claim, rest, around) if rivals else set()
                is_close = shared and len(shared) >= CLOSE * (len(claim.words) + len(rest))
                if is_close and all(held < shared or 2 * len(held) < len(shared) for held in with_it):
                    return figure, rivals[0]
    return None


def _shared(claim: Statement, figures: Sequence[Figure], around: Sequence[Statement]) -> set[str | Figure]:
    return {*(claim.words & words_of(around)), *(each for each in figures if any(s.holds(each) for s in around))}


def reversed_by(claim: Statement, readings: Sequence[Reading]) -> Statement | None:
    """The sentence nearest to the claim, if just one of the two denies a word that both have, or has its opposite."""
    statements = [statement for reading in readings for statement in reading.statements]
    most = max((len(claim.words & statement.words) for statement in statements), default=0)
    nearest = [statement for statement in statements if len(claim.words & statement.words) == most]
    if most and most >= CLOSE * len(claim.words) and all(_opposed(claim, statement) for statement in nearest):
        return nearest[0]
    return None


def _opposed(first: Statement, second: Statement) -> bool:
    if first.denied & second.affirmed or second.denied & first.affirmed:
        return True
    own, other = first.plain_terms - second.plain_terms, second.plain_terms - first.plain_terms
    return any((one in own and two in other) or (two in own and one in other) for one, two in _OPPOSITES)


def _rivals(figure: Figure, statement: Statement) -> list[Figure]:
    alike = (each for each in statement.figures if each.family == figure.family and each.is_firm)
    return [each for each in alike if not figure.stands_in(each)]


def _surroundings(figure: Figure, readings: Sequence[Reading]) -> Iterator[Sequence[Statement]]:
    """The sentences around each place where the figure stands. "It costs $6" takes its subject from the line before."""
    for reading in readings:
        if reading.heading.holds(figure):
            yield (reading.heading, *reading.statements)
        for before, statement in zip((reading.heading, *reading.statements), reading.statements, strict=False):
            if statement.holds(figure):
                yield (reading.heading, statement, *[before] * (not _rivals(figure, before)))
