"""Answers as HTML. A document can steer the model, so nothing it writes may load, run or link to anything."""

import re
from collections.abc import Sequence
from html import escape
from itertools import accumulate
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from assistant.chat.answers import QuotedText
from assistant.chat.sentences import Sentence

_MARK = re.compile(r"\[([1-9][0-9]{0,2})\]")
# Stand for a sentence's ends while it is rendered. Being punctuation, they leave emphasis beside them intact.
_OPEN, _CLOSE = "\u2e0c", "\u2e0d"
_NO_ENDS = str.maketrans(_OPEN + _CLOSE, "‹›")
_SENTENCE = re.compile(f"{_OPEN}([0-9]+){_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}?|{_CLOSE}")
_TAG = re.compile("(<[^>]*>)")


def written_html(text: str, turn_id: int, source_count: int, sentences: Sequence[Sentence] = ()) -> str:
    text = text.translate(_NO_ENDS)
    for number, sentence in reversed(list(enumerate(sentences))):
        if "start" in sentence:
            start, end = sentence["start"], sentence["end"]
            text = f"{text[:start]}{_OPEN}{number}{_OPEN}{text[start:end]}{_CLOSE}{text[end:]}"
    html = _markdown.render(text, {"turn_id": turn_id, "source_count": source_count})
    html = _TAG.sub(lambda tag: _SENTENCE.sub(r"\2", tag[0]), html)  # a fence's language ends up inside its tag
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


def _citation_rule(state: StateInline, silent: bool) -> bool:
    mark = _MARK.match(state.src, state.pos, state.posMax)
    if not mark or int(mark[1]) > state.env["source_count"]:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = _link(state.env["turn_id"], int(mark[1]))
    state.pos = mark.end()
    return True


def _table_cell(_renderer: Any, tokens: Any, at: int, *_: Any) -> str:
    return f"<{tokens[at].tag}>"  # without the inline style, which the pages' CSP forbids


# Starting from no rules at all, so that raw HTML, links, images and references are never parsed.
_markdown = MarkdownIt("zero", {"breaks": True}).enable(
    ["backticks", "blockquote", "emphasis", "escape", "fence", "heading", "hr", "list", "newline", "table"]
)
_markdown.inline.ruler.push("citation", _citation_rule)
_markdown.add_render_rule("th_open", _table_cell)
_markdown.add_render_rule("td_open", _table_cell)
