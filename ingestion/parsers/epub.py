"""EPUB: the chapters of its spine, each read as HTML."""

from ingestion.draft import Draft
from ingestion.errors import ParseError
from ingestion.parsers.html.fragments import as_html, read_fragment
from ingestion.parsers.package import Package, attribute, resolve
from ingestion.text import decode


def parse(data: bytes, draft: Draft) -> None:
    package = Package(data)
    name = attribute(package.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
    book = package.xml(name)
    if (spine := book.find("{*}spine")) is None:
        raise ValueError("it lists no chapters")
    draft.title = book.findtext(".//{*}title") or ""
    locked = {
        resolve("", one.get("URI", "")) for one in package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
    }
    items = {item.get("id"): item for item in book.iterfind("{*}manifest/{*}item")}
    for entry in spine:
        item = items.get(entry.get("idref"))
        if item is None or "nav" in item.get("properties", "").split():
            continue
        if (chapter := resolve(name, item.get("href", ""))) in locked:
            raise ParseError("is locked with a password or DRM. Upload a copy without it.")
        _read_chapter(package, chapter, draft)


def _read_chapter(package: Package, name: str, draft: Draft) -> None:
    if (content := package.read(name)) is None:
        draft.notice(f"The chapter {name} is missing from the file.")
    elif name.lower().endswith(("html", "htm", "xml")) or content.lstrip().startswith(b"<"):
        read_fragment(as_html(decode(content)), draft, lambda source: package.read(resolve(name, source)))
