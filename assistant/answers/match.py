"""Finding the verified answer to a question."""

from assistant.answers.access import live_answers
from assistant.answers.gist import ALWAYS, LONGEST_QUESTION, NEVER, gist_of
from assistant.answers.models import Phrasing
from assistant.answers.topics import phrasings_about
from assistant.answers.vectors import live_embedder, vectors_of
from assistant.tenants.models import Member


def match_verified(member: Member, question_text: str, *, customer_safe: bool = False) -> int | None:
    """Words are compared first, so only a paraphrase that is about to match costs a vector."""
    if len(question_text) > LONGEST_QUESTION:
        return None
    known = phrasings_about(member.tenant_id, question_text).values_list("id", "question")
    bars = {each: bar for each, text in known if (bar := gist_of(text).bar_to_answer(gist_of(question_text))) < NEVER}
    if not bars:
        return None
    alike = list(Phrasing.objects.filter(id__in=bars).order_by("-answer__verified"))  # the newest wins a tie
    live = live_answers(member, customer_safe=customer_safe).filter(id__in=[each.answer_id for each in alike])
    live_ids = set(live.values_list("id", flat=True))
    phrasings = [each for each in alike if each.answer_id in live_ids]
    if same_words := [each for each in phrasings if bars[each.id] == ALWAYS]:
        return same_words[0].answer_id
    if not phrasings:
        return None
    embedder = live_embedder()
    vectors = vectors_of(phrasings, [each.question for each in phrasings], embedder)
    cosines = vectors @ embedder.embed_queries([question_text])[0]
    best = int(cosines.argmax())
    is_close = embedder.similarity(float(cosines[best])) >= bars[phrasings[best].id]
    return phrasings[best].answer_id if is_close else None
