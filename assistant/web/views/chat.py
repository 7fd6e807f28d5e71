"""The chat page and a member's conversations. Questions and answers travel over the socket."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from assistant.chat import conversations as actions
from assistant.chat.access import access_conversation, own_conversations
from assistant.chat.present import present_turns
from assistant.demo.load import suggested_questions
from assistant.documents.access import readable_documents
from assistant.tenants.models import Member
from assistant.web.requests import text
from assistant.web.rules import for_members

RECENT = 30
PER_PAGE = 50


@for_members
def new_conversation(request: HttpRequest, member: Member) -> HttpResponse:
    context = {
        "recent": own_conversations(member)[:RECENT],
        "turns": [],
        "suggestions": suggested_questions(member),
        "has_documents": readable_documents(member).filter(archived=False).exclude(current=None).exists(),
    }
    return render(request, "chat/chat.html", context)


@for_members
def conversation(request: HttpRequest, member: Member, conversation_id: int) -> HttpResponse:
    shown = access_conversation(member, conversation_id)
    turns = present_turns(member, list(shown.turns.order_by("id")))
    context = {"recent": own_conversations(member)[:RECENT], "conversation": shown, "turns": turns}
    return render(request, "chat/chat.html", context)


@for_members
def history(request: HttpRequest, member: Member) -> HttpResponse:
    conversations = own_conversations(member)
    if words := text(request.GET, "q").strip()[:200]:
        asked = conversations.filter(turns__question__icontains=words).values("id")
        conversations = conversations.filter(title__icontains=words) | conversations.filter(id__in=asked)
    page = Paginator(conversations, PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "chat/history.html", {"page": page, "words": words})


@for_members
@require_POST
def rename(request: HttpRequest, member: Member, conversation_id: int) -> HttpResponse:
    actions.rename_conversation(conversation_id, text(request.POST, "title"), actor=member)
    return redirect("conversation", conversation_id)


@for_members
@require_POST
def delete(request: HttpRequest, member: Member, conversation_id: int) -> HttpResponse:
    actions.delete_conversation(conversation_id, actor=member)
    return redirect("chat")


urlpatterns = [
    path("", new_conversation, name="chat"),
    path("conversations", history, name="history"),
    path("chat/<int:conversation_id>", conversation, name="conversation"),
    path("chat/<int:conversation_id>/rename", rename, name="rename-conversation"),
    path("chat/<int:conversation_id>/delete", delete, name="delete-conversation"),
]
