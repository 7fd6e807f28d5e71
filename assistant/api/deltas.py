"""A growing answer as pieces that add up to the final one, for clients that can only append."""

import re
from collections.abc import Callable

from assistant.chat.answering.sentences import settled_length
from assistant.chat.finding.prompt import NOT_FOUND_REPLY

CORRECTION = "\n\nCorrection. The answer should read:\n\n"

# Up to a mark, which may yet be put right, or code or a tag, which must be seen whole. Digits may be a mark or a step.
_PLAIN_WORDS = re.compile(r"\s*[^\[【`<|\n]*[^\W\d_]")


class Deltas:
    def __init__(self, check: Callable[[str], str]) -> None:
        self._check = check
        self._settled, self._checked, self._sent = 0, "", ""

    def grow(self, text: str) -> str:
        """What can be sent of a text that is still growing: whole sentences as checked, and then plain words."""
        text = text.lstrip()
        if NOT_FOUND_REPLY in text:  # it may yet be replaced by our own refusal
            return ""
        if (settled := settled_length(text)) != self._settled:
            self._settled, self._checked = settled, self._check(text[:settled])
        words = _PLAIN_WORDS.match(text, settled)
        sure = self._checked + (words[0] if words else "")
        return self._rest(sure) if sure.startswith(self._sent) else ""

    def finish(self, answer: str) -> str:
        return self._rest(answer) if answer.startswith(self._sent) else CORRECTION + answer

    def _rest(self, text: str) -> str:
        rest, self._sent = text[len(self._sent) :], text
        return rest
