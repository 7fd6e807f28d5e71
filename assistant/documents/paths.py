"""The path that a document is known by in its collection."""

import unicodedata
from collections.abc import Container
from itertools import chain, count
from pathlib import PurePosixPath

from assistant.documents.models import LONGEST_PATH, Collection
from assistant.errors import UserError
from assistant.text import storable


def clean_path(path: str) -> str:
    printable = "".join(char for char in storable(path) if unicodedata.category(char) != "Cc")
    parts = unicodedata.normalize("NFC", printable).replace("\\", "/").split("/")
    path = "/".join(part for part in parts if part not in {"", ".", ".."})
    if not 0 < len(path) <= LONGEST_PATH - 10:  # room for " (2)"
        raise UserError(f"{path[:80]!r} cannot be used: a file's path has 1 to {LONGEST_PATH - 10} characters.")
    return path


def free_path(collection: Collection, path: str, also_taken: Container[str] = ()) -> str:
    wanted = PurePosixPath(path)
    candidates = chain([path], (str(wanted.with_stem(f"{wanted.stem} ({number})")) for number in count(2)))
    taken = collection.documents.filter(deleted=False)
    return next(each for each in candidates if each not in also_taken and not taken.filter(path=each).exists())
