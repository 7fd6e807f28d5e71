from django.db import models
from django.db.models import Q
from django.utils import timezone

from assistant.documents.models import Document, Version
from assistant.tenants.models import Member


class Conversation(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="conversations", db_index=False)
    title = models.CharField(max_length=120)
    updated = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["member", "-updated"])]


class Turn(models.Model):
    """A question and its answer. The row is the truth; sockets only follow it."""

    class State(models.TextChoices):
        SEARCHING = "searching"
        ANSWERING = "answering"
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"  # `error` says why; any answer is incomplete

    class Kind(models.TextChoices):
        WRITTEN = "written"  # by the LLM
        QUOTED = "quoted"
        DECLINED = "declined"

    RUNNING = (State.SEARCHING, State.ANSWERING)

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns")
    message_id = models.CharField(max_length=100, unique=True)  # the member's id and the sender's, to spot a resend
    question = models.TextField()
    asked = models.DateTimeField(default=timezone.now)
    touched = models.DateTimeField(default=timezone.now)  # the runner's heartbeat
    state = models.CharField(max_length=10, choices=State, default=State.SEARCHING)
    kind = models.CharField(max_length=10, choices=Kind, default="")
    answer = models.TextField(default="")
    quotes = models.JSONField(default=list)  # of a quoted answer: n, text, and a date where sources disagree
    error = models.TextField(default="")
    uncertain = models.BooleanField(default=False)
    degraded = models.BooleanField(default=False)  # part of the search failed
    reduced = models.BooleanField(default=False)  # re-ranked less, under overload
    suggested_codes = models.JSONField(default=list)
    timings = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=Q(state__in=["searching", "answering"]), name="one_running_turn"
            )
        ]


class Reliance(models.Model):
    """A document behind an answer, cited or not, also by way of an earlier answer in the prompt."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="reliances")
    document = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="+")  # null once deleted


class Source(models.Model):
    """A passage as it was when a turn used it. It goes when its document is deleted."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="sources", db_index=False)
    n = models.SmallIntegerField()
    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    headings = models.JSONField()
    text = models.TextField()
    page = models.IntegerField(null=True)
    start = models.IntegerField()
    end = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["turn", "n"], name="one_source_per_number")]
