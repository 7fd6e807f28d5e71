"""Prometheus metrics of background work. They come from the database, so every web process reports the same."""

from collections.abc import Iterator

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

import assistant.chat.metrics  # noqa: F401  registers this process's metrics of turns
from assistant.jobs.models import Job, StageTotal


class _BackgroundWork(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        due = Job.objects.filter(run_after__lte=now).aggregate(count=Count("id"), since=Min("run_after"))
        yield GaugeMetricFamily("footnote_queue_depth", "Jobs that are due or running", due["count"])
        wait = (now - (due["since"] or now)).total_seconds()
        yield GaugeMetricFamily("footnote_queue_oldest_seconds", "How long the oldest of them has been due", wait)
        retried = Job.objects.exclude(error="").count()
        yield GaugeMetricFamily("footnote_queue_retrying", "Jobs whose last run failed or met an outage", retried)
        stages = SummaryMetricFamily("footnote_import_stage_seconds", "Time in each stage of imports", labels=["stage"])
        for total in StageTotal.objects.all():
            stages.add_metric([total.stage], total.runs, total.seconds)
        yield stages


def exposition() -> bytes:
    return generate_latest(REGISTRY) + generate_latest(_BackgroundWork())
