"""A search that fails is never reported as one that found nothing."""

import pytest

from assistant.documents.indexes import live_index, opened
from retrieval.index import LegResult
from tests.cast import REFUND_QUESTION, REFUNDS
from tests.sockets import ask, socket_of


def fail_legs(monkeypatch, failing):
    index = opened(live_index())
    search = index.search

    def faulty(scope, legs):
        results = zip(legs, search(scope, legs), strict=True)
        return [LegResult([], complete=False) if type(leg).__name__ in failing else result for leg, result in results]

    monkeypatch.setattr(index, "search", faulty)


@pytest.mark.parametrize("leg", ["KeywordLeg", "VectorLeg"])
async def test_one_failed_leg_marks_the_answer(cast, monkeypatch, leg):
    cast.upload("refunds.md", REFUNDS)
    fail_legs(monkeypatch, {leg})
    turn = await ask(cast.agent, REFUND_QUESTION)
    assert (turn["state"], turn["kind"], turn["degraded"]) == ("done", "quoted", True)
    assert (await ask(cast.agent, "Who won the world cup in 1966?"))["kind"] != "declined"


async def test_no_working_leg_or_no_index_fails_the_turn(cast, monkeypatch):
    cast.upload("refunds.md", REFUNDS)
    fail_legs(monkeypatch, {"KeywordLeg", "VectorLeg"})
    turns = [await ask(cast.agent, REFUND_QUESTION)]
    monkeypatch.undo()
    opened(live_index()).drop()
    turns.append(await ask(cast.agent, REFUND_QUESTION))
    for turn in turns:
        assert (turn["state"], turn["text"]) == ("failed", "")
        assert "Search is unavailable" in turn["error"]


async def test_with_nothing_relevant_it_says_so_and_asks_no_llm(cast, llm):
    cast.upload("refunds.md", REFUNDS)
    turn = await ask(cast.agent, "Who won the world cup in 1966?")
    assert (turn["state"], turn["kind"]) == ("done", "declined")
    assert not any(source["cited"] for source in turn["sources"])
    assert not llm.requests


async def test_awkward_text_is_only_text(cast):
    identifiers = {"ERR_504_TIMEOUT": "gateway.md", "ORD-1002": "order.md", "2.4.1": "release.md"}
    cast.upload("gateway.md", "# Gateway\n\nERR_504_TIMEOUT means that the gateway gave up.")
    cast.upload("order.md", "# Late order\n\nOrder ORD-1002 was held at customs.")
    cast.upload("release.md", "# Release\n\nVersion v2.4.1 mends the roaming fault.")
    cast.upload("others.md", "# Others\n\nERR_502_GATEWAY, ORD-1020 and version 2.1.4 are unrelated.")
    async with socket_of(cast.agent) as socket:
        for question, file in identifiers.items():
            assert (await socket.ask(question))["sources"][0]["file"] == file
        for question in ["what's", "AND", '"', "'", "a\x00b", "\ud800x", "🙂", "title:x*", "my order is late " * 1250]:
            assert (await socket.ask(question))["state"] == "done"


async def test_an_answer_says_which_code_in_the_question_it_knows_nothing_of(cast, llm, settings):
    cast.upload("refunds.md", REFUNDS)
    question = "I sent back order ORD-778812 last week. How long does a refund take to reach the card?"
    assert (await ask(cast.agent, question))["missing_codes"] == ["ORD-778812"]
    assert "No document mentions ORD-778812." in llm.everything_sent()
    settings.LLM_BASE_URL = ""
    text = (await ask(cast.agent, question))["text"]
    assert text.startswith("I could not find ORD-778812")
    assert "five working days" in text
