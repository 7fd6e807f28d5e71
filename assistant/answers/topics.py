"""Finds the few phrasings that a question could match, without reading a tenant's others."""

import hashlib
from pathlib import Path

from django.db.models import Q, QuerySet

from assistant.answers import gist, vocabulary
from assistant.answers.models import Phrasing
from retrieval.text import terms


def _number(text: str) -> int:
    return int(hashlib.sha256(text.encode()).hexdigest()[:15], 16)


# Stands for the code that works out a topic, so that no change to it can leave a stored one stale.
RULES = _number("".join(Path(str(module.__file__)).read_text("utf-8") for module in (gist, vocabulary, terms)))


def topic_of(tenant_id: int, question: str) -> int:
    return _number(" ".join([str(tenant_id), *sorted(gist.gist_of(question).topic)]))


def phrasings_about(tenant_id: int, question: str) -> QuerySet[Phrasing]:
    _renew_topics()
    return Phrasing.objects.filter(topic=topic_of(tenant_id, question))


def _renew_topics() -> None:
    """Finds nothing to do, except once after an upgrade."""
    stale = Phrasing.objects.filter(Q(rules__lt=RULES) | Q(rules__gt=RULES)).order_by()  # `!=` would use no index
    rows = stale.values_list("id", "answer__tenant_id", "question")
    if renewed := [Phrasing(id=at, topic=topic_of(tenant, question), rules=RULES) for at, tenant, question in rows]:
        Phrasing.objects.bulk_update(renewed, ["topic", "rules"], 200)
