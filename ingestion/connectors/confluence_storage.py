"""Confluence's storage format, XHTML with `ac:` macros, as plain HTML."""

import re
from html import escape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingestion.parsers.html.fragments import as_html

_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_PARAGRAPH = re.compile(r"<(/?)p(?=[\s>])")
_LABELLED = {"info", "note", "tip", "warning"}
_BLOCKS = {"ac:rich-text-body", "ac:layout-cell", "ac:adf-content"}
_DROPPED = {"ac:parameter", "ac:placeholder", "ac:adf-attribute", "ac:adf-fallback", "ac:image", "ac:task-id"}
_DROPPED |= {"ac:task-uuid", "ac:task-status"}
_RENAMED = {
    "ac:p": "p",
    "ac:task-list": "ul",
    "ac:task": "li",
    "ac:plain-text-body": "pre",
    **dict.fromkeys(_BLOCKS, "div"),
}
_DEEPEST = 150


def storage_to_html(storage: str) -> str:
    """Macros that include other pages give nothing, since those pages may be restricted."""
    # An HTML parser knows neither CDATA nor self-closed tags; an XML one knows none of the entities used here.
    markup = as_html(_CDATA.sub(lambda match: escape(match[1]), storage))
    markup = _PARAGRAPH.sub(
        r"<\1ac:p", markup
    )  # or it would close a macro that stands in a <p> at the macro's first block
    body = LexborHTMLParser(f"<body>{markup}").body
    return _inner(body, 0) if body else ""


def _inner(node: LexborNode, depth: int) -> str:
    if depth > _DEEPEST:
        return escape(node.text(separator=" "))
    return "".join(_outer(child, depth + 1) for child in node.iter(include_text=True))


def _outer(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    if not node.is_element_node or tag in _DROPPED:
        return escape(node.text_content or "") if node.is_text_node else ""
    inner = _inner(node, depth)
    if tag == "ac:structured-macro":
        return _macro(node, inner)
    if tag == "ac:link" and not inner.strip():
        names = (each.attributes.get("ri:content-title") or each.attributes.get("ri:filename") for each in node.iter())
        return escape(next(filter(None, names), ""))
    if tag == "ac:emoticon":  # a tick or a cross can be all that a table's cell says
        return escape(node.attributes.get("ac:emoji-fallback") or f"({node.attributes.get('ac:name')})")
    if tag == "time":
        return inner or escape(node.attributes.get("datetime") or "")
    if ":" in (tag := _RENAMED.get(tag, tag)):
        return inner
    attributes = "".join(f' {name}="{escape(value or "")}"' for name, value in node.attributes.items())
    return f"<{tag}{attributes}>" + ("" if tag == "br" else f"{inner}</{tag}>")


def _macro(node: LexborNode, inner: str) -> str:
    name = node.attributes.get("ac:name") or ""
    parameters = {each.attributes.get("ac:name"): each.text() for each in node.iter() if each.tag == "ac:parameter"}
    if name in {"status", "jira"}:
        return escape(parameters.get("title") or parameters.get("key") or "")
    if parameters.get("hidden") == "true" or not inner.strip():
        return ""
    label = parameters.get("title") or (f"{name.title()}:" if name in _LABELLED else "")
    return (f"<p>{escape(label)}</p>" if label else "") + inner
