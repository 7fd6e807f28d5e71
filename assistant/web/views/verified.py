"""Verified answers: the list, and the form that writes, promotes and reviews one."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST

from assistant.answers.access import Standing, access_answer, audience_names, managed_answers, possible_owners
from assistant.answers.actions import MOST_SOURCES, AnswerFields, delete_answer, save_answer
from assistant.answers.models import Phrasing, VerifiedAnswer
from assistant.answers.sources import current_chunks, sources_to_review, suggested_chunks
from assistant.chat.recalls.wording import body_of
from assistant.documents.models import Chunk
from assistant.errors import UserError
from assistant.gaps.access import access_gap
from assistant.gaps.actions import ask_again
from assistant.gaps.promotion import Outline, outline_of_gap, outline_of_turn
from assistant.tenants.access import EVERYONE
from assistant.tenants.models import Member
from assistant.web.requests import number, numbers, optional_number, text
from assistant.web.rules import for_managers

PER_PAGE = 50
REVIEW_AFTER = timedelta(days=90)
DUE_SOON = timedelta(days=14)


@for_managers
def overview(request: HttpRequest, member: Member) -> HttpResponse:
    answers = managed_answers(member)
    out_of_reach = VerifiedAnswer.objects.filter(owner=member).exclude(id__in=answers.values("id")).count()
    if words := text(request.GET, "q").strip()[:200]:
        answers = answers.filter(id__in=Phrasing.objects.filter(question__icontains=words).values("answer_id"))
    answers = answers.order_by(Case(When(standing=Standing.LIVE, then=1), default=0), "review_on", "id")
    answers = answers.select_related("owner").prefetch_related("phrasings", "audience__group")
    context = {
        "page": Paginator(answers, PER_PAGE).get_page(request.GET.get("page")),
        "words": words,
        "soon": timezone.localdate() + DUE_SOON,
        "out_of_reach": out_of_reach,
    }
    return render(request, "verified/list.html", context)


@for_managers
def new(request: HttpRequest, member: Member) -> HttpResponse:
    gap_id, turn_id = optional_number(request.GET, "gap"), optional_number(request.GET, "turn")
    gap = None if gap_id is None else access_gap(member, gap_id)
    if request.method == "POST":
        save_answer(_fields(request), actor=member)
        messages.success(request, "The answer is verified.")
        if gap is None:
            return redirect("verified")
        ask_again(gap.id, actor=member)
        return redirect("gap", gap.id)
    outline = Outline()
    if turn_id is not None:
        outline = outline_of_turn(member, turn_id)
    elif gap:
        outline = outline_of_gap(member, gap.id)
    context = {"gap": gap, "owner_id": member.id, "audience": [EVERYONE], "review_on": _next_review()}
    return _form(request, member, outline, None, context)


@for_managers
def edit(request: HttpRequest, member: Member, answer_id: int) -> HttpResponse:
    answer = access_answer(member, answer_id)
    if request.method == "POST":
        save_answer(_fields(request), actor=member, answer_id=answer.id)
        messages.success(request, "The answer is verified.")
        return redirect("verified")
    standing, stand_ins = sources_to_review(member, answer)
    questions = [phrasing.question for phrasing in answer.phrasings.all()]
    context = {
        "changed": stand_ins,
        "owner_id": answer.owner_id or member.id,
        "audience": [each.principal for each in answer.audience.all()],
        "review_on": answer.review_on if answer.review_on >= timezone.localdate() else _next_review(),
    }
    return _form(request, member, Outline(questions, answer.text, [*stand_ins, *standing]), answer, context)


@for_managers
@require_POST
def sources(request: HttpRequest, member: Member) -> HttpResponse:
    """The ticked passages, and those that a search for the question finds."""
    chosen = list(current_chunks(member).filter(id__in=numbers(request.POST, "chunk")[:MOST_SOURCES]))
    passages = _passages(member, text(request.POST, "questions").strip().splitlines(), chosen)
    return JsonResponse({"html": render_to_string("verified/passages.html", passages, request)})


@for_managers
@require_POST
def delete(request: HttpRequest, member: Member, answer_id: int) -> HttpResponse:
    delete_answer(answer_id, actor=member)
    messages.success(request, "Deleted the verified answer.")
    return redirect("verified")


def _form(
    request: HttpRequest, member: Member, outline: Outline, answer: VerifiedAnswer | None, context: dict[str, Any]
) -> HttpResponse:
    choices = {"owners": possible_owners(member), "audiences": audience_names(member, answer)}
    passages = _passages(member, outline.questions, outline.chunks)
    return render(request, "verified/edit.html", {"outline": outline, "answer": answer} | context | choices | passages)


def _passages(member: Member, questions: Sequence[str], chosen: Sequence[Chunk]) -> dict[str, Any]:
    found = suggested_chunks(member, questions[0]) if questions else []
    passages = {chunk: body_of(chunk.headings, chunk.text) for chunk in [*chosen, *found]}
    return {"chosen": chosen, "passages": passages, "searched": bool(questions)}


def _fields(request: HttpRequest) -> AnswerFields:
    try:
        review_on = date.fromisoformat(text(request.POST, "review_on"))
    except ValueError:
        raise UserError("Give the review date as year-month-day.") from None
    return AnswerFields(
        questions=text(request.POST, "questions").splitlines(),
        text=text(request.POST, "text"),
        owner_id=number(request.POST, "owner"),
        audience=request.POST.getlist("audience"),
        review_on=review_on,
        chunk_ids=numbers(request.POST, "chunk"),
        customer_safe="customer_safe" in request.POST,
    )


def _next_review() -> date:
    return timezone.localdate() + REVIEW_AFTER


urlpatterns = [
    path("verified", overview, name="verified"),
    path("verified/new", new, name="new-verified"),
    path("verified/sources", sources, name="verified-sources"),
    path("verified/<int:answer_id>", edit, name="edit-verified"),
    path("verified/<int:answer_id>/delete", delete, name="delete-verified"),
]
