"""Answers as HTML. A document can steer the model, so nothing it writes may load, run or link to anything."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from assistant.chat.answers import QuotedText

_MARK = re.compile(r"\[([1-9][0-9]{0,2})\]")


def written_html(text: str, turn_id: int, source_count: int) -> str:
    return _markdown.render(text, {"turn_id": turn_id, "source_count": source_count})


def quoted_html(quotes: Sequence[QuotedText], turn_id: int) -> str:
    """A quote is shown letter for letter, so that a path's backslashes and asterisks survive."""
    return "".join(
        f'<blockquote class="quote">{escape(quote["text"])} {_link(turn_id, quote["n"])}'
        + (f' <span class="dated">as of {escape(quote["date"])}</span>' if quote["date"] else "")
        + "</blockquote>"
        for quote in quotes
    )


def plain_html(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def source_path(turn_id: int, n: int) -> str:
    return f"/turns/{turn_id}/sources/{n}"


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
