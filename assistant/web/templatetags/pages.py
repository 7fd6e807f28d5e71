from django import template
from django.urls import reverse
from django.utils.html import escape, format_html, format_html_join

from assistant.documents.library import manages
from assistant.web.layout import Marked

register = template.Library()
register.filter(manages)


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, route: str, label: str, icon_name: str) -> str:
    url = reverse(route)
    current = "page" if context.request.path.startswith(url) else "false"
    return format_html('<a href="{}" aria-current="{}">{}{}</a>', url, current, icon(icon_name), label)


@register.simple_tag(takes_context=True)
def unfolded(context: template.RequestContext) -> str:
    """In the chat, the sidebar's sections fold away to leave room for the conversations."""
    return "" if context.request.path == "/" or context.request.path.startswith("/chat/") else "open"


@register.filter
def marked(text: Marked) -> str:
    return format_html("{}<mark>{}</mark>{}", *text) if text.inside else escape(text.before + text.after)


@register.filter
def cells(texts: list[Marked]) -> str:
    return format_html_join("", "<td>{}</td>", ([marked(text)] for text in texts))


@register.filter
def heading_rank(level: int) -> int:
    """The page's own title is the one h1."""
    return min(max(level, 2), 6)


@register.filter
def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))
