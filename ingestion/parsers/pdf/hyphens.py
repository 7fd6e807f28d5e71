"""Join a paragraph's lines, telling a typesetter's hyphen ("pay-ment") from a real one ("self-service")."""

import re

from ingestion.parsers.pdf.page import Page

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")
_BROKEN = re.compile(r"([^\W\d_]{1,40})-\n([^\W\d_]+)")
_BROKEN_NAME = re.compile(r"\w-\n|\S[\\_]\n|\S[/=&?]\n\S*[/._=-]\w")  # a code, a path or an address
_UNSPACED_SCRIPT = re.compile("[\u3000-\u9fff\uff00-\uffef]{2}")


def gap_between(line: str, following: str) -> str:
    glued = _BROKEN_NAME.match(f"{line[-2:]}\n{following}") or _UNSPACED_SCRIPT.match(line[-1:] + following[:1])
    return "" if glued else " "


class Joiner:
    """The document's other words are the evidence, and failing that, whether it breaks words at all."""

    def __init__(self, pages: list[Page]) -> None:
        text = "\n".join(line.text for page in pages for line in page.lines).lower()
        breaks = _BROKEN.findall(text) if "-\n" in text else []
        self._words = set(_WORD.findall(_BROKEN.sub(" ", text))) if breaks else set()
        closed = sum(head + tail in self._words for head, tail in breaks)
        self._breaks_words = closed * 5 >= len(breaks) > 0

    def prepare(self, line: str, following: str) -> str:
        """The line, ending so that the following one can be put straight after it."""
        if broken := _BROKEN.search(f"{line[-41:]}\n{following}"):
            return line[:-1] if self._is_one_word(broken[1], broken[2]) else line
        return line + gap_between(line, following)

    def _is_one_word(self, head: str, tail: str) -> bool:
        if not tail.islower() or f"{head}-{tail}".lower() in self._words:
            return False
        head = head.lower()
        if head + tail in self._words:
            return True
        both_words = head in self._words and tail in self._words and len(head) > 2
        return self._breaks_words and not both_words and head not in ("self", "non", "e")
