"""Random changes to two companies. Index jobs run only when a step says so, and so are often pending."""

from itertools import product

from django.conf import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.assistant.permissions import reference
from tests.assistant.permissions.interfaces import INTERFACES, Visit, beneath_every_search
from tests.assistant.permissions.reference import EVERYONE
from tests.assistant.permissions.visitor import Visitor
from tests.assistant.permissions.world import Company

# Things come and go, so a step draws places in whatever lists there are by then.
PLACES = st.integers(0, 59)
SOME = st.lists(PLACES, max_size=2)


def one(things, place):
    return things[place % len(things)]


def some(things, places):
    return list(dict.fromkeys(one(things, place) for place in places))


class Changes(RuleBasedStateMachine):
    """After each change, everyone's search is compared with the reference."""

    def __init__(self, taps):
        super().__init__()
        taps.llm.clear()  # of an example that failed halfway
        taps.reranker.clear()
        self.taps, self.companies = taps, [Company(), Company()]
        self.people = [person for company in self.companies for person in company.people]

    @invariant()
    def every_search_agrees(self):
        for person in self.people:
            beneath_every_search(Visit(person, None, self.companies, [], self.taps))

    @rule(which=PLACES)
    def run_jobs(self, which):
        one(self.companies, which).run_jobs()

    @rule(which=PLACES)
    def add(self, which):
        company, shelf = self._pick(which, "shelves")
        company.add(shelf)

    @rule(which=PLACES)
    def replace(self, which):
        company, paper = self._pick(which, "live")
        company.upload(paper)

    @rule(which=PLACES, readers=SOME | st.none())
    def share(self, which, readers):
        company, paper = self._pick(which, "live")
        company.share(paper, None if readers is None else some([EVERYONE, *company.teams, *company.people], readers))

    @rule(which=PLACES, to=PLACES, who=PLACES, adopt_access=st.booleans(), adopt_safety=st.booleans())
    def move(self, which, to, who, **options):
        company, paper = self._pick(which, "live")
        shelf = one([each for each in company.shelves if each is not paper.shelf], to)
        company.move(paper, shelf, self._actor(company, who), **options)

    @rule(
        which=PLACES,
        who=PLACES,
        change=st.sampled_from([*product(["archived", "hidden", "safe"], [True, False]), ("safe", None)]),
    )
    def change(self, which, who, change):
        company, paper = self._pick(which, "live")
        company.change(paper, self._actor(company, who), *change)

    @rule(which=PLACES, who=PLACES)
    def delete(self, which, who):
        company, paper = self._pick(which, "live")
        if len(company.live) > 1:
            company.change(paper, self._actor(company, who), "deleted", True)

    @rule(which=PLACES, readers=SOME)
    def share_collection(self, which, readers):
        company, shelf = self._pick(which, "shelves")
        company.share_shelf(shelf, some([EVERYONE, *company.teams, *company.people], readers))

    @rule(which=PLACES)
    def mark_collection(self, which):
        company, shelf = self._pick(which, "shelves")
        company.mark_shelf(shelf, safe=not shelf.safe)

    @rule(which=PLACES, people=SOME, anew=st.booleans())
    def change_group(self, which, people, anew):
        """Made anew, it must not inherit the grants of the group that it replaces."""
        company, team = self._pick(which, "teams")
        if anew:
            company.dissolve(team)
            company.add_team(some(company.people, people))
        else:
            company.staff(team, some(company.people, people))

    @rule(which=PLACES, role=st.sampled_from(["agent", "lead", "admin"]))
    def change_role(self, which, role):
        company, person = self._pick(which, "people")
        company.update(person, role=role)

    @rule(which=PLACES)
    def deactivate_or_take_back(self, which):
        company, person = self._pick(which, "people")
        company.update(person, active=not person.active)

    @rule(which=PLACES, audience=st.lists(PLACES, min_size=1, max_size=2), safe=st.booleans())
    def verify_an_answer(self, which, audience, safe):
        company, paper = self._pick(which, "live")
        if paper.current and not paper.archived and not paper.hidden:
            company.rule_on(paper, some([EVERYONE, *company.teams], audience), safe=safe and reference.is_safe(paper))

    def _pick(self, place, kind):
        company = one(self.companies, place)
        return company, one(getattr(company, kind), place // 2)

    def _actor(self, company, place):
        """Mostly one of the company's managers, and else anyone from either company."""
        return one([*3 * [each for each in company.people if each.role != "agent"], *self.people[::3]], place)


class Visits(Changes):
    """Between the changes, members also use the interfaces."""

    def __init__(self, taps, site, llm):
        super().__init__(taps)
        self.site, self.llm, self.past, self.reach = site, llm, [], self._reach()
        self.clients = {person: Visitor(site, person) for person in self.people}
        self.leavers = set()

    def teardown(self):
        for client in self.clients.values():
            client.close()

    def visit(self, person, paper):
        return Visit(person, paper, self.companies, self.past, self.taps, self.clients[person])

    @initialize(looks=PLACES, with_llm=st.sampled_from([True, False]))
    def begin(self, looks, with_llm):
        self.looks, settings.LLM_BASE_URL = looks, self.llm.url if with_llm else ""

    @invariant()
    def returners_sign_in_again(self):
        for person in self.people:
            if person.active and person in self.leavers:
                self.clients[person].close()
                self.clients[person] = Visitor(self.site, person)
        self.leavers = {person for person in self.people if not person.active}

    @invariant()
    def someone_whom_the_step_affected_looks(self):
        """The interfaces take turns, as all of them for everyone would take seconds for each step."""
        before, self.reach = self.reach, self._reach()
        if changed := [pair for pair, now in self.reach.items() if before.get(pair) != now]:
            self.looks += 1
            one(INTERFACES, self.looks)(self.visit(*one(changed, self.looks)))

    @rule(who=PLACES, which=PLACES, at_home=st.sampled_from([True, True, True, False]))
    def someone_tries_every_interface(self, who, which, at_home):
        person = one(self.people, who)
        [company] = [each for each in self.companies if (person in each.people) == at_home]
        for interface in INTERFACES:
            interface(self.visit(person, one(company.papers, which)))

    @rule(which=PLACES, who=PLACES)
    def someone_asks(self, which, who):
        company, paper = self._pick(which, "papers")
        visit = self.visit(one(company.people, who), paper)
        visit.compare_answer("a socket's answer", visit.chat(question=paper.question))

    def _reach(self):
        rights = [reference.reads, reference.finds, reference.manages, reference.gets_ruling]
        return {
            (person, paper): [*(right(person, paper) for right in rights), paper.current, reference.is_safe(paper)]
            for company in self.companies
            for person, paper in product(company.people, company.papers)
        }
