import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from retrieval.question.codes import Role, codes_in
from retrieval.question.query import Query
from retrieval.text.terms import terms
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


def finds(question, text):
    return any(code.term in terms(text) and not code.is_mistaken_in(text) for code in codes_in(Query(question)))


letters = st.text("ABDEINORSTX", min_size=1, max_size=4) | st.sampled_from(["NON", "NO", "NOT", "IT", "A", "V", "ERR"])
numbers = st.text("0123456789", min_size=3, max_size=7)
FULL_WIDTH = {point: point + 0xFEE0 for point in range(0x21, 0x7F)}
JOINERS = ["", "-", "_", "\u2011", "\u2010", "–", "−", "\\_", "-\u200b"]
CASES = [str.upper, str.lower, str.title, lambda code: code.translate(FULL_WIDTH)]
FRAMES = [
    "{}",
    "{}?",
    "({})",
    "#{}:",
    "“{}”",
    "'{}'",
    "**{}**",
    "`{}`",
    "not {}.",
    "{}'s",
    "d'{}",
    "错误{}了",
    "a/{}/b",
]
spellings = st.builds(
    lambda joiner, case, frame: lambda series, number: frame.format(case(series + joiner + number)),
    *map(st.sampled_from, (JOINERS, CASES, FRAMES)),
)


@given(letters, numbers, spellings, spellings)
def test_a_code_is_found_however_either_side_writes_it(series, number, asked, written):
    assert finds(asked(series, number), f"Please see {written(series, number)} today.")


@given(letters, numbers, letters, numbers, st.sampled_from(["series", "number", "end"]), spellings, spellings)
def test_a_code_never_finds_another(series, number, other_series, other_number, changed, asked, written):
    other = {"series": (other_series, number), "number": (series, other_number), "end": (series, number + "1")}[changed]
    assume(other != (series, number))
    assert not finds(asked(series, number), f"Please see {written(*other)} today.")


@pytest.mark.parametrize(
    ("question", "text", "found"),
    [
        ("ERR_CONNECTION", "ERR_CONNECTED", False),
        ("ERR_CONNECTION", "ERR_CONNECTED or net.err_connection", True),
        ("payment_cancel", "PaymentCancel", True),
        ("ORD 1002", "INV-1002", False),
        ("ORD 1002", "INV-1002 for ORD-1002", True),
        ("ORD 1002", "order 1002", True),
        ("API 504", "ERR-504", True),
        ("HTTP 504", "ERR_504_TIMEOUT", True),
    ],
)
def test_a_shared_stem_or_number_is_not_the_code(question, text, found):
    assert finds(question, text) == found
