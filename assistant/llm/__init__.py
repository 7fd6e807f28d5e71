"""The connection to an OpenAI-compatible server."""

from dataclasses import dataclass
from typing import Literal, TypedDict


class PromptMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass
class Usage:
    """Filled in while a reply streams. It stays at zero if the server reports none."""

    prompt_tokens: int = 0
    answer_tokens: int = 0
