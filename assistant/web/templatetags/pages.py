from django import template
from django.urls import reverse
from django.utils.html import format_html

register = template.Library()


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>', name)


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, route: str, label: str, icon_name: str) -> str:
    url = reverse(route)
    current = "page" if context.request.path.startswith(url) else "false"
    return format_html('<a href="{}" aria-current="{}">{}{}</a>', url, current, icon(icon_name), label)
