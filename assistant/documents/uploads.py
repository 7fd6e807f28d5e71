"""Taking in a file. It is stored, and its rows and its job commit together."""

import hashlib
import unicodedata
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from itertools import chain, count
from pathlib import PurePosixPath

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import Sum
from django.utils import timezone

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.documents.access import access_collection, readable_documents
from assistant.documents.actions import mark_documents, request_sync, retry_documents
from assistant.documents.models import LONGEST_PATH, Collection, Document, Version
from assistant.errors import UserError
from assistant.jobs.models import Job
from assistant.tenants.models import Member, Tenant
from assistant.text import storable
from ingestion.archive import is_archive, unpack
from ingestion.errors import ParseError
from ingestion.extract import SUPPORTED_SUFFIXES, is_supported
from ingestion.limits import MAX_FILE_BYTES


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


@dataclass(frozen=True, kw_only=True)
class Upload:
    path: str
    data: bytes
    title: str | None = None  # for a file that has none of its own; None takes the file's name
    changed: datetime | None = None
    origin_url: str = ""
    outside_id: str = ""
    customer_safe: bool | None = None  # None changes nothing: a new document follows its collection


def add_document(
    collection: Collection, upload: Upload, on_collision: OnCollision, *, actor: Member
) -> tuple[Document, Change]:
    """A replacement keeps the document's access, and the old version answers until the new one is ready."""
    if not (actor.is_admin and actor.is_active and collection.tenant_id == actor.tenant_id):
        access_collection(actor, collection.id)
    upload = replace(upload, path=clean_path(upload.path))
    check_file(upload.path, len(upload.data))
    version = Version(
        digest=hashlib.sha256(upload.data).hexdigest(),
        size=len(upload.data),
        title=PurePosixPath(upload.path).stem if upload.title is None else storable(upload.title),
        changed=upload.changed or timezone.now(),
    )
    try:
        return _commit(collection, upload, version, on_collision, actor)
    except Exception:
        if version.file:
            version.file.delete(save=False)
        raise


def unpacked(upload: Upload) -> Iterator[Upload | UserError]:
    """The upload itself or, for an archive, each file in it under the archive's path."""
    if not is_archive(upload.path):
        yield upload
        return
    try:
        for path, data in unpack(upload.path, upload.data):
            if isinstance(data, ParseError):
                yield UserError(str(data))
            else:
                yield replace(upload, path=f"{upload.path}/{path}", data=data, title=None, outside_id="")
    except ParseError as error:
        yield UserError(str(error))


def check_file(path: str, size: int) -> None:
    if not (is_supported(path) or is_archive(path)):
        raise UserError(f"{path} is not of a kind that Footnote reads: {', '.join(sorted(SUPPORTED_SUFFIXES))}.")
    if size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 1024**2} MB for one file. Split it.")


def clean_path(path: str) -> str:
    printable = "".join(char for char in storable(path) if unicodedata.category(char) != "Cc")
    parts = unicodedata.normalize("NFC", printable).replace("\\", "/").split("/")
    path = "/".join(part for part in parts if part not in {"", ".", ".."})
    if not 0 < len(path) <= LONGEST_PATH - 10:  # room for " (2)"
        raise UserError(f"{path[:80]!r} cannot be used: a file's path has 1 to {LONGEST_PATH - 10} characters.")
    return path


def stored_bytes(tenant: Tenant) -> int:
    """Earlier versions count too."""
    versions = Version.objects.filter(document__tenant=tenant, document__deleted=False)
    return versions.aggregate(total=Sum("size"))["total"] or 0


def _commit(
    collection: Collection, upload: Upload, version: Version, on_collision: OnCollision, actor: Member
) -> tuple[Document, Change]:
    existing = _known_as(collection, upload, actor)
    if existing and existing.latest and existing.latest.digest == version.digest:
        if existing.latest.state == Version.State.FAILED:
            retry_documents([existing.id], actor=actor)
        if upload.customer_safe not in {None, existing.customer_safe}:
            mark_documents([existing.id], customer_safe=upload.customer_safe, actor=actor)
        return existing, Change.UNCHANGED
    _refuse_collision(existing, on_collision)
    _check_room(actor.tenant, upload)
    # The stored name is ours alone, so nothing in an upload's name can steer where it is written.
    version.file = default_storage.save(f"{actor.tenant_id}/{uuid.uuid4().hex}", ContentFile(upload.data))
    with transaction.atomic():
        if connection.features.has_select_for_update:  # one upload to a path at a time; SQLite has one writer anyway
            Collection.objects.select_for_update(no_key=True).get(id=collection.id)
        existing = _known_as(collection, upload, actor)
        _refuse_collision(existing, on_collision)
        if existing and on_collision == OnCollision.REPLACE:
            document, change = existing, Change.REPLACED
            document.versions.filter(state__in=Version.PENDING).update(state=Version.State.SKIPPED)
        else:
            path = _free_path(collection, upload.path)
            document = collection.documents.create(tenant_id=actor.tenant_id, path=path, outside_id=upload.outside_id)
            change = Change.ADDED
        version.document = document
        version.save()
        document.latest, document.origin_url = version, upload.origin_url
        changed = ["latest", "origin_url"]
        if upload.customer_safe is not None:
            document.customer_safe = upload.customer_safe
            changed.append("customer_safe")
        document.save(update_fields=changed)
        record(Action.UPLOADED, actor, documents=[document.id], path=document.path, change=change)
        request_sync(document.tenant_id, [document.id], Job.Priority.IMPORT)
    return document, change


def _known_as(collection: Collection, upload: Upload, actor: Member) -> Document | None:
    """A lead cannot replace a document that they may not read, so theirs is put beside it."""
    documents = readable_documents(actor) if not actor.is_admin else Document.objects.filter(deleted=False)
    return documents.filter(collection=collection, path=upload.path).select_related("latest").first()


def _refuse_collision(existing: Document | None, on_collision: OnCollision) -> None:
    if existing and on_collision == OnCollision.ASK:
        raise Collision(f"This collection already has a different {existing.path}.")


def _check_room(tenant: Tenant, upload: Upload) -> None:
    if (
        tenant.storage_megabytes is not None
        and stored_bytes(tenant) + len(upload.data) > tenant.storage_megabytes * 1024**2
    ):
        raise UserError(
            f"{upload.path} does not fit in your company's {tenant.storage_megabytes:,} MB. Delete documents first."
        )


def _free_path(collection: Collection, path: str) -> str:
    wanted = PurePosixPath(path)
    candidates = chain([path], (str(wanted.with_stem(f"{wanted.stem} ({number})")) for number in count(2)))
    return next(each for each in candidates if not collection.documents.filter(path=each, deleted=False).exists())
