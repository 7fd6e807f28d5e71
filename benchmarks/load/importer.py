"""An admin who uploads one ZIP after another, so that the queue never runs dry. Django must be set up first."""

import io
import random
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from django.db import connection

from assistant.documents.actions import sync_jobs
from assistant.documents.collections import default_collection
from assistant.documents.models import Chunk
from assistant.tenants.models import Member
from benchmarks.blends import BATCH, Corpus
from benchmarks.clients import Http, browser_headers

DOCUMENTS_PER_ZIP, SECTIONS = 100, 10


class Importer:
    def __init__(self, admin: Member, corpus: Corpus, url: str) -> None:
        self._admin, self._corpus, self._http = admin, corpus, Http(url)
        self._headers, self._collection = browser_headers(admin, url), default_collection(admin)
        self._chance, self._numbers = random.Random(0), count()
        self.chunks_per_second = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        ended = threading.Event()
        (uploader := threading.Thread(target=self._upload_until, args=[ended])).start()
        try:
            yield
        finally:
            ended.set()
            uploader.join()

    def _upload_until(self, ended: threading.Event) -> None:
        searchable = Chunk.objects.filter(version__state="ready")
        before, started = searchable.count(), time.perf_counter()
        while not ended.wait(0.5):
            if sync_jobs(self._admin.tenant_id).count() < 2 * DOCUMENTS_PER_ZIP:
                form = {"collection": str(self._collection.id), "file": (f"{next(self._numbers)}.zip", self._zip())}
                self._http.call("POST", "/library/upload", self._headers, fields=form)
        self.chunks_per_second = (searchable.count() - before) / (time.perf_counter() - started)
        connection.close()

    def _zip(self) -> bytes:
        """Each section is a new blend, so that no vector can be reused."""
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for _ in range(DOCUMENTS_PER_ZIP):
                pairs = (self._chance.sample(range(BATCH), 2) for _ in range(SECTIONS))
                blends = [self._corpus.blend(*pair, self._chance.uniform(0.5, 0.8)) for pair in pairs]
                sections = (f"## {title}\n\n{text.replace('```', '')}" for title, _, text in blends)
                archive.writestr(f"imported-{next(self._numbers)}.md", "\n\n".join(sections))
        return packed.getvalue()
