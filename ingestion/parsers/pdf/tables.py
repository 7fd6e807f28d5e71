"""Word the cells of a PDF's tables."""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise

from liteparse.types import DocumentAnnotation, LayoutBlock, LayoutCell, TextItem

from ingestion.links import with_addresses
from ingestion.parsers.pdf.hyphens import gap_between
from ingestion.parsers.pdf.lines import BOLD, bare, in_bands, make_lines
from ingestion.parsers.pdf.page import Line, Table
from ingestion.parsers.pdf.rules import Grid
from ingestion.tables import Row, is_value

Links = list[DocumentAnnotation]


def grid_table(grid: Grid, items: list[TextItem], links: Links) -> Table:
    rows = [[[items[index] for index in cell] for cell in row] for row in grid]
    texts = [[_text(cell, links) for cell in part] for row in rows for part in _separate(row)]
    return Table(texts, _is_bold([item for cell in rows[0] for item in cell]))


def guessed_table(block: LayoutBlock, items: list[TextItem], links: Links) -> list[Line | Table]:
    """A table that liteparse found by its alignment alone, less the lines of prose that it cut into cells."""
    rows = [row for row in [block.header, *(block.rows or [])] if row]
    tops = [min((cell.bbox.y for cell in row if cell.bbox), default=math.inf) for row in rows]
    bands = [
        [item for item in items if top <= item.y + item.height / 2 < bottom]
        for top, bottom in pairwise([-math.inf, *tops[1:], math.inf])
    ]
    parts: list[Line | Table] = []
    for is_prose, run in groupby(zip(rows, bands, strict=False), lambda pair: _is_prose(*pair)):
        pairs = list(run)
        if is_prose:
            parts += make_lines(_from_the_top([item for _, band in pairs for item in band]), links, set())
        else:
            texts = [part for row, band in pairs for part in _guessed_rows(row, band, links)]
            parts.append(Table(texts, _is_bold(pairs[0][1])))
    # liteparse may leave out what fits none of its cells.
    read = bare("".join(part.text if isinstance(part, Line) else "".join(map("".join, part.rows)) for part in parts))
    left_out = [item for item in items if not all(bare(word) in read for word in item.text.split())]
    return [*parts, *make_lines(_from_the_top(left_out), links, set())]


def mostly_lower_case(items: list[TextItem]) -> bool:
    words = [word for item in items for word in item.text.split()]
    return sum(map(str.islower, words)) * 2 > len(words)


def has_gutter(items: list[TextItem]) -> bool:
    """Whether the gaps in the lines stand above each other, as in a table but not in justified prose."""
    if not mostly_lower_case(items):
        return True
    lines = [[(one.x + one.width, two.x) for one, two in pairwise(band)] for band in in_bands(items) if len(band) > 1]
    clear = 0.8 * items[0].height
    return any(
        sum(any(left <= edge - clear and edge - 1 <= right for left, right in line) for line in lines)
        >= max(2, 0.6 * len(lines))
        for line in lines[:8]
        for _, edge in line
    )


def _is_prose(row: list[LayoutCell], items: list[TextItem]) -> bool:
    """Whether each line is one unbroken stretch of words, with no gap where a column would end."""
    bands = in_bands(items)
    gaps = (right.x - left.x - left.width > 0.7 * left.height for band in bands for left, right in pairwise(band))
    cut_up = sum(bool(cell.text) for cell in row) > 1
    return cut_up and not any(gaps) and mostly_lower_case(items)


def _guessed_rows(row: list[LayoutCell], items: list[TextItem], links: Links) -> Iterator[Row]:
    cells = [[item for item in items if _is_in(item, cell)] for cell in row]
    # Two cells may share an item, and then only liteparse's own text tells them apart.
    whole = [bare("".join(item.text for item in own)) == bare(cell.text) for own, cell in zip(cells, row, strict=True)]
    parts = _separate([own if is_whole else [] for own, is_whole in zip(cells, whole, strict=True)])
    for index, part in enumerate(parts):
        texts = [_text(own, links) for own in part]
        for column in (column for column in range(len(row)) if not whole[column]):
            words = row[column].text.split()
            texts[column] = words[index] if len(words) == len(parts) else "" if index else row[column].text
        yield texts


def _is_in(item: TextItem, cell: LayoutCell) -> bool:
    """liteparse does not say which items a cell was read from."""
    box = cell.bbox
    beside = box is None or item.x > box.x + box.width + item.height or item.x + item.width < box.x - item.height
    return not beside and bare(item.text) in bare(cell.text)


def _separate(cells: list[list[TextItem]]) -> list[list[list[TextItem]]]:
    """Where rules are few, several rows lie between two of them. Each line of numbers starts another."""
    column_of = {id(item): column for column, cell in enumerate(cells) for item in cell}
    parts: list[list[list[TextItem]]] = [[[] for _ in cells]]
    for band in in_bands([item for cell in cells for item in cell]):
        below_text = {column_of[id(item)] for item in band if parts[-1][column_of[id(item)]]}
        numbers = {column_of[id(item)] for item in band if is_value(item.text.strip())} & below_text
        fills_row = len(below_text) > 0.6 * sum(map(bool, parts[-1]))  # unlike the ends of a few wrapped cells
        if fills_row and len(numbers) > 1 and len(numbers) * 2 >= len(below_text):
            parts.append([[] for _ in cells])
        for item in band:
            parts[-1][column_of[id(item)]].append(item)
    return parts


def _from_the_top(items: list[TextItem]) -> list[TextItem]:
    return [item for band in in_bands(items) for item in band]


def _is_bold(items: list[TextItem]) -> bool:
    return bool(items) and all(BOLD.search(item.font_name or "") for item in items)


def _text(items: list[TextItem], links: Links) -> str:
    texts = [with_addresses(line.text, line.links) for line in make_lines(_from_the_top(items), links, set())]
    return "".join(text + gap_between(text, following) for text, following in pairwise([*texts, ""])).strip()
