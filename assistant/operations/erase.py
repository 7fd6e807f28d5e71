"""Removing a member, or a whole tenant with its index entries and files."""

from django.core.files.storage import default_storage
from django.db import transaction

from assistant.audit.models import Action, Event
from assistant.audit.record import record
from assistant.documents.indexes import opened, probe
from assistant.documents.models import Chunk, SearchIndex, Version
from assistant.jobs.models import Job
from assistant.tenants.access import access_member
from assistant.tenants.actions import update_member
from assistant.tenants.models import Member, SignInAttempt, Tenant

ROWS_PER_STEP = 5000


def erase_tenant(tenant: Tenant) -> None:
    """Safe to run again after an interruption, since the tenant's row goes last."""
    for index in SearchIndex.objects.all():
        probe(index)  # an outage must not leave the members locked out and the data in place
    with transaction.atomic():
        tenant.members.update(is_active=False)
        tenant.documents.update(deleted=True)
        Job.objects.filter(tenant_id=tenant.id).delete()  # a job under way loses its lease, and takes back its writes
    chunks = Chunk.objects.filter(version__document__tenant=tenant)
    while ids := list(chunks.values_list("id", flat=True)[:ROWS_PER_STEP]):
        Chunk.objects.filter(id__in=ids).only("id").delete()
    for index in SearchIndex.objects.all():
        opened(index).delete_tenant(tenant.id)
    for name in Version.objects.filter(document__tenant=tenant).values_list("file", flat=True):
        default_storage.delete(name)
    Event.objects.filter(tenant_id=tenant.id).delete()
    tenant.delete()


@transaction.atomic
def erase_member(member_id: int, *, actor: Member) -> None:
    """Their conversations, tokens and grants go with them. The audit log keeps their bare id."""
    update_member(member_id, active=False, actor=actor)  # refuses an admin's own account
    member = access_member(actor, member_id)
    SignInAttempt.objects.filter(email=member.email).delete()
    sign_ins = [Action.SIGNED_IN, Action.SIGN_IN_FAILED]
    Event.objects.filter(tenant_id=member.tenant_id, actor_id=member.id, action__in=sign_ins).update(details={})
    member.delete()
    record(Action.MEMBER_ERASED, actor, member=member_id)
