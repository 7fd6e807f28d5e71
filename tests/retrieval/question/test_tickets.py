import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrieval.question import tickets
from retrieval.question.codes import codes_in
from retrieval.question.query import read_question
from retrieval.question.tickets import split_ticket
from retrieval.types import Question
from tests.retrieval.shelf import embedder

EARLIER = """From: sender@example.com
Subject: RE: Office move

Hi team,

The desks arrive on Friday, and the canteen stays closed until the painters have left. Could you book the lift?

Kind regards,
Sender
Facilities, Example Ltd

"""
QUESTION = "How do I export last year's invoices as a spreadsheet?"


@pytest.mark.parametrize(
    "text", ["thanks", "Hi reset my password", "Hi, how do I pay?", "Best plan for a shop", "To: whom do I write?"]
)
def test_an_ordinary_question_comes_back_whole(text):
    assert split_ticket(text, embedder()) == (text, [])


def test_a_short_email_loses_greeting_and_signature():
    assert split_ticket(f"Hello team,\n\n{QUESTION}\n\nThanks,\nSender\n+1 555 0100", embedder()) == (QUESTION, [])


@pytest.mark.parametrize(
    "thread",
    [
        EARLIER * 80 + f"Hi again,\n\nThe lift is booked for the desks.\n\n{QUESTION}\n\nBest,\nSender\nFinance",
        EARLIER * 80 + QUESTION,
        EARLIER * 80 + f"Hello,\n\n{QUESTION}\n\nThanks,\nSender\n\nThink of the trees before printing this page.",
        " ".join((EARLIER * 80).split()[2:]) + f". {QUESTION}",
        f"{QUESTION}\n\nOn Monday, Sender wrote:\n" + "".join(f"> {line}\n" for line in (EARLIER * 80).splitlines()),
    ],
    ids=["signed", "after a signature", "before a footer", "line breaks lost", "above quoted text"],
)
def test_the_question_is_found_in_a_long_thread(thread):
    question, lead_up = split_ticket(thread, embedder())
    assert question == QUESTION
    assert any("canteen" in paragraph for paragraph in lead_up)


def test_a_question_that_names_nothing_keeps_the_problem_before_it():
    problem = "The invoice export stops halfway with a timeout."
    question, _ = split_ticket(EARLIER * 10 + f"Hello,\n\n{problem}\n\nAny idea how to fix this?", embedder())
    assert question.startswith(problem)


LINES = [
    *EARLIER.splitlines(),
    QUESTION,
    "> Quoted?",
    "--",
    "Sent from my phone",
    "\0\ud800",
    "E4012",
    "路由器？",
    "Ok. " * 300,
]


@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8), max_size=14).map("\n".join))
def test_any_paste_gives_a_question_in_its_own_words(paste):
    query = read_question(Question(paste), embedder())
    assert all(word in paste for text in (query.text, *(turn.text for turn in query.history)) for word in text.split())
    assert query.text.encode() or not paste
    assert all(code.term in query.terms for code in codes_in(query) if not code.inherited)


def test_a_long_paste_with_no_topic_is_read_once(monkeypatch):
    read = []
    monkeypatch.setattr(tickets, "topic_terms", lambda text: read.append(text) or set())
    paste = "Ok?\n\n" * 2000
    split_ticket(paste, embedder())
    assert sum(map(len, read)) < len(paste)
