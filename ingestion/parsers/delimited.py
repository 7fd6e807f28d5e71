"""CSV and TSV. Every cell stays text, so 00731 and NA are values."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ingestion import limits
from ingestion.draft import Draft, check_cells
from ingestion.parsers.sheets import write_grid
from ingestion.tables import Row, filled
from ingestion.text import clean, decode

_SEPARATORS = "\t;,|"  # in order of preference: commas also stand inside numbers and sentences
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_AS_FORMULA = re.compile(r'="(.*)"')  # how exports keep Excel from dropping leading zeros

csv.field_size_limit(limits.MAX_FILE_BYTES)


def parse(data: bytes, draft: Draft) -> None:
    text = clean(decode(data))
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda separator: _regularity(text[:100_000], separator))
    grid = []
    cells = 0
    for row in _rows(text, separator):
        grid.append([match[1] if (match := _AS_FORMULA.fullmatch(cell)) else cell.strip() for cell in row])
        check_cells(cells := cells + filled(row))
    if not _regularity(text[:100_000], separator):
        grid = [[separator.join(filter(None, row))] for row in _rows(text, separator, spaces=False)]  # one column
    write_grid(grid, draft)


def _rows(text: str, separator: str, spaces: bool = True) -> Iterator[Row]:
    """A quote that is never closed would swallow the rest of the file, so then quotes count as text."""
    options = {"delimiter": separator, "skipinitialspace": spaces}
    try:
        for _ in csv.reader(io.StringIO(text), strict=True, **options):  # type: ignore[arg-type]
            pass
    except csv.Error:
        lines = text.split("\n")
        return (
            next(csv.reader([line], **options), []) if line.count('"') % 2 == 0 else line.split(separator)
            for line in lines
        )  # type: ignore[arg-type]
    return csv.reader(io.StringIO(text), **options)  # type: ignore[arg-type]


def _regularity(sample: str, separator: str) -> float:
    """The share of rows that this separator splits into the commonest number of cells.

    `csv.Sniffer` gives up on a title above the header, and on rows that leave out their last cells.
    """
    rows = islice(csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True), 200)
    widths = Counter(len(row) for row in rows if any(row))
    split = [count for width, count in widths.items() if width > 1]
    if len(split) == 0 or (sum(split) * 2 < widths.total() and sum(split) < 2):
        return 0
    return (max(split) + sum(split)) / widths.total()
