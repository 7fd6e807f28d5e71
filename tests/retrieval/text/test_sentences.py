from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from retrieval.text.sentences import sentence_spans, sentences


def test_steps_rows_and_code_stay_whole():
    text = "Use v2.4.1, e.g. Atlas. Then:\n1. Stop. Wait.\nPlan: A | Note: Good. Cheap.\n```\na. B\n\nc\n```\n退款。好"
    assert sentences(text) == [
        "Use v2.4.1, e.g. Atlas.",
        "Then:",
        "1. Stop. Wait.",
        "Plan: A | Note: Good. Cheap.",
        "```\na. B\n\nc\n```",
        "退款。",
        "好",
    ]


@given(st.text("aA1.?`|-\n 。", max_size=60))
def test_sentences_lose_only_white_space(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
    assert all(first.end <= second.start for first, second in pairwise(sentence_spans(text)))
