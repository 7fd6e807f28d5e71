"""Find a table's column names, and word its rows with them."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from ingestion.chunk import MAX_TOKENS, estimate_tokens

Row = list[str]

_VALUE = re.compile(r"[^\w]*\d[\d\W]*\w{0,3}")  # 12, $4.50, 25%, 2024-01-31, 5 kg
_SHORT_NAME = re.compile(r"(?!-)(?:[^\s,]+ ){0,5}[^\s,]+")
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
    if len(row) == 2 and not all(map(_SHORT_NAME.fullmatch, names)):
        return False  # two columns are as often pairs of a label and its value, with no header
    return (
        len(names) > 1
        and values * 3 < len(names)
        and not names[0].endswith(":")
        and max(map(len, names)) <= _LONGEST_NAME
    )


def split_header(rows: list[Row]) -> tuple[list[Row], Row | None, list[Row]]:
    """Of a table that does not mark its header: the titles and notes above it, its column names, and its data."""
    sample = rows[:_ROWS_EXAMINED]
    width = max(map(filled, sample))
    for index, (row, below) in enumerate(pairwise(sample)):
        if index + 2 < len(rows) and _groups_columns(row, below, rows[index + 2]):
            groups = list(accumulate(row, lambda left, cell: cell or left, initial=""))[1:]
            names = merge_names([groups, below])
            if estimate_tokens(" ".join(names)) <= MAX_TOKENS // 3:  # or the names would crowd out the values
                return rows[:index], names, rows[index + 2 :]
            return rows[: index + 1], below, rows[index + 2 :]
        if filled(row) < 2 or filled(row) * 2 <= width:
            continue
        wider = next((other for other in sample[index:-1] if filled(other) > 2), None)
        if filled(row) == 2 and row[0] and wider and looks_like_names(wider) and not any(map(is_value, wider)):
            continue  # a label and its value, such as "Exported by | Billing"
        return (rows[:index], row, rows[index + 1 :]) if looks_like_names(row) else ([], None, rows)
    return [], None, rows


def _groups_columns(upper: Row, lower: Row, data: Row) -> bool:
    """Whether a header has two rows, as with "Monthly" and "Yearly" each above "Price" and "Seats"."""
    if not looks_like_names(upper) or not looks_like_names(lower) or any(map(is_value, lower)):
        return False
    under_gaps = [cell for group, name, cell in zip(upper, lower, data, strict=True) if name and not group]
    repeats = len(set(lower) - {""}) < filled(lower) or lower[0] in ("", upper[0])
    return repeats and any(map(is_value, under_gaps))


def merge_names(header_rows: Sequence[Row]) -> Row:
    """Join a header of several rows: "2025" above "Q1" names the column "2025 Q1"."""
    return [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*header_rows, strict=True)]


def row_text(cells: Row, names: Row | None = None) -> str:
    """A row too wide for one chunk goes on several lines, each opening with the first cell, which says what it is."""
    if names is None:
        return " | ".join(filter(None, cells))
    pairs = [f"{name.rstrip(':')}: {cell}" if name else cell for name, cell in zip(names, cells, strict=True) if cell]
    text = " | ".join(pairs)
    if len(text) <= MAX_TOKENS or estimate_tokens(text) <= MAX_TOKENS or estimate_tokens(pairs[0]) > MAX_TOKENS // 8:
        return text
    lines = [[pairs[0]]]
    size = 0
    for pair in pairs[1:]:
        tokens = estimate_tokens(pair) + 1
        if size > MAX_TOKENS // 8 and size + tokens > MAX_TOKENS * 3 // 4:
            lines.append([pairs[0]])
            size = 0
        lines[-1].append(pair)
        size += tokens
    return "\n".join(" | ".join(line) for line in lines)
