"""From a question to the passages that answer it."""

from dataclasses import dataclass, field
from enum import StrEnum

from retrieval.entries import embedding_text
from retrieval.fuse import fuse
from retrieval.index import Index, IndexUnavailable, KeywordLeg, Leg, VectorLeg
from retrieval.models import Embedder, Reranker
from retrieval.terms import terms, tokens
from retrieval.types import Passage, PassageStore, Question, Scope


class Method(StrEnum):
    VECTOR = "vector"
    KEYWORD = "keyword"
    HYBRID = "hybrid"
    TEXTBOOK = "textbook"
    DEFAULT = "default"


class Verdict(StrEnum):
    ANSWER = "answer"
    UNCERTAIN = "uncertain"
    NOT_FOUND = "not_found"


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    ranked: list[Passage]
    passages: list[Passage]
    verdict: Verdict
    missing_codes: list[str] = field(default_factory=list)
    suggested_codes: list[str] = field(default_factory=list)
    degraded: bool = False
    reduced: bool = False
    timings: dict[str, float] = field(default_factory=dict)


class Searcher:
    def __init__(self, index: Index, embedder: Embedder, reranker: Reranker) -> None:
        self.index, self.embedder, self.reranker = index, embedder, reranker

    def search(
        self, question: Question, scope: Scope, store: PassageStore, method: Method = Method.DEFAULT
    ) -> SearchResult:
        text = " ".join(tokens(question.text)[-200:])
        legs: list[Leg] = []
        if method != Method.VECTOR:
            legs.append(KeywordLeg(terms=terms(text), limit=50))
        if method != Method.KEYWORD:
            legs.append(VectorLeg(vector=self.embedder.embed_queries([text])[0], limit=50))
        results = self.index.search(scope, legs)
        ids = fuse([[hit.chunk_id for hit in result.hits] for result in results])
        readable = {passage.chunk_id: passage for passage in store.load(ids)}
        ranked = [readable[chunk_id] for chunk_id in ids if chunk_id in readable][:40]
        degraded = not all(result.complete for result in results)
        if degraded and not ranked:
            raise IndexUnavailable("The search index answered only in part.")
        found = bool(ranked)
        if ranked and method in (Method.TEXTBOOK, Method.DEFAULT):
            scores = self.reranker.judge.score(text, [embedding_text(p.title, p.headings, p.text) for p in ranked])
            ranked = [ranked[place] for place in (-scores).argsort()]
            found = degraded or scores.max() > -7
        verdict = Verdict.ANSWER if found else Verdict.NOT_FOUND
        return SearchResult(ranked=ranked, passages=ranked[:8], verdict=verdict, degraded=degraded)
