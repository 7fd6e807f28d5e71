"""Edits that race the worker, and writes that the search server refuses."""

from elasticsearch import Elasticsearch

from tests.stack.admin import passages
from tests.stack.documents import REFUND_QUESTION, REFUNDS, manual
from tests.stack.processes import wait_until
from tests.stack.services import open_bucket

FASTER_REFUNDS = REFUNDS.replace("five", "two")


def begin_long_job(stack, admin, name):
    [document_id] = admin.upload(name, FASTER_REFUNDS + manual(300))
    is_indexing = "SELECT 1 FROM documents_version WHERE document_id = %s AND state = 'indexing'"
    wait_until(lambda: stack.rows(is_indexing, document_id), "the job to begin", every_s=0.02)
    return document_id


def test_a_document_replaced_during_its_job_ends_as_the_shorter_one(stack, admin):
    admin.wait_for(admin.upload("refunds.md", REFUNDS)[0])
    document_id = begin_long_job(stack, admin, "refunds.md")
    shorter = REFUNDS.replace("five", "nine")
    admin.upload("refunds.md", shorter)
    seen = passages(admin.ask(stack.webs[0], REFUND_QUESTION))
    assert ("five" in seen, "two" in seen, "nine" in seen) in {(True, False, False), (False, False, True)}
    stack.assert_holds_exactly(admin, {document_id: shorter})
    states = stack.rows("SELECT state FROM documents_version WHERE document_id = %s ORDER BY id", document_id)
    assert states == [("ready",), ("skipped",), ("ready",)]


def test_a_document_deleted_during_its_job_never_returns(stack, admin):
    document_id = begin_long_job(stack, admin, "manual.md")
    [(file,)] = stack.rows("SELECT file FROM documents_version WHERE document_id = %s", document_id)
    stored = open_bucket(stack.install.settings["STORAGE_URL"]).objects.filter(Prefix=file)
    assert list(stored)
    admin.post("/library/delete", document=document_id)
    assert passages(admin.ask(stack.webs[0], REFUND_QUESTION)) == ""
    stack.assert_holds_exactly(admin, {})
    assert not list(stored)


def test_the_old_version_answers_while_the_index_refuses_the_new_one(stack, admin):
    admin.wait_for(document_id := admin.upload("refunds.md", REFUNDS)[0])
    stack.wait_for_jobs()
    [(name, _)], indices = stack.install.indexes(), Elasticsearch(stack.install.settings["SEARCH_URL"]).indices
    indices.put_settings(index=name, settings={"index.blocks.write": True})  # the bulk call succeeds; its items fail
    try:
        admin.upload("refunds.md", FASTER_REFUNDS)
        wait_until(lambda: "cluster_block_exception" in admin.status(document_id), "the library to show the cause")
        seen = passages(admin.ask(stack.webs[0], REFUND_QUESTION))
        assert ("five" in seen, "two" in seen) == (True, False)
    finally:
        indices.put_settings(index=name, settings={"index.blocks.write": False})
    stack.assert_holds_exactly(admin, {document_id: FASTER_REFUNDS})
