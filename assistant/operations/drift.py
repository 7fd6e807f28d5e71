"""Compares an index with the database."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from assistant.documents.access import index_labels
from assistant.documents.actions import sync_jobs
from assistant.documents.indexes import opened
from assistant.documents.models import Chunk, Document, SearchIndex
from assistant.tenants.models import Tenant

MOST_REPORTED = 10_000  # for each tenant


def find_drift(index: SearchIndex) -> Counter[str]:
    """Count the chunks that are missing, left over or wrongly labelled, and that no job is about to mend."""
    found: Counter[str] = Counter()
    for tenant_id in Tenant.objects.values_list("id", flat=True):
        if suspects := set(islice(_differences(tenant_id, index), MOST_REPORTED)):
            # The two sides are not read at one instant, so only what is seen twice counts.
            found.update(fault for chunk_id, fault in _differences(tenant_id, index) if (chunk_id, fault) in suspects)
    return found


def _differences(tenant_id: int, index: SearchIndex) -> Iterator[tuple[int, str]]:
    """Walks both sides in the order of their ids, so memory does not grow with the number of chunks."""
    indexed = opened(index).labels(tenant_id)
    entry = next(indexed, None)
    for chunk_id, wanted, settled in _expected(tenant_id):
        while entry and entry[0] < chunk_id:
            yield entry[0], "left over"
            entry = next(indexed, None)
        held = None
        if entry and entry[0] == chunk_id:
            held, entry = entry[1], next(indexed, None)
        if settled and held != wanted:
            yield chunk_id, "missing" if held is None else "left over" if wanted is None else "with the wrong readers"
    while entry:
        yield entry[0], "left over"
        entry = next(indexed, None)


def _expected(tenant_id: int) -> Iterator[tuple[int, frozenset[str] | None, bool]]:
    """Each chunk's id, its labels (None if it should not be indexed), and whether its document has no job."""
    documents = Document.objects.filter(tenant_id=tenant_id).select_related("collection").prefetch_related("grants")
    labels = {
        (document.current_id, note): index_labels(document, note=note)
        for document in documents.iterator(chunk_size=500)
        for note in (False, True)
    }
    busy = set(sync_jobs(tenant_id).values_list("subject_id", flat=True))
    chunks = Chunk.objects.filter(version__document__tenant_id=tenant_id).order_by("id")
    rows = chunks.values_list("id", "version_id", "note", "version__document_id")
    for chunk_id, version_id, note, document_id in rows.iterator():
        yield chunk_id, labels.get((version_id, note)), document_id not in busy
