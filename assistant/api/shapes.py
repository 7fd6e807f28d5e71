"""The pieces that requests and replies are made of."""

from collections.abc import Callable, Iterable
from datetime import date
from typing import Annotated, Generic, TypeVar

from django.db.models import Model, QuerySet
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from assistant.text import storable

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")

Id = Annotated[int, Field(ge=0, le=2**53)]
Text = Annotated[str, AfterValidator(storable)]


class Body(BaseModel):
    """A misspelt field is refused: ignoring `customer_save` would hand out internal text."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Excerpt(BaseModel):
    """A passage of a document, in a search result or behind an answer."""

    document: int
    title: str
    file: str
    headings: list[str]
    page: int | None
    text: str
    changed: date


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=200)
    after: Id = Field(0, description="The `next` of the page before.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: int | None = Field(description="Pass it as `after` for the next page. Null on the last page.")


def page_of(rows: QuerySet[Row], paging: Paging, shown: Callable[[list[Row]], Iterable[object]]) -> dict[str, object]:
    """By id, so that rows which come and go between two pages make no other row skip or repeat."""
    found = list(rows.filter(pk__gt=paging.after).order_by("pk")[: paging.limit + 1])
    last = found[paging.limit - 1].pk if len(found) > paging.limit else None
    return {"items": list(shown(found[: paging.limit])), "next": last}
