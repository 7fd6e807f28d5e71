"""For the formats that are read by way of HTML: Markdown, Word, ODT, RTF, EPUB and mail."""

import re

from selectolax.lexbor import LexborHTMLParser

from ingestion.draft import Draft
from ingestion.parsers.html.hidden import remove_unseen
from ingestion.parsers.html.walker import PictureLoader, Walker

_HEADING_LIKE = re.compile(r"\w.{1,80}[^.,;!]")
_SELF_CLOSED = re.compile(r"<((?!br\b)[\w:-]++)([^<>]*)/>")


def read_fragment(
    markup: str, draft: Draft, load_picture: PictureLoader | None = None, bold_headings: bool = False
) -> None:
    """Read HTML that is all content, with no site around it.

    A converter may give `data-marker` to an item or a heading, and `data-level` to an item that is in no list.
    With `bold_headings`, a document that has no subheadings takes its short bold lines for them.
    """
    page = LexborHTMLParser(markup)
    if body := page.body:
        remove_unseen(page)
        if bold_headings and len(body.css("h1, h2, h3, h4, h5, h6")) < 2:
            for bold in body.css("body > p > strong:only-child"):
                text = bold.text().strip()
                if bold.parent and bold.parent.text().strip() == text and _HEADING_LIKE.fullmatch(text):
                    bold.parent.attrs["role"] = "heading"
        Walker(draft, load_picture).read(body)


def as_html(xhtml: str) -> str:
    """XHTML may close any element in its opening tag. To an HTML parser, <script/> swallows the rest of the page."""
    return _SELF_CLOSED.sub(r"<\1\2></\1>", xhtml)


def footnote(mark: str, markup: str) -> str:
    """For a converter to put where the mark stands. The note is read after that block, and so in its section."""
    return f'<object data-note="{mark}">{markup}</object>'  # unlike <span>, it may hold paragraphs inside one
