from django.db.models import F
from django.utils import timezone

from assistant.errors import Throttled
from assistant.tenants.models import DailyCount, Tenant


def count_question(tenant: Tenant) -> None:
    """Counted apart from the turns, so that deleting a conversation gives nothing back."""
    if tenant.questions_per_day is None:
        return
    today, _ = DailyCount.objects.get_or_create(tenant=tenant, day=timezone.now().date())
    if not DailyCount.objects.filter(id=today.id, questions__lt=tenant.questions_per_day).update(
        questions=F("questions") + 1
    ):
        raise Throttled(
            f"Your company has asked its {tenant.questions_per_day:,} questions for today. The day ends at midnight UTC."
        )
