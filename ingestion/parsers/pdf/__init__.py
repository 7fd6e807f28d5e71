"""PDF. `reader` gets lines and tables from each page; the other modules find the structure in them."""

from ingestion.draft import Draft
from ingestion.errors import ParseError
from ingestion.parsers.pdf.margins import drop_running_lines
from ingestion.parsers.pdf.reader import read_pages
from ingestion.parsers.pdf.structure import write_pages


def parse(data: bytes, draft: Draft) -> None:
    pages = read_pages(data, draft)
    if not any(page.parts for page in pages):
        raise ParseError(" ".join(["has no selectable text and may be a scan.", *draft.notices]))
    drop_running_lines(pages)
    write_pages(pages, draft)
