"""Taking in a file. It is stored, and its rows and its job commit together."""

import hashlib
import unicodedata
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import count
from pathlib import PurePosixPath

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from assistant.documents.actions import request_sync, retry_documents
from assistant.documents.models import LONGEST_PATH, Collection, Document, Version
from assistant.errors import NotFound, UserError
from assistant.jobs.models import Job
from assistant.tenants.access import require_admin
from assistant.tenants.models import Member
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


def add_document(
    collection: Collection, upload: Upload, on_collision: OnCollision, *, actor: Member
) -> tuple[Document, Change]:
    """A replacement keeps the document's access, and the old version answers until the new one is ready."""
    require_admin(actor)
    if collection.tenant_id != actor.tenant_id:
        raise NotFound("This collection does not exist.")
    path = clean_path(upload.path)
    check_file(path, len(upload.data))
    version = Version(
        digest=hashlib.sha256(upload.data).hexdigest(),
        size=len(upload.data),
        title=PurePosixPath(path).stem if upload.title is None else storable(upload.title),
        changed=upload.changed or timezone.now(),
    )
    if settled := _settle(_at_path(collection, path), version, on_collision, actor):
        return settled, Change.UNCHANGED
    # The stored name is ours alone, so nothing in an upload's name can steer where it is written.
    stored_name = default_storage.save(f"{actor.tenant_id}/{uuid.uuid4().hex}", ContentFile(upload.data))
    version.file = stored_name
    try:
        return _commit(collection, path, version, on_collision, upload.origin_url)
    except Exception:
        default_storage.delete(stored_name)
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
                yield Upload(path=f"{upload.path}/{path}", data=data, changed=upload.changed)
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


def _at_path(collection: Collection, path: str) -> Document | None:
    return collection.documents.filter(path=path, deleted=False).select_related("latest").first()


def _settle(existing: Document | None, version: Version, on_collision: OnCollision, actor: Member) -> Document | None:
    """Return the document if it has this content already. Sending a failed file again retries it."""
    if existing and existing.latest and existing.latest.digest == version.digest:
        if existing.latest.state == Version.State.FAILED:
            retry_documents([existing.id], actor=actor)
        return existing
    _refuse_collision(existing, on_collision)
    return None


def _refuse_collision(existing: Document | None, on_collision: OnCollision) -> None:
    if existing and on_collision == OnCollision.ASK:
        raise Collision(f"This collection already has a different {existing.path}.")


@transaction.atomic
def _commit(
    collection: Collection, path: str, version: Version, on_collision: OnCollision, origin_url: str
) -> tuple[Document, Change]:
    list(Collection.objects.filter(id=collection.id).select_for_update(no_key=True))  # one upload to a path at a time
    document = _at_path(collection, path)
    _refuse_collision(document, on_collision)
    if document and on_collision == OnCollision.REPLACE:
        change = Change.REPLACED
        document.versions.filter(state__in=Version.PENDING).update(state=Version.State.SKIPPED)
    else:
        change = Change.ADDED
        path = _free_path(collection, path) if document else path
        document = collection.documents.create(tenant_id=collection.tenant_id, path=path)
    version.document = document
    version.save()
    document.latest, document.origin_url = version, origin_url
    document.save(update_fields=["latest", "origin_url"])
    request_sync(document.tenant_id, [document.id], Job.Priority.IMPORT)
    return document, change


def _free_path(collection: Collection, path: str) -> str:
    taken = PurePosixPath(path)
    candidates = (str(taken.with_stem(f"{taken.stem} ({number})")) for number in count(2))
    return next(candidate for candidate in candidates if not _at_path(collection, candidate))
