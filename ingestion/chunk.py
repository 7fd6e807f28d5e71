"""Cut a document's blocks into passages that can be found and cited."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from ingestion.blocks import Block, extracted_text

MAX_TOKENS = 240  # chunks average less: about 150 words of English where a section is long

_TARGET = MAX_TOKENS * 7 // 8  # leaves room to reach a good place to cut
_ORPHAN = MAX_TOKENS // 8

# About what a subword tokenizer makes: a short word is one token, as is a Chinese character or a pair of digits.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|\d{1,2}|[\u0370-\u06ff]{1,2}|\S")
_SENTENCE_BREAK = re.compile(r"(?<=[^\W\d][.!?])\s+(?![a-z(])|(?<=[\d)\"”\]][.!?]|[.!?][)\"”])\s+(?=[A-Z])|[。！？]|\n")
_CELL_OR_SENTENCE_BREAK = re.compile(rf" (?=\| )|{_SENTENCE_BREAK.pattern}")
_LINE_BREAK = re.compile(r"\n")
_WORD = re.compile(r"\S{1,%d}" % _ORPHAN)  # noqa: UP031

# What a cut costs, by where it falls. Missing the target size by a whole chunk costs 1.
_BETWEEN_BLOCKS = 0.0
_IN_LONG_GROUP = 0.15
_IN_PARAGRAPH = 0.45
_AFTER_LEAD_IN = 0.7
_IN_SENTENCE = 1.2
_IN_GROUP_THAT_FITS = 2.0
_LEAVING_AN_ORPHAN = 3.0
_IN_BLOCK_THAT_FITS = 4.0
_AFTER_HEADING = 5.0


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str  # the document's extracted text, from `start` to `end`
    headings: list[str]  # the whole path, outermost first; a section's first chunk also opens with its heading
    page: int | None
    start: int
    end: int
    note: bool  # speaker notes never share a chunk with what the audience sees


class _Piece(NamedTuple):
    """A stretch of text that is never cut, and the cost of a cut just before it."""

    start: int
    end: int
    tokens: int
    cost: float


def estimate_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def chunk_blocks(blocks: list[Block]) -> list[Chunk]:
    text = extracted_text(blocks)
    chunks = []
    for headings, section in _sections(blocks):
        for start, end in _pack(list(_pieces(section))):
            passage = text[start:end]
            start += len(passage) - len(passage.lstrip())
            passage = passage.strip()
            chunks.append(Chunk(passage, headings, section[0].page, start, start + len(passage), section[0].note))
    return chunks


def _sections(blocks: list[Block]) -> Iterator[tuple[list[str], list[Block]]]:
    """Runs of blocks on one page under one heading.

    A heading with no text of its own answers nothing, so it joins the run after it, or at a page's end the one before.
    """
    path: list[Block] = []
    for _, on_page in groupby((block for block in blocks if block.text), lambda block: (block.page, block.note)):
        runs: list[tuple[list[str], list[Block]]] = []
        waiting: list[Block] = []
        for block in on_page:
            if block.kind == "heading":
                path = [*(heading for heading in path if heading.level < block.level), block]
                waiting.append(block)
                continue
            if waiting or not runs:
                # Authors often give a group's heading the level of its members: "Common questions", "How do I...?"
                groups = [heading for heading in waiting[:-1] if heading.level == path[-1].level][-2:]
                runs.append((_names([*path[:-1], *groups, *path[-1:]]), waiting))
                waiting = []
            runs[-1][1].append(block)
        if not runs:
            runs.append((_names(path), []))
        runs[-1][1].extend(waiting)
        yield from runs


def _names(path: list[Block]) -> list[str]:
    return [heading.text.removeprefix(heading.marker).lstrip() for heading in path]


def _pieces(section: list[Block]) -> Iterator[_Piece]:
    sizes = [estimate_tokens(block.text) for block in section]
    if sum(sizes) <= MAX_TOKENS:
        yield _Piece(section[0].start, section[-1].end, sum(sizes), _BETWEEN_BLOCKS)
        return
    group_sizes: Counter[int] = Counter()
    for block, size in zip(section, sizes, strict=True):
        group_sizes[block.group] += size
    for previous, block, size in zip([section[0], *section], section, sizes, strict=False):
        cost = _cost_between(previous, block, group_sizes[block.group])
        if size <= (_ORPHAN if block.kind == "paragraph" else MAX_TOKENS * 3 // 4):
            yield _Piece(block.start, block.end, size, cost)
        else:
            yield from _split(block, size, cost)


def _cost_between(previous: Block, block: Block, group_size: int) -> float:
    if previous.kind == "heading" or previous.header:
        return _AFTER_HEADING
    if block.group and block.group == previous.group:
        if group_size <= MAX_TOKENS:
            return _IN_GROUP_THAT_FITS
        belongs_to_previous = block.kind == "item" and (block.level > 1 or not block.marker)
        return _IN_PARAGRAPH if belongs_to_previous else _IN_LONG_GROUP
    return _AFTER_LEAD_IN if previous.text.endswith(":") else _BETWEEN_BLOCKS


def _split(block: Block, size: int, cost: float) -> Iterator[_Piece]:
    """A block's sentences, cells or lines; and the words of any of those that would fill most of a chunk."""
    text = block.text
    breaks = {"code": _LINE_BREAK, "row": _CELL_OR_SENTENCE_BREAK}.get(block.kind, _SENTENCE_BREAK)
    inner_cost = _IN_BLOCK_THAT_FITS if size <= MAX_TOKENS and block.kind != "paragraph" else _IN_PARAGRAPH
    if block.kind == "row" and "\n" in text:  # a wide row comes in lines that can each be read alone
        inner_cost = _IN_GROUP_THAT_FITS
    for start, end in pairwise([0, *(match.end() for match in breaks.finditer(text)), len(text)]):
        tokens = estimate_tokens(text[start:end])
        if tokens > MAX_TOKENS * 3 // 4:
            for word in _WORD.finditer(text, start, end):
                yield _Piece(block.start + word.start(), block.start + word.end(), estimate_tokens(word[0]), cost)
                cost = inner_cost + _IN_SENTENCE
        elif tokens:
            yield _Piece(block.start + start, block.start + end, tokens, cost)
        else:
            continue
        cost = _BETWEEN_BLOCKS if block.kind == "row" and text[end - 1] == "\n" else inner_cost


def _pack(pieces: list[_Piece]) -> Iterator[tuple[int, int]]:
    """Take chunks from the front, each up to the cheapest cut that leaves the rest to share out evenly."""
    remaining = sum(piece.tokens for piece in pieces)
    first = 0
    while remaining > MAX_TOKENS:
        target = remaining / math.ceil(remaining / _TARGET)
        cuts = []
        size, index = pieces[first].tokens, first + 1
        while size <= MAX_TOKENS:
            orphan_cost = _LEAVING_AN_ORPHAN if min(size, remaining - size) < _ORPHAN else 0
            cuts.append((pieces[index].cost + orphan_cost + abs(size - target) / MAX_TOKENS, index, size))
            size += pieces[index].tokens
            index += 1
        _, index, size = min(cuts)
        yield pieces[first].start, pieces[index - 1].end
        first, remaining = index, remaining - size
    yield pieces[first].start, pieces[-1].end
