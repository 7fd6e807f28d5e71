"""Whatever comes over the socket. Set FOOTNOTE_TEST_EXAMPLES for a long run."""

import json
import logging
import os
import random

from django.apps import apps

from tests.cast import REFUND_QUESTION, REFUNDS
from tests.sockets import ask, socket_of

FRAMES = int(os.environ.get("FOOTNOTE_TEST_EXAMPLES", 100)) * 3
WORDS = ["7", "a\n", "é" * 65]
ODD = [
    *[None, True, -1, 1.5, 2**63, 10**400, float("inf"), float("nan"), "", " ", "\0", "\ud800", *WORDS],
    *[[], [1], {}, {"\udc00": 1}, "x" * 60_001, "\udfff" * 70, " \0\ud800\n"],
]


def sound(rng):
    """Well formed, but with nothing to ask, or about what does not exist."""
    absent = rng.choice([0, 10**9, 2**63 - 1])
    return rng.choice(
        [
            {"type": "ask", "id": "a", "question": rng.choice(["", "\0 \ud800"]), "draft": False},
            {"type": "ask", "id": "a", "question": "Why?", rng.choice(["conversation", "collection"]): absent},
            {"type": "repeat", "id": "a", "of": absent, "draft": True},
            {"type": "catch_up", "conversation": absent, "after": absent},
            {"type": rng.choice(["follow", "stop"]), "turn": absent},
        ]
    )


def frame(rng):
    message = sound(rng)
    for _ in range(rng.randrange(3)):
        name, odd = rng.choice([*message, "\ud800", "id", "turn"]), rng.choice(ODD)
        makes_a_question = (
            odd is None if name in {"conversation", "collection"} else name == "question" and odd in WORDS
        )
        if not makes_a_question:
            message[name] = odd
    text = json.dumps(message)
    cut = rng.randrange(len(text))
    return rng.choices(
        [
            {"text": text},
            {"text": text[:cut]},
            {"text": text[:-1] + rng.choice(["\0", "\ufeff", "]", "}}"])},
            {"text": json.dumps(rng.choice(ODD))},
            {"text": f'{text[:-1]}, "turn": {"9" * 5000}}}'},
            {"text": f'{text[:-1]}, "type": {"[" * (depth := rng.choice([50, 900, 50_000]))}{"]" * depth}}}'},
            {"bytes": rng.choice([text.encode(), rng.randbytes(9), b""])},
        ],
        [12, 1, 1, 1, 1, 1, 1],
    )[0]


def everything_stored():
    return [list(model._default_manager.order_by("pk").values()) for model in apps.get_models()]


async def test_any_frame_gets_an_error_and_changes_nothing(cast, caplog):
    cast.upload("refunds.md", REFUNDS)
    await ask(cast.agent, REFUND_QUESTION)
    rng = random.Random(1)
    async with socket_of(cast.agent) as socket:
        before = everything_stored()
        for _ in range(FRAMES):
            await socket.peer.send_input({"type": "websocket.receive", **(sent := frame(rng))})
            reply = await socket.receive()
            assert reply["type"] == "error", ascii(sent)[:300]
            assert len(reply["message"].encode()) < 120
            socket.frames.clear()
        assert everything_stored() == before
        assert (await socket.ask(f"{REFUND_QUESTION}\0\ud800"))["kind"] == "quoted"
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_a_refused_message_is_named_with_its_cause(cast):
    async with socket_of(cast.agent) as socket:
        await socket.send(type="ask", id="mine", question="Why?", collection="all")
        reply = await socket.receive()
    assert (reply["id"], "`collection`" in reply["message"]) == ("mine", True)
