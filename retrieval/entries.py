"""What the indexes and the models see of a chunk: its text, under its title and headings."""

from collections.abc import Sequence

from retrieval.terms import terms


def heading_path(title: str, headings: Sequence[str]) -> str:
    return " > ".join(dict.fromkeys(filter(None, (title, *headings))))


def embedding_text(title: str, headings: Sequence[str], text: str) -> str:
    return f"{heading_path(title, headings)}\n{text}".strip()


def chunk_terms(title: str, headings: Sequence[str], text: str) -> list[str]:
    return terms(embedding_text(title, headings, text))
