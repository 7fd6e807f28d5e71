"""Find a table's column names, and word its rows with them."""

import re
from collections.abc import Sequence

Row = list[str]

_VALUE = re.compile(r"[^\w]*\d[\d\W]*\w{0,3}")  # 12, $4.50, 25%, 2024-01-31, 5 kg
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST_NAME = 120
_ROWS_EXAMINED = 30


def filled(row: Row) -> int:
    return len(row) - row.count("")


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def without_empty_columns(rows: list[Row]) -> list[Row]:
    """Also pads short rows, so that all have one length."""
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    return [[row[column] if column < len(row) else "" for column in used] for row in rows]


def looks_like_names(row: Row) -> bool:
    names = [cell for cell in row if cell]
    values = sum(map(is_value, names))
    if values > 1 and values == sum(1 for name in names if _YEAR.fullmatch(name)):
        values = 0
    return (
        len(names) > 1
        and values * 3 < len(names)
        and not names[0].endswith(":")
        and max(map(len, names)) <= _LONGEST_NAME
    )


def find_header(rows: Sequence[Row]) -> int | None:
    """The index of the row of column names, in a table that does not mark it. Titles and notes may stand above it."""
    sample = rows[:_ROWS_EXAMINED]
    width = max(map(filled, sample))
    for index, row in enumerate(sample[:-1]):
        if filled(row) > 1 and filled(row) * 2 > width:
            return index if looks_like_names(row) else None
    return None


def merge_names(header_rows: Sequence[Row]) -> Row:
    """Join a header of several rows: "2025" above "Q1" names the column "2025 Q1"."""
    return [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*header_rows, strict=True)]


def row_text(cells: Row, names: Row | None = None) -> str:
    if names is None:
        return " | ".join(filter(None, cells))
    pairs = zip(names, cells, strict=True)
    return " | ".join(f"{name.rstrip(':')}: {cell}" if name else cell for name, cell in pairs if cell)
