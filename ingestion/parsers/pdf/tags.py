"""The structure that Word, LibreOffice and browsers record in a tagged PDF."""

import re
from collections.abc import Iterator

from liteparse.types import StructureTree, StructureTreeElement, TextItem

from ingestion.parsers.pdf.rules import Grid


def heading_ids(tree: StructureTree) -> set[int]:
    return _content_ids([element for element in _descend(tree.roots) if re.fullmatch(r"H\d?|Title", element.type)])


def tagged_grids(tree: StructureTree, items: list[TextItem]) -> Iterator[Grid]:
    indices_of: dict[int | None, list[int]] = {}
    for index, item in enumerate(items):
        indices_of.setdefault(item.mcid, []).append(index)
    for table in (element for element in _descend(tree.roots) if element.type == "Table"):
        rows = [row for part in table.children for row in [part, *part.children] if row.type == "TR"]
        ids = [[_content_ids([cell]) for cell in row.children] for row in rows]
        grid = [[sorted(index for one in cell for index in indices_of.get(one, [])) for cell in row] for row in ids]
        grid = [row for row in grid if any(row)]
        if any(len(row) > 1 for row in grid) and (placed := _in_columns(grid, items)):
            yield placed


def _descend(elements: list[StructureTreeElement]) -> Iterator[StructureTreeElement]:
    for element in elements:
        yield element
        yield from _descend(element.children)


def _content_ids(elements: list[StructureTreeElement]) -> set[int]:
    return {content_id for element in _descend(elements) for content_id in element.marked_content_ids}


def _in_columns(grid: Grid, items: list[TextItem]) -> Grid | None:
    """A row with merged or missing cells has fewer than the others. Put each where its text starts."""
    width = max(map(len, grid))
    columns = [[items[index] for row in grid if len(row) == width for index in row[x]] for x in range(width)]
    rights = [max((item.x + item.width for item in column), default=0) for column in columns]
    if any(item.x < right - 2 for right, column in zip(rights, columns[1:], strict=False) for item in column):
        return None  # text reaches into the next column: liteparse has read two close cells as one
    placed = []
    for row in grid:
        cells = row if len(row) == width else [[] for _ in range(width)]
        for cell in filter(None, row if len(row) < width else []):
            cells[next((x for x, right in enumerate(rights) if items[cell[0]].x < right), -1)] += cell
        placed.append(cells)
    return placed
