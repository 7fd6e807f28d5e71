"""Changes to documents that exist. Each holds in the database at once; a job brings the index in line."""

from collections.abc import Collection as Many
from collections.abc import Iterable

from django.db.models import QuerySet

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.documents.access import IS_CUSTOMER_SAFE, access_collection, managed_documents
from assistant.documents.models import CollectionGrant, Document, DocumentGrant, Version
from assistant.errors import UserError
from assistant.jobs.locks import in_tenant_transaction
from assistant.jobs.models import Job
from assistant.jobs.queue import add_jobs
from assistant.tenants.access import checked_principals, require_admin
from assistant.tenants.models import Member

SYNC_JOB = "documents.sync"


def request_sync(tenant_id: int, document_ids: Iterable[int], priority: Job.Priority = Job.Priority.ACCESS) -> None:
    add_jobs(SYNC_JOB, tenant_id, document_ids, priority)


def sync_jobs(tenant_id: int) -> QuerySet[Job]:
    return Job.objects.filter(kind=SYNC_JOB, tenant_id=tenant_id)


@in_tenant_transaction
def share_documents(document_ids: Many[int], principals: Iterable[str] | None, *, actor: Member) -> None:
    """Give documents grants of their own (an empty list means admins only), or with None let them follow."""
    require_admin(actor)
    managed_documents(actor, document_ids).update(follows_collection=principals is None)
    DocumentGrant.objects.filter(document_id__in=document_ids).delete()
    readers = checked_principals(actor, principals or ())
    _grant(document_ids, readers)
    _changed(Action.SHARED, document_ids, actor, readers=None if principals is None else sorted(readers))


@in_tenant_transaction
def move_documents(
    document_ids: Many[int], collection_id: int, *, adopt_access: bool, adopt_safety: bool = False, actor: Member
) -> None:
    """Each document keeps its readers, and an internal one stays internal, unless asked to adopt the target's."""
    target = access_collection(actor, collection_id)
    ids = list(managed_documents(actor, document_ids).exclude(collection=target).values_list("id", flat=True))
    moving = Document.objects.filter(id__in=ids)
    paths = set(target.documents.filter(deleted=False).values_list("path", flat=True))
    for path in moving.values_list("path", flat=True):
        if path in paths:
            raise UserError(f"{target.name} would hold two files at {path}. Nothing was moved.")
        paths.add(path)
    if adopt_access:
        share_documents(document_ids, None, actor=actor)
    else:
        following = moving.filter(follows_collection=True)
        for source_id in set(following.values_list("collection_id", flat=True)):
            readers = CollectionGrant.objects.filter(collection_id=source_id).values_list("principal", flat=True)
            _grant(following.filter(collection_id=source_id).values_list("id", flat=True), set(readers))
        following.update(follows_collection=False)
    if adopt_safety:
        moving.update(customer_safe=None)
    elif target.customer_safe:
        moving.exclude(id__in=moving.filter(IS_CUSTOMER_SAFE)).update(customer_safe=False)
    moving.update(collection=target)
    _changed(Action.MOVED, document_ids, actor, collection=target.id, adopt_safety=adopt_safety)


@in_tenant_transaction
def mark_documents(document_ids: Many[int], *, customer_safe: bool | None, actor: Member) -> None:
    """None lets them follow their collection."""
    managed_documents(actor, document_ids).update(customer_safe=customer_safe)
    _changed(Action.MARKED, document_ids, actor, customer_safe=customer_safe)


@in_tenant_transaction
def archive_documents(document_ids: Many[int], *, archived: bool, actor: Member) -> None:
    managed_documents(actor, document_ids).update(archived=archived)
    _changed(Action.ARCHIVED, document_ids, actor, archived=archived)


@in_tenant_transaction
def hide_documents(document_ids: Many[int], *, hidden: bool, actor: Member) -> None:
    managed_documents(actor, document_ids).update(hidden=hidden)
    _changed(Action.HIDDEN, document_ids, actor, hidden=hidden)


@in_tenant_transaction
def delete_documents(document_ids: Many[int], *, actor: Member) -> None:
    managed_documents(actor, document_ids).update(deleted=True)
    _changed(Action.DELETED, document_ids, actor)


@in_tenant_transaction
def retry_documents(document_ids: Many[int], *, actor: Member) -> None:
    latest = managed_documents(actor, document_ids).values("latest_id")
    failed = Version.objects.filter(id__in=latest, state=Version.State.FAILED)
    failed.update(state=Version.State.QUEUED, percent=0, error="")
    request_sync(actor.tenant_id, document_ids, Job.Priority.IMPORT)


def _changed(action: Action, document_ids: Many[int], actor: Member, **details: object) -> None:
    if document_ids:
        record(action, actor, documents=sorted(document_ids), **details)
        request_sync(actor.tenant_id, document_ids)


def _grant(document_ids: Iterable[int], principals: set[str]) -> None:
    DocumentGrant.objects.bulk_create(
        DocumentGrant.to(principal, document_id=document_id)
        for document_id in set(document_ids)
        for principal in principals
    )
