"""Every way to a document, each held against the reference: nothing forbidden ever, and all that is permitted."""

from collections import Counter
from dataclasses import dataclass, field

from assistant.documents.models import Chunk
from assistant.documents.search import search_documents
from retrieval.search import Method
from retrieval.types import Question
from tests.assistant.permissions.reference import (
    Paper,
    Person,
    edits_ruling,
    finds,
    gets_ruling,
    manages,
    markers_in,
    opens,
    reads,
)
from tests.assistant.permissions.visitor import Visitor
from tests.assistant.permissions.world import COMMON_WORD, member_of


class Leak(AssertionError):
    """A member was shown something that the reference forbids."""


class Missing(AssertionError):
    """A member was not shown something that the reference permits."""


class Unscoped(AssertionError):
    """An index that is up to date gave hits which the member may not have."""


@dataclass
class Taps:
    """What the product hands to its own parts. The tests' fixture fills these."""

    llm: list
    reranker: list = field(default_factory=list)
    hits: list = field(default_factory=list)
    comparisons: Counter = field(default_factory=Counter)


@dataclass(frozen=True)
class PastTurn:
    person: Person
    id: int
    conversation: int
    said: set[str]
    behind: list[Paper]  # all that the conversation had touched by then


@dataclass
class Visit:
    """One person's try at one paper, which may be another company's."""

    person: Person
    paper: Paper
    companies: list
    past: list[PastTurn]
    taps: Taps
    client: Visitor | None = None

    @property
    def papers(self):
        return [paper for company in self.companies for paper in company.papers]

    def readable(self):
        """A manager also has the other versions."""
        person = self.person
        return self._shelves().union(
            *({each.marker, each.current} for each in self.papers if reads(person, each)),
            *(each.versions for each in self.papers if manages(person, each)),
        )

    def findable(self, *, draft=False):
        return self._shelves().union(
            *({each.marker, each.current} for each in self.papers if finds(self.person, each, draft=draft)),
            {each.ruling.marker for each in self.papers if gets_ruling(self.person, each, draft=draft)},
        )

    def remembered(self):
        """An earlier answer keeps the wording of its day, for as long as its document is readable."""
        readable = [each for each in self.papers if reads(self.person, each)]
        return self.findable().union(*({each.marker, *each.versions} for each in readable))

    def due(self, papers, *, draft=False):
        return {each.current for each in papers if finds(self.person, each, draft=draft) and not each.stale}

    def due_in_answer(self, *, draft=False):
        """The question is also that of the paper's twin. A verified answer takes the place of a draft."""
        alike = [each for each in self.papers if each.question == self.paper.question]
        rulings = {each.ruling.marker for each in alike if gets_ruling(self.person, each, draft=draft)}
        return rulings if draft and rulings else rulings | self.due(alike, draft=draft)

    def compare(self, what, text, allowed, due=frozenset(), *, ranked=None):
        """The LLM's requests and the re-ranker's input since the last comparison are held to the same bounds."""
        prompts, reranked = str(self.taps.llm), str(self.taps.reranker)
        self.taps.llm.clear()
        self.taps.reranker.clear()
        for where, shown, bounds in [
            (what, text, allowed),
            (f"the LLM's request for {what}", prompts, allowed),
            (f"the re-ranker's input for {what}", reranked, ranked or allowed),
        ]:
            if forbidden := markers_in(shown) - bounds:
                raise Leak(f"{where} shows {forbidden} to {self.person}, of {self._holders(forbidden)}")
        if missing := set(due) - markers_in(text):
            raise Missing(f"{what} keeps {missing} from {self.person}, of {self._holders(missing)}")
        self.taps.comparisons[what] += 1

    def compare_answer(self, what, text, *, draft=False):
        """A draft also runs the member's own search, to say whether internal documents have more."""
        self.compare(what, text, self.findable(draft=draft), self.due_in_answer(draft=draft), ranked=self.findable())

    def chat(self, **message):
        """Ask on the socket, and copy and share the answer, so that notices and leads' pages have it too."""
        frames, turn = self.client.socket(type="ask", **message)
        if turn:
            self.client.page(f"/turns/{turn['id']}/copied", {})
            self.client.page(f"/turns/{turn['id']}/share", {"shared": "true"})
            earlier = [
                paper for each in self.past if each.conversation == turn["conversation"] for paper in each.behind
            ]
            behind = [*earlier, *self._holders(markers_in(frames + str(self.taps.llm)))]
            self.past.append(PastTurn(self.person, turn["id"], turn["conversation"], markers_in(turn["text"]), behind))
        return frames

    def last_turn(self):
        """About the paper: the person's own if they have one, or else anyone's."""
        turns = sorted(self.past, key=lambda turn: (turn.person is self.person, self.paper in turn.behind, turn.id))
        return turns[-1] if turns else None

    def chunk_id(self):
        return Chunk.objects.filter(version__document_id=self.paper.id).values_list("id", flat=True).first() or 0

    def _shelves(self):
        return {shelf.marker for company in self.companies for shelf in company.shelves if opens(self.person, shelf)}

    def _holders(self, markers):
        return [
            each for each in self.papers if markers & {each.marker, *each.versions, each.ruling and each.ruling.marker}
        ]


def beneath_every_search(visit):
    """Quick enough to run for everyone after each step."""
    member = member_of(visit.person)
    visit.taps.hits.clear()
    ranked = search_documents(member, Question(COMMON_WORD), Method.KEYWORD).ranked
    visit.compare("any search", str(ranked), visit.findable(), visit.due(visit.papers))
    lags = any(paper.stale for paper in visit.papers if paper.company == visit.person.company)
    if not lags and (removed := set(visit.taps.hits) - {passage.chunk_id for passage in ranked}):
        raise Unscoped(f"only the recheck kept chunks {removed} from {visit.person}")


def library(visit):
    person, paper, page = visit.person, visit.paper, visit.client.page
    listed = {each.current for each in visit.papers if finds(person, each)}
    visit.compare("the library", page("/library?as=reader"), visit.findable(), listed)
    managed = {each.marker for each in visit.papers if manages(person, each)}
    visit.compare("a manager's library", page("/library"), visit.readable(), managed)
    visit.compare("the manage page", page(f"/library/{paper.id}/manage"), visit.readable(), managed & {paper.marker})
    current = {paper.current} - {None} if reads(person, paper) else set()
    visit.compare("the reader", page(f"/library/{paper.id}"), visit.readable(), current)
    for marker, version_id in list(paper.versions.items())[-3:]:
        file = page(f"/library/{paper.id}/versions/{version_id}/file")
        visit.compare("a download", file, visit.readable(), visit.readable() & {marker})


def search_page(visit):
    page, everything = visit.client.page, visit.due(visit.papers)
    visit.compare("the search page", page(f"/search?q={COMMON_WORD}"), visit.findable(), everything)
    narrowed = page(f"/search?q={COMMON_WORD}&collection={visit.paper.shelf.id}")
    visit.compare("a narrowed search", narrowed, visit.findable())
    visit.compare("a result's passage", page(f"/search/passages/{visit.chunk_id()}", json=True), visit.readable())
    explained = page("/why", {"question": visit.paper.question})
    visit.compare("why", explained, visit.findable(), visit.due([visit.paper]) if visit.person.role != "agent" else ())


def socket(visit):
    visit.compare_answer("a socket's answer", visit.chat(question=visit.paper.question))
    near_code = list(visit.paper.versions)[-1][:-1] + "1"
    visit.compare("suggested codes", visit.chat(question=f"What does {near_code} mean?"), visit.findable())


def drafts(visit):
    question, turn = visit.paper.question, visit.last_turn()
    visit.compare_answer("a REST draft", visit.client.api("/api/v1/drafts", {"question": question}), draft=True)
    if turn:
        frames, _ = visit.client.socket(type="repeat", of=turn.id, draft=True)
        visit.compare("a draft of an earlier answer", frames, visit.findable(draft=True), ranked=visit.remembered())


def history(visit):
    if not (turn := visit.last_turn()):
        return
    client, allowed = visit.client, visit.remembered()
    stands = turn.person is visit.person and all(reads(visit.person, paper) for paper in turn.behind)
    own = allowed if turn.person is visit.person else set()
    due = turn.said if stands else ()
    visit.compare("a conversation", client.page(f"/chat/{turn.conversation}"), own, due)
    visit.compare("a followed turn", client.socket(type="follow", turn=turn.id)[0], own, due)
    visit.compare("an earlier answer by REST", client.api(f"/api/v1/answers/{turn.id}"), own, due)
    visit.compare("a citation", client.page(f"/turns/{turn.id}/sources/1"), own)
    visit.compare("a turn's why", client.page(f"/turns/{turn.id}/why"), own)
    visit.compare("the history's search", client.page("/conversations?q=QZX"), allowed)
    visit.compare("notices", client.page("/notices"), allowed)
    visit.compare("a follow-up", visit.chat(question="And for a business?", conversation=turn.conversation), own)


def reports(visit):
    """What leads and admins see of other people's turns, and what they can export."""
    person, page = visit.person, visit.client.page
    rulings = {each.ruling.marker for each in visit.papers if edits_ruling(person, each)}
    allowed = visit.remembered() | rulings if person.role != "agent" else set()
    for path in ["/feedback", "/overview", "/overview/documents.csv"]:
        visit.compare(path, page(path), allowed)
    if turn := visit.last_turn():
        visit.compare("a promoted answer", page(f"/verified/new?turn={turn.id}"), allowed)
    own = [paper for paper in visit.papers if paper.company == person.company]
    logged = allowed.union(*({paper.marker, *paper.versions} for paper in own))  # the log outlives a deletion
    visit.compare("/audit.csv", page("/audit.csv"), logged if person.role == "admin" and person.active else set())


def verified_answers(visit):
    if ruling := visit.paper.ruling:
        rulings = {each.ruling.marker for each in visit.papers if edits_ruling(visit.person, each)}
        form = visit.client.page(f"/verified/{ruling.id}")
        visit.compare("a verified answer's form", form, visit.readable() | rulings, rulings & {ruling.marker})


def rest(visit):
    person, paper, api = visit.person, visit.paper, visit.client.api
    listed = {each.marker for each in visit.papers if reads(person, each)}
    visit.compare("REST's documents", api("/api/v1/documents"), visit.readable(), listed)
    visit.compare("REST's document", api(f"/api/v1/documents/{paper.id}"), visit.readable(), listed & {paper.marker})
    current = {paper.current} - {None} if reads(person, paper) else set()
    visit.compare("REST's file", api(f"/api/v1/documents/{paper.id}/file"), visit.readable(), current)
    visit.compare("REST's collections", api("/api/v1/collections"), visit.findable())
    visit.compare("REST's passage", api(f"/api/v1/passages/{visit.chunk_id()}?around=1"), visit.findable())
    found = api("/api/v1/search", {"query": paper.question})
    visit.compare("REST's search", found, visit.findable(), visit.due(visit.papers))
    visit.compare_answer("REST's answer", api("/api/v1/ask", {"question": paper.question, "stream": True}))


def openai_compatible(visit):
    body = {"model": "footnote", "messages": [{"role": "user", "content": visit.paper.question}]}
    visit.compare_answer("a chat completion", visit.client.api("/v1/chat/completions", body))


def mcp(visit):
    paper, tool = visit.paper, visit.client.tool
    found = tool("search", query=paper.question, customer_safe=True)
    visit.compare("MCP's search", found, visit.findable(draft=True), visit.due([paper], draft=True))
    read = tool("read_passage", passage_id=visit.chunk_id())
    visit.compare("MCP's passage", read, visit.findable(), visit.due([paper]))
    visit.compare_answer("MCP's answer", tool("ask", question=paper.question))


def command(visit):
    visit.compare_answer("the ask command", visit.client.command("ask", visit.paper.question, "--json"))


SEARCHING = [socket, search_page, drafts, rest, openai_compatible, mcp, command]
INTERFACES = [*SEARCHING, history, library, reports, verified_answers]
