import logging
import os
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import connection

from assistant.errors import UserError
from assistant.jobs.embedded import THREADS
from assistant.management.base import FootnoteCommand


class Command(FootnoteCommand):
    help = "Start a Celery worker that parses, embeds and indexes uploads. Needs FOOTNOTE_REDIS_URL."

    def run(self, **options: Any) -> None:
        os.nice(10)  # on a machine that it shares with a web process, chat goes first
        with suppress(AttributeError, OSError):  # where the kernel has this policy, at once and not after a time slice
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        logging.getLogger("assistant").setLevel(logging.INFO)
        # Threads share one copy of the model, which itself uses every core; parsing has child processes of its own.
        run_celery("worker", "--pool=threads", f"--concurrency={THREADS}", "--without-gossip", "--without-mingle")


def run_celery(*arguments: str) -> None:
    if not settings.REDIS_URL:
        raise UserError("FOOTNOTE_REDIS_URL is not set. Without Redis, `footnote serve` does this work itself.")
    from assistant.jobs.broker import app

    connection.close()
    app.start(["--quiet", *arguments])
