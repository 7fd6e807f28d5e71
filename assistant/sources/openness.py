"""Which synced pages a customer can open: those that Footnote itself read as any visitor would."""

from collections.abc import Iterable
from functools import lru_cache

from django.conf import settings
from httpx2 import URL

from assistant.sources.models import Item
from ingestion.connectors import SourceError
from ingestion.connectors.addresses import is_allowed, is_public, resolve


def closed_to_visitors(document_ids: Iterable[int]) -> set[int]:
    """Of these documents, the ones whose page took credentials, is restricted, or lies on a private network."""
    items = Item.objects.filter(document_id__in=set(document_ids))
    rows = items.values_list("document_id", "audience", "source__credentials", "source__url")
    return {document for document, audience, credentials, url in rows if audience or credentials or _is_private(url)}


def _is_private(address: str) -> bool:
    if not (allowed := settings.ALLOWED_PRIVATE_HOSTS):
        return False  # no other private host is ever read
    url = URL(address)
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        return is_allowed(url.host, port, allowed) or not _resolves_publicly(url.host, port)
    except SourceError:
        return True


@lru_cache(maxsize=1000)
def _resolves_publicly(host: str, port: int) -> bool:
    """The operator may have allowed the host by its address and not by its name."""
    return all(map(is_public, resolve(host, port)))
