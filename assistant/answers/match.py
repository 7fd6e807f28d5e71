"""Finding the verified answer to a question."""

from assistant.answers.access import live_answers
from assistant.answers.gist import LONGEST_QUESTION, NEVER, gist_of
from assistant.answers.models import Phrasing
from assistant.answers.vectors import live_embedder, vectors_of
from assistant.tenants.models import Member


def match_verified(member: Member, question_text: str, *, customer_safe: bool = False) -> int | None:
    """Words are compared first, so only a question that is about to match costs a vector."""
    if len(question_text) > LONGEST_QUESTION:
        return None
    known = Phrasing.objects.filter(answer__tenant_id=member.tenant_id).values_list("id", "question")
    bars = {each: bar for each, text in known if (bar := gist_of(text).bar_to_answer(gist_of(question_text))) < NEVER}
    if not bars:
        return None
    live = live_answers(member, customer_safe=customer_safe).filter(phrasings__in=bars).values("id")
    newest_first = Phrasing.objects.filter(id__in=bars, answer__in=live).order_by("-answer__verified")  # it wins a tie
    if not (phrasings := list(newest_first)):
        return None
    embedder = live_embedder()
    vectors = vectors_of(phrasings, [phrasing.question for phrasing in phrasings], embedder)
    scores = map(embedder.similarity, (vectors @ embedder.embed_queries([question_text])[0]).tolist())
    matches = {phrasing: score for phrasing, score in zip(phrasings, scores, strict=True) if score >= bars[phrasing.id]}
    return max(matches, key=matches.__getitem__).answer_id if matches else None
