"""A page's tables: from the file's own tags where it has them, else as liteparse guessed them."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from liteparse.types import DocumentAnnotation, LayoutBlock, LayoutCell, StructureTreeElement, TextItem

from ingestion.links import with_addresses
from ingestion.parsers.pdf.lines import BOLD, bare, make_lines
from ingestion.parsers.pdf.page import Table
from ingestion.tables import Row, is_value


def descend(elements: list[StructureTreeElement]) -> Iterator[StructureTreeElement]:
    for element in elements:
        yield element
        yield from descend(element.children)


def content_ids(elements: list[StructureTreeElement]) -> set[int]:
    return {content_id for element in descend(elements) for content_id in element.marked_content_ids}


def tagged_tables(
    elements: list[StructureTreeElement], items: list[TextItem], links: list[DocumentAnnotation]
) -> dict[int, Table]:
    """The table that each item lies in, by the item's index."""
    indices_of: dict[int | None, list[int]] = {}
    for index, item in enumerate(items):
        indices_of.setdefault(item.mcid, []).append(index)
    tables: dict[int, Table] = {}
    for element in (element for element in elements if element.type == "Table"):
        rows = [row.children for row in descend(element.children) if row.type == "TR" and row.children]
        ids = [[content_ids([cell]) for cell in row] for row in rows]
        grid = [[sorted(index for one in cell for index in indices_of.get(one, [])) for cell in row] for row in ids]
        members = [index for row in grid for cell in row for index in cell]
        cells = [[[items[index] for index in cell] for cell in row] for row in grid if any(row)]
        if members and max(map(len, cells)) > 1 and len(members) == len(set(members)) and not _collides(cells):
            texts = [[_cell_text(cell, links) for cell in row] for row in _in_columns(cells)]
            tables |= dict.fromkeys(members, Table(texts, _is_bold([item for cell in cells[0] for item in cell])))
    return tables


def _collides(rows: list[list[list[TextItem]]]) -> bool:
    """Whether text reaches into the next column, as when liteparse has made one item of two close cells."""
    width = max(map(len, rows))
    full = [row for row in rows if len(row) == width]
    for column in range(width - 1):
        right = max((item.x + item.width for row in full for item in row[column]), default=0)
        if any(item.x < right - 2 for row in full for item in row[column + 1]):
            return True
    return False


def _in_columns(rows: list[list[list[TextItem]]]) -> list[list[list[TextItem]]]:
    """A row with merged cells has fewer than the others. Put each of them in the column where its text starts."""
    width = max(map(len, rows))
    full = [row for row in rows if len(row) == width]
    rights = [max((item.x + item.width for row in full for item in row[column]), default=0) for column in range(width)]
    placed = []
    for row in rows:
        columns: list[list[TextItem]] = row if len(row) == width else [[] for _ in range(width)]
        for cell in filter(None, row if len(row) < width else []):
            columns[next((column for column, right in enumerate(rights) if cell[0].x < right), -1)] += cell
        placed.append(columns)
    return placed


def guessed_table(block: LayoutBlock, items: list[TextItem], links: list[DocumentAnnotation]) -> Table:
    """`items` are those within the table's box. liteparse does not say which of them a cell was read from."""
    rows = [row for row in [block.header, *(block.rows or [])] if row]
    tops = [min((cell.bbox.y for cell in row if cell.bbox), default=math.inf) for row in rows]
    bands = [
        [item for item in items if top <= item.y + item.height / 2 < bottom]
        for top, bottom in pairwise([*tops, math.inf])
    ]
    texts = [part for row, band in zip(rows, bands, strict=True) for part in _separate(row, band, links)]
    return Table(texts, bool(bands) and _is_bold(bands[0]))


def _is_in(item: TextItem, cell: LayoutCell) -> bool:
    box = cell.bbox
    beside = box is None or item.x > box.x + box.width + item.height or item.x + item.width < box.x - item.height
    return not beside and bare(item.text) in bare(cell.text)


def _separate(row: list[LayoutCell], items: list[TextItem], links: list[DocumentAnnotation]) -> Iterator[Row]:
    """Where rules are few, liteparse makes one row of several. A line of numbers or a wide gap starts the next."""
    cells = [[item for item in items if _is_in(item, cell)] for cell in row]
    # Two cells may share an item, and then only liteparse's own text tells them apart.
    whole = [bare("".join(item.text for item in own)) == bare(cell.text) for own, cell in zip(cells, row, strict=True)]
    bands: list[list[tuple[int, TextItem]]] = []
    placed = [(column, item) for column, own in enumerate(cells) if whole[column] for item in own]
    for column, item in sorted(placed, key=lambda pair: pair[1].y):
        if not bands or item.y - bands[-1][0][1].y > item.height / 2:
            bands.append([])
        bands[-1].append((column, item))

    parts: list[list[list[TextItem]]] = [[[] for _ in row]]
    for above, band in zip([None, *bands], bands, strict=False):
        if above:
            under_text = {column for column, _ in band if parts[-1][column]}
            numbers = {column for column, item in band if is_value(item.text.strip())} & under_text
            item = band[0][1]
            apart = item.y - above[0][1].y > 1.9 * (item.font_height or item.height)
            if (len(numbers) > 1 and len(numbers) * 2 >= len(under_text)) or (apart and len(under_text) > 1):
                parts.append([[] for _ in row])
        for column, item in sorted(band, key=lambda pair: pair[1].x):
            parts[-1][column].append(item)
    for index, part in enumerate(parts):
        texts = [_cell_text(own, links) for own in part]
        for column in (column for column in range(len(row)) if not whole[column]):
            words = row[column].text.split()
            texts[column] = words[index] if len(words) == len(parts) else "" if index else row[column].text
        yield texts


def _is_bold(items: list[TextItem]) -> bool:
    return bool(items) and all(BOLD.search(item.font_name or "") for item in items)


def _cell_text(items: list[TextItem], links: list[DocumentAnnotation]) -> str:
    texts = [with_addresses(line.text, line.links) for line in make_lines(items, links, set())]
    return re.sub(r"(?<=\w-)\n", "", "\n".join(texts))
