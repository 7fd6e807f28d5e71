"""An answer for a chat client, which shows one piece of Markdown and nothing beside it."""

import re

from assistant.api.answers import Answer, Source

_FOOT = "\n\n---\n\n"
# A document can steer the model, and a chat client would fetch a picture whose address holds what the model has read.
_PICTURE = re.compile(r"(?i)(?<=!)(?=\[)|(?<=<)(?=(?:img|image|svg|video|audio|iframe|object|embed|link|style)\b)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$]")


def defused(piece: str, before: str = "") -> str:
    """Break up `![` and the tags that load something, also where `![` begins in the piece before."""
    return _PICTURE.sub(" ", before[-1:] + piece)[len(before[-1:]) :]


def foot(answer: Answer) -> str:
    """What the chat page shows around an answer: its doubts and its sources."""
    lines = [f"Check this: {_literal(each.text)}" for each in answer.sentences if not each.supported]
    if answer.uncertain:
        lines.append("The documents may not answer this question. Check the sources.")
    if answer.degraded:
        lines.append("Part of the search failed, so passages may be missing.")
    lines += map(_source_line, answer.citations)
    return _FOOT + "\n\n".join(lines) if lines else ""


def without_foot(content: str) -> str:
    return content.rsplit(_FOOT, 1)[0]


def _source_line(source: Source) -> str:
    notes = (f", page {source.page}" if source.page else "") + (" (internal)" if source.internal else "")
    return f"[{source.n}] [{_literal(source.title)}]({source.url}){notes}"


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
