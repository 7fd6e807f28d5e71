"""Through the real MCP client."""

import asyncio
import threading

import pytest

from assistant.chat.models import Turn
from tests.assistant.api.clients import eventually
from tests.cast import REFUND_QUESTION, REFUNDS
from tests.fake_llm import CUT, Reply

BOTH_PROTOCOLS = pytest.mark.parametrize("mode", ["auto", "legacy"])


@BOTH_PROTOCOLS
async def test_a_client_searches_reads_and_asks(cast, program, mode):
    cast.upload("refunds.md", REFUNDS)
    async with program(cast.agent, read_only=True).mcp(mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools if tool.annotations.read_only_hint} == {"search", "ask", "read_passage"}
        [passage] = (await client.call_tool("search", {"query": REFUND_QUESTION})).structured_content["passages"]
        read = await client.call_tool("read_passage", {"passage_id": passage["id"]})
        assert read.structured_content["passages"] == [passage]
        answer = await client.call_tool("ask", {"question": REFUND_QUESTION})
        assert "five working days" in answer.content[0].text
        assert answer.structured_content["citations"][0]["document"] == passage["document"]


async def test_a_similar_code_is_suggested_but_its_passages_are_not_handed_over(cast, program):
    cast.upload("e4021.md", "# Error E4021\n\nError E4021 means that the fan has stopped.")
    async with program(cast.agent).mcp() as client:
        found = (await client.call_tool("search", {"query": "What does E4012 mean?"})).structured_content
        assert (found["verdict"], found["suggested_codes"], found["passages"]) == ("not_found", ["E4021"], [])
        for query in ["4012", "null", '["a"]']:  # text that reads as JSON is still text
            assert not (await client.call_tool("search", {"query": query})).is_error


async def test_bad_input_and_a_broken_answer_are_tool_errors_that_name_the_cause(cast, program, llm):
    cast.upload("refunds.md", REFUNDS)
    llm.reply = Reply(["A refund reaches", CUT])
    async with program(cast.agent).mcp() as client:
        for tool, arguments, cause in [
            ("ask", {"question": REFUND_QUESTION}, "connection to the LLM broke"),
            ("search", {"query": " "}, "Type a question"),
            ("read_passage", {"passage_id": 10**30}, "passage_id"),
        ]:
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            assert cause in result.content[0].text


@BOTH_PROTOCOLS
async def test_a_client_that_leaves_stops_its_answer(cast, program, llm, mode):
    cast.upload("refunds.md", REFUNDS)
    llm.say("A refund", threading.Event())
    async with program(cast.agent).mcp(mode=mode) as client:
        asking = asyncio.create_task(client.call_tool("ask", {"question": REFUND_QUESTION}))
        await asyncio.to_thread(eventually, lambda: llm.requests)
        asking.cancel()
    assert await asyncio.to_thread(llm.hung_up.wait, 5)
    eventually(lambda: Turn.objects.get().state == "stopped")
