"""Find tables that are drawn with lines. liteparse's guess can take in the prose around them, or miss them."""

from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from liteparse.types import TextItem, VectorGraphics

_TOUCH = 2.5  # points
_MOST_RULES = 1500  # more is a drawing
_MOST_ITEMS_IN_A_CELL = 80  # more is a framed page

Grid = list[list[list[int]]]  # by row and column, the indices of a cell's items


class Rule(NamedTuple):
    at: float  # a horizontal rule's y, or a vertical one's x
    start: float
    end: float

    def covers(self, position: float) -> bool:
        return self.start - _TOUCH <= position <= self.end + _TOUCH


def find_rules(graphics: VectorGraphics) -> tuple[list[Rule], list[Rule]]:
    """The horizontal rules, and the vertical ones."""
    # The edges of a filled background are reported as lines too. Real rules are stroked, or are thin shapes.
    inks = {shape.fill_color for shape in graphics.shapes if min(shape.bbox[2:]) < _TOUCH}
    drawn = [line for line in graphics.lines if line.stroke or line.fill_color in inks]
    if len(drawn) > _MOST_RULES:
        return [], []
    across = [Rule(line.y1, *sorted((line.x1, line.x2))) for line in drawn if abs(line.y1 - line.y2) < 1]
    down = [Rule(line.x1, *sorted((line.y1, line.y2))) for line in drawn if abs(line.x1 - line.x2) < 1]
    across, down = ([rule for rule in rules if rule.end - rule.start > 2 * _TOUCH] for rules in (across, down))
    return across, down


def ruled_grids(across: list[Rule], down: list[Rule], items: list[TextItem]) -> Iterator[Grid]:
    for horizontals, verticals in _networks(across, down):
        if grid := _fill(horizontals, verticals, items):
            yield grid


def _networks(across: list[Rule], down: list[Rule]) -> list[tuple[set[Rule], set[Rule]]]:
    """The sets of horizontal and vertical rules that touch each other."""
    networks: list[tuple[set[Rule], set[Rule]]] = []
    for vertical in down:
        horizontals = {rule for rule in across if rule.covers(vertical.at) and vertical.covers(rule.at)}
        verticals = {vertical}
        for network in [network for network in networks if network[0] & horizontals]:
            networks.remove(network)
            horizontals, verticals = horizontals | network[0], verticals | network[1]
        if horizontals:
            networks.append((horizontals, verticals))
    return networks


def _edges(rules: set[Rule], crossing: set[Rule]) -> list[float]:
    """Where the rules lie, and where the crossing ones end, for a table may be open at a side or a page break."""
    ends = [min(rule.start for rule in crossing), max(rule.end for rule in crossing)]
    edges: list[float] = []
    for position in sorted([*(rule.at for rule in rules), *ends]):
        if not edges or position - edges[-1] > 2 * _TOUCH:
            edges.append(position)
    return edges


def _fill(horizontals: set[Rule], verticals: set[Rule], items: list[TextItem]) -> Grid | None:
    xs, ys = _edges(verticals, horizontals), _edges(horizontals, verticals)
    if len(xs) < 3 or len(ys) < 2:
        return None
    left_of, above = _by_edge(verticals, xs), _by_edge(horizontals, ys)
    grid: Grid = [[[] for _ in xs[1:]] for _ in ys[1:]]
    for index, item in enumerate(items):
        x, y = item.x + min(item.width / 2, _TOUCH), item.y + item.height / 2
        if not (xs[0] < x < xs[-1] and ys[0] < y < ys[-1]):
            continue
        row, column = bisect(ys, y) - 1, bisect(xs, x) - 1
        crossed = left_of[column + 1 : bisect(xs, item.x + item.width - 3 * _TOUCH)]
        if any(rule.covers(y) for rules in crossed[: len(xs) - column - 2] for rule in rules):
            return None  # text runs over a line: a drawing, or two cells that liteparse read as one
        while column and not any(rule.covers(y) for rule in left_of[column]):
            column -= 1
        while row and not any(rule.covers(x) for rule in above[row]):
            row -= 1
        grid[row][column].append(index)

    filled = [sum(map(bool, row)) for row in grid if any(row)]
    if sum(count > 1 for count in filled) * 2 < max(len(filled), 1):
        return None
    if any(len(cell) > _MOST_ITEMS_IN_A_CELL for row in grid for cell in row):
        return None
    for row in range(1, len(grid)):  # a cell merged downwards belongs to each row beside it
        for column in range(len(xs) - 1) if any(grid[row]) else []:
            if not any(rule.covers((xs[column] + xs[column + 1]) / 2) for rule in above[row]):
                grid[row][column] = grid[row][column] or grid[row - 1][column]
    return [row for row in grid if any(row)]


def _by_edge(rules: set[Rule], edges: list[float]) -> list[list[Rule]]:
    at_edge: list[list[Rule]] = [[] for _ in edges]
    for rule in rules:
        at_edge[bisect(edges, rule.at) - 1].append(rule)
    return at_edge
