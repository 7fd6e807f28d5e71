"""The pieces of a document, in reading order, whatever its format."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["heading", "paragraph", "item", "row", "code", "picture"]


@dataclass(slots=True)
class Block:
    """Blocks are stored as JSON for good: add fields with defaults, and never rename one.

    `text` is exactly the document's extracted text from `start` on. So an item's text opens with its marker, a
    row's reads "Column: value | Column: value", code includes its fences, and a picture's is its description.
    """

    kind: Kind
    text: str
    level: int = 0  # of a heading, 1 to 6; of an item, its depth from 1
    page: int | None = None  # page or slide, from 1
    start: int = 0
    group: int = 0  # the items of one list, or the rows of one table, share a number above 0
    marker: str = ""  # opens an item ("-", "3."; none when it continues the one before) or a numbered heading
    cells: list[str] = field(default_factory=list)  # of a row, one per column
    header: bool = False  # this row holds the column names
    picture: str = ""  # a key of `Extraction.pictures`; empty when the picture is not in the file
    note: bool = False  # a speaker's note, which an audience does not see

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def extracted_text(blocks: list[Block]) -> str:
    """The text that the positions of blocks and chunks refer to. Only line breaks lie between blocks."""
    parts = []
    end = 0
    for block in blocks:
        parts += ["\n" * (block.start - end), block.text]
        end = block.end
    return "".join(parts)
