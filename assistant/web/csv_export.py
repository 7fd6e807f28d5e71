"""CSV downloads whose cells stay text in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from tempfile import TemporaryFile

from django.http import FileResponse


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> FileResponse:
    """Goes through a file, so that memory stays flat and a failure halfway is an error and not a short export."""
    text = TextIOWrapper(TemporaryFile(), "utf-8-sig", newline="")  # noqa: SIM115  Excel needs the byte order mark
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([_inert(cell) for cell in row] for row in rows)
    file = text.detach()
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=filename, content_type="text/csv; charset=utf-8")


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n"))
    return f"'{cell}" if is_formula else cell
