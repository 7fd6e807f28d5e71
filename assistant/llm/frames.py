"""A reply in frames rather than tokens, since all that follows works on the whole text."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

SHORTEST_FRAME = 0.04  # seconds
CHARACTERS_A_SECOND = 25_000  # longer texts get fewer frames, so the work of each second stays the same


async def in_frames(tokens: AsyncGenerator[str, None]) -> AsyncGenerator[str, None]:
    """Yield the text so far: the first token and the last at once. An error follows all that came before it."""
    pieces: list[str] = []
    arrived = asyncio.Event()

    async def read() -> None:
        async with aclosing(tokens):
            async for token in tokens:
                pieces.append(token)
                arrived.set()

    reader = asyncio.create_task(read())
    reader.add_done_callback(lambda _: arrived.set())
    try:
        text, ended = "", False
        while not ended:
            await arrived.wait()
            arrived.clear()
            ended = reader.done()
            if pieces:
                text += "".join(pieces)
                pieces.clear()
                yield text
                await asyncio.wait([reader], timeout=max(SHORTEST_FRAME, len(text) / CHARACTERS_A_SECOND))
        reader.result()
    finally:
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)
