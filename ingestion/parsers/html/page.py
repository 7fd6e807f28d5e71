"""A web page: its content, without the site's menus, banners and footer."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingestion.draft import Draft
from ingestion.parsers.html.hidden import remove_unseen
from ingestion.parsers.html.walker import Walker
from ingestion.text import decode

_CONTROLS = (
    "nav, dialog, select, [role=navigation], [role=search], [role=dialog], [role=menu], [role=menubar], "
    ".breadcrumb, .breadcrumbs, .skip-link, .headerlink, .mw-editsection"
)
_MARGINS = (
    "header, header ul, footer, aside, [role=banner], [role=contentinfo], [role=complementary], "
    "#header, #footer, #sidebar, #nav, #menu, .footer, .sidebar, .navbar, "
    "div[id*=cookie-]:not(:has(h2, table)), [class*=cookie-banner]"
)
_CALLOUT = re.compile(r"\b(note|footnote|warning|tip|callout|admonition|alert|caution|important)", re.IGNORECASE)


def parse(data: bytes, draft: Draft) -> None:
    page = LexborHTMLParser(decode(data))
    if title := page.css_first("head > title"):
        draft.title = title.text()
    if page.body is None:
        return
    base = page.css_first("base[href]")
    remove_unseen(page)
    mains = [main for main in page.body.css("main, [role=main]") if main.text(strip=True)]
    content = mains[0] if len(mains) == 1 else page.body
    size = len(content.text(strip=True))
    surroundings = content.css(_CONTROLS) + [node for node in content.css(_MARGINS) if _is_furniture(node, size)]
    for node in surroundings:
        if node.mem_id != content.mem_id:
            node.decompose(recursive=False)
    if not content.css_first("h1") and len(outside := page.body.css("h1")) == 1:
        draft.heading(outside[0].text(), 1)
    Walker(draft, base=(base.attributes["href"] or "") if base else "").read(content)


def _is_furniture(node: LexborNode, page_size: int) -> bool:
    """An article has headers, footers and side notes of its own. The site's lie outside it, or are mostly links."""
    if node.css_first("h1, main") or _CALLOUT.search(node.attributes.get("class") or ""):
        return False
    size = len(node.text(strip=True))
    if sum(len(link.text(strip=True)) for link in node.css("a")) * 2 > size:
        return True
    ancestor = node.parent
    while ancestor is not None and ancestor.is_element_node:
        if ancestor.tag in ("main", "article", "section", "blockquote") or ancestor.attributes.get("role") == "main":
            return False
        ancestor = ancestor.parent
    return size < page_size
