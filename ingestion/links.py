"""Keep a link's address in plain text without cutting its sentence in two."""

import re
from typing import NamedTuple

_FOLLOWABLE = re.compile(r"(?:https?://|ftp://|mailto:|tel:)(?P<target>\S+)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*(?=\s|$)|[。！？]|(?=\n)|$")
_LONGEST_SENTENCE = 400


class Link(NamedTuple):
    start: int
    end: int
    address: str


def with_addresses(text: str, links: list[Link]) -> str:
    """Add the addresses, in brackets, after the sentence that holds them: "Use the form. (https://...)"."""
    sentences: dict[int, dict[str, str]] = {}
    for link in links:
        address = link.address.strip().replace(" ", "%20")
        label = text[link.start : link.end].rstrip()
        match = _FOLLOWABLE.fullmatch(address)
        if not match or not label or match["target"].rstrip("/") in label:
            continue
        last = link.start + len(label) - 1
        ending = _SENTENCE_END.search(text, last, last + _LONGEST_SENTENCE)
        position = ending.end() if ending and ending.end() < last + _LONGEST_SENTENCE else last + 1
        sentences.setdefault(position, {}).setdefault(address, " ".join(label.split()))

    parts = []
    done = 0
    for position, labels in sorted(sentences.items()):
        named = [f"{label}: {address}" if len(labels) > 1 else address for address, label in labels.items()]
        parts += [text[done:position], f" ({' ; '.join(named)})"]
        done = position
    return "".join(parts) + text[done:]


def link_all(text: str, address: str) -> str:
    return with_addresses(text, [Link(0, len(text), address)])
