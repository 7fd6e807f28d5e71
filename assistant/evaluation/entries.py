"""A question as a person writes it down, and the document that they mean by a name."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from assistant.documents.access import readable_collections, readable_documents
from assistant.documents.models import Document
from assistant.errors import UserError
from assistant.tenants.models import Member
from retrieval.terms import fold

_READING_PAGE = re.compile(r"https?://[^/]+/library/([0-9]{1,18})\b.*")


@dataclass(frozen=True, kw_only=True)
class Entry:
    question: str
    document: str = ""  # a title, file name, path or link
    evidence: str = ""
    unanswerable: bool = False


class DocumentNames:
    """The names of the documents that a member may read."""

    def __init__(self, member: Member) -> None:
        self._exact: dict[str, set[int]] = defaultdict(set)
        self._loose: dict[str, set[int]] = defaultdict(set)
        rows = readable_documents(member).values_list("id", "collection__name", "path", "latest__title", "origin_url")
        for number, collection, path, title, url in rows:
            file = PurePosixPath(path)
            for name in (f"library/{number}", f"{collection}/{path}", url):
                self._exact[plain(name)].add(number)
            for name in (path, file.name, file.stem, title or ""):
                self._loose[plain(name)].add(number)

    def find(self, name: str) -> int:
        key = plain(_READING_PAGE.sub(r"library/\1", name))
        found = key and (self._exact.get(key) or self._loose.get(key))
        if not found:
            raise UserError(f"No document that you can read is called “{name[:120]}”. Give its title or file name.")
        if len(found) > 1:
            raise UserError(f"{len(found)} documents are called “{name[:120]}”. Give its link from the library.")
        return min(found)


def namer(member: Member) -> Callable[[Document], str]:
    """Gives names that `DocumentNames` finds again. A document shared alone does not give its collection away."""
    names = dict(readable_collections(member).values_list("id", "name"))
    return lambda each: (
        f"{names[each.collection_id]}/{each.path}" if each.collection_id in names else f"library/{each.id}"
    )


def plain(text: str) -> str:
    return " ".join(fold(text).replace("\\", "/").replace("’", "'").split()).rstrip("/")
