"""Citation marks in a model's text. Only a number that was in the prompt counts."""

import re

_CODE_OR_MARK = re.compile(
    r"(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)"
    r"|(?P<space> ?)[\[【](?P<numbers>[0-9]{1,3}(?: ?[,;] ?[0-9]{1,3})*)[\]】]",
    re.DOTALL,
)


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


def cited_numbers(text: str, source_count: int) -> list[int]:
    marks = (match for match in _CODE_OR_MARK.finditer(text) if not match["code"])
    return sorted({n for match in marks for n in _numbers(match) if 1 <= n <= source_count})


def without_marks(text: str) -> str:
    """An earlier answer's numbers mean other passages than the next prompt's."""
    return resolve_marks(text, 0)


def _numbers(match: re.Match[str]) -> list[int]:
    return list(dict.fromkeys(int(number) for number in re.findall("[0-9]+", match["numbers"])))
