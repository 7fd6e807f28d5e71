import pytest

from retrieval.codes import Role, codes_in
from retrieval.query import Query
from retrieval.types import Message

LONG = (
    "After the nightly backup our reporting database refuses connections from the warehouse cluster, the scheduler "
    "logs a certificate mismatch, and dashboards stay empty for finance staff"
)


@pytest.mark.parametrize(
    "code", ["E4012", "ord-1002", "CI_E_NOT_FOUND", "0x8004010F", "5.7.60", "setup.exe", "Get-SendConnector", "E42"]
)
def test_a_code_amid_small_talk_is_the_subject(code):
    [found] = codes_in(Query(f"Hi, I keep seeing {code} today. What does it mean?"))
    assert (found.spelling, found.role, found.certain) == (code, Role.SUBJECT, True)


@pytest.mark.parametrize(
    "text", ["2FA setup", "30-day refund", "prices in 2025", "refund 1000 dollars", "iPhone", "e.g. this"]
)
def test_words_and_amounts_are_no_codes(text):
    assert codes_in(Query(text)) == []


def test_a_version_or_date_in_passing_is_ignored():
    assert codes_in(Query(f"{LONG} since version 8.5.5 on 2025-03-04")) == []


def test_a_code_weighs_less_in_a_longer_question():
    assert codes_in(Query("The router shows E4012 after a firmware update"))[0].role == Role.KEY
    assert codes_in(Query(f"{LONG} with E4012"))[0].role == Role.PASSING


def test_only_a_thin_follow_up_inherits_the_code():
    history = [Message("user", "What is E4012?"), Message("assistant", "Not to be confused with E4021.")]
    assert [code.spelling for code in codes_in(Query("how do I fix it?", history))] == ["E4012"]
    assert [code.spelling for code in codes_in(Query("and E5000?", history))] == ["E5000"]
    assert codes_in(Query("how do I cancel my annual subscription?", history)) == []
