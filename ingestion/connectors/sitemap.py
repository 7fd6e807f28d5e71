"""Reads a sitemap or an index of sitemaps, as sitemaps.org defines them."""

import gzip
import io
import zlib
from dataclasses import dataclass

from defusedxml import DefusedXmlException, ElementTree

from ingestion.connectors import SourceError
from ingestion.connectors.http import Reply, shown
from ingestion.limits import MAX_FILE_BYTES, MB

SUFFIXES = (".xml", ".xml.gz")


@dataclass(frozen=True)
class Sitemap:
    is_index: bool
    entries: dict[str, str]  # each address, and its `lastmod` or ""


def read_sitemap(reply: Reply) -> Sitemap:
    data = reply.body
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise SourceError(f"{shown(reply.url)} is over a sitemap's limit of {MAX_FILE_BYTES // MB} MB.")
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, DefusedXmlException, OSError, EOFError, zlib.error, LookupError, ValueError):
        raise SourceError(f"{shown(reply.url)} is damaged, or is not a sitemap.") from None
    kind = root.tag.rpartition("}")[2]
    if kind not in {"urlset", "sitemapindex"}:
        raise SourceError(f"{shown(reply.url)} is not a sitemap.")
    entries = {entry.findtext("{*}loc", "").strip(): entry.findtext("{*}lastmod", "").strip() for entry in root}
    entries.pop("", None)
    return Sitemap(kind == "sitemapindex", entries)
