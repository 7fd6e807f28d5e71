"""Word stores no step numbers, only the rules for counting. This counts as Word does."""

import re

from ingestion.numbering import spell
from ingestion.parsers.package import Element, attribute

_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


def value(element: Element | None, path: str, default: str = "") -> str:
    """The `val` of a descendant, which is how Word writes nearly every setting."""
    found = element.find("/".join(f"{{*}}{step}" for step in path.split("/"))) if element is not None else None
    return attribute(found, "val", "1") if found is not None else default


class Numbering:
    def __init__(self, root: Element) -> None:
        definitions = {attribute(one, "abstractNumId"): one for one in root.iterfind("{*}abstractNum")}
        by_style = {value(one, "styleLink"): key for key, one in definitions.items()}
        self._lists: dict[str, tuple[str, dict[int, Element]]] = {}
        self._restarts: dict[str, dict[int, int]] = {}
        self._counters: dict[str, dict[int, int]] = {}  # lists that share a definition count on together
        for one in root.iterfind("{*}num"):
            key = value(one, "abstractNumId")
            if style := value(definitions.get(key), "numStyleLink"):
                key = by_style.get(style, key)
            levels = [*definitions.get(key, one).iter("{*}lvl"), *one.iter("{*}lvl")]
            self._lists[attribute(one, "numId")] = key, {_level(level): level for level in levels}
            self._restarts[attribute(one, "numId")] = {
                _level(override): int(start)
                for override in one.iterfind("{*}lvlOverride")
                if (start := value(override, "startOverride"))
            }

    def next_marker(self, list_id: str, depth: int) -> str:
        """The marker of the list's next item at this depth, from 0. Empty when it shows none."""
        key, levels = self._lists.get(list_id, ("", {}))
        if depth not in levels:
            return ""
        counters = self._counters.setdefault(key, {})
        if depth in self._restarts[list_id]:
            counters[depth] = self._restarts[list_id].pop(depth)
        else:
            counters[depth] = counters[depth] + 1 if depth in counters else int(value(levels[depth], "start", "1"))
        for deeper in [level for level in counters if level > depth]:
            del counters[deeper]

        def counter(placeholder: re.Match[str]) -> str:
            level = levels.get(index := int(placeholder[1]) - 1)
            number = counters.setdefault(index, int(value(level, "start", "1")))
            return spell(number, _STYLES.get(value(level, "numFmt"), "1"))

        pattern = value(levels[depth], "lvlText").strip()
        if value(levels[depth], "numFmt") == "bullet":
            return "-" if pattern else ""
        return re.sub(r"%(\d)", counter, pattern)


def _level(element: Element) -> int:
    return int(attribute(element, "ilvl", "0"))
