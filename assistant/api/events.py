"""Server-sent events."""

import asyncio
import json
from collections.abc import AsyncGenerator

from django.http import StreamingHttpResponse

from assistant.api.errors import explained

KEEP_ALIVE_SECONDS = 15.0  # a local model can think for longer than a proxy waits
MAY_STREAM: dict[str, object] = {"responses": {200: {"content": {"text/event-stream": {}}}}}  # for the OpenAPI document


def event(data: object, name: str = "") -> str:
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def event_stream(events: AsyncGenerator[str, None], *, error_name: str = "") -> StreamingHttpResponse:
    """The status has been sent by the time anything fails, so a failure is the last event."""

    async def stream() -> AsyncGenerator[str, None]:
        coming = asyncio.ensure_future(anext(events, None))
        try:
            while True:
                if not (await asyncio.wait([coming], timeout=KEEP_ALIVE_SECONDS))[0]:
                    yield ": waiting\n\n"
                elif (text := coming.result()) is None:
                    return
                else:
                    yield text
                    coming = asyncio.ensure_future(anext(events, None))
        except Exception as error:
            yield event(explained(error).body, error_name)
        finally:
            coming.cancel()

    return StreamingHttpResponse(stream(), content_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
