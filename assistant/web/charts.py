"""Stacked bars, laid out in percentages so that they fit any width."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Series:
    name: str
    tone: str  # a CSS class
    values: Sequence[float]


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series]
    columns: Sequence[Mapping[str, object]]
    ticks: Sequence[str]  # top first
    labels: Sequence[str]  # the first and the last


def bar_chart(labels: Sequence[str], series: Sequence[Series], *, unit: str = "", stacked: bool = True) -> Chart | None:
    """None when there is nothing to draw. Unless stacked, each series is a level that includes the one before."""
    steps = list(zip(*(each.values for each in series), strict=True))
    if not (highest := max((sum(values) if stacked else max(values) for values in steps), default=0)):
        return None
    top, width = 2 * _round_up(max(highest / 2, 0 if unit else 1), whole=not unit), 100 / len(steps)
    columns = []
    for at, (label, values) in enumerate(zip(labels, steps, strict=True)):
        bars, base = [], 0.0
        for each, value in zip(series, values, strict=True):
            level = base + value if stacked else value
            if level > base:
                height = 100 * (level - base) / top
                bars.append({"tone": each.tone, "y": f"{100 - 100 * level / top:.2f}%", "height": f"{height:.2f}%"})
            base = level
        facts = ", ".join(f"{each.name} {round(value, 2):,}{unit}" for each, value in zip(series, values, strict=True))
        place = {"x": f"{(at + 0.14) * width:.2f}%", "width": f"{0.72 * width:.2f}%"}
        columns.append({**place, "bars": bars, "tip": f"{label}: {facts}"})
    return Chart(series, columns, [_short(top) + unit, _short(top / 2) + unit, "0"], [labels[0], labels[-1]])


def _round_up(value: float, *, whole: bool) -> float:
    power = 10 ** math.floor(math.log10(value))
    nice = (step * power for step in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10))
    return next(each for each in nice if each >= value and not (whole and each % 1))


def _short(value: float) -> str:
    scale, letter = next((pair for pair in ((10**9, "B"), (10**6, "M"), (10**3, "k")) if value >= pair[0]), (1, ""))
    return f"{value / scale:g}{letter}"
