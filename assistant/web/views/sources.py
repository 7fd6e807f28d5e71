"""Websites, help centres and wikis that sync."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from django.contrib import messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.documents.access import managed_collections
from assistant.documents.collections import default_collection
from assistant.errors import UserError
from assistant.sources import actions, reports
from assistant.sources.access import access_source, managed_sources, restricted_collections
from assistant.sources.library import OWNED, dismissed_items, owned_items
from assistant.sources.models import Item, Run, Source
from assistant.tenants.models import Member
from assistant.web.requests import choice, number, optional_number, text
from assistant.web.rules import View, for_admins

ROWS_SHOWN = 20
REFRESH_SECONDS = "3"


class Credential(NamedTuple):
    name: str
    label: str
    secret: bool = False
    optional: bool = False


CREDENTIALS: dict[str, list[Credential]] = {
    Source.Kind.WEBSITE: [],
    Source.Kind.ZENDESK: [
        Credential("client_id", "OAuth client identifier"),
        Credential("client_secret", "OAuth client secret", secret=True),
    ],
    Source.Kind.CONFLUENCE: [
        Credential("email", "Account email"),
        Credential("api_token", "API token", secret=True),
        Credential("cloud_id", "Cloud ID (only for a token with scopes)", optional=True),
    ],
}


@for_admins
def sources(request: HttpRequest, member: Member) -> HttpResponse:
    last_runs = {run.source_id: run for run in _runs(member).order_by("id")}
    items = Item.objects.filter(OWNED, source__tenant_id=member.tenant_id).values("source_id")
    held = Count("id", filter=Q(state=Item.State.HELD))
    counts = {row["source_id"]: row for row in items.annotate(pages=Count("id"), held=held)}
    rows = [
        _overview(source, last_runs.get(source.id), counts.get(source.id, {})) for source in managed_sources(member)
    ]
    response = render(request, "sources/list.html", {"rows": rows, "kinds": Source.Kind})
    return _refreshing(response, any(row["busy"] for row in rows))


@for_admins
def new_source(request: HttpRequest, member: Member) -> HttpResponse:
    kind = choice(request.GET, "kind", Source.Kind, Source.Kind.WEBSITE)
    if request.method != "POST":
        blank = Source(kind=kind, collection=default_collection(member), hours=Source.Schedule.DAILY)
        return render(request, "sources/new.html", _form(member, blank))
    source = actions.add_source(kind, text(request.POST, "url"), *_settings(request.POST, kind), actor=member)
    actions.mark_source(source.id, customer_safe="customer_safe" in request.POST, actor=member)
    return redirect("source", source.id)


@for_admins
def source_page(request: HttpRequest, member: Member, source_id: int) -> HttpResponse:
    source = access_source(member, source_id)
    runs = list(_runs(member).filter(source=source).order_by("-id"))
    items = owned_items(source)
    held = items.filter(state=Item.State.HELD).select_related("document__current", "document__latest")
    overview = _overview(source, runs[0] if runs else None, {"pages": items.count(), "held": held.count()})
    finished = [(run, reports.summary(run)) for run in runs if run.finished]
    context = {
        **overview,
        "finished": finished,
        "outcome": finished[0][0] if finished else None,
        "read_so_far": source.items.filter(last_run=runs[0].id).count() if runs and not runs[0].finished else 0,
        "held_items": held.order_by("id")[:ROWS_SHOWN],
        "kept": items.filter(state=Item.State.KEPT).count(),
        "dismissed": dismissed_items(source).count(),
        "unreadable": reports.unreadable_files(source)[:ROWS_SHOWN],
        "unmapped": source.audiences.exclude(collection__in=restricted_collections(member)).count(),
    }
    return _refreshing(render(request, "sources/source.html", context), overview["busy"])


@for_admins
def source_settings(request: HttpRequest, member: Member, source_id: int) -> HttpResponse:
    source = access_source(member, source_id)
    if request.method != "POST":
        extra = {"audiences": source.audiences.order_by("name"), "restricted": restricted_collections(member)}
        return render(request, "sources/settings.html", _form(member, source) | extra)
    actions.change_source(source.id, *_settings(request.POST, source.kind), actor=member)
    actions.mark_source(source.id, customer_safe="customer_safe" in request.POST, actor=member)
    messages.success(request, "Saved.")
    return redirect("source", source.id)


@for_admins
@require_POST
def map_audience(request: HttpRequest, member: Member, source_id: int) -> HttpResponse:
    source, fields = access_source(member, source_id), request.POST
    actions.map_audience(source.id, number(fields, "audience"), optional_number(fields, "collection"), actor=member)
    messages.success(request, "Saved. The source is syncing again.")
    return redirect("source-settings", source.id)


@for_admins
@require_POST
def delete_source(request: HttpRequest, member: Member, source_id: int) -> HttpResponse:
    actions.delete_source(source_id, keep_documents="delete_documents" not in request.POST, actor=member)
    messages.success(request, "The source is deleted.")
    return redirect("sources")


def _button(action: Callable[..., None]) -> View:
    @for_admins
    @require_POST
    def press(request: HttpRequest, member: Member, source_id: int) -> HttpResponse:
        action(source_id, actor=member)
        return redirect("source", source_id)

    return press


def _runs(member: Member) -> QuerySet[Run]:
    return Run.objects.filter(source__tenant_id=member.tenant_id).defer("memory")


def _overview(source: Source, last: Run | None, counts: Mapping[str, Any]) -> dict[str, Any]:
    status, tone = reports.status(source, last, counts.get("held", 0))
    return {
        "source": source,
        "last": last,
        "status": status,
        "tone": tone,
        "busy": reports.is_busy(source, last),
        **counts,
    }


def _refreshing(response: HttpResponse, busy: bool) -> HttpResponse:
    """These pages have nothing to type in, so reloading them loses nothing."""
    if busy:
        response["Refresh"] = REFRESH_SECONDS
    return response


def _form(member: Member, source: Source) -> dict[str, Any]:
    choices = {"collections": managed_collections(member), "schedules": Source.Schedule}
    return {"source": source, "credentials": CREDENTIALS[source.kind], **choices}


def _settings(fields: QueryDict, kind: str) -> tuple[int, int, actions.Credentials]:
    given = {each.name: value for each in CREDENTIALS[kind] if (value := text(fields, each.name).strip())}
    if given and (missing := [each for each in CREDENTIALS[kind] if each.name not in given and not each.optional]):
        raise UserError(f"“{missing[0].label}” is missing. Credentials are saved together.")
    if (hours := number(fields, "hours")) not in Source.Schedule.values:
        raise UserError("Choose one of the schedules.")
    return number(fields, "collection"), hours, given


urlpatterns = [
    path("sources", sources, name="sources"),
    path("sources/new", new_source, name="new-source"),
    path("sources/<int:source_id>", source_page, name="source"),
    path("sources/<int:source_id>/settings", source_settings, name="source-settings"),
    path("sources/<int:source_id>/map", map_audience, name="map-audience"),
    path("sources/<int:source_id>/delete", delete_source, name="delete-source"),
    path("sources/<int:source_id>/sync", _button(actions.sync_now), name="sync-source"),
    path("sources/<int:source_id>/accept", _button(actions.accept_losses), name="accept-losses"),
    path("sources/<int:source_id>/keep", _button(actions.keep_held), name="keep-held"),
    path("sources/<int:source_id>/hold", _button(actions.hold_kept), name="hold-kept"),
    path("sources/<int:source_id>/bring-back", _button(actions.bring_back), name="bring-back"),
]
