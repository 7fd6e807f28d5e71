"""Finding the verified answer to a question."""

from assistant.answers.access import live_answers
from assistant.answers.models import Phrasing
from assistant.tenants.models import Member


def match_verified(member: Member, question_text: str, *, customer_safe: bool) -> int | None:
    wanted = question_text.casefold()
    phrasings = Phrasing.objects.filter(answer__tenant_id=member.tenant_id).values_list("answer_id", "question")
    if not (ids := [answer_id for answer_id, question in phrasings if question.casefold() == wanted]):
        return None
    return live_answers(member, customer_safe=customer_safe).filter(id__in=ids).values_list("id", flat=True).first()
