"""Short ways to extract a file in a test."""

from ingestion.blocks import extracted_text
from ingestion.extract import extract


def read(suffix, content):
    return extract(f"file.{suffix}", content.encode() if isinstance(content, str) else content)


def texts(suffix, content, kind=None):
    return [block.text for block in read(suffix, content).blocks if kind in (None, block.kind)]


def text(suffix, content):
    return extracted_text(read(suffix, content).blocks)
