import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrieval.text.terms import MAX_TERM_LENGTH, terms, topic_terms, whole_term


@given(st.text(st.characters(), max_size=200) | st.text("aZ9-_.'ß İǅ\u0301¨ ", max_size=200))
def test_any_text_gives_terms_that_every_index_takes(text):
    for term in terms(text):
        assert 0 < len(term) <= MAX_TERM_LENGTH
        assert term.split() == [term]
        assert "\0" not in term
        term.encode()


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("ord-1002", "See ORD-1002."),
        ("ORD1002", "ord_1002"),
        ("ORD-1002", "order ORD 1002"),
        ("1002", "ORD-1002"),
        ("504", "ERR_504_TIMEOUT"),
        ("err_504_timeout", r"ERR\_504\_TIMEOUT"),
        ("4012", "E4012"),
        ("2.4.1", "since v2.4.1,"),
        ("2.4", "2.4.1"),
        ("8004010f", "(0x8004010F)"),
        ("kernelbase.dll", r"C:\Windows\KERNELBASE.dll"),
        ("accessdeniedexception", "System.AccessDeniedException:"),
        ("denied", "AccessDeniedException"),
        ("cafe", "CAFÉ"),
        ("strasse", "Straße"),
        ("E4012", "Ｅ４０１２"),
        ("E4012", "错误E4012怎么办"),
        ("billing", "billed"),
        ("erreur", "l’erreur"),
        ("退款", "我们的退款政策"),
        ("返品", "商品の返品について"),
    ],
)
def test_spellings_meet(asked, written):
    assert whole_term(asked) in terms(written)


@pytest.mark.parametrize(
    ("asked", "written"), [("E4012", "E4021"), ("5.7.6", "5.7.60"), ("5.6.1", "15.6.1"), ("1012", "10-12")]
)
def test_look_alikes_stay_apart(asked, written):
    assert whole_term(asked) not in terms(written)


@pytest.mark.parametrize("negated", ["not refundable", "isn't refundable", "non-refundable", "never a refund"])
def test_a_negation_marks_the_next_word(negated):
    assert "¬refund" in terms(negated)
    assert "¬refund" not in terms("refundable")


def test_a_run_of_prefixes_is_one_negation():
    assert terms("non-" * 5000 + "refundable") == terms("non-refundable")


def test_small_talk_is_no_topic():
    assert topic_terms("Hello, I keep getting an error with my invoices. Can you help?") == {"invoic"}
