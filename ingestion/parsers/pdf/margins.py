"""Running headers, footers and page numbers, which would otherwise land in a chunk of every page."""

import re
from collections import Counter

from ingestion.parsers.pdf.page import Line, Page, body_size

_BAND = 0.1  # of the page's height, at the top and at the bottom
_PAGE_NUMBER = re.compile(r"(?i)(?<=page )\d{1,4}|^\d{1,4}\b|(?<![\w-])\d{1,4}(?=(?: ?/ ?\d+| of \d+| -)?$)")
_ONLY_A_NUMBER = re.compile(r"(?i)(?:page |- )?(\d{1,4})(?: ?/ ?\d+| of \d+| -)?")


def drop_running_lines(pages: list[Page]) -> None:
    """Drop bare page numbers, and keep only the first of a line that repeats in the same place."""
    for page in pages:
        last = page.parts[-1] if len(page.parts) > 1 else None
        number = (
            _ONLY_A_NUMBER.fullmatch(last.text) if isinstance(last, Line) and last.top > 0.8 * page.height else None
        )
        if number and int(number[1]) == page.number:
            page.parts.pop()
    largest = body_size(pages) * 1.1
    candidates = [
        (page, line, _keys(page, line))
        for page in pages
        for line in page.lines
        if not _BAND < line.top / page.height < 1 - _BAND - 0.02 and line.size <= largest and _stands_apart(line, page)
    ]
    counts = Counter(key for _, _, keys in candidates for key in keys)
    seen: set[tuple[str, int]] = set()
    for page, line, keys in candidates:
        repeats = {key for key in keys if counts[key] >= (2 if "#" in key[0] or len(pages) < 3 else 3)}
        if repeats & seen or (repeats and _ONLY_A_NUMBER.fullmatch(line.text)):
            page.parts = [part for part in page.parts if part is not line]
        line.never_heading |= bool(repeats)
        seen |= repeats


def _stands_apart(line: Line, page: Page) -> bool:
    """Body text that reaches into the margin has more of itself right next to it."""
    inward = 1 if line.top < page.height / 2 else -1
    return not any(line.size / 2 < (other.top - line.top) * inward < line.size * 1.6 for other in page.lines)


def _keys(page: Page, line: Line) -> set[tuple[str, int]]:
    """The line as it is, and with its page number counted from this page, each with its height."""
    relative = _PAGE_NUMBER.sub(lambda number: f"#{int(number[0]) - page.number}", line.text, count=1)
    return {(text, round(line.top / 10)) for text in (line.text, relative)}
