"""Reads a folder of documents, questions and labels. docs/evaluation.md gives the format."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from assistant.errors import UserError
from assistant.text import storable
from retrieval.types import Message, Question


class _Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(alias="_id")
    text: str


class CorpusRow(_Row):
    title: str | None = None

    def markdown(self) -> bytes:
        heading = f"# {' '.join(self.title.split())}\n\n" if self.title and self.title.strip() else ""
        return storable(heading + self.text).encode()


class _HistoryRow(BaseModel):
    role: Literal["user", "assistant"]
    text: str


class QueryRow(_Row):
    history: list[_HistoryRow] | None = None
    answerable: bool | None = None
    evidence: list[str] | None = None

    def question(self) -> Question:
        return Question(storable(self.text), [Message(turn.role, storable(turn.text)) for turn in self.history or []])


@dataclass(frozen=True)
class Dataset:
    corpus: list[CorpusRow]
    queries: list[QueryRow]
    relevant: dict[str, set[str]]  # query id to corpus ids; empty without labels


Row = TypeVar("Row", bound=_Row)


def read_dataset(folder: Path, limit: int | None = None) -> Dataset:
    """With a limit, take a seeded sample of the questions, since files are often sorted by kind."""
    queries = _rows(folder / "queries.jsonl", QueryRow)
    if limit is not None and limit < len(queries):
        queries = [queries[at] for at in sorted(random.Random(0).sample(range(len(queries)), limit))]
    return Dataset(_rows(folder / "corpus.jsonl", CorpusRow), queries, _labels(folder / "qrels.tsv"))


def _rows(file: Path, kind: type[Row]) -> list[Row]:
    rows: dict[str, Row] = {}
    for number, line in _lines(file):
        try:
            row = kind.model_validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UserError(f"{file}, line {number}: {' '.join([*map(str, problem['loc']), problem['msg']])}") from None
        if rows.setdefault(row.id, row) is not row:
            raise UserError(f"{file}, line {number}: the _id {row.id} is used twice.")
    if not rows:
        raise UserError(f"{file} is empty.")
    return list(rows.values())


def _labels(file: Path) -> dict[str, set[str]]:
    relevant = defaultdict(set)
    for number, line in _lines(file) if file.exists() else ():
        try:
            query_id, corpus_id, score = (cell.strip() for cell in line.split("\t"))
            if score.lower() != "score" and float(score) > 0:
                relevant[query_id].add(corpus_id)
        except ValueError:
            raise UserError(f"{file}, line {number}: expected query-id, corpus-id and score, between tabs.") from None
    return dict(relevant)


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with file.open(encoding="utf-8-sig") as lines:
            yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
