"""Puts each unanswered turn into the gap whose first question means the same, or into a new one."""

import numpy as np
from django.db import transaction
from django.db.models import Min, QuerySet
from django.db.models.functions import Left

from assistant.answers.gist import gist_of
from assistant.answers.vectors import live_embedder, vectors_of
from assistant.chat.models import Turn
from assistant.gaps.access import unanswered
from assistant.gaps.models import Gap, Miss
from assistant.tenants.models import Tenant
from retrieval.query import MODEL_WORDS, both_ends
from retrieval.tickets import latest_message

UNRELATED = 0.4  # the similarity below which words are not even compared
OPENING = 2000  # characters read of a question


def ungrouped_turns(tenant_id: int) -> QuerySet[Turn]:
    turns = Turn.objects.filter(unanswered(), conversation__member__tenant_id=tenant_id, miss=None)
    return turns.order_by("-id")  # recent ones first, where there is a backlog


def group_turns(tenant_id: int, most: int) -> bool:
    """Group up to `most` turns, and return whether more are waiting. No turn is ever grouped twice."""
    waiting = list(ungrouped_turns(tenant_id).values_list("id", Left("question", OPENING))[: most + 1])
    if not waiting:
        return False
    batch = sorted(waiting[:most])
    new = [Miss(turn_id=turn_id) for turn_id, _ in batch]
    firsts = Miss.objects.filter(gap__tenant_id=tenant_id).values("gap_id").annotate(first=Min("pk")).values("first")
    known = list(Miss.objects.filter(pk__in=firsts).annotate(question=Left("turn__question", OPENING)))
    embedder = live_embedder()
    if len(stale := [miss for miss in known if miss.model != embedder.name]) > most:  # the model has been changed
        vectors_of(stale[:most], [_request(miss.question) for miss in stale[:most]], embedder)
        return True
    misses = [*known, *new]
    texts = [*(miss.question for miss in known), *(question for _, question in batch)]
    texts = [_request(text) for text in texts]
    vectors = vectors_of(misses, texts, embedder)

    leads = np.arange(len(misses)) < len(known)
    joins: dict[Miss, Miss] = {}
    for at, cosines in enumerate(vectors[len(known) :] @ vectors.T, len(known)):
        gist, joins[misses[at]] = gist_of(texts[at]), misses[at]
        for other in map(int, np.flatnonzero(leads)[np.argsort(-cosines[leads])]):
            if (score := embedder.similarity(float(cosines[other]))) < UNRELATED:
                break
            if score >= gist.bar_to_group(gist_of(texts[other])):
                joins[misses[at]] = misses[other]
                break
        leads[at] = joins[misses[at]] is misses[at]
    _save(tenant_id, joins)
    return len(waiting) > most


def _request(question: str) -> str:
    return both_ends(latest_message(question), MODEL_WORDS) or question


@transaction.atomic
def _save(tenant_id: int, joins: dict[Miss, Miss]) -> None:
    """A page and the job may group at once, and a turn may be deleted meanwhile. Then the next run starts afresh."""
    list(Tenant.objects.select_for_update(no_key=True).filter(id=tenant_id))
    if Turn.objects.filter(id__in=[miss.pk for miss in joins], miss=None).count() != len(joins):
        return
    founders = [miss for miss, first in joins.items() if miss is first]
    for miss, gap in zip(founders, Gap.objects.bulk_create(Gap(tenant_id=tenant_id) for _ in founders), strict=True):
        miss.gap = gap
    for miss, first in joins.items():
        miss.gap_id = first.gap_id
    Miss.objects.bulk_create(joins)
