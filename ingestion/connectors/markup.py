"""Fetched HTML as a file that stands alone: UTF-8, with links that work away from the site."""

import re
from html import escape

from httpx2 import URL
from selectolax.lexbor import LexborHTMLParser

from ingestion.connectors.http import parse_url

LONGEST_NAME = 120


def standalone(tree: LexborHTMLParser, url: URL) -> tuple[bytes, list[URL]]:
    """Return the file, and the addresses that a crawler may follow from it."""
    declared = tree.css_first("base[href]")
    base = (declared and parse_url(declared.attributes["href"] or "", url)) or url
    for node in tree.css("base, meta[charset], meta[http-equiv=content-type i]"):
        node.decompose()
    resolved: dict[str, URL | None] = {}
    links = []
    for node in tree.css("a[href], area[href]"):
        address, mark, fragment = (node.attributes["href"] or "").partition("#")
        if address not in resolved:
            resolved[address] = parse_url(address, base) if address else None
        if target := resolved[address]:
            node.attrs["href"] = f"{target}{mark}{fragment}"
            if "nofollow" not in (node.attributes.get("rel") or "").lower().split():
                links.append(target)
    return (tree.html or "").encode("utf-8-sig", errors="replace"), list(dict.fromkeys(links))


def article(title: str, body: str, url: URL) -> bytes:
    """A title and an HTML body from an API. Empty if the body has no text."""
    if not (LexborHTMLParser(body).text() or "").strip():
        return b""
    heading = escape(title)
    return standalone(LexborHTMLParser(f"<title>{heading}</title><main><h1>{heading}</h1>{body}</main>"), url)[0]


def file_name(title: str) -> str:
    return (re.sub(r"[/\\]", "-", title).strip(". ")[:LONGEST_NAME] or "Untitled") + ".html"
