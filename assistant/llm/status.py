"""What an admin sees of the LLM connection."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings

from assistant.llm import Usage
from assistant.llm.errors import LlmError


@dataclass(frozen=True)
class LlmStatus:
    address: str  # without any credentials in the URL
    model: str
    has_key: bool
    context_tokens: int


@dataclass(frozen=True)
class ConnectionTest:
    ok: bool
    message: str


def llm_status() -> LlmStatus | None:
    """None when no LLM is set, and answers are quotes."""
    if not settings.LLM_BASE_URL:
        return None
    url = urlsplit(settings.LLM_BASE_URL)
    address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    return LlmStatus(address, settings.LLM_MODEL, bool(settings.LLM_API_KEY), settings.LLM_CONTEXT_TOKENS)


def check_connection() -> ConnectionTest:
    if not settings.LLM_BASE_URL:
        return ConnectionTest(False, "FOOTNOTE_LLM_BASE_URL is not set.")
    started = time.perf_counter()
    try:
        asyncio.run(_first_word())
    except LlmError as error:
        return ConnectionTest(False, str(error))
    return ConnectionTest(True, f"{settings.LLM_MODEL} began to answer in {time.perf_counter() - started:.1f} s.")


async def _first_word() -> None:
    from assistant.llm.client import stream_reply

    async with aclosing(
        stream_reply([{"role": "user", "content": "Reply with the one word: ready"}], Usage())
    ) as reply:
        await anext(reply)
