"""A question as a person writes it down, and the document that they mean by a name."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import PurePosixPath

from django.db.models import Q, QuerySet

from assistant.documents.access import readable_collections, readable_documents
from assistant.documents.models import Document
from assistant.errors import UserError
from assistant.tenants.models import Member
from retrieval.text.terms import fold

FEW_NAMES = 5
_READING_PAGE = re.compile(r"https?://[^/]+/library/([0-9]{1,18})\b.*")


@dataclass(frozen=True, kw_only=True)
class Entry:
    question: str
    document: str = ""  # a title, file name, path or link
    evidence: str = ""
    unanswerable: bool = False


def documents_named(member: Member, names: Collection[str]) -> dict[str, int]:
    """Which of the documents that the member may read each name means."""
    keys = {name: plain(_READING_PAGE.sub(r"library/\1", name)) for name in names}
    readable, known = readable_documents(member), {}
    if 0 < len(keys) <= FEW_NAMES:
        known = _by_name(readable.filter(reduce(or_, map(_resembles, keys.values()))))
    if not known.keys() >= set(keys.values()):
        known = _by_name(readable)
    for name, key in keys.items():
        if not (found := key and known.get(key)):
            raise UserError(f"No document that you can read is called “{name[:120]}”. Give its title or file name.")
        if len(found) > 1:
            raise UserError(f"{len(found)} documents are called “{name[:120]}”. Give its link from the library.")
    return {name: min(known[key]) for name, key in keys.items()}


def namer(member: Member) -> Callable[[Document], str]:
    """Gives names that `documents_named` finds again. A document shared alone does not give its collection away."""
    names = dict(readable_collections(member).values_list("id", "name"))
    return lambda each: (
        f"{names[each.collection_id]}/{each.path}" if each.collection_id in names else f"library/{each.id}"
    )


def plain(text: str) -> str:
    return " ".join(fold(text).replace("\\", "/").replace("’", "'").split()).rstrip("/")


def _resembles(key: str) -> Q:
    """Spares a look at every document, unless the name is spelt with other accents or spaces than its own."""
    last = key.rpartition("/")[2][:200]
    alike = Q(path__icontains=last) | Q(latest__title__icontains=last) | Q(origin_url__icontains=last)
    return alike | Q(id=int(last)) if re.fullmatch("library/[0-9]{1,18}", key) else alike


def _by_name(documents: QuerySet[Document]) -> dict[str, set[int]]:
    exact, loose = defaultdict(set), defaultdict(set)
    rows = documents.values_list("id", "collection__name", "path", "latest__title", "origin_url")
    for number, collection, path, title, url in rows:
        file = PurePosixPath(path)
        for name in (f"library/{number}", f"{collection}/{path}", url):
            exact[plain(name)].add(number)
        for name in (path, file.name, file.stem, title or ""):
            loose[plain(name)].add(number)
    return {**loose, **exact}
