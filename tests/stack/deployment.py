"""The whole production stack, running, and what its database and index hold."""

import signal
from collections import Counter
from contextlib import contextmanager

import psutil

from ingestion.extract import extract
from tests.stack.admin import Admin
from tests.stack.processes import HOST, free_port, wait_until
from tests.stack.proxy import nginx


class Deployment:
    """Two web processes behind nginx, a worker and beat. They start together on an empty database."""

    def __init__(self, install, cleanup):
        self.install, port = install, free_port()
        install.settings["PUBLIC_URL"] = f"https://{HOST}:{port}"
        self.webs = [install.start("web", machine) for machine in ("web-1", "web-2")]
        self.worker, self.beat = install.start("worker"), install.start("beat")
        self.proxy, self.certificate = nginx(install.folder, port, [web.url for web in self.webs])
        for process in (cleanup.enter_context(self.proxy), *self.webs, self.worker, self.beat):
            process.wait()

    def visitor(self):
        return Admin(self.proxy.url, self.certificate)

    def rows(self, query, *parameters):
        return self.install.rows(query, *parameters)

    def count_ready(self, document_ids):
        return self.rows("SELECT count(current_id) FROM documents_document WHERE id = ANY(%s)", document_ids)[0][0]

    def wait_for_jobs(self):
        wait_until(lambda: not self.rows("SELECT 1 FROM jobs_job LIMIT 1"), "the jobs to end", timeout_s=180)

    @contextmanager
    def worker_frozen(self):
        worker = psutil.Process(self.worker.pid)
        worker.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            worker.send_signal(signal.SIGCONT)

    def live_index(self):
        [live] = self.install.indexes()
        return self.install.open_index(*live)

    def assert_holds_exactly(self, admin, texts):
        """Once all jobs end, the tenant has these texts by document id, and each chunk once in database and index."""
        self.wait_for_jobs()
        [(tenant_id,)] = self.rows("SELECT id FROM tenants_tenant WHERE slug = %s", admin.tenant)
        stored = self.rows(
            """SELECT c.id, d.id, c.text, v.state = 'ready' AND v.id = d.current_id FROM documents_chunk c
            JOIN documents_version v ON v.id = c.version_id JOIN documents_document d ON d.id = v.document_id
            WHERE d.tenant_id = %s ORDER BY c.id""",
            tenant_id,
        )
        expected = [(n, chunk.text, True) for n in texts for chunk in extract("a.md", texts[n].encode()).chunks]
        assert Counter(row[1:] for row in stored) == Counter(expected)
        assert [chunk_id for chunk_id, _ in self.live_index().labels(tenant_id)] == [row[0] for row in stored]
