"""Asks a set of questions with one search method, and scores the result."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from assistant.chat.answering.growth import whole_answer
from assistant.chat.finding.findings import findings_from
from assistant.chat.models import Turn
from assistant.documents.search import search_documents
from assistant.evaluation.dataset import QueryRow
from assistant.evaluation.scratch import LoadedCorpus
from assistant.tenants.models import Member
from retrieval.metrics import ndcg_at, recall_at, reciprocal_rank
from retrieval.search import Method, Verdict

RUNGS = {
    Method.VECTOR: "Vector only",
    Method.KEYWORD: "BM25 only",
    Method.HYBRID: "Hybrid",
    Method.TEXTBOOK: "Hybrid + re-ranker",
    Method.DEFAULT: "Footnote's default",
}


@dataclass(frozen=True)
class Outcome:
    query: QueryRow
    documents: list[str]  # the corpus id of each ranked chunk
    cited: set[str]
    answer: str
    declined: bool
    search_ms: float
    uncertain: bool = False


def ask(loaded: LoadedCorpus, query: QueryRow, method: Method) -> Outcome:
    return ask_as(loaded.member, query, method, loaded.corpus_ids.__getitem__)


def ask_as(member: Member, query: QueryRow, method: Method, label: Callable[[int], str] = str) -> Outcome:
    """`label` gives the name that the labels use for a document id."""
    question = query.question()
    started = time.perf_counter()
    result = search_documents(member, question, method)
    search_ms = (time.perf_counter() - started) * 1000
    findings = findings_from(question, result, house_rules=member.tenant.instructions)
    answer = asyncio.run(whole_answer(findings))
    return Outcome(
        query=query,
        documents=[label(passage.document_id) for passage in result.ranked],
        cited={label(findings.sources[n - 1].document_id) for n in answer.citations},
        answer=answer.text,
        declined=answer.kind == Turn.Kind.DECLINED,
        search_ms=search_ms,
        uncertain=result.verdict == Verdict.UNCERTAIN,
    )


def score(outcomes: Sequence[Outcome], relevant: Mapping[str, set[str]]) -> dict[str, float | None]:
    """A measure that no question bears on is None."""
    labelled = [(each, relevant[each.query.id]) for each in outcomes if each.query.id in relevant]
    unanswerable = [each for each in outcomes if each.query.answerable is False]
    times = [each.search_ms for each in outcomes]
    per_question: dict[str, Sequence[float]] = {
        "right_first": [reciprocal_rank(each.documents, gold) == 1 for each, gold in labelled],
        **{f"recall@{k}": [recall_at(each.documents, gold, k) for each, gold in labelled] for k in (1, 5, 10)},
        "mrr": [reciprocal_rank(each.documents, gold) for each, gold in labelled],
        "ndcg@10": [ndcg_at(each.documents, gold, 10) for each, gold in labelled],
        "answer_accuracy": [_is_right(each, gold) for each, gold in labelled],
        "wrongly_declined": [each.declined for each, _ in labelled],
        "rightly_declined": [each.declined for each in unanswerable],
    }
    return {
        **{name: round(fmean(values), 4) if values else None for name, values in per_question.items()},
        "median_ms": round(float(np.median(times)), 1),
        "p95_ms": round(float(np.percentile(times, 95)), 1),
    }


def _is_right(outcome: Outcome, gold: set[str]) -> bool:
    return bool(outcome.cited & gold) and has_evidence(outcome)


def has_evidence(outcome: Outcome) -> bool:
    """Where the labels quote evidence, the answer has most of one quote's words."""
    said = _words(outcome.answer)
    evidence = [words for text in outcome.query.evidence or [] if (words := _words(text))]
    return not evidence or any(len(words & said) > len(words) * 2 / 3 for words in evidence)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
