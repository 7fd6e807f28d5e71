"""The connection to an OpenAI-compatible server."""

from typing import Literal, TypedDict


class PromptMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str
