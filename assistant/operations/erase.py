"""Removing a member, or a whole tenant with its index entries and files."""

import uuid

from assistant.audit.models import Action, Event
from assistant.audit.record import record
from assistant.chat.models import Conversation
from assistant.documents.files import delete_files, files_in
from assistant.documents.indexes import opened, probe
from assistant.documents.models import Chunk, Document, SearchIndex
from assistant.jobs.locks import tenant_transaction
from assistant.jobs.models import Job
from assistant.jobs.queue import add_jobs
from assistant.operations.batches import delete_some
from assistant.sources.models import Item, Step
from assistant.tenants.access import access_member
from assistant.tenants.actions import update_member
from assistant.tenants.models import Member, SignInAttempt, Tenant

ERASE_JOB = "operations.erase"
ROWS_PER_STEP = 2000
PARENTS_PER_STEP = 200  # of rows that take many others with them


def request_erasure(tenant: Tenant) -> None:
    """Lock its members out and free its name at once. A job removes the rest."""
    for index in SearchIndex.objects.all():
        probe(index)  # an outage must not leave the members locked out and the data in place
    with tenant_transaction(tenant.id):
        Tenant.objects.filter(id=tenant.id).update(slug=f"erased-{uuid.uuid4().hex}")
        tenant.members.update(is_active=False)
        tenant.documents.update(deleted=True)
        Job.objects.filter(tenant_id=tenant.id).delete()  # a job under way loses its lease, and takes back its writes
        add_jobs(ERASE_JOB, tenant.id, [tenant.id], Job.Priority.ACCESS)


def erase_tenant(tenant: Tenant) -> None:
    """Return once it is gone. If this is interrupted, a worker finishes it."""
    request_erasure(tenant)
    while erase_some(tenant.id):
        pass
    Job.objects.filter(tenant_id=tenant.id, holder="").delete()


def erase_some(tenant_id: int) -> bool:
    """Take one short step, and return whether there may be more to take."""
    with tenant_transaction(tenant_id):
        if (
            delete_some(Step.objects.filter(run__source__tenant_id=tenant_id), ROWS_PER_STEP)
            or delete_some(Item.objects.filter(source__tenant_id=tenant_id), ROWS_PER_STEP)
            or delete_some(Conversation.objects.filter(member__tenant_id=tenant_id), PARENTS_PER_STEP)
            or delete_some(Chunk.objects.filter(version__document__tenant_id=tenant_id), ROWS_PER_STEP)
            or delete_some(Document.objects.filter(tenant_id=tenant_id), PARENTS_PER_STEP)
            or delete_some(Event.objects.filter(tenant_id=tenant_id), ROWS_PER_STEP)
        ):
            return True
    for index in SearchIndex.objects.all():
        opened(index).delete_tenant(tenant_id)
    delete_files(files_in(tenant_id))
    with tenant_transaction(tenant_id):
        Tenant.objects.filter(id=tenant_id).delete()
    return False


def erase_member(member_id: int, *, actor: Member) -> None:
    """Their conversations, tokens and grants go with them. The audit log keeps their bare id."""
    update_member(member_id, active=False, actor=actor)  # refuses an admin's own account
    member = access_member(actor, member_id)
    while delete_some(member.conversations.all(), PARENTS_PER_STEP):
        pass
    with tenant_transaction(member.tenant_id):
        SignInAttempt.objects.filter(email=member.email).delete()
        sign_ins = [Action.SIGNED_IN, Action.SIGN_IN_FAILED]
        Event.objects.filter(tenant_id=member.tenant_id, actor_id=member.id, action__in=sign_ins).update(details={})
        member.delete()
        record(Action.MEMBER_ERASED, actor, member=member_id)
