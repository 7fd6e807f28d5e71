"""Adding and replacing documents. A file, its rows and its job are kept together or not at all."""

import hashlib
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import PurePosixPath

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.documents.access import access_collection, readable_documents
from assistant.documents.actions import mark_documents, request_sync, retry_documents
from assistant.documents.arrivals import Upload, check_file
from assistant.documents.files import new_name, stored_bytes, storing
from assistant.documents.models import Chunk, Collection, Document, Version
from assistant.documents.paths import clean_path, free_path
from assistant.errors import UserError
from assistant.jobs.locks import tenant_transaction
from assistant.jobs.models import Job
from assistant.tenants.models import Member
from assistant.text import storable
from assistant.threads import give_way

BATCH_FILES = 16  # on SQLite, every question waits while a batch is written
BATCH_BYTES = 8 * 1024**2


class OnCollision(StrEnum):
    ASK = "ask"
    REPLACE = "replace"
    KEEP_BOTH = "keep-both"


class Change(StrEnum):
    ADDED = "added"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"


class Collision(UserError):
    """The collection holds another file under this path."""

    status = 409


Added = tuple[Document, Change]


def add_document(collection: Collection, upload: Upload, on_collision: OnCollision, *, actor: Member) -> Added:
    [(_, result)] = add_documents(collection, [upload], on_collision, actor=actor)
    if isinstance(result, UserError):
        raise result
    return result


def add_documents(
    collection: Collection, uploads: Iterable[Upload], on_collision: OnCollision, *, actor: Member
) -> Iterator[tuple[Upload, Added | UserError]]:
    """Yield each upload, in order and once committed, with what became of it. Many share one transaction.

    A replacement keeps the document's access, and the old version answers until the new one is ready.
    """
    batch = _Batch(collection, on_collision, actor)
    for upload in uploads:
        arrival = _Arrival(upload)
        if not batch.has_room_for(arrival):
            yield from batch.commit()
            give_way()
            batch = _Batch(collection, on_collision, actor)
        batch.arrivals.append(arrival)
    yield from batch.commit()


class _Arrival:
    def __init__(self, upload: Upload) -> None:
        self.upload, self.path = upload, upload.path
        self.result: Added | UserError | None = None
        try:
            self.path = clean_path(upload.path)
            check_file(self.path, len(upload.data))
        except UserError as error:
            self.result = error
        self.version = Version(
            digest=hashlib.sha256(upload.data).hexdigest(),
            size=len(upload.data),
            title=PurePosixPath(self.path).stem if upload.title is None else storable(upload.title),
            changed=upload.changed or timezone.now(),
        )


class _Batch:
    def __init__(self, collection: Collection, on_collision: OnCollision, actor: Member) -> None:
        self.collection, self.on_collision, self.actor = collection, on_collision, actor
        self.arrivals: list[_Arrival] = []

    def has_room_for(self, arrival: _Arrival) -> bool:
        return (
            len(self.arrivals) < BATCH_FILES
            and sum(each.version.size for each in self.arrivals) < BATCH_BYTES
            and all(each.path != arrival.path for each in self.arrivals)
        )

    def commit(self) -> list[tuple[Upload, Added | UserError]]:
        with tenant_transaction(self.actor.tenant_id):
            access_collection(self.actor, self.collection.id)
            known = self._settle_known()
            self._refuse_beyond_limit()
            if arrivals := self._open():
                names = [new_name(self.actor.tenant_id) for _ in arrivals]
                with storing(self.actor.tenant_id, names):
                    for arrival, name in zip(arrivals, names, strict=True):
                        arrival.version.file = default_storage.save(name, ContentFile(arrival.upload.data))
                    self._save_rows(arrivals, known if self.on_collision == OnCollision.REPLACE else {})
        return [(arrival.upload, arrival.result) for arrival in self.arrivals if arrival.result]

    def _open(self) -> list[_Arrival]:
        return [arrival for arrival in self.arrivals if arrival.result is None]

    def _settle_known(self) -> dict[str, Document]:
        """Settle what is unchanged or collides, and return the documents at these paths that the actor may replace."""
        paths = [arrival.path for arrival in self._open()]
        documents = readable_documents(self.actor).filter(collection=self.collection, path__in=paths)
        known = {document.path: document for document in documents.select_related("latest")}
        for arrival in self._open():
            if (document := known.get(arrival.path)) is None:
                continue
            if document.latest and document.latest.digest == arrival.version.digest:
                arrival.result = document, Change.UNCHANGED
                if document.latest.state == Version.State.FAILED:
                    retry_documents([document.id], actor=self.actor)
                if arrival.upload.customer_safe not in {None, document.customer_safe}:
                    if document.current_id != document.latest_id:
                        _keep_old_text_internal(document, arrival.upload)
                    mark_documents([document.id], customer_safe=arrival.upload.customer_safe, actor=self.actor)
            elif self.on_collision == OnCollision.ASK:
                arrival.result = Collision(f"This collection already has a different {document.path}.")
        return known

    def _refuse_beyond_limit(self) -> None:
        if (limit := self.actor.tenant.storage_megabytes) is None:
            return
        room = limit * 1024**2 - stored_bytes(self.actor.tenant)
        for arrival in self._open():
            if arrival.version.size <= room:
                room -= arrival.version.size
            else:
                arrival.result = UserError(
                    f"{arrival.path} does not fit in your company's {limit:,} MB. Delete documents first."
                )

    def _save_rows(self, arrivals: list[_Arrival], replaceable: dict[str, Document]) -> None:
        replacing = [arrival for arrival in arrivals if arrival.path in replaceable]
        for arrival in replacing:
            _replace(replaceable[arrival.path], arrival)
        adding = [arrival for arrival in arrivals if arrival.path not in replaceable]
        self._add(adding)
        Version.objects.bulk_create(arrival.version for arrival in arrivals)
        ids = [arrival.version.document_id for arrival in arrivals]
        newest = Version.objects.filter(document_id=OuterRef("id")).order_by("-id").values("id")[:1]
        Document.objects.filter(id__in=ids).update(latest=Subquery(newest))
        request_sync(self.actor.tenant_id, ids, Job.Priority.IMPORT)
        for change, group in {Change.ADDED: adding, Change.REPLACED: replacing}.items():
            for arrival in group:
                arrival.version.document.latest = arrival.version
                arrival.result = arrival.version.document, change
            if documents := [arrival.version.document for arrival in group]:
                ids, paths = [each.id for each in documents], [each.path for each in documents]
                record(Action.UPLOADED, self.actor, documents=ids, paths=paths, change=change)

    def _add(self, arrivals: list[_Arrival]) -> None:
        """A path is taken when both are to be kept, or when a lead may not read the document that has it."""
        wanted = {arrival.path for arrival in arrivals}
        taken = set(self.collection.documents.filter(deleted=False, path__in=wanted).values_list("path", flat=True))
        for arrival in arrivals:
            path = free_path(self.collection, arrival.path, wanted) if arrival.path in taken else arrival.path
            wanted.add(path)
            arrival.version.document = Document(
                tenant_id=self.actor.tenant_id,
                collection=self.collection,
                path=path,
                outside_id=arrival.upload.outside_id,
                origin_url=arrival.upload.origin_url,
                customer_safe=arrival.upload.customer_safe,
            )
        Document.objects.bulk_create(arrival.version.document for arrival in arrivals)


def _replace(document: Document, arrival: _Arrival) -> None:
    document.versions.filter(state__in=Version.PENDING).update(state=Version.State.SKIPPED)
    _keep_old_text_internal(document, arrival.upload)
    if arrival.upload.customer_safe is not None:
        document.customer_safe = arrival.upload.customer_safe
    document.origin_url = arrival.upload.origin_url
    document.save(update_fields=["origin_url", "customer_safe"])
    arrival.version.document = document


def _keep_old_text_internal(document: Document, upload: Upload) -> None:
    """An upload's mark is meant for its own text, and the old text answers until that is ready."""
    if upload.customer_safe and document.current_id and not document.is_customer_safe:
        Chunk.objects.filter(version_id=document.current_id).update(note=True)
