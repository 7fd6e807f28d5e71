"""What has happened to the passages behind an answer since it was given. Worked out on each read."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

from assistant.chat.models import Source
from assistant.chat.recalls.wording import body_of, compared_html, new_wording

Change = Literal["changed", "removed", "archived", "internal"]


class Recall(TypedDict):
    n: int
    change: Change
    title: str
    document: int
    old: str
    new: str  # empty unless the passage has changed
    old_html: str
    new_html: str


def recalls_of(sources: Sequence[Source], *, draft: bool) -> list[Recall]:
    """The caller has checked that the reader may still read these sources."""
    return [recall for source in sources if source.cited for recall in _recalls(source, draft=draft)]


def digest_of(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()


def _recalls(source: Source, *, draft: bool) -> Iterator[Recall]:
    document = source.version.document
    if document.archived or document.hidden:
        yield _recall(source, "archived")
    elif document.current_id != source.version_id and (new := new_wording(source)) is not None:
        yield _recall(source, "changed" if new else "removed", new)
    if draft and not document.is_customer_safe:
        yield _recall(source, "internal")


def _recall(source: Source, change: Change, new: str = "") -> Recall:
    old = body_of(source.headings, source.text)
    old_html, new_html = compared_html(old, new or old)
    return Recall(
        n=source.n,
        change=change,
        title=source.version.title or source.version.document.filename,
        document=source.version.document_id,
        old=old,
        new=new,
        old_html=old_html,
        new_html=new_html if new else "",
    )
