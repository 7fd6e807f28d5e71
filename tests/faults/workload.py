"""People and programs that keep an install busy, and write down what it acknowledges."""

import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from hashlib import sha256
from random import Random

from requests import RequestException

from tests.faults import ledger
from tests.faults.ledger import ADMINS, EVERYONE, GROUP, Document, Entry
from tests.faults.target import TENANT

REQUESTS = ["upload", "replacement", "deletion", "permission", "answer"]
WRITERS, DOCUMENTS_EACH = 2, 4
WORDS = "aardvark bassoon cobalt dandelion eclipse fjord gazebo hazelnut igloo juniper kayak lagoon".split()  # noqa: SIM905


class Workload:
    """Each document has one writer, so the order of its changes is known. The writers race each other and the jobs."""

    def __init__(self, target, seed):
        self.target, self.seed = target, seed
        sent, imported = WORDS[: WRITERS * DOCUMENTS_EACH], WORDS[WRITERS * DOCUMENTS_EACH :]
        self.sent = [Document(word, f"{n}.md") for n, word in enumerate(sent)]
        self.imported = [Document(word, f"folder/{n}.md") for n, word in enumerate(imported)]
        self.group_id = target.call("POST", "/groups", json={"name": "Night", "members": []}).json()["id"]
        self.in_group = Entry(False)
        self.answer_ids, self.faults = [], []
        self.acknowledged, self.cut_short = Counter(), Counter()
        self.began = {operation: threading.Event() for operation in REQUESTS}
        self.seconds = dict.fromkeys(REQUESTS, 0.05)  # what the last of each took
        self._ended, self._unpaused = threading.Event(), threading.Event()

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(WRITERS + 1) as pool:
            self._unpaused.set()
            loops = [pool.submit(self._keep_writing, n) for n in range(WRITERS)] + [pool.submit(self._keep_asking)]
            try:
                yield
            finally:
                self._ended.set()
        for loop in loops:
            loop.result()

    @contextmanager
    def paused(self):
        """Requests under way go on. No new one begins, which leaves the cores to a process that is starting."""
        self._unpaused.clear()
        try:
            yield
        finally:
            self._unpaused.set()

    def upload(self, document, text, operation="upload"):
        form = {"data": {"outside_id": document.path}, "files": {"file": (document.path, text)}}
        return self._change(operation, document, ledger.uploaded(text), "POST", "/documents", **form)

    def ask(self, document):
        question = {"question": f"Which gate does the {document.word} parcel leave from?"}
        if reply := self._send("answer", "POST", "/ask", token=self.target.agent, json=question):
            self.answer_ids.append(reply.json()["id"])
        return reply

    @contextmanager
    def command(self, name, random):
        """Yield the process of `ingest`, `backup` or `reindex`, and afterwards wait for it to end."""
        texts = {document: document.write(random) for document in self.imported if name == "ingest"}
        (self.target.folder / "folder").mkdir(exist_ok=True)
        for document, text in texts.items():
            (self.target.folder / document.path).write_text(text)
        arguments = {
            "ingest": [self.target.folder / "folder", "--tenant", TENANT],
            "backup": [self.target.folder / "backup.zip"],
            "reindex": [],
        }
        with self.target.install.start(name, *arguments[name], stderr=subprocess.PIPE) as process:
            try:
                yield process
                errors = process.communicate(timeout=300)[1]
            finally:
                process.kill()
        if process.returncode > 0:
            self.faults.append(f"{name} failed: {errors[-500:]}")
        (self.cut_short if process.returncode else self.acknowledged)[name] += 1
        for document, text in texts.items():
            document.note(ledger.uploaded(text), acknowledged=process.returncode == 0)

    def passages_with(self, document, token):
        reply = self.target.call("POST", "/search", token, json={"query": f"{document.word} parcel", "limit": 50})
        reply.raise_for_status()
        return [passage["text"] for passage in reply.json()["passages"] if document.word in passage["text"]]

    def _goes_on(self, after_s):
        return not self._ended.wait(after_s) and self._unpaused.wait()

    def _keep_asking(self):
        random = Random(f"{self.seed} asking")
        while self._goes_on(random.uniform(0.2, 0.8)):
            self.ask(random.choice(self.sent))

    def _keep_writing(self, writer):
        random = Random(f"{self.seed} writer {writer}")
        while self._goes_on(random.uniform(0.05, 0.4)):
            with suppress(RequestException):  # of a look-up, which changes nothing
                if writer == 0 and random.random() < 0.1:
                    self._regroup(joins=random.random() < 0.5)
                else:
                    self._edit(random.choice(self.sent[writer::WRITERS]), random)

    def _regroup(self, *, joins):
        group = {"name": "Night", "members": [self.target.agent_id] * joins}
        self._change("permission", self.in_group, lambda _: joins, "PUT", f"/groups/{self.group_id}", json=group)

    def _edit(self, document, random):
        listing = self.target.call("GET", "/documents", params={"outside_id": document.path})
        listing.raise_for_status()
        row = next(iter(listing.json()["items"]), {})
        address = row and f"/documents/{row['id']}"
        if row.get("sha256") not in {
            state.text and sha256(state.text.encode()).hexdigest() for state in document.possible
        }:
            self.faults.append(f"{document.path} was not as it had been acknowledged")
        if row.get("state") == "failed":
            self.faults.append(f"{document.path} failed: {row['error']}")
        operation = random.choice(["replacement", "permission"] * 2 + ["deletion"]) if address else "upload"
        if operation == "deletion":
            self._change(operation, document, ledger.deleted, "DELETE", address)
        elif operation == "permission":
            readers = random.choice([EVERYONE, GROUP, ADMINS])
            grants = {"readers": [f"group:{self.group_id}" if readers == GROUP else readers]}
            self._change(operation, document, ledger.shared(readers), "PUT", f"{address}/grants", json=grants)
        else:
            self.upload(document, document.write(random), operation)
        is_closed = all(not state.text or state.readers == ADMINS for state in document.possible)
        if is_closed and self.passages_with(document, self.target.agent):
            self.faults.append(f"{document.path} was found just after it was deleted or revoked")

    def _change(self, operation, entry, change, method, path, **options):
        reply = self._send(operation, method, path, **options)
        entry.note(change, acknowledged=bool(reply))
        return reply

    def _send(self, operation, method, path, **options):
        """The reply, which is true only if it acknowledges. None if there was none."""
        started = time.monotonic()
        self.began[operation].set()
        try:
            reply = self.target.call(method, path, **options)
        except RequestException as error:
            self.cut_short[operation] += "refused" not in str(error)
            return None
        if reply:
            self.seconds[operation] = time.monotonic() - started
        elif reply.status_code == 500 or (reply.status_code < 500 and operation != "answer"):
            self.faults.append(f"{operation}: {reply.status_code} {reply.text}")
        (self.acknowledged if reply else self.cut_short)[operation] += 1
        return reply
