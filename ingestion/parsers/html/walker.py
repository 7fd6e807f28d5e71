"""Turn an HTML tree into blocks."""

import base64
import contextlib
import re
from collections.abc import Callable
from urllib.parse import urljoin

from selectolax.lexbor import LexborNode

from ingestion.draft import Draft, useful_description
from ingestion.links import Link, with_addresses
from ingestion.numbering import spell
from ingestion.parsers.html.tables import integer, is_layout, read_grid

PictureLoader = Callable[[str], bytes | None]

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = set(
    "address article aside blockquote caption center dd details div dl dt fieldset figcaption figure footer form "  # noqa: SIM905
    "header hgroup hr legend main nav p section summary table tbody td tfoot th thead tr".split()
)
_LINES = ", ".join([*_BLOCKS, *_HEADINGS, "li", "ol", "ul", "pre"])
_EDGE = "\ufdd0"  # a noncharacter
_MAX_DEPTH = 150


class Walker:
    """Gathers inline text, and hands it to the draft as a block at each block element's edge."""

    def __init__(self, draft: Draft, load_picture: PictureLoader | None = None, base: str = "") -> None:
        self._draft = draft
        self._load_picture = load_picture
        self._base = base
        self._parts: list[str] = []
        self._length = 0
        self._links: list[Link] = []
        self._pictures: list[LexborNode] = []  # shown after the block, so that an icon does not split a sentence
        self._notes: list[LexborNode] = []
        self._lists: list[tuple[str, int]] = []  # each open list's style of counter (empty for bullets) and next number
        self._marker = ""  # of the open item, until its first text is added
        self._level = 1  # of the open item, when it is in no list
        self._flat = False  # inside a heading or a cell, which is one line whatever it holds
        self._depth = 0

    def read(self, root: LexborNode) -> None:
        self._children(root)
        self._flush()

    def _children(self, node: LexborNode) -> None:
        if self._depth > _MAX_DEPTH:
            self._write(node.text(separator=" "))
            return
        self._depth += 1
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._write((child.text_content or "").replace("\n", " "))
            elif child.is_element_node:
                self._element(child)
        self._depth -= 1

    def _element(self, node: LexborNode) -> None:
        match tag := node.tag or "":
            case "br":
                self._write("\n")
            case "img":
                self._pictures.append(node)
            case "object" if "data-note" in node.attributes:
                self._write(f"[{node.attributes['data-note']}]")
                self._notes.append(node)
            case "a":
                self._link(node)
            case "button" | "option":
                self._write(" ")
                self._children(node)
                self._write(" ")
            case "s" | "strike" if node.text(strip=True):
                self._write("~~")
                self._children(node)
                self._write("~~")
            case "sup" if self._parts and self._parts[-1][-1:].isdigit() and node.text()[:1].isdigit():
                self._write("^")  # or a footnote mark would turn 30 into 301
                self._children(node)
            case "ul" | "ol" | "menu":
                self._list(node)
            case "li":
                self._item(node)
            case _ if not self._flat and (tag in _HEADINGS or node.attrs.get("role") == "heading"):
                self._heading(node, _HEADINGS.get(tag) or integer(node, "aria-level", 2))
            case "pre" if not self._flat:
                self._code(node)
            case "table" if not self._flat and not is_layout(node):
                self._table(node)
            case _ if tag in _BLOCKS or tag in _HEADINGS or tag == "pre":
                self._flush()
                self._children(node)
                self._flush()
            case _:
                self._children(node)

    def _heading(self, node: LexborNode, level: int) -> None:
        self._flush()
        marker, self._marker = node.attributes.get("data-marker") or self._marker, ""
        self._draft.heading(self._flat_text(node, addresses=False), level, marker.strip("-"))

    def _link(self, node: LexborNode) -> None:
        address = node.attributes.get("href") or "#"
        if address.startswith("#") and node.text(strip=True) in ("¶", "#", "§", "↑", "↩", "🔗"):
            return
        start, parts = self._length, self._parts
        self._children(node)
        if not address.startswith("#") and self._parts is parts:
            with contextlib.suppress(ValueError):
                self._links.append(Link(start, self._length, urljoin(self._base, address)))

    def _list(self, node: LexborNode) -> None:
        self._flush()
        style = (node.attributes.get("type") or "1") if node.tag == "ol" else ""
        self._lists.append((style, integer(node, "start", 1)))
        self._children(node)
        self._flush()
        self._lists.pop()

    def _item(self, node: LexborNode) -> None:
        self._flush()
        style, number = self._lists[-1] if self._lists else ("", 1)
        number = integer(node, "value", number)
        if self._lists:
            self._lists[-1] = (style, number + 1)
        self._marker = node.attributes.get("data-marker", f"{spell(number, style)}." if style else "-") or ""
        self._level = integer(node, "data-level", 1)
        if self._flat:
            self._write(f"{self._marker} ")
        self._children(node)
        self._flush()
        self._marker = ""

    def _code(self, node: LexborNode) -> None:
        self._flush()
        for button in node.css("button"):  # "Copy"
            button.decompose(recursive=False)
        for line_end in node.css("br"):
            line_end.replace_with("\n")
        for line in node.css(_LINES):
            if line.mem_id != node.mem_id:
                line.insert_before(_EDGE)
                line.insert_after(_EDGE)
        text = re.sub(f"\n?{_EDGE}+", "\n", node.text())
        if self._marker not in ("", "-"):  # a step that is only a command keeps its number
            self._write(text)
            self._flush()
        else:
            self._draft.code(text)

    def _table(self, node: LexborNode) -> None:
        self._flush()
        if (caption := next((child for child in node.iter() if child.tag == "caption"), None)) is not None:
            self._draft.paragraph(self._flat_text(caption))
        self._draft.table(*read_grid(node, self._cell_text))
        self._flush()

    def _cell_text(self, cell: LexborNode) -> str:
        """A picture of a tick or a cross can be all that a cell says."""
        earlier = len(self._pictures)
        if (text := self._flat_text(cell)).strip():
            return text
        pictures = self._pictures[earlier:]
        text = " ".join(useful_description(picture.attributes.get("alt") or "") for picture in pictures)
        for picture in pictures:
            picture.attrs["alt"] = ""
        return text

    def _flat_text(self, node: LexborNode, addresses: bool = True) -> str:
        marker, self._flat = self._marker, True
        self._children(node)
        self._marker, self._flat = marker, False
        if not addresses:
            self._links = []
        return self._take()

    def _write(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def _take(self) -> str:
        text = with_addresses("".join(self._parts), self._links)
        self._parts, self._length, self._links = [], 0, []
        return text

    def _flush(self) -> None:
        if self._flat:
            self._write(" ")
            return
        in_list = bool(self._lists or self._marker)
        texts = [self._take()]
        while self._notes:
            note = self._notes.pop(0)
            texts.append(f"[{note.attributes['data-note']}] {self._flat_text(note)}")
        for text in filter(str.strip, texts):
            if in_list:
                self._draft.item(text, self._marker, len(self._lists) or self._level)
                self._marker = ""
            else:
                self._draft.paragraph(text)
        for picture in self._pictures:
            attributes = picture.attributes
            self._draft.picture(self._picture_bytes(attributes.get("src") or ""), attributes.get("alt") or "")
        self._pictures = []

    def _picture_bytes(self, source: str) -> bytes | None:
        """Only what is in the file itself: nothing is fetched."""
        if source.startswith("data:"):
            with contextlib.suppress(ValueError):
                return base64.b64decode(source.partition(";base64,")[2])
        return self._load_picture(source) if self._load_picture else None
