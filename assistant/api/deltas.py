"""A growing answer as pieces that add up to the final one, for clients that can only append."""

import re
from collections.abc import Callable

from assistant.chat.prompt import NOT_FOUND_REPLY
from retrieval.support.claims import find_claims

CORRECTION = "\n\nCorrection. The answer should read:\n\n"

_MARK = re.compile(r"[\[【][0-9,; ]*(?:[\]】]|\Z)")
# Up to a mark, which may yet be put right, or code or a tag, which must be seen whole. Digits may be a mark or a step.
_PLAIN_WORDS = re.compile(r"[^\[【`<\n]*[^\W\d_]")


class Deltas:
    def __init__(self, check: Callable[[str], str]) -> None:
        self._check = check
        self._settled, self._checked, self._sent = 0, "", ""

    def grow(self, text: str) -> str:
        """What can be sent of a text that is still growing: whole sentences as checked, and then plain words."""
        text = text.lstrip()
        if NOT_FOUND_REPLY in text:  # it may yet be replaced by our own refusal
            return ""
        if (settled := _last_sentence_start(text)) != self._settled:
            checked = self._check(text)
            self._settled, self._checked = settled, checked[: _last_sentence_start(checked)]
        words = _PLAIN_WORDS.match(text, settled)
        sure = (self._checked + (words[0] if words else "")).rstrip()
        return self._rest(sure) if sure.startswith(self._sent) else ""

    def finish(self, answer: str) -> str:
        return self._rest(answer) if answer.startswith(self._sent) else CORRECTION + answer

    def _rest(self, text: str) -> str:
        rest, self._sent = text[len(self._sent) :], text
        return rest


def _last_sentence_start(text: str) -> int:
    """Only a letter shows that a new sentence has begun, and so that the one before has all its marks."""
    blanked = _MARK.sub(lambda mark: " " * len(mark[0]), text)
    claims = find_claims(blanked)
    return max((claim.start for claim in claims if any(map(str.isalpha, blanked[claim.start : claim.end]))), default=0)
