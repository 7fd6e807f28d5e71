"""From a stored file to chunk rows."""

import hashlib
import time

from django.db import transaction

from assistant.documents.files import files_in
from assistant.documents.models import Chunk, Document, Picture, Stretch, Version
from assistant.documents.stages import version_to_index
from assistant.documents.stretches import stretches_of
from assistant.jobs.leases import Lease
from assistant.jobs.queue import Postponed
from ingestion.errors import ParseError, ReaderCrashed
from ingestion.extract import Extraction
from ingestion.guard import extract_guarded
from retrieval.text.entries import embedding_text

BATCH_SECONDS = 1.0
BATCH_CHUNKS = 192
CRASHES_TO_BLAME_A_FILE = 3


def parse_some(documents: list[Document], lease: Lease) -> list[Document]:
    """Return the leading documents, up to a batch's worth, each with its chunks saved or its failure recorded."""
    deadline = time.monotonic() + BATCH_SECONDS
    taken: list[Document] = []
    extractions: list[tuple[Version, Extraction]] = []
    for document in documents:
        if taken and (time.monotonic() > deadline or sum(len(e.chunks) for _, e in extractions) >= BATCH_CHUNKS):
            break
        taken.append(document)
        version = version_to_index(document)
        if version and version.state == Version.State.QUEUED:
            try:
                extractions.append((version, _extract(document, version)))
            except ParseError as error:
                if isinstance(error, ReaderCrashed) and lease.jobs[0].attempts < CRASHES_TO_BLAME_A_FILE:
                    raise  # something else may have killed the reader
                fail_version(version, str(error))
    if extractions:
        _save(extractions, lease)
    return taken


def fail_version(version: Version, reason: str) -> None:
    if Version.objects.filter(id=version.id, state__in=Version.PENDING).update(
        state=Version.State.FAILED, error=reason
    ):
        version.state = Version.State.FAILED
    else:
        version.refresh_from_db()


def _extract(document: Document, version: Version) -> Extraction:
    try:
        with version.file.open("rb") as file:
            data = file.read()
    except FileNotFoundError:
        if not files_in(document.tenant_id):
            raise Postponed("A worker sees none of the stored files. Give all processes the same storage.") from None
        raise ParseError(f"The stored copy of {document.filename} is missing. Delete it and upload it again.") from None
    except OSError:  # may be this file's alone, so it uses up attempts
        raise
    except Exception as error:
        raise Postponed(f"The bucket cannot be read ({type(error).__name__}).") from error
    return extract_guarded(document.filename, data)


@transaction.atomic
def _save(extractions: list[tuple[Version, Extraction]], lease: Lease) -> None:
    lease.confirm()
    ids = [version.id for version, _ in extractions]
    # A retried version may still have its rows, and those may be in the index already.
    has_chunks = set(Chunk.objects.filter(version_id__in=ids, ordinal=0).values_list("version_id", flat=True))
    Stretch.objects.filter(version_id__in=ids).delete()
    Picture.objects.filter(version_id__in=ids).delete()
    for version, extraction in extractions:
        version.title, version.state = extraction.title or version.title, Version.State.INDEXING
        queued = Version.objects.filter(id=version.id, state=Version.State.QUEUED)
        queued.update(title=version.title, state=version.state, notices=extraction.notices, percent=5)
    stretches = (each for version, extraction in extractions for each in stretches_of(version, extraction.blocks))
    Stretch.objects.bulk_create(stretches, batch_size=50)
    Picture.objects.bulk_create(
        Picture(version=version, name=name, data=data)
        for version, extraction in extractions
        for name, data in extraction.pictures.items()
    )
    chunks = (
        Chunk(
            version=version,
            ordinal=ordinal,
            text=chunk.text,
            headings=list(chunk.headings),
            page=chunk.page,
            start=chunk.start,
            end=chunk.end,
            note=chunk.note,
            digest=_digest(lease.tenant_id, embedding_text(version.title, chunk.headings, chunk.text)),
        )
        for version, extraction in extractions
        if version.id not in has_chunks
        for ordinal, chunk in enumerate(extraction.chunks)
    )
    Chunk.objects.bulk_create(chunks, batch_size=1000)


def _digest(tenant_id: int, text: str) -> str:
    return hashlib.blake2b(f"{tenant_id}:{text}".encode(), digest_size=16).hexdigest()
