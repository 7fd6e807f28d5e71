"""A source has one job row, which is due when there is next something to do."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from assistant.jobs.models import Job
from assistant.jobs.queue import add_jobs
from assistant.sources.models import Source

SYNC_JOB = "sources.sync"


def job_of(source: Source) -> QuerySet[Job]:
    return Job.objects.filter(kind=SYNC_JOB, subject_id=source.id)


def schedule(source: Source, pause: timedelta = timedelta()) -> None:
    """Call this in a transaction, with the source's row as it now stands."""
    due = timezone.now() + pause if source.runs.filter(finished=None).exists() else source.next_run
    if due:
        add_jobs(SYNC_JOB, source.tenant_id, [source.id], Job.Priority.IMPORT, max(due, source.quiet_until))
