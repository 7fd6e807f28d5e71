"""A corpus loaded into a tenant of its own, through the product's own ingestion."""

import secrets
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from django.conf import settings
from filelock import FileLock, Timeout
from tqdm import tqdm

from assistant import backends
from assistant.documents.arrivals import Upload
from assistant.documents.collections import default_collection
from assistant.documents.indexes import live_index
from assistant.documents.models import Chunk, Version
from assistant.documents.uploads import OnCollision, add_documents
from assistant.documents.waiting import importing
from assistant.errors import UserError
from assistant.evaluation.dataset import CorpusRow
from assistant.operations.erase import erase_tenant
from assistant.tenants.access import built_in_admin
from assistant.tenants.actions import ensure_tenant
from assistant.tenants.models import Member, Tenant


@dataclass(frozen=True)
class LoadedCorpus:
    member: Member
    corpus_ids: dict[int, str]  # by document id
    chunks: int
    ingest_seconds: float
    unreadable: list[str]  # corpus ids


@contextmanager
def scratch_corpus(corpus: Sequence[CorpusRow]) -> Iterator[LoadedCorpus]:
    backends.embedder(live_index().model)  # before any clock starts
    backends.reranker()
    _erase_leftovers()
    slug = f"scratch-{secrets.token_hex(4)}"
    with _lock(slug):
        tenant = ensure_tenant(slug, Tenant.Kind.SCRATCH)
        try:
            yield _load(corpus, built_in_admin(tenant))
        finally:
            _erase(tenant)


def _load(corpus: Sequence[CorpusRow], actor: Member) -> LoadedCorpus:
    collection = default_collection(actor)
    corpus_ids = {}
    rows = tqdm(corpus, desc="Reading", unit="doc", file=sys.stderr, mininterval=0.5)
    # Neither the name nor the title may give a corpus id away to the search.
    uploads = (Upload(path=f"{number}.md", data=row.markdown(), title="") for number, row in enumerate(rows))
    started = time.perf_counter()
    with importing(actor.tenant_id):
        results = add_documents(collection, uploads, OnCollision.ASK, actor=actor)
        for row, (_, result) in zip(corpus, results, strict=True):
            if isinstance(result, UserError):
                raise UserError(f"The document {row.id} cannot be loaded: {result}")
            corpus_ids[result[0].id] = row.id
    seconds = time.perf_counter() - started
    failed = collection.documents.filter(latest__state=Version.State.FAILED).values_list("id", flat=True)
    chunks = Chunk.objects.filter(version__document__collection=collection).count()
    return LoadedCorpus(actor, corpus_ids, chunks, seconds, [corpus_ids[document_id] for document_id in failed])


def _erase_leftovers() -> None:
    """Remove what killed runs on this machine left behind."""
    for tenant in Tenant.objects.filter(kind=Tenant.Kind.SCRATCH):
        if (settings.DATA_DIR / "leases" / tenant.slug).exists():
            with suppress(Timeout), _lock(tenant.slug):
                _erase(tenant)


def _erase(tenant: Tenant) -> None:
    erase_tenant(tenant)
    (settings.DATA_DIR / "leases" / tenant.slug).unlink(missing_ok=True)


def _lock(slug: str) -> FileLock:
    return FileLock(settings.DATA_DIR / "leases" / slug, timeout=0)
