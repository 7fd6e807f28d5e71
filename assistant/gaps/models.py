from django.db import models

from assistant.answers.models import Embedded, VerifiedAnswer
from assistant.chat.models import Turn
from assistant.documents.models import Document
from assistant.tenants.models import Tenant


class Gap(models.Model):
    """It holds no text, so a deleted turn leaves nothing behind. It is open while one of its questions is."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="gaps")
    awaits = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="+")  # to be indexed before a recheck


class Miss(Embedded):
    """A turn that went unanswered."""

    class Outcome(models.TextChoices):
        NEW = "new", "Unanswered"
        CHECKING = "checking", "Asking again"
        STILL = "still", "Still unanswered"
        DOCUMENT = "document", "Answered by a document"
        VERIFIED = "verified", "Answered by a verified answer"
        LEFT = "left", "The asker has left"
        DISMISSED = "dismissed", "Dismissed"

    OPEN = (Outcome.NEW, Outcome.CHECKING, Outcome.STILL)
    ANSWERED = (Outcome.DOCUMENT, Outcome.VERIFIED)

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="miss")
    gap = models.ForeignKey(Gap, models.CASCADE, related_name="misses", db_index=False)
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.NEW)
    document = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="+")  # what answers it now
    answer = models.ForeignKey(VerifiedAnswer, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["gap", "outcome", "turn"])]  # counts a gap without reading its vectors
