"""Who holds a job. A lease is renewed while its holder lives, and is free for others once it dies."""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from filelock import FileLock, Timeout

from assistant.jobs.models import Job

logger = logging.getLogger(__name__)

LEASE_TIME = timedelta(seconds=30)


class LeaseLost(Exception):
    """Another runner has taken these jobs over."""


@dataclass
class Lease:
    holder: str
    jobs: list[Job] = field(default_factory=list)

    def rows(self) -> QuerySet[Job]:
        return Job.objects.filter(holder=self.holder)

    def take(self, job_ids: list[int]) -> None:
        # A conditional update, because SQLite has no row locks.
        free_jobs().filter(id__in=job_ids).update(holder=self.holder, lease_until=_expiry(), attempts=F("attempts") + 1)
        self.jobs = list(self.rows().order_by("id"))

    def confirm(self) -> None:
        """Only the holder may commit a result.

        Call this last in the transaction. Actions lock their rows and then the job, and the other order would deadlock.
        """
        if self.rows().update(lease_until=_expiry()) != len(self.jobs):
            raise LeaseLost


def free_jobs() -> QuerySet[Job]:
    now = timezone.now()
    return Job.objects.filter(Q(holder="") | Q(lease_until__lt=now), run_after__lte=now)


@contextmanager
def new_lease() -> Iterator[Lease]:
    """Show that the holder lives in two ways: a file lock for this machine, and a heartbeat for all others."""
    lease = Lease(uuid.uuid4().hex)
    ended = threading.Event()
    with FileLock(_lock_path(lease.holder)):
        threading.Thread(target=_renew, args=(lease, ended), name="lease", daemon=True).start()
        try:
            yield lease
        finally:
            ended.set()
            _lock_path(lease.holder).unlink(missing_ok=True)


def free_dead_holders() -> None:
    """The system drops a killed process's file locks, so its jobs need not wait for the lease to end."""
    for holder in set(Job.objects.filter(holder__gt="").values_list("holder", flat=True)):
        path = _lock_path(holder)
        if not path.exists():  # held on another machine
            continue
        try:
            with FileLock(path, timeout=0):
                Job.objects.filter(holder=holder).update(holder="", lease_until=None)
                path.unlink(missing_ok=True)
        except Timeout:
            continue


def _renew(lease: Lease, ended: threading.Event) -> None:
    while not ended.wait(LEASE_TIME.total_seconds() / 4):
        try:
            lease.rows().update(lease_until=_expiry())
        except DatabaseError:
            logger.warning("could not renew a lease", exc_info=True)
        finally:
            connection.close()


def _expiry() -> datetime:
    return timezone.now() + LEASE_TIME


def _lock_path(holder: str) -> Path:
    return settings.DATA_DIR / "leases" / holder
