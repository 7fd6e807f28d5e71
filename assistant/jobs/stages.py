import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F

from assistant.jobs.models import StageTotal


@contextmanager
def timed_stage(stage: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds = time.perf_counter() - started
    if not StageTotal.objects.filter(stage=stage).update(runs=F("runs") + 1, seconds=F("seconds") + seconds):
        StageTotal.objects.get_or_create(stage=stage, defaults={"runs": 1, "seconds": seconds})
