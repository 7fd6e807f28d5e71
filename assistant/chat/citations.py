"""Citation marks in a model's text. Only a number that was in the prompt counts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_CODE_OR_MARK = re.compile(
    r"(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)"
    r"|(?P<space> ?)[\[【](?P<numbers>[0-9]{1,3}(?: ?[,;] ?[0-9]{1,3})*)[\]】]",
    re.DOTALL,
)


class Mark(NamedTuple):
    start: int  # of the space before it, if there is one
    end: int
    numbers: list[int]


def resolve_marks(text: str, source_count: int) -> str:
    """Write each true citation as `[n]` and drop the false ones. Code, and an index such as `row[0]`, stay."""

    def resolve(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        if true := [n for n in _numbers(match) if 1 <= n <= source_count]:
            return match["space"] + "".join(f"[{n}]" for n in true)
        is_subscript = not match["space"] and text[: match.start()][-1:].isalnum()
        keeps_words_apart = re.match(r"[\w\[]", text[match.end() : match.end() + 1])
        return match[0] if is_subscript else match["space"] if keeps_words_apart else ""

    return _CODE_OR_MARK.sub(resolve, text)


def find_marks(text: str, source_count: int) -> list[Mark]:
    matches = (match for match in _CODE_OR_MARK.finditer(text) if not match["code"])
    marks = (Mark(*match.span(), [n for n in _numbers(match) if 1 <= n <= source_count]) for match in matches)
    return [mark for mark in marks if mark.numbers]


def cited_numbers(text: str, source_count: int) -> list[int]:
    return sorted({n for mark in find_marks(text, source_count) for n in mark.numbers})


def without_marks(text: str, source_count: int = 0) -> str:
    """For a customer, or for a prompt whose numbers mean other passages. The count tells `days[1]` from `row[0]`."""
    return resolve_marks(replace_marks(text, find_marks(text, source_count), ""), 0)


def replace_marks(text: str, marks: Sequence[Mark], filler: str) -> str:
    """Put `filler` for each character of the marks."""
    for mark in reversed(marks):
        gap = " " if not filler and text[mark.start] == " " and text[mark.end : mark.end + 1].isalnum() else ""
        text = text[: mark.start] + (gap or filler * (mark.end - mark.start)) + text[mark.end :]
    return text


def _numbers(match: re.Match[str]) -> list[int]:
    return list(dict.fromkeys(int(number) for number in re.findall("[0-9]+", match["numbers"])))
