"""Leads and admins share question sets, and each sees only the questions that rest on what they may read."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from assistant.chat.models import Turn
from assistant.documents.access import readable_documents
from assistant.evaluation.models import Case, QuestionSet
from assistant.gaps.access import rests_on_unreadable
from assistant.tenants.access import one_of, require_manager
from assistant.tenants.models import Member

_OPEN_TO_LEADS = Q(disclosed=True) | Q(unanswered=True)


def visible_cases(reader: Member) -> QuerySet[Case]:
    """A question whose document was deleted is left to admins, who could read any."""
    require_manager(reader)
    cases = Case.objects.filter(question_set__tenant_id=reader.tenant_id)
    if not reader.is_admin:
        cases = cases.filter(~Q(expects=Case.Expects.DOCUMENT) | Q(document__in=readable_documents(reader)))
    from_chats = Case.objects.filter(question_set__tenant_id=reader.tenant_id).exclude(turn=None)
    turn = _readable_turns(reader).filter(id=OuterRef("turn_id"))
    withdrawn = from_chats.exclude(Q(Exists(turn), volunteered=True) | Q(Exists(turn.filter(_OPEN_TO_LEADS))))
    return cases.exclude(id__in=list(withdrawn.values_list("id", flat=True)))  # nested, it is too deep for SQLite


def visible_sets(reader: Member) -> QuerySet[QuestionSet]:
    require_manager(reader)
    sets = QuestionSet.objects.filter(tenant_id=reader.tenant_id).order_by("-id")
    if reader.is_admin:
        return sets
    return sets.filter(Q(author=reader) | Q(Exists(visible_cases(reader).filter(question_set=OuterRef("id")))))


def access_set(reader: Member, set_id: int) -> QuestionSet:
    return one_of(visible_sets(reader), set_id, "This question set does not exist, or is not shared with you.")


def access_case(reader: Member, case_id: int) -> Case:
    return one_of(visible_cases(reader), case_id, "This question does not exist, or is not shared with you.")


def usable_turns(reader: Member) -> QuerySet[Turn]:
    """Only a conversation's first question: a follow-up means little without the private turns before it."""
    earlier = Turn.objects.filter(conversation_id=OuterRef("conversation_id"), id__lt=OuterRef("id"))
    turns = _readable_turns(reader).filter(~Exists(earlier), state=Turn.State.DONE, draft=False)
    # Each of these has an index, and between them they spare a walk through everyone else's turns.
    own, *others = (
        Turn.objects.filter(each).values("id")
        for each in (Q(conversation__member=reader), Q(unanswered=True), Q(disclosed=True))
    )
    return turns.filter(id__in=own.union(*others, all=True)).order_by("-id")


def _readable_turns(reader: Member) -> QuerySet[Turn]:
    require_manager(reader)
    return Turn.of_tenant(reader.tenant_id).exclude(rests_on_unreadable(reader))
