"""The overview's figures. Counts cover the whole company; documents are named only to those who may read them."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
from django.db.models import Case, Count, F, Q, QuerySet, Sum, Value, When
from django.utils import timezone

from assistant.chat.models import Source, Turn
from assistant.documents.access import in_care_of
from assistant.documents.models import Document
from assistant.tenants.access import require_manager
from assistant.tenants.models import Member

STEP_DAYS = {7: 1, 30: 1, 91: 7, 364: 14}  # by the days of each period
MOST_TIMED = 4000  # turns; a longer period is sampled

_QUESTION = Q(draft=False, repeats_id=None) & ~Q(state__in=Turn.RUNNING)
_DONE = _QUESTION & Q(state=Turn.State.DONE)
_REPLIED = _DONE & ~Q(kind=Turn.Kind.DECLINED)
_SURE = Q(uncertain=False) | Q(verified_answer_id__isnull=False)
_COUNTS = {
    "questions": Count("id", filter=_QUESTION),
    "answered": Count("id", filter=_REPLIED & _SURE),
    "unsure": Count("id", filter=_REPLIED & ~_SURE),
    "not_found": Count("id", filter=_DONE & Q(kind=Turn.Kind.DECLINED)),
    "thumbs_up": Count("id", filter=Q(rating=1)),
    "thumbs_down": Count("id", filter=Q(rating=-1)),
    "tokens_in": Sum("prompt_tokens"),
    "tokens_out": Sum("answer_tokens"),
}


@dataclass
class Figures:
    first_day: date
    questions: int = 0
    answered: int = 0
    unsure: int = 0
    not_found: int = 0
    thumbs_up: int = 0
    thumbs_down: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    seconds: list[float] = field(default_factory=list)  # from the question to the end of its answer

    @property
    def unfinished(self) -> int:
        return self.questions - self.answered - self.unsure - self.not_found

    @property
    def percent_answered(self) -> int | None:
        return _percent(self.answered, self.questions)

    @property
    def percent_helpful(self) -> int | None:
        return _percent(self.thumbs_up, self.thumbs_up + self.thumbs_down)

    @property
    def tokens(self) -> int:
        return self.tokens_in + self.tokens_out

    @property
    def median_seconds(self) -> float | None:
        return self._percentile(50)

    @property
    def p95_seconds(self) -> float | None:
        return self._percentile(95)

    def _percentile(self, percent: int) -> float | None:
        return round(float(np.percentile(self.seconds, percent)), 2) if self.seconds else None


class Overview:
    """The last `days` days, today included."""

    def __init__(self, reader: Member, days: int) -> None:
        require_manager(reader)
        self._reader = reader
        first_day = timezone.localdate() - timedelta(days - 1)
        self._days = [first_day + timedelta(offset) for offset in range(0, days, STEP_DAYS[days])]
        self._turns = Turn.objects.filter(
            conversation__member__tenant_id=reader.tenant_id, asked__gte=_start(first_day)
        )

    def figures(self) -> tuple[Figures, list[Figures]]:
        """Those of the whole period, and of each step in it."""
        # Plain comparisons, because SQLite would call back into Python to truncate each date.
        steps = [When(asked__gte=_start(day), then=Value(number)) for number, day in enumerate(self._days)]
        turns = self._turns.annotate(step=Case(*reversed(steps)))
        rows = turns.values("step").annotate(**_COUNTS).values_list("step", *_COUNTS)
        counts = {step: dict(zip(_COUNTS, values, strict=True)) for step, *values in rows}
        sums: dict[str, Any] = {name: sum(row[name] for row in counts.values()) for name in _COUNTS}
        total = Figures(self._days[0], **sums)
        timed = turns.alias(lot=F("id") % (total.questions // MOST_TIMED + 1)).filter(_DONE, lot=0)
        seconds = defaultdict(list)
        for step, asked, ended in timed.values_list("step", "asked", "touched"):
            seconds[step].append(max((ended - asked).total_seconds(), 0))
            total.seconds.append(seconds[step][-1])
        return total, [Figures(day, **counts.get(at, {}), seconds=seconds[at]) for at, day in enumerate(self._days)]

    def citations(self) -> dict[int, int]:
        """For each searchable document, most cited first, the number of answers that cited it."""
        cited = Source.objects.filter(cited=True, turn__in=self._turns).values_list("version__document_id")
        counts = dict(cited.annotate(answers=Count("turn_id", distinct=True)))
        ids = self.documents().order_by("id").values_list("id", flat=True)
        return {each: counts.get(each, 0) for each in sorted(ids, key=lambda each: -counts.get(each, 0))}

    def documents(self) -> QuerySet[Document]:
        return in_care_of(self._reader).filter(archived=False, hidden=False).exclude(current=None)


def _start(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time()))


def _percent(part: int, whole: int) -> int | None:
    return round(100 * part / whole) if whole else None
