from django.db import models
from django.utils import timezone


class Job(models.Model):
    """A request to bring one subject up to date. The row is the truth; a broker message only wakes a runner.

    A subject has at most one row, so two runners never work on it at once. The row goes when the work is done.
    """

    class Priority(models.IntegerChoices):
        ACCESS = 0
        IMPORT = 1
        REBUILD = 2

    kind = models.CharField(max_length=60)
    subject_id = models.BigIntegerField()
    tenant_id = models.BigIntegerField()
    priority = models.SmallIntegerField(choices=Priority)
    requests = models.IntegerField(default=1)  # rises when asked for again, so a change during a run is not lost
    attempts = models.IntegerField(default=0)  # counted when claimed, because a killed runner reports nothing
    run_after = models.DateTimeField(default=timezone.now)
    holder = models.CharField(max_length=32, default="", db_index=True)
    lease_until = models.DateTimeField(null=True)
    error = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "subject_id"], name="one_job_per_subject")]
        indexes = [models.Index(fields=["tenant_id", "priority", "id"])]


class StageTotal(models.Model):
    """Time spent in a stage of background work. Kept here so that any web process can report it for all workers."""

    stage = models.CharField(max_length=40, primary_key=True)
    runs = models.BigIntegerField(default=0)
    seconds = models.FloatField(default=0)
