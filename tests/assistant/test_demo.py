import pytest

from assistant.chat.answers import whole_answer
from assistant.chat.findings import find_sources
from assistant.demo.load import demo_questions, load_demo, remove_demo, suggested_questions
from assistant.documents.models import Document
from assistant.tenants.actions import ensure_tenant
from assistant.tenants.models import Member
from assistant.tenants.signin import MemberBackend, demo_personas
from retrieval.types import Question
from tests.cast import indexed_ids, run_jobs


def persona(mailbox, tenant="halcyon"):
    return Member.objects.get(email=f"{mailbox}@{tenant}.example")


async def first_cited(member, question):
    findings = find_sources(member, Question(question))
    answer = await whole_answer(findings)
    return findings.sources[answer.quotes[0]["n"] - 1].path if answer.quotes else None


async def test_every_demo_question_comes_out_right(cast):
    load_demo()
    run_jobs()
    expected, got = {}, {}
    for each in demo_questions():
        key = each["tenant"], each["question"]
        expected[key] = each["file"]
        got[key] = await first_cited(persona("billing" if each["restricted"] else "agent", each["tenant"]), key[1])
        if each["restricted"]:
            assert await first_cited(persona("agent"), each["question"]) != each["file"]
            assert each["question"] not in suggested_questions(persona("agent"))
    assert got == expected
    assert suggested_questions(persona("agent"))
    assert not suggested_questions(cast.agent)


@pytest.mark.parametrize("on_loopback", [True, False])
def test_personas_and_their_sessions_work_only_on_loopback(cast, settings, on_loopback):
    load_demo()
    settings.DEMO_SIGN_IN = on_loopback
    assert demo_personas().exists() == on_loopback
    assert bool(MemberBackend().get_user(persona("admin").id)) == on_loopback


def test_a_removed_demo_stays_removed_and_spares_a_real_namesake(cast):
    real = ensure_tenant("Fernway")
    [demo] = load_demo()
    run_jobs()
    assert indexed_ids(demo)
    remove_demo(actor=persona("admin"))
    assert load_demo() == []
    assert (indexed_ids(demo), Document.objects.count()) == ([], 0)
    assert real.members.count() == 1
