"""The end of a run: what is gone goes, unless there is too much of it to believe."""

from collections import Counter

from django.db.models import Q, QuerySet
from django.utils import timezone

from assistant.sources import library
from assistant.sources.intake import Outcome
from assistant.sources.models import Item, Run
from assistant.tenants.models import Member
from ingestion.connectors import Skip

MOST_LOST = 1 / 5
RUNS_KEPT = 10

_STAYING = [Outcome.ADDED, Outcome.UPDATED, Outcome.UNCHANGED, Skip.FAILED]


def believe_rewrites(run: Run) -> bool:
    """A few pages that changed beyond recognition are edits after all. Their steps are done again to take them in."""
    doubtful = _in_play(run).filter(last_run=run.id, outcome=Outcome.DOUBTFUL, outline__isnull=False)
    if not doubtful.exists() or _is_too_many(run, doubtful if run.error else _lost(run)):
        return False
    run.steps.filter(id__in=doubtful.values("last_step")).update(done=False, tries=0)
    doubtful.update(outline=None, outcome=Skip.FAILED)  # the step sets the true outcome, unless it fails
    return True


def finish(run: Run, actor: Member) -> None:
    source = run.source
    counts = Counter(source.items.filter(last_run=run.id).values_list("outcome", flat=True))
    if not run.error:
        lost = _lost(run)
        if _is_too_many(run, lost):
            counts["hidden"] = lost.count()
            library.set_state(lost, Item.State.HELD, actor)
        else:
            counts["removed"] = library.remove(lost, actor)
        untouched = source.items.filter(state=Item.State.ABSENT, admins_choice__isnull=True, marked_internal=False)
        untouched.exclude(last_run=run.id).delete()
    run.finished, run.counts, run.memory, run.waiting = timezone.now(), dict(+counts), {}, ""
    run.save()
    run.steps.all().delete()
    source.runs.filter(id__in=list(source.runs.order_by("-id").values_list("id", flat=True)[RUNS_KEPT:])).delete()


def _in_play(run: Run) -> QuerySet[Item]:
    """Held and kept pages are the admin's to decide on, however many runs follow."""
    return library.owned_items(run.source).filter(state__in=[Item.State.SYNCED, Item.State.WITHDRAWN])


def _lost(run: Run) -> QuerySet[Item]:
    return _in_play(run).exclude(Q(last_run=run.id, outcome__in=_STAYING))


def _is_too_many(run: Run, items: QuerySet[Item]) -> bool:
    before = _in_play(run).exclude(last_run=run.id, outcome=Outcome.ADDED)
    return items.count() > MOST_LOST * before.count()
