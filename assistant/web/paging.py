"""Pages of long lists."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest


def page_of(request: HttpRequest, ordered: QuerySet[Any], size: int, rows: QuerySet[Any]) -> "Page[Any]":
    """Sorts ids alone and then reads the page from `rows`, since a database sorts whole rows far more slowly."""
    page = Paginator(ordered.values_list("pk", flat=True), size).get_page(request.GET.get("page"))
    found = rows.in_bulk(ids := list(page))
    page.object_list = [found[each] for each in ids if each in found]
    return page
