"""Reading what a request holds. A value that our own pages would never send is refused in plain words."""

import re
from enum import StrEnum
from typing import TypeVar

from django.http import HttpRequest, QueryDict
from django.utils.http import url_has_allowed_host_and_scheme

from assistant.errors import UserError
from assistant.text import storable

Choice = TypeVar("Choice", bound=StrEnum)


def wants_json(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json"


def text(fields: QueryDict, name: str) -> str:
    return storable(fields.get(name) or "")


def number(fields: QueryDict, name: str) -> int:
    return _whole(name, text(fields, name))


def optional_number(fields: QueryDict, name: str) -> int | None:
    return number(fields, name) if fields.get(name) else None


def numbers(fields: QueryDict, name: str) -> list[int]:
    return [_whole(name, value) for value in fields.getlist(name)]


def choice(fields: QueryDict, name: str, options: type[Choice], default: Choice | None = None) -> Choice:
    try:
        return options(fields.get(name) or default or "")
    except ValueError:
        raise UserError(f"“{name}” must be one of: {', '.join(options)}.") from None


def local_path(wanted: str, otherwise: str) -> str:
    """A place to go next, which must be on this site."""
    is_ours = wanted.startswith("/") and wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_ours else otherwise


def _whole(name: str, value: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", value):
        raise UserError(f"“{name}” must be a whole number.")
    return int(value)
