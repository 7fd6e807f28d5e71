import json
import zipfile

import pytest
from django.core.management import CommandError

from assistant.documents.models import Chunk, Document
from assistant.tenants.links import access_link
from assistant.tenants.models import Member, Tenant
from tests.cast import REFUND_QUESTION, REFUNDS, found
from tests.fake_llm import DONE, Reply, delta


def test_ingest_skips_the_unchanged_and_lists_what_it_replaced(footnote, folder):
    root = folder({"kb/a/x.md": REFUNDS, "kb/b/X.TXT": "Parcels ship daily.", "kb/.git/y.md": "no", "kb/logo.png": ""})
    assert "2 added, 0 replaced, 0 unchanged, 1 skipped" in footnote("ingest", root / "kb", "--tenant", "New Co")
    assert sorted(Document.objects.values_list("path", flat=True)) == ["kb/a/x.md", "kb/b/X.TXT"]
    folder({"kb/a/x.md": REFUNDS + " Abroad it takes ten."})
    output = footnote("ingest", root / "kb", "--tenant", "new-co")
    assert "Replaced kb/a/x.md\n0 added, 1 replaced, 1 unchanged" in output


def test_ingest_names_each_failure_and_imports_the_rest(cast, footnote, folder):
    root = folder(
        {"kb/good.md": REFUNDS, "kb/bad.pdf": "nonsense", "kb/old.wpd": "x", "1/twin.md": "a", "2/twin.md": "b"}
    )
    with pytest.raises(CommandError, match="4 of the files"):
        footnote("ingest", *(root / path for path in ["kb", "1/twin.md", "2/twin.md", "typo.md"]), "--tenant", "acme")
    for name in ["kb/bad.pdf", "kb/old.wpd", "would both be known as twin.md", "typo.md"]:
        assert name in footnote.stderr.getvalue()
    assert found(cast.agent, REFUND_QUESTION)[0] == "kb/good.md"


def test_a_new_collection_is_for_admins_and_ask_acts_as_the_user(footnote, folder):
    file = folder({"refunds.md": REFUNDS}) / "refunds.md"
    assert "admins only" in footnote("ingest", file, "--tenant", "acme", "--collection", "Drafts")
    reply = json.loads(footnote("ask", REFUND_QUESTION, "--tenant", "acme", "--json"))
    [citation] = reply["citations"]
    assert citation.items() >= {"n": 1, "title": "Refunds", "file": "refunds.md", "page": None}.items()
    assert (reply["declined"], reply["passages"]) == (False, [citation])
    assert "five working days.” [1]" in reply["answer"]
    reply = json.loads(footnote("ask", REFUND_QUESTION, "--tenant", "acme", "--user", "Agent@acme.example", "--json"))
    assert (reply["declined"], reply["citations"], reply["passages"]) == (True, [], [])
    with pytest.raises(CommandError, match="no active member"):
        footnote("ask", "x", "--tenant", "acme", "--user", "admin@other.example")
    with pytest.raises(CommandError, match="Tenants: acme, other"):
        footnote("ask", "x", "--tenant", "acne")


def test_extract_shows_exactly_what_is_indexed_also_of_an_archive(footnote, tmp_path):
    with zipfile.ZipFile(tmp_path / "kb.zip", "w") as archive:
        archive.writestr("inner/refunds.md", f"{REFUNDS}\n\n## Abroad\n\n" + "It takes ten days by transfer. " * 80)
    chunks = json.loads(footnote("extract", tmp_path / "kb.zip", "--json"))["chunks"]
    footnote("ingest", tmp_path / "kb.zip", "--tenant", "acme")
    assert Document.objects.get().path == "kb.zip/inner/refunds.md"
    indexed = Chunk.objects.order_by("ordinal").values_list("text", "headings", "page")
    assert [(chunk["text"], chunk["headings"], chunk["page"]) for chunk in chunks] == list(indexed)
    assert chunks[-1]["headings"] == ["Refunds", "Abroad"]


def test_invite_rescues_a_locked_out_admin(cast, footnote):
    Member.objects.filter(id=cast.admin.id).update(is_active=False, role="agent")
    link = footnote("invite", cast.admin.email, "--tenant", "acme", "--admin").strip()
    member = access_link(link.rpartition("/")[2]).member
    assert (member, member.is_admin, member.is_active) == (cast.admin, True, True)


@pytest.fixture
def question_set(folder):
    corpus = [
        {"_id": "r", "title": "Refunds", "text": "A refund reaches the card within five working days."},
        {"_id": 7, "title": "", "text": "Parcels ship from the depot every morning."},
    ]
    queries = [
        {"_id": "q1", "text": REFUND_QUESTION, "evidence": ["within five working days"]},
        {"_id": "q2", "text": "When do parcels ship?", "evidence": ["only on a bank holiday"]},
        {"_id": "q3", "text": "Who won the world cup in 1966?", "answerable": False},
    ]
    lines = {"corpus.jsonl": corpus, "queries.jsonl": queries}
    return folder({name: "\n".join(map(json.dumps, rows)) for name, rows in lines.items()})


def test_evaluate_scores_each_rung_and_leaves_nothing(footnote, question_set):
    (question_set / "qrels.tsv").write_text("query-id\tcorpus-id\tscore\r\nq1\tr\t1\r\nq2\t7\t1\r\nq2\tr\t0\r\n")
    report = json.loads(footnote("evaluate", question_set, "--json"))
    assert (report["chunks"], list(report["ladder"])) == (2, ["vector", "keyword", "hybrid", "textbook", "default"])
    expected = {"ndcg@10": 1, "answer_accuracy": 0.5, "wrongly_declined": 0, "rightly_declined": 1}
    assert report["ladder"]["default"].items() >= expected.items()
    assert (Tenant.objects.count(), Chunk.objects.count()) == (2, 0)


def test_evaluate_run_needs_no_labels(footnote, question_set):
    footnote("evaluate", question_set, "--run", question_set / "run.jsonl")
    lines = [json.loads(line) for line in (question_set / "run.jsonl").read_text().splitlines()]
    assert [(line["_id"], line["declined"]) for line in lines] == [("q1", False), ("q2", False), ("q3", True)]
    assert (lines[1]["documents"], len(lines[2]["documents"])) == (["7", "r"], 2)
    (question_set / "queries.jsonl").write_text('{"_id": "q"}')
    with pytest.raises(CommandError, match="line 1: text Field required"):
        footnote("evaluate", question_set, "--run", question_set / "run.jsonl")


def test_one_answer_cut_short_does_not_end_an_evaluation(footnote, question_set, llm):
    llm.reply = Reply(["Five days [1]", delta("length"), DONE])
    footnote("evaluate", question_set, "--run", question_set / "run.jsonl")
    assert json.loads((question_set / "run.jsonl").read_text().splitlines()[0])["answer"] == "Five days [1]"
    llm.refuse(401)
    with pytest.raises(CommandError, match="API key"):
        footnote("evaluate", question_set, "--run", question_set / "run.jsonl")
