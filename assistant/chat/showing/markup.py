"""Answers as HTML. A document can steer the model, so nothing it writes may load, run or link to anything."""

import re
from collections.abc import Sequence
from html import escape
from itertools import accumulate

from assistant.chat.answering.answer import QuotedText
from assistant.chat.answering.citations import copied_marks, find_marks
from assistant.chat.answering.sentences import Sentence
from assistant.chat.showing.markdown import markdown_html

# Stand for a sentence's ends and a citation's brackets while they are rendered. Being punctuation, they leave
# emphasis beside them intact.
_OPEN, _CLOSE, _CITE, _CITED = "\u2e0c", "\u2e0d", "\u2e22", "\u2e23"
_NO_STAND_INS = str.maketrans(_OPEN + _CLOSE + _CITE + _CITED, "‹›‹›")
_SENTENCE = re.compile(f"{_OPEN}([0-9]+){_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}?|{_CLOSE}")
_CITATION = re.compile(f"{_CITE}([0-9]+){_CITED}")
_TAG = re.compile("(<[^>]*>)")


def written_html(text: str, turn_id: int, passages: Sequence[str], sentences: Sequence[Sentence] = ()) -> str:
    """`text` has its marks resolved, and `passages` are the texts of its sources."""
    letters = list(text.translate(_NO_STAND_INS))
    for _, end, (n, *_) in find_marks(text, len(passages), copied_marks(passages)):
        if text.endswith(f"[{n}]", 0, end):
            letters[end - len(f"[{n}]")], letters[end - 1] = _CITE, _CITED
    for number, sentence in enumerate(sentences):
        if "start" in sentence and sentence["start"] < sentence["end"]:
            letters[sentence["start"]] = f"{_OPEN}{number}{_OPEN}{letters[sentence['start']]}"
            letters[sentence["end"] - 1] += _CLOSE
    html = _CITATION.sub(lambda found: _link(turn_id, int(found[1])), markdown_html("".join(letters)))
    return _SENTENCE.sub(lambda found: _sentence_html(sentences[int(found[1])], found[2]) if found[1] else "", html)


def quoted_html(quotes: Sequence[QuotedText], turn_id: int) -> str:
    """A quote is shown letter for letter, so that a path's backslashes and asterisks survive."""
    return "".join(
        (quote["heading"] and f'<p class="quote-heading">{escape(quote["heading"])}</p>')
        + f'<blockquote class="quote">{escape(quote["text"])} {_link(turn_id, quote["n"])}'
        + (f' <span class="dated">as of {escape(quote["date"])}</span>' if quote["date"] else "")
        + "</blockquote>"
        for quote in quotes
    )


def plain_html(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def source_path(turn_id: int, n: int) -> str:
    return f"/turns/{turn_id}/sources/{n}"


def _sentence_html(sentence: Sentence, html: str) -> str:
    data = {"reason": sentence.get("reason"), "source": sentence.get("source"), "evidence": sentence.get("evidence")}
    attributes = "".join(f' data-{name}="{escape(str(value))}"' for name, value in data.items() if value)
    opening = (
        f'<span class="sentence {"supported" if sentence["supported"] else "unsupported"}" tabindex="0"{attributes}>'
    )
    pieces = [html] if _is_balanced(html) else _TAG.split(html)
    texts = [at for at in range(0, len(pieces), 2) if pieces[at].strip()]
    for at in texts:
        pieces[at] = f"{opening}{pieces[at]}</span>"
    if texts and not sentence["supported"]:
        pieces[-1] += '<span class="sentence-flag">Check this</span>'
    return "".join(pieces)


def _is_balanced(html: str) -> bool:
    depths = list(accumulate((-1 if "</" in tag else 1 for tag in _TAG.findall(html) if tag != "<br>"), initial=0))
    return min(depths) == depths[-1] == 0


def _link(turn_id: int, n: int) -> str:
    return f'<a class="cite" href="{source_path(turn_id, n)}" data-n="{n}" aria-label="Source {n}">{n}</a>'
