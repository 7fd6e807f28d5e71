"""A file on its way in, before anything of it is stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from assistant.errors import UserError
from ingestion.archive import is_archive, unpack
from ingestion.errors import ParseError
from ingestion.extract import SUPPORTED_SUFFIXES, is_supported
from ingestion.limits import MAX_FILE_BYTES


@dataclass(frozen=True, kw_only=True)
class Upload:
    path: str
    data: bytes
    title: str | None = None  # for a file that has none of its own; None takes the file's name
    changed: datetime | None = None
    origin_url: str = ""
    outside_id: str = ""
    customer_safe: bool | None = None  # None changes nothing: a new document follows its collection


def unpacked(upload: Upload) -> Iterator[Upload | UserError]:
    """The upload itself or, for an archive, each file in it under the archive's path."""
    if not is_archive(upload.path):
        yield upload
        return
    try:
        for path, data in unpack(upload.path, upload.data):
            if isinstance(data, ParseError):
                yield UserError(str(data))
            else:
                yield replace(upload, path=f"{upload.path}/{path}", data=data, title=None, outside_id="")
    except ParseError as error:
        yield UserError(str(error))


def check_file(path: str, size: int) -> None:
    if not (is_supported(path) or is_archive(path)):
        raise UserError(f"{path} is not of a kind that Footnote reads: {', '.join(sorted(SUPPORTED_SUFFIXES))}.")
    if size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 1024**2} MB for one file. Split it.")
