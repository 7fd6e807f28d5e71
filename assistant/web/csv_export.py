"""CSV downloads whose cells stay text in a spreadsheet."""

import csv
from collections.abc import AsyncIterator, Iterable, Sequence
from io import TextIOWrapper
from tempfile import TemporaryFile

from django.http import FileResponse


class _Download(FileResponse):
    block_size = 256 * 1024

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Under ASGI, Django's own reads the whole file into memory first."""
        for block in self:
            yield block


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> FileResponse:
    """Goes through a file, so that memory stays flat and a failure halfway is an error and not a short export."""
    text = TextIOWrapper(TemporaryFile(), "utf-8-sig", newline="")  # noqa: SIM115  Excel needs the byte order mark
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([_inert(cell) for cell in row] for row in rows)
    file = text.detach()
    file.seek(0)
    return _Download(file, as_attachment=True, filename=filename, content_type="text/csv; charset=utf-8")


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n"))
    return f"'{cell}" if is_formula else cell
