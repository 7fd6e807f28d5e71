from typing import Any

from assistant.management.base import FootnoteCommand
from assistant.management.commands.worker import run_celery


class Command(FootnoteCommand):
    help = "Start Celery beat, which sweeps up lost and due jobs. Run one. Needs FOOTNOTE_REDIS_URL."

    def run(self, **options: Any) -> None:
        run_celery("beat", "--scheduler=celery.beat.Scheduler")  # its one entry needs no schedule file
