"""Pages of long lists."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest


def page_of(request: HttpRequest, ordered: QuerySet[Any], size: int, rows: QuerySet[Any]) -> "Page[Any]":
    """One pass finds, counts and sorts the ids alone. Then the page is read from `rows`."""
    page = Paginator(list(ordered.values_list("pk", flat=True)), size).get_page(request.GET.get("page"))
    found = rows.in_bulk(ids := list(page))
    page.object_list = [found[each] for each in ids if each in found]
    return page
