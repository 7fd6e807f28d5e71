"""An answer as every interface returns it."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from assistant.api.caller import Caller
from assistant.chat.models import Turn
from assistant.chat.present import present_answer
from assistant.tenants.models import Member


class Source(BaseModel):
    n: int = Field(description="The answer cites it as `[n]`.")
    document: int
    title: str
    file: str
    headings: list[str]
    page: int | None
    text: str
    changed: date
    internal: bool = Field(description="Not to be shown to a customer.")
    url: str


class Sentence(BaseModel):
    text: str
    citations: list[int]
    supported: bool = Field(description="Whether the passages bear it out.")
    reason: str = Field("", description="Why they do not.")


class Verified(BaseModel):
    id: int
    question: str
    text: str
    owner: str
    review_on: date


class Article(BaseModel):
    title: str
    url: str


class Recall(BaseModel):
    n: int
    change: str


class Answer(BaseModel):
    id: int
    conversation: int = Field(description="Pass it along with a follow-up question.")
    state: Turn.State = Field(description="Only a `done` answer is complete.")
    error: str
    kind: Turn.Kind | Literal[""] = Field(description="Empty until the search has ended.")
    answer: str
    declined: bool = Field(description="The readable documents hold no answer.")
    uncertain: bool
    degraded: bool = Field(description="Part of the search failed.")
    missing_codes: list[str] = Field(description="Codes in the question that no readable document holds.")
    suggested_codes: list[str]
    citations: list[Source]
    passages: list[Source] = Field(description="All that were considered, cited or not.")
    sentences: list[Sentence]
    verified: Verified | None = Field(description="The team's own answer to this question, if there is one.")
    recalls: list[Recall] = Field(description="Cited passages that have changed since.")
    draft: bool
    links: list[Article] = Field(description="Of a draft: the public articles that it points to.")
    internal_says_more: bool = Field(description="Of a draft: internal documents have more to say.")


def shown_answer(caller: Caller, turn: Turn) -> Answer:
    member = Member.objects.get(id=caller.member.id)  # their access may have ended while it was being written
    answer = Answer.model_validate(present_answer(member, turn))
    for source in [*answer.citations, *answer.passages]:
        # A citation's own page opens only for the asker, and nobody signs in as the command line.
        path = f"/library/{source.document}" if member.kind == Member.Kind.BUILT_IN else source.url
        source.url = caller.origin + path
    return answer
