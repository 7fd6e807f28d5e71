"""The audit log, to filter and to export."""

from collections.abc import Iterator
from datetime import date

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.errors import UserError
from assistant.operations.audit_log import AuditFilter, audit_events, entries
from assistant.tenants.access import managed_members
from assistant.tenants.models import Member
from assistant.web.csv_export import csv_response
from assistant.web.requests import optional_number, text
from assistant.web.rules import for_admins

PAGE_SIZE = 50
EXPORT_STEP = 2000


@for_admins
def log(request: HttpRequest, admin: Member) -> HttpResponse:
    """Paged by id, since counting a long log would take longer than showing a page of it."""
    wanted = _filter(request)
    shown = list(audit_events(admin, wanted, optional_number(request.GET, "before"))[: PAGE_SIZE + 1])
    context = {
        "entries": list(entries(admin, shown[:PAGE_SIZE])),
        "older": shown[PAGE_SIZE - 1].id if len(shown) > PAGE_SIZE else None,
        "filter": wanted,
        "actions": Action.choices,
        "members": managed_members(admin).values_list("id", "email"),
    }
    return render(request, "audit/log.html", context)


@for_admins
def export(request: HttpRequest, admin: Member) -> FileResponse:
    rows = _rows(admin, _filter(request))
    response = csv_response("audit-log.csv", ["time", "member", "action", "description", "details"], rows)
    record(Action.EXPORTED, admin, report="audit log")
    return response


def _rows(admin: Member, wanted: AuditFilter) -> Iterator[list[str]]:
    step = list(audit_events(admin, wanted)[:EXPORT_STEP])
    while step:
        for entry in entries(admin, step):
            details = "; ".join(f"{name}: {value}" for name, value in entry.details.items())
            yield [entry.time.isoformat(timespec="seconds"), entry.actor, entry.action, entry.label, details]
        step = list(audit_events(admin, wanted, step[-1].id)[:EXPORT_STEP])


def _filter(request: HttpRequest) -> AuditFilter:
    try:
        since, until = (
            date.fromisoformat(day) if (day := text(request.GET, name)) else None for name in ("since", "until")
        )
    except ValueError:
        raise UserError("Write dates as year-month-day, such as 2027-01-31.") from None
    return AuditFilter(
        action=text(request.GET, "action"),
        actor_id=optional_number(request.GET, "member"),
        document_id=optional_number(request.GET, "document"),
        since=since,
        until=until,
    )


urlpatterns = [path("audit", log, name="audit"), path("audit.csv", export, name="audit-export")]
