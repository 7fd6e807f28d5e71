"""Lay an HTML table out on a grid."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from ingestion.limits import check_cells
from ingestion.tables import Row

_MAX_COLSPAN = 100


def integer(node: LexborNode, attribute: str, default: int) -> int:
    value = (node.attributes.get(attribute) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default


def is_layout(table: LexborNode) -> bool:
    """Mail and older sites use tables to arrange a page. Their cells hold sections, not values."""
    if table.attributes.get("role") in ("presentation", "none"):
        return True
    rows = [_cells(row) for row in _rows(table)]
    if all(len(cells) < 2 for cells in rows):
        return True
    if any(cell.tag == "th" for cells in rows for cell in cells):
        return False
    if len(rows) == 1:
        return table.css_first("td table, td pre, td li, h1, h2, h3") is not None
    in_first_row = sum(len(cell.css("h1, h2, h3")) for cell in rows[0])  # Word users style column names as headings
    return len(table.css("h1, h2, h3")) > in_first_row


def read_grid(table: LexborNode, text_of: Callable[[LexborNode], str]) -> tuple[list[Row], int | None]:
    """The rows, and how many of them name the columns (None when the markup does not say).

    A cell that spans rows is repeated in each, so that every row can be read alone.
    """
    grid: list[Row] = []
    spanning: dict[int, tuple[str, int]] = {}  # by column: the text, and the last row that it covers
    header_rows = positions = 0
    has_row_names = False
    for index, row in enumerate(_rows(table)):
        cells = _cells(row)
        texts = [text_of(cell) for cell in cells]
        named = [cell.tag == "th" for cell, text in zip(cells, texts, strict=True) if text.strip()]
        in_head = row.parent is not None and row.parent.tag == "thead"
        is_header = header_rows == index and (in_head or (len(cells) > 1 and bool(named) and all(named)))
        is_header = is_header and not (index and integer(cells[0], "rowspan", 1) > 2 if cells else True)
        header_rows += is_header
        has_row_names |= len(named) == 2 and named == [True, False]

        spanning = {column: span for column, span in spanning.items() if span[1] >= index}
        placed = {column: text for column, (text, _) in spanning.items()}
        column = 0
        for cell, text in zip(cells, texts, strict=True):
            while column in placed:
                column += 1
            last = index + integer(cell, "rowspan", 1) - 1
            for offset in range(min(max(integer(cell, "colspan", 1), 1), _MAX_COLSPAN)):
                placed[column] = text if is_header or not offset else ""
                spanning[column] = (placed[column], last)
                column += 1
        grid.append([placed.get(column, "") for column in range(max(placed, default=-1) + 1)])
        positions += len(grid[-1])
        check_cells(positions)
    if header_rows == len(grid) > 1:  # every cell is a <th>, for its looks
        return grid, None
    return grid, header_rows if header_rows or has_row_names else None


def _rows(table: LexborNode) -> list[LexborNode]:
    return [row for section in table.iter() for row in section.iter() if row.tag == "tr"]


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag in ("td", "th")]
