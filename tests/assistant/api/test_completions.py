"""Through the real OpenAI client."""

import threading

import openai
import pytest

from assistant.chat.models import Turn
from tests.assistant.api.clients import eventually
from tests.cast import REFUND_QUESTION, REFUNDS
from tests.fake_llm import DONE, Reply, delta, event

SENTENCE = "A refund reaches the card within five working days"


@pytest.fixture
def agent(cast, program):
    cast.upload("refunds.md", REFUNDS)
    return program(cast.agent, read_only=True)


def streamed(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def test_the_one_model_is_listed(cast, program):
    client = program(cast.agent).openai
    assert [model.id for model in client.models.list()] == [client.models.retrieve("footnote").id] == ["footnote"]
    with pytest.raises(openai.NotFoundError, match="only model"):
        client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hello"}])


def test_an_answer_carries_its_sources_as_text_annotations_and_data(agent, site):
    completion = agent.chat(REFUND_QUESTION, temperature=0.2, max_tokens=50, user="someone")
    [choice] = completion.choices
    [annotation] = choice.message.annotations
    cited, content = annotation.url_citation, choice.message.content
    assert choice.finish_reason == "stop"
    assert content[cited.start_index : cited.end_index].strip() == "[1]"
    assert content.endswith(f"[1] [Refunds]({cited.url}) (internal)")
    assert "five working days" in completion.footnote["citations"][0]["text"]
    openai.types.chat.ChatCompletion.model_validate(completion.model_dump())


def test_a_stream_says_what_the_whole_answer_says(agent, llm):
    usage = event({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})
    llm.say(SENTENCE, 0.04, " [9]. Look!", 0.04, "![x](http://127.0.0.1:9/a) <", 0.04, "img src=b> on the moon.", usage)
    whole = agent.chat(REFUND_QUESTION).choices[0].message.content
    chunks = list(agent.chat(REFUND_QUESTION, stream=True, stream_options={"include_usage": True}))
    assert streamed(chunks).split("/turns/")[0] == whole.split("/turns/")[0]
    assert whole.startswith(f"{SENTENCE} [1].")
    assert "Check this: " in whole
    assert not any(live in whole.replace("\\<", "") for live in ["![", "<img"])
    assert [chunk.choices[0].finish_reason for chunk in chunks[:-1]] == [None] * (len(chunks) - 2) + ["stop"]
    assert chunks[-1].usage.total_tokens == 10


def test_the_clients_stream_helper_and_a_follow_up_work(agent, llm):
    llm.say(f"{SENTENCE} [1].")
    messages = [{"role": "system", "content": "Talk like a pirate."}, {"role": "user", "content": REFUND_QUESTION}]
    with agent.openai.chat.completions.stream(model="footnote", messages=messages) as stream:
        messages.append(stream.get_final_completion().choices[0].message)
    messages.append({"role": "user", "content": [{"type": "text", "text": "Does the refund go to the card?"}]})
    agent.openai.chat.completions.create(model="footnote", messages=messages)
    assert llm.requests[-1]["body"]["messages"][2] == {"role": "assistant", "content": f"{SENTENCE}."}
    assert "pirate" not in llm.everything_sent()


def test_an_incomplete_answer_raises_and_is_not_asked_again(agent, llm):
    llm.reply = Reply([SENTENCE, delta("length"), DONE])
    agent.openai.max_retries = 2
    with pytest.raises(openai.InternalServerError, match="length limit"):
        agent.chat(REFUND_QUESTION)
    with pytest.raises(openai.APIError, match="length limit"):
        list(agent.chat(REFUND_QUESTION, stream=True))
    assert len(llm.requests) == 2


def test_closing_a_stream_stops_the_model(agent, llm):
    llm.say(SENTENCE, threading.Event())
    with agent.chat(REFUND_QUESTION, stream=True) as stream:
        next(chunk for chunk in stream if chunk.choices[0].delta.content)
    assert llm.hung_up.wait(5)
    eventually(lambda: Turn.objects.get().state == "stopped")


def test_what_cannot_be_honoured_is_refused(cast, program):
    agent = program(cast.agent)
    picture = [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    for question, options in [("Hi", {"n": 2}), ("Hi", {"response_format": {"type": "json_object"}}), (picture, {})]:
        with pytest.raises(openai.BadRequestError) as refusal:
            agent.chat(question, **options)
        assert refusal.value.param.startswith(next(iter(options), "messages"))
