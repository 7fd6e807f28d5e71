"""Make lines and tables from a liteparse page.

Its blocks give the reading order. Their text is not used, because it holds Markdown, runs steps and headings
together, and drops real hyphens. Lines are built again from the pieces of text that each block was made of.
"""

import re

from liteparse.types import LayoutBlock, ParsedPage, TextItem

from ingestion.parsers.pdf.grids import content_ids, descend, guessed_table, tagged_tables
from ingestion.parsers.pdf.lines import bare, follows, make_lines
from ingestion.parsers.pdf.page import Line, Page, Table


def lay_out(page: ParsedPage) -> Page:
    items, blocks = page.text_items, page.blocks or []
    links = [note for note in page.annotations or [] if note.uri and note.rect]
    elements = list(descend(page.structure_tree.roots)) if page.structure_tree else []
    heading_ids = content_ids([element for element in elements if re.fullmatch(r"H\d?|Title", element.type)])
    table_of = tagged_tables(elements, items, links)

    parts: list[Line | Table] = []
    placed: set[int] = set()
    for block, indices in zip(blocks, _members(blocks, items), strict=True):
        tables = {id(table): table for index in indices if (table := table_of.get(index))}
        if block.kind == "table" and not tables:
            parts.append(guessed_table(block, [items[index] for index in indices], links))
            continue
        free = [items[index] for index in indices if index not in table_of and items[index].text.strip()]
        lines = make_lines(_in_reading_order(free, block.text or ""), links, heading_ids)
        table_top = min((items[index].y for index in indices if index in table_of), default=float("inf"))
        parts += [line for line in lines if line.top < table_top]
        parts += [table for key, table in tables.items() if key not in placed]
        parts += [line for line in lines if line.top >= table_top]
        placed.update(tables)
    return Page(page.page_num, page.height, parts)


def _members(blocks: list[LayoutBlock], items: list[TextItem]) -> list[list[int]]:
    """The indices of each block's items.

    liteparse can give the end of a line to the next column, or leave an item out of every block. Either kind goes
    with the item before it.
    """
    owners: dict[int, int] = {}
    for number, block in enumerate(blocks):
        owners |= dict.fromkeys(block.text_item_indices, number)
        if block.kind == "table" and (box := block.bbox):
            for index, item in enumerate(items):
                across = box.x - 2 < item.x + item.width and item.x < box.x + box.width + 2
                if across and box.y - 2 < item.y + item.height / 2 < box.y + box.height + item.height:
                    owners.setdefault(index, number)
    members: list[list[int]] = [[] for _ in blocks]
    owner = 0
    for index, item in enumerate(items if blocks else []):
        previous, own = items[index - 1], owners.get(index, owner)
        adjoins = index and follows(previous, item) and item.x - previous.x - previous.width < 0.6 * previous.height
        if not adjoins or "table" in (blocks[owner].kind, blocks[own].kind):
            owner = own
        members[owner].append(index)
    return members


def _in_reading_order(items: list[TextItem], text: str) -> list[TextItem]:
    """Items come sorted from the top of the page, but one block may run over two columns. Follow its text."""
    target = bare(text)
    keys = [bare(item.text) for item in items]
    if not target or "".join(keys).endswith(target):
        return items
    waiting = [index for index, key in enumerate(keys) if key]
    places: dict[int, float] = {}
    position = 0
    while waiting and position < len(target):
        matches = [index for index in waiting if target.startswith(keys[index], position)]
        if not matches:
            position += 1
            continue
        best = max(matches, key=lambda index: len(keys[index]))
        waiting.remove(best)
        places[best] = position
        position += len(keys[best])
    for index, item in enumerate(items):
        if index not in places:  # a marker or a dash stays beside its neighbour
            opens_line = index + 1 in places and not (index and follows(items[index - 1], item))
            places[index] = places[index + 1] - 0.5 if opens_line else places.get(index - 1, -1)
    return [items[index] for index in sorted(places, key=lambda index: (places[index], index))]
