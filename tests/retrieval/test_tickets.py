import pytest

from retrieval.tickets import split_ticket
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
