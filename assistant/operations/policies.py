"""A company's own instructions and limits."""

from dataclasses import asdict, dataclass

from django.db import transaction

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.chat.tasks import request_expiry
from assistant.errors import UserError
from assistant.tenants.access import require_admin
from assistant.tenants.models import Member, Tenant

LONGEST_INSTRUCTIONS = 2000
_LIMITS = {
    "retention_days": ("The days to keep conversations", 36_500),
    "storage_megabytes": ("The storage limit", 10**9),
    "questions_per_day": ("The questions a day", 10**9),
}


@dataclass(frozen=True, kw_only=True)
class Policies:
    instructions: str
    retention_days: int | None
    storage_megabytes: int | None
    questions_per_day: int | None


@transaction.atomic
def save_policies(policies: Policies, *, actor: Member) -> None:
    require_admin(actor)
    if len(policies.instructions) > LONGEST_INSTRUCTIONS:
        raise UserError(f"The instructions can have {LONGEST_INSTRUCTIONS:,} characters.")
    values = asdict(policies)
    for name, (label, most) in _LIMITS.items():
        if values[name] is not None and not 1 <= values[name] <= most:
            raise UserError(f"{label} must be from 1 to {most:,}. Leave it empty for no limit.")
    Tenant.objects.filter(id=actor.tenant_id).update(**values)
    record(Action.SETTINGS_CHANGED, actor, **values | {"instructions": f"{len(policies.instructions)} characters"})
    request_expiry(actor.tenant_id)
