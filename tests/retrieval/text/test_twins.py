import pytest

from retrieval.text.twins import Wording

POLICY = (
    "Customers on the annual plan can ask {} through the billing portal, and the money goes back to the original card."
)


def wording(part):
    return Wording.of(POLICY.format(part))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("within 30 days", "within 14 days"),
        ("within thirty days", "within fourteen days"),
        ("within 2 weeks", "within 2 months"),
        ("for $5", "for €5"),
        ("about E4012", "about E4021"),
        ("about ERR_TIMEOUT", "about ERR_REFUSED"),
        ("for a refund", "for no refund"),
    ],
)
def test_another_fact_makes_a_twin_and_never_a_copy(first, second):
    assert wording(first).is_twin_of(wording(second))
    assert not wording(first).is_copy_of(wording(second))


def test_a_light_rewording_is_a_copy():
    assert wording("for a refund within 30 days").is_copy_of(wording("for their refunds, online, within 30 days"))


def test_another_name_is_neither_copy_nor_twin():
    atlas, pro = wording("for 2 Atlas units"), wording("for 5 Atlas Pro units")
    assert not atlas.is_twin_of(pro)
    assert not wording("about Atlas").is_copy_of(wording("about Atlas Pro"))
