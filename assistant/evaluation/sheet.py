"""Reads questions from a spreadsheet, whose columns are known by their names."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from assistant.errors import UserError
from assistant.evaluation.entries import Entry, plain
from ingestion.blocks import Block
from ingestion.errors import ParseError
from ingestion.guard import extract_guarded

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")

_COLUMNS = {
    "question": re.compile(r"((customer|agent|user|test) )?(questions?|query|queries)( text)?"),
    "document": re.compile(
        r"((expected|right|correct|source) )?(doc(ument)?|article|source|file)s?( ?(name|title|link|url))?"
    ),
    "evidence": re.compile(r"(expected )?(words|evidence)|(answer )?must (contain|say|have)"),
    "answerable": re.compile("answerable"),
}
_KEPT_INERT = re.compile("^'(?=[-+=@])")  # as in our own exports
_YES = {"", "yes", "y", "true", "1", "x", "ja", "oui", "si", "wahr", "vrai"}
_NO = {"no", "n", "false", "0", "nein", "non", "falsch", "faux"}
_BLANK = {"-", "–", "—", "n/a", "na", "none"}


def read_sheet(filename: str, data: bytes) -> list[Entry]:
    if PurePosixPath(filename).suffix.lower() not in SUFFIXES:
        raise UserError(f"{filename} is not a spreadsheet. Save it as one of: {', '.join(SUFFIXES)}.")
    try:
        blocks = extract_guarded(filename, data).blocks
    except ParseError as error:
        raise UserError(str(error)) from None
    if entries := [_entry(row) for row in _named_rows(blocks) if re.search(r"\w", row["question"])]:
        return entries
    raise UserError(f"{filename} has no questions. They go under a cell that says “Question”.")


def _named_rows(blocks: Sequence[Block]) -> Iterator[dict[str, str]]:
    names: list[str] = []
    is_one_column = False
    for block in blocks:
        cells = block.cells or [block.text]
        found = [_column(cell) for cell in cells]
        if block.kind == "heading":  # another sheet
            names = []
        elif "question" in found:
            names = found
            if twice := next((name for name in _COLUMNS if names.count(name) > 1), None):
                raise UserError(f"Two columns could hold the {twice}. Rename or remove one.")
            is_one_column = sum(map(bool, cells)) == 1
        elif names and is_one_column:  # so what split the line was a comma in the question
            yield {"question": ", ".join(filter(None, block.cells)) or block.text}
        elif names and len(cells) == len(names):
            yield dict(zip(names, cells, strict=True))
        elif names and len(cells) > 1:
            raise UserError(f"The row “{block.text[:80]}” does not fit the columns above it. Keep one table a sheet.")


def _column(cell: str) -> str:
    name = " ".join(re.sub(r"\(.*\)|[\W_]", " ", plain(cell[:60])).split())
    return next((column for column, pattern in _COLUMNS.items() if pattern.fullmatch(name)), "")


def _entry(row: dict[str, str]) -> Entry:
    row = {
        name: _KEPT_INERT.sub("", cell) for name, cell in row.items() if name == "question" or plain(cell) not in _BLANK
    }
    if (answerable := plain(row.get("answerable", ""))) not in _YES | _NO:
        raise UserError(f"“Answerable” must be yes or no, not “{answerable[:40]}”, for “{row['question'][:80]}”.")
    return Entry(
        question=row["question"],
        document=row.get("document", ""),
        evidence=row.get("evidence", ""),
        unanswerable=answerable in _NO,
    )
