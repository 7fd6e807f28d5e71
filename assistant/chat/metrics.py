"""This process's counts and timings of turns, for Prometheus and the log."""

import logging

from django.utils import timezone
from prometheus_client import Counter, Histogram

from assistant.chat.answering.answer import Answer
from assistant.chat.models import Turn
from retrieval.search import SearchResult

logger = logging.getLogger(__name__)

_STAGE_SECONDS = Histogram(
    "footnote_turn_stage_seconds",
    "Time in each stage of a turn",
    ["stage"],
    buckets=[0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60],
)
_TURNS = Counter("footnote_turns", "Turns that have ended", ["state", "kind"])
_SEARCHES = Counter("footnote_searches", "Searches made for a turn", ["degraded", "reduced"])


def record_search(result: SearchResult) -> None:
    _SEARCHES.labels(str(result.degraded).lower(), str(result.reduced).lower()).inc()
    for stage, milliseconds in result.timings.items():
        _STAGE_SECONDS.labels(stage).observe(milliseconds / 1000)


def record_turn(turn: Turn, state: str, answer: Answer | None) -> None:
    seconds = (timezone.now() - turn.asked).total_seconds()
    kind = answer.kind if answer else "none"
    _STAGE_SECONDS.labels("turn").observe(seconds)
    _TURNS.labels(state, kind).inc()
    logger.info("turn ended", extra={"fields": {"turn": turn.id, "state": state, "kind": kind, "seconds": seconds}})
