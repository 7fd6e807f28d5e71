"""Tell narrow cells apart. liteparse reads two that stand as close as words do as one piece of text."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise, starmap, takewhile
from statistics import median

from liteparse.types import ParsedPage, TextItem

from ingestion.parsers.pdf.lines import MONOSPACED, in_bands
from ingestion.parsers.pdf.rules import Rule

_GUTTER = 0.42  # of the font's size; a space is about 0.28
_FEWEST_ROWS = 4
_FEWEST_COLUMNS = 3  # two are as often a list with its markers


def cut_at(page: ParsedPage, down: list[Rule]) -> None:
    """Cut each piece of text where one of these vertical lines passes between two of its words."""
    down = sorted(down)
    positions = [rule.at for rule in down]
    items: list[TextItem] = []
    indices: list[range] = []
    for item in page.text_items:
        middle = item.y + item.height / 2
        inside = down[bisect(positions, item.x) : bisect(positions, item.x + item.width)]
        pieces = _pieces(item, [rule.at for rule in inside if rule.start <= middle <= rule.end])
        indices.append(range(len(items), len(items) + len(pieces)))
        items += pieces
    page.text_items = items
    for block in page.blocks or []:
        block.text_item_indices = [new for index in block.text_item_indices for new in indices[index]]


def _pieces(item: TextItem, cuts: list[float]) -> list[TextItem]:
    words = item.words
    cuts = [at for at in cuts if not any(word.x + 1 < at < word.x + word.width - 1 for word in words)]
    if not cuts or [word.text for word in words] != item.text.split():
        return [item]
    runs = [list(run) for _, run in groupby(words, lambda word: bisect(cuts, word.x + word.width / 2))]
    return [
        replace(
            item,
            text=" ".join(word.text for word in run),
            x=run[0].x,
            width=run[-1].x + run[-1].width - run[0].x,
            words=run,
        )
        for run in runs
    ]


def implied_rules(across: list[Rule], down: list[Rule], items: list[TextItem]) -> Iterator[list[Rule]]:
    """For each table with lines between its rows only, its two sides and the gutters between its columns."""
    heights: defaultdict[tuple[int, int], set[float]] = defaultdict(set)
    for rule in across:
        heights[round(rule.start), round(rule.end)].add(round(rule.at, 1))
    for (left, right), own in heights.items():
        edges = sorted(own)
        is_boxed = any(
            left + 3 < rule.at < right - 3 and edges[0] < rule.end and rule.start < edges[-1] for rule in down
        )
        if len(edges) < 2 or is_boxed:
            continue
        rows: list[list[TextItem]] = [[] for _ in range(len(edges) + 1)]
        for item in items:
            if item.text.strip() and left - 3 < item.x < right:
                rows[bisect(edges, item.y + item.height / 2)].append(item)
        yield from _columns_of_tables(rows, edges, left, right)


def _columns_of_tables(
    rows: list[list[TextItem]], edges: list[float], left: float, right: float
) -> Iterator[list[Rule]]:
    """`rows` holds the text above, between and below the lines at `edges`."""
    for is_table, run in groupby(range(1, len(edges)), lambda number: _is_row(rows[number], edges[number - 1])):
        numbers = list(run)
        body = [rows[number] for number in numbers]
        if not is_table or not (gutters := _gutters(body)):
            continue
        top, bottom = edges[numbers[0] - 1], edges[numbers[-1]]
        beyond = (
            _adjoining(in_bands(rows[numbers[0] - 1])[::-1], top),
            _adjoining(in_bands(rows[numbers[-1] + 1]), bottom),
        )
        for row in beyond:
            if len(narrower := _gutters([*body, row])) == len(gutters) and _fills(row, narrower):
                body, gutters = [*body, row], narrower
                top, bottom = min(top, *(item.y for item in row)), max(bottom, *(item.y + item.height for item in row))
        goes_on = numbers[0] == 1 and all(item.y >= top for item in rows[0])  # the last rows of a long table
        if len(body) >= (2 if goes_on else _FEWEST_ROWS):
            yield [Rule(at, top, bottom) for at in (left, *gutters, right)]


def _is_row(items: list[TextItem], top: float) -> bool:
    """Between two tables stand prose or a heading, with space around them."""
    bands = in_bands(items)
    opens_at_top = bool(bands) and bands[0][0].y - top < 1.5 * bands[0][0].height
    return opens_at_top and sum(len(item.words) for item in items) >= 2 and all(starmap(_are_close, pairwise(bands)))


def _are_close(one: list[TextItem], other: list[TextItem]) -> bool:
    """As the lines of one cell are."""
    smaller, larger = sorted([_size(one[0]), _size(other[0])])
    return abs(one[0].y - other[0].y) < 1.4 * smaller and larger < 1.15 * smaller


def _size(item: TextItem) -> float:
    return item.font_height or item.height


def _gutters(rows: list[list[TextItem]]) -> list[float]:
    """The middle of each gap that no word of any row reaches into."""
    items = [item for row in rows for item in row]
    if all(MONOSPACED.search(item.font_name or "") for item in items):  # its spaces are wide, and line up
        return []
    narrowest = _GUTTER * median(map(_size, items))
    spans = sorted((word.x, word.x + word.width) for item in items for word in item.words)
    gutters, reached = [], spans[0][1]
    for start, end in spans:
        if start - reached > narrowest:
            gutters.append((start + reached) / 2)
        reached = max(reached, end)
    is_table = len(gutters) + 1 >= _FEWEST_COLUMNS and 2 * sum(_fills(row, gutters) for row in rows) > len(rows)
    return gutters if is_table else []


def _fills(items: list[TextItem], gutters: list[float]) -> bool:
    return 2 * len({bisect(gutters, word.x) for item in items for word in item.words}) > len(gutters) + 1


def _adjoining(bands: list[list[TextItem]], edge: float) -> list[TextItem]:
    """The text just beyond the outermost line, where a header often is. `bands` run away from the table."""
    if not bands or abs(bands[0][0].y + bands[0][0].height / 2 - edge) > 1.7 * bands[0][0].height:
        return []
    further = [band for _, band in takewhile(lambda pair: _are_close(*pair), pairwise(bands))]
    return [item for band in (bands[0], *further) for item in band]
