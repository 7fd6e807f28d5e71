"""The part of Markdown that a model may use: nothing that loads or links, and nothing that swallows a word."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

# Not formatting: the underscores of `__init__.py`, the star of `2*3`, and the backslashes of `\\server\$share`.
_LITERAL = re.compile(r"_+|(?<=[0-9A-Za-z])\*(?=[0-9A-Za-z])|\\\\")
_PATH = re.compile(r"\\[0-9A-Za-z\\]|[A-Za-z]:\\")
_PATH_REACH = 80
_LANGUAGE = re.compile(r"[A-Za-z][\w+#-]{0,15}")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def markdown_html(text: str) -> str:
    tokens = _whole.parse(text)
    if _drops_text(tokens, re.split(r"\r\n?|\n", text)):
        tokens = _flat.parse(text)
    return str(_whole.renderer.render(tokens, _whole.options, {}))


def _drops_text(tokens: Sequence[Token], lines: Sequence[str]) -> bool:
    """The parser leaves out what is nested too deeply, and the cells of a row that is wider than its header."""
    columns = 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        is_body_row = token.type == "tr_open" and columns and token.map
        row = lines[token.map[0]].strip("> \t").removeprefix("|") if is_body_row and token.map else ""
        if token.level >= _whole.options["maxNesting"] - 2 or "".join(_CELL_BORDER.split(row)[columns:]).strip():
            return True
    return False


def _literal_rule(state: StateInline, silent: bool) -> bool:
    end = found.end() if (found := _LITERAL.match(state.src, state.pos, state.posMax)) else None
    if end is None and state.src[state.pos] == "\\":
        before = re.split(r"\s", state.src[max(state.pos - _PATH_REACH, 0) : state.pos])[-1]
        after = state.src[state.pos : state.pos + _PATH_REACH].split()[0]
        end = state.pos + 1 if _PATH.search(before + after) else None
    if end is None:
        return False
    if not silent:
        state.pending += state.src[state.pos : end]
    state.pos = end
    return True


def _table_cell(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    return f"<{tokens[at].tag}>"  # without the inline style, which the pages' CSP forbids


def _fence(_renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Words beside the opening fence are code too, unless they only name its language."""
    beside = tokens[at].info.strip()
    first_line = f"{beside}\n" if beside and not _LANGUAGE.fullmatch(beside) else ""
    return f"<pre><code>{escape(first_line + tokens[at].content)}</code></pre>\n"


def _parser(*blocks: str) -> MarkdownIt:
    """Starts from no rules at all, so that raw HTML, links, images and references are never parsed."""
    rules = ["backticks", "emphasis", "escape", "fence", "heading", "hr", "newline", *blocks]
    parser = MarkdownIt("zero", {"breaks": True}).enable(rules)
    parser.inline.ruler.before("escape", "literal", _literal_rule)
    for kind, render in {"th_open": _table_cell, "td_open": _table_cell, "fence": _fence}.items():
        parser.add_render_rule(kind, render)
    return parser


_whole, _flat = _parser("blockquote", "list", "table"), _parser()
