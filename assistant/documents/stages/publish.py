"""From vector rows to the index. The new version goes in, the database switches to it, and the old one goes out."""

from itertools import islice

import numpy as np
from django.db import transaction
from django.db.models import F, Q

from assistant.documents.access import index_labels
from assistant.documents.files import delete_files
from assistant.documents.indexes import opened
from assistant.documents.models import Chunk, ChunkVector, Document, SearchIndex, Version
from assistant.documents.stages import version_to_index
from assistant.jobs.leases import Lease, LeaseLost
from assistant.jobs.locks import tenant_transaction
from retrieval.index import IndexEntry
from retrieval.text.entries import chunk_terms

ENTRIES_PER_WRITE = 500


def publish(documents: list[Document], indexes: list[SearchIndex], lease: Lease) -> None:
    targets = {version.id: (document, version) for document in documents if (version := version_to_index(document))}
    written = [chunk_id for index in indexes for chunk_id in _write(lease.tenant_id, targets, index)]
    try:
        _switch([version.id for _, version in targets.values() if version.state in Version.PENDING], lease)
    except LeaseLost:
        # The new holder may have removed these rows already, and would then never look for their entries.
        alive = set(Chunk.objects.filter(version_id__in=targets).values_list("id", flat=True))
        for index in indexes:
            opened(index).delete(lease.tenant_id, sorted(set(written) - alive))
        raise


def clear_away(documents: list[Document], indexes: list[SearchIndex], lease: Lease) -> None:
    """Remove the chunks of replaced and failed versions, and all that a deleted document has left."""
    ids = [document.id for document in documents]
    deleted = list(Document.objects.filter(id__in=ids, deleted=True).values_list("id", flat=True))
    in_use = Q(state__in=Version.PENDING) | Q(state=Version.State.READY, document__current_id=F("id"))
    stale = Version.objects.filter(Q(document_id__in=deleted) | ~in_use, document_id__in=ids)
    stale_ids = list(stale.values_list("id", flat=True))
    chunks = Chunk.objects.filter(version_id__in=stale_ids)
    if chunk_ids := list(chunks.values_list("id", flat=True)):
        for index in indexes:
            opened(index).delete(lease.tenant_id, chunk_ids)
        with tenant_transaction(lease.tenant_id):
            chunks.only("id").delete()
    if deleted:
        delete_files(Version.objects.filter(document_id__in=deleted).values_list("file", flat=True))
        with tenant_transaction(lease.tenant_id):
            Document.objects.filter(id__in=deleted).delete()


def _write(tenant_id: int, targets: dict[int, tuple[Document, Version]], index: SearchIndex) -> list[int]:
    labels = {
        (version_id, note): index_labels(document, note=note)
        for version_id, (document, _) in targets.items()
        for note in (False, True)
    }
    vectors = ChunkVector.objects.filter(chunk__version_id__in=targets, model=index.model)
    chunk_ids = list(vectors.order_by("chunk_id").values_list("chunk_id", flat=True))
    remaining = iter(chunk_ids)
    while ids := list(islice(remaining, ENTRIES_PER_WRITE)):
        rows = ChunkVector.objects.filter(chunk_id__in=ids, model=index.model).values_list(
            "chunk_id", "chunk__version_id", "chunk__headings", "chunk__text", "chunk__note", "data"
        )
        entries = [
            IndexEntry(
                chunk_id=chunk_id,
                terms=chunk_terms(targets[version_id][1].title, headings, text),
                vector=np.frombuffer(data, dtype="<f4"),
                labels=labels[version_id, note],
            )
            for chunk_id, version_id, headings, text, note, data in rows
        ]
        opened(index).put(tenant_id, entries)
    return chunk_ids


@transaction.atomic
def _switch(version_ids: list[int], lease: Lease) -> None:
    """A version that was replaced in the meantime is no longer indexing, and so is passed over."""
    lease.confirm()
    versions = Version.objects.filter(id__in=version_ids, state=Version.State.INDEXING)
    versions.update(state=Version.State.READY, percent=100)
    Document.objects.filter(latest_id__in=version_ids, latest__state=Version.State.READY).update(current=F("latest"))
