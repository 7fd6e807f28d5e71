"""Filling a question set: by hand, from a spreadsheet or from chats."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.documents.access import readable_documents
from assistant.errors import UserError
from assistant.evaluation import actions
from assistant.evaluation.access import access_case, access_set, usable_turns
from assistant.evaluation.entries import Entry, namer
from assistant.evaluation.sheet import read_sheet
from assistant.tenants.models import Member
from assistant.web.requests import numbers, optional_number, text
from assistant.web.rules import for_managers
from ingestion.limits import MAX_FILE_BYTES

PAGE_SIZE = 50


@for_managers
def add(request: HttpRequest, actor: Member, set_id: int) -> HttpResponse:
    question_set = access_set(actor, set_id)
    if request.method != "POST":
        return render(request, "insights/question.html", {"set": question_set})
    return _added(request, set_id, actions.add_entries(set_id, [_entry(request)], actor=actor), 1)


@for_managers
@require_POST
def upload(request: HttpRequest, actor: Member, set_id: int) -> HttpResponse:
    access_set(actor, set_id)
    entries = uploaded_entries(request)
    return _added(request, set_id, actions.add_entries(set_id, entries, actor=actor), len(entries))


@for_managers
def from_chats(request: HttpRequest, actor: Member, set_id: int) -> HttpResponse:
    question_set = access_set(actor, set_id)
    if request.method == "POST":
        chosen = numbers(request.POST, "turn")
        return _added(request, set_id, actions.add_turns(set_id, chosen, actor=actor), len(chosen))
    turns = usable_turns(actor).exclude(id__in=question_set.cases.exclude(turn=None).values("turn_id"))
    before = optional_number(request.GET, "before")
    shown = list((turns.filter(id__lt=before) if before else turns)[: PAGE_SIZE + 1])
    older = shown[PAGE_SIZE - 1].id if len(shown) > PAGE_SIZE else None
    return render(request, "insights/chats.html", {"set": question_set, "turns": shown[:PAGE_SIZE], "older": older})


@for_managers
def edit(request: HttpRequest, actor: Member, case_id: int) -> HttpResponse:
    case = access_case(actor, case_id)
    if request.method == "POST":
        actions.change_case(case_id, _entry(request), actor=actor)
        return redirect("question-set", case.question_set_id)
    document = readable_documents(actor).filter(id=case.document_id or 0).first()
    context = {
        "set": case.question_set,
        "case": case,
        "document": namer(actor)(document) if document else "",
        "evidence": case.shown_evidence(document),
    }
    return render(request, "insights/question.html", context)


@for_managers
@require_POST
def delete(request: HttpRequest, actor: Member, case_id: int) -> HttpResponse:
    set_id = access_case(actor, case_id).question_set_id
    actions.delete_case(case_id, actor=actor)
    return redirect("question-set", set_id)


def uploaded_entries(request: HttpRequest) -> list[Entry]:
    if not (file := request.FILES.get("file")):
        raise UserError("Choose a spreadsheet first.")
    return read_sheet(file.name or "", file.read(MAX_FILE_BYTES + 1))


def _entry(request: HttpRequest) -> Entry:
    fields = {name: text(request.POST, name).strip() for name in ("question", "document", "evidence")}
    return Entry(**fields, unanswerable="unanswerable" in request.POST)


def _added(request: HttpRequest, set_id: int, new: int, offered: int) -> HttpResponse:
    repeats = f" {offered - new} {pluralize(offered - new, 'was,were')} in the set already." if new < offered else ""
    messages.success(request, f"Added {new} question{pluralize(new)}.{repeats}")
    return redirect("question-set", set_id)


urlpatterns = [
    path("evaluation/<int:set_id>/add", add, name="add-question"),
    path("evaluation/<int:set_id>/upload", upload, name="upload-questions"),
    path("evaluation/<int:set_id>/chats", from_chats, name="questions-from-chats"),
    path("evaluation/questions/<int:case_id>", edit, name="question"),
    path("evaluation/questions/<int:case_id>/delete", delete, name="delete-question"),
]
