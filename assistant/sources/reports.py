"""How a source is doing, for its page and for the command line."""

from django.db.models import QuerySet
from django.utils import timezone

from assistant.documents.models import Version
from assistant.sources.intake import Outcome
from assistant.sources.library import owned_items
from assistant.sources.models import Run, Source
from ingestion.connectors import Skip

_WORDS = {
    Outcome.ADDED: "added",
    Outcome.UPDATED: "updated",
    Outcome.UNCHANGED: "unchanged",
    "removed": "removed",
    "hidden": "hidden",
    Skip.RESTRICTED: "skipped as restricted",
    Skip.DRAFT: "skipped as draft",
    Skip.EXCLUDED: "excluded by the site",
    Skip.BLANK: "blank",
    Outcome.DOUBTFUL: "changed beyond recognition",
    Outcome.DISMISSED: "left out by an admin",
    Skip.FAILED: "failed",
}


def summary(run: Run) -> str:
    return ", ".join(f"{run.counts[key]:,} {words}" for key, words in _WORDS.items() if key in run.counts) or "No pages"


def unreadable_files(source: Source) -> QuerySet[Version]:
    """Fetched, but refused by their parser."""
    return Version.objects.filter(id__in=owned_items(source).values("document__latest_id"), state=Version.State.FAILED)


def status(source: Source, last: Run | None, held: int) -> tuple[str, str]:
    """A word for the source's state, and its tone."""
    if is_busy(source, last):
        waits = source.quiet_until > timezone.now() and last and (last.waiting or last.finished)
        return ("Waiting", "warning") if waits else ("Syncing", "")
    if held:
        return "Needs your decision", "warning"
    if last is None or last.error:
        return "Sync failed", "error"
    return ("Synced with problems", "warning") if last.problems or not last.counts else ("Synced", "success")


def is_busy(source: Source, last: Run | None) -> bool:
    return bool(last and not last.finished) or bool(source.next_run and source.next_run <= timezone.now())
