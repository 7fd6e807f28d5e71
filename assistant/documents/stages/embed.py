"""From chunk rows to vector rows."""

from django.db.models import Count, QuerySet

from assistant import backends
from assistant.documents.models import Chunk, ChunkVector, Document, Version
from assistant.documents.stages import version_to_index
from retrieval.text.entries import embedding_text

BATCH_CHUNKS = 256


def embed_missing(documents: list[Document], models: set[str]) -> list[Document]:
    """Embed up to a batch of chunks with each model, and return the documents that now lack no vector."""
    versions = {version.id: version for document in documents if (version := version_to_index(document))}
    unfinished: set[int] = set()
    for model in models:
        missing = Chunk.objects.filter(version_id__in=versions).exclude(vectors__model=model)
        chunks = list(missing.order_by("version_id", "ordinal")[:BATCH_CHUNKS])
        _embed(chunks, versions, model)
        if len(chunks) == BATCH_CHUNKS:
            unfinished.update(_report_progress(missing))
    waiting = {versions[version_id].document_id for version_id in unfinished}
    return [document for document in documents if document.id not in waiting]


def _embed(chunks: list[Chunk], versions: dict[int, Version], model: str) -> None:
    known = ChunkVector.objects.filter(model=model, chunk__digest__in={chunk.digest for chunk in chunks})
    vectors = dict(known.values_list("chunk__digest", "data"))
    texts = {
        chunk.digest: embedding_text(versions[chunk.version_id].title, chunk.headings, chunk.text)
        for chunk in chunks
        if chunk.digest not in vectors
    }
    if texts:
        embedded = backends.embedder(model).embed_passages(list(texts.values()))
        vectors.update({digest: row.astype("<f4").tobytes() for digest, row in zip(texts, embedded, strict=True)})
    rows = [ChunkVector(chunk=chunk, model=model, data=vectors[chunk.digest]) for chunk in chunks]
    ChunkVector.objects.bulk_create(rows, ignore_conflicts=True)


def _report_progress(missing: QuerySet[Chunk]) -> list[int]:
    left = dict(missing.values_list("version_id").annotate(Count("id")))
    for version_id, count in left.items():
        share_done = 1 - count / Chunk.objects.filter(version_id=version_id).count()
        Version.objects.filter(id=version_id, state=Version.State.INDEXING).update(percent=5 + int(90 * share_done))
    return list(left)
