"""Every change that an admin makes to a source."""

import json
from datetime import timedelta

from django.utils import timezone

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.documents.access import access_collection
from assistant.documents.models import Document
from assistant.errors import UserError
from assistant.jobs.locks import in_tenant_transaction
from assistant.sources import library
from assistant.sources.access import access_source, managed_sources, restricted_collections
from assistant.sources.intake import Outcome
from assistant.sources.models import Item, Source
from assistant.sources.openness import closed_to_visitors
from assistant.sources.schedule import job_of, schedule
from assistant.sources.secrets import seal
from assistant.tenants.access import one_of, require_admin
from assistant.tenants.models import Member
from ingestion.connectors import Skip, SourceError
from ingestion.connectors.confluence import space_key
from ingestion.connectors.http import parse_url

Credentials = dict[str, str]


def checked_url(kind: str, address: str) -> str:
    if (url := parse_url(address if "://" in address else f"https://{address.strip()}")) is None or "%" in url.host:
        raise UserError("Give an http:// or https:// address, with no user name or password in it.")
    if kind == Source.Kind.CONFLUENCE:
        try:
            url = url.copy_with(path=f"/wiki/spaces/{space_key(url)}", query=None)
        except SourceError as error:
            raise UserError(str(error)) from None
    return str(url)


@in_tenant_transaction
def add_source(
    kind: str, address: str, collection_id: int, hours: int, credentials: Credentials | None = None, *, actor: Member
) -> Source:
    """The first run starts at once."""
    require_admin(actor)
    collection, url = access_collection(actor, collection_id), checked_url(kind, address)
    if managed_sources(actor).filter(kind=kind, url=url, collection=collection).exists():
        raise UserError(f"This source already syncs into {collection.name}.")
    if kind == Source.Kind.CONFLUENCE and not credentials:
        raise UserError("Confluence needs an account's email and its API token.")
    source = Source(tenant_id=actor.tenant_id, kind=kind, url=url, collection=collection, hours=hours)
    source.credentials = seal(json.dumps(credentials)) if credentials else ""
    _run_soon(source)
    record(Action.SOURCE_SAVED, actor, source=source.id, collection=collection.id)
    return source


@in_tenant_transaction
def change_source(
    source_id: int, collection_id: int, hours: int, credentials: Credentials | None = None, *, actor: Member
) -> None:
    """With no new credentials, the saved ones stay."""
    source = access_source(actor, source_id)
    needs_run = bool(credentials) or collection_id != source.collection_id
    source.collection = access_collection(actor, collection_id)
    if credentials:
        source.credentials = seal(json.dumps(credentials))
    if hours != source.hours and not (source.next_run and source.next_run <= timezone.now()):
        last = source.runs.order_by("id").last()
        source.next_run = last.started + timedelta(hours=hours) if last and hours else None
    source.hours = hours
    if needs_run:
        source.next_run = timezone.now()
    source.save()
    schedule(source)
    record(Action.SOURCE_SAVED, actor, source=source.id, collection=collection_id, new_credentials=bool(credentials))


@in_tenant_transaction
def mark_source(source_id: int, *, customer_safe: bool, actor: Member) -> None:
    """Restricted pages stay internal, and a page that an admin has marked keeps its mark."""
    source = access_source(actor, source_id)
    if customer_safe != source.customer_safe:
        library.mark(source, customer_safe, actor)
        record(Action.SOURCE_SAVED, actor, source=source.id, customer_safe=customer_safe)


@in_tenant_transaction
def sync_now(source_id: int, *, actor: Member) -> None:
    _run_soon(access_source(actor, source_id))


@in_tenant_transaction
def map_audience(source_id: int, audience_id: int, collection_id: int | None, *, actor: Member) -> None:
    source = access_source(actor, source_id)
    audience = one_of(source.audiences.all(), audience_id, "This segment or page tree does not exist.")
    if collection_id == audience.collection_id:
        return
    if collection_id is not None:
        collection = access_collection(actor, collection_id)
        if collection not in restricted_collections(actor):
            raise UserError(
                f"{collection.name} is shared with everyone. Restricted pages need a restricted collection."
            )
    audience.collection_id = collection_id
    audience.save()
    record(Action.SOURCE_SAVED, actor, source=source.id, audience=audience.key, collection=collection_id)
    # Their old readers lose them now, even if the source is away.
    library.withdraw(source.items.filter(audience=audience.key), actor)
    _run_soon(source)


@in_tenant_transaction
def accept_losses(source_id: int, *, actor: Member) -> None:
    """Delete the held pages that are gone, and take in those that were rewritten."""
    source = access_source(actor, source_id)
    held = source.items.filter(state=Item.State.HELD)
    library.remove(held.exclude(outcome=Outcome.DOUBTFUL), actor)
    if held.update(outline=None):
        library.set_state(held, Item.State.WITHDRAWN, actor)
        _run_soon(source)


@in_tenant_transaction
def keep_held(source_id: int, *, actor: Member) -> None:
    """Show the held pages again as they were. Those that the source has closed to their readers stay hidden."""
    held = access_source(actor, source_id).items.filter(state=Item.State.HELD)
    library.set_state(held.exclude(outcome__in=[Skip.RESTRICTED, Skip.DRAFT]), Item.State.KEPT, actor)


@in_tenant_transaction
def hold_kept(source_id: int, *, actor: Member) -> None:
    library.set_state(access_source(actor, source_id).items.filter(state=Item.State.KEPT), Item.State.HELD, actor)


@in_tenant_transaction
def bring_back(source_id: int, *, actor: Member) -> None:
    """Sync again the pages whose documents an admin deleted or replaced."""
    source = access_source(actor, source_id)
    library.forget(library.dismissed_items(source))
    _run_soon(source)


@in_tenant_transaction
def delete_source(source_id: int, *, keep_documents: bool, actor: Member) -> None:
    """Hidden documents go either way, since nothing could show them again."""
    source = access_source(actor, source_id)
    library.remove(source.items.filter(document__hidden=True) if keep_documents else source.items.all(), actor)
    job_of(source).delete()  # a run under way loses its lease
    record(Action.SOURCE_DELETED, actor, source=source.id)
    # Only its items know which addresses are closed, and a draft must not link to those.
    kept = source.items.exclude(document=None).values_list("document_id", flat=True)
    Document.objects.filter(id__in=closed_to_visitors(kept)).update(origin_url="")
    source.delete()


def _run_soon(source: Source) -> None:
    source.next_run = timezone.now()
    source.save()
    schedule(source)
