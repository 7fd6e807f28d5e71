"""Gaps as one reader sees them: counted and titled by the questions that they may see."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet
from django.db.models.functions import Left

from assistant.answers.gist import LONGEST_QUESTION
from assistant.chat.models import Turn
from assistant.gaps.access import visible_misses
from assistant.gaps.models import Miss
from assistant.tenants.models import Member


def ranked_gaps(reader: Member) -> QuerySet[Any]:
    """A row of counts for each gap, with the most open questions first."""
    rows = (
        visible_misses(reader)
        .values("gap_id")
        .annotate(
            total=Count("pk"),
            open=Count("pk", filter=Q(outcome__in=Miss.OPEN)),
            answered=Count("pk", filter=Q(outcome__in=Miss.ANSWERED)),
            checking=Count("pk", filter=Q(outcome=Miss.Outcome.CHECKING)),
            thumbs_down=Count("pk", filter=Q(turn__rating=-1)),
            askers=Count("turn__conversation__member_id", distinct=True),
            first_turn=Min("pk"),
            last_turn=Max("pk"),
        )
    )
    return rows.order_by("-open", "-last_turn")


def with_titles(gaps: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    gaps = list(gaps)
    turns = Turn.objects.filter(id__in=[gap[end] for gap in gaps for end in ("first_turn", "last_turn")])
    titles = dict(turns.values_list("id", Left("question", LONGEST_QUESTION)))
    asked = dict(turns.values_list("id", "asked"))
    return [
        {**gap, "title": titles.get(gap["first_turn"], ""), "last_asked": asked.get(gap["last_turn"])} for gap in gaps
    ]


def commonest_wordings(reader: Member, gap_id: int, most: int) -> list[str]:
    """Those short enough to be a verified answer's questions."""
    wordings = visible_misses(reader).filter(gap_id=gap_id).values_list("turn__question", flat=True)
    commonest = wordings.annotate(count=Count("pk"), first=Min("pk")).order_by("-count", "first")[:most]
    return [" ".join(question.split()) for question in commonest if len(question) <= LONGEST_QUESTION]
