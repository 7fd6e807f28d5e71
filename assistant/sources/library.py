"""What a source does to its own documents. Whatever an admin did to one of them stands."""

from dataclasses import replace
from pathlib import PurePosixPath

from django.db.models import Q, QuerySet

from assistant.documents.access import IS_CUSTOMER_SAFE
from assistant.documents.actions import (
    archive_documents,
    delete_documents,
    hide_documents,
    mark_documents,
    move_documents,
    share_documents,
)
from assistant.documents.arrivals import Upload
from assistant.documents.models import Collection, Document
from assistant.documents.paths import clean_path
from assistant.documents.uploads import Change, OnCollision, add_document
from assistant.errors import UserError
from assistant.sources.models import Item, Source
from assistant.tenants.access import EVERYONE, principal_names
from assistant.tenants.models import Member

# An upload over a synced page clears its origin. From then on the document is the admin's.
OWNED = Q(document__deleted=False, document__origin_url__gt="")


def owned_items(source: Source) -> QuerySet[Item]:
    return source.items.filter(OWNED)


def dismissed_items(source: Source) -> QuerySet[Item]:
    """Pages whose document an admin has deleted or replaced."""
    return source.items.exclude(state=Item.State.ABSENT).exclude(id__in=owned_items(source))


def owned_document(item: Item) -> Document | None:
    return Document.objects.filter(id=item.document_id or 0, deleted=False).exclude(origin_url="").first()


def set_state(items: QuerySet[Item], state: Item.State, actor: Member) -> None:
    """Show or hide the documents, as the state says."""
    changing = dict(items.filter(OWNED).exclude(state=state).values_list("id", "document_id"))
    if changing:
        hidden = state in {Item.State.WITHDRAWN, Item.State.HELD}
        hide_documents([each for each in changing.values() if each], hidden=hidden, actor=actor)
        Item.objects.filter(id__in=changing).update(state=state)


def withdraw(items: QuerySet[Item], actor: Member) -> None:
    set_state(items.exclude(state=Item.State.HELD), Item.State.WITHDRAWN, actor)


def remove(items: QuerySet[Item], actor: Member) -> int:
    """Delete the documents, but remember an admin's choices in case a page comes back."""
    _remember_marks(items)
    leaving = {item: item.document for item in items.filter(OWNED).select_related("document") if item.document}
    for item, document in leaving.items():
        if choice := _admins_choice(item, document):
            item.admins_choice = choice
            item.save(update_fields=["admins_choice"])
    if leaving:
        delete_documents([document.id for document in leaving.values()], actor=actor)
        forget(Item.objects.filter(id__in=[item.id for item in leaving]))
    return len(leaving)


def forget(items: QuerySet[Item]) -> None:
    """The pages count as new when they are next listed."""
    items.update(state=Item.State.ABSENT, document=None, stamp="", outline=None)


def place(item: Item, document: Document, collection: Collection, audience: str, actor: Member) -> None:
    """Follow a change in who may read the page, or in the collection that it belongs in."""
    this = Item.objects.filter(id=item.id)
    if audience and not item.audience:
        _remember_marks(this)
        mark_documents([document.id], customer_safe=False, actor=actor)
    if item.audience and item.audience != audience:
        remove(this, actor)  # its old versions were written for other readers, so it starts afresh
    elif not _is_rearranged(item, document):
        try:
            move_documents([document.id], collection.id, adopt_access=True, actor=actor)
        except UserError:  # another document has its path there
            remove(this, actor)
    elif audience:
        _narrow(document, _readers(document), collection, actor)
    this.update(collection=collection, audience=audience)


def create(item: Item, upload: Upload, collection: Collection, actor: Member) -> Document:
    safe = item.source.customer_safe and not item.audience and not item.marked_internal
    upload = replace(upload, customer_safe=safe)
    document, change = add_document(collection, _at_free_path(upload, item, collection), OnCollision.ASK, actor=actor)
    if change != Change.ADDED:
        raise UserError(f"{collection.name} already has a {document.path}.")
    choice = item.admins_choice or {}
    if "archived" in choice:
        archive_documents([document.id], archived=True, actor=actor)
    if "readers" in choice:
        _narrow(document, set(choice["readers"]), collection, actor)
    return document


def update(document: Document, upload: Upload, actor: Member) -> Change:
    return add_document(document.collection, replace(upload, path=document.path), OnCollision.REPLACE, actor=actor)[1]


def mark(source: Source, customer_safe: bool, actor: Member) -> None:
    """Change the source's mark, and that of the pages which still carry it."""
    _remember_marks(source.items.all())
    same = owned_items(source).filter(audience="", marked_internal=False, document__customer_safe=not customer_safe)
    ids = [each for each in same.values_list("document_id", flat=True) if each]
    mark_documents(ids, customer_safe=customer_safe, actor=actor)
    source.customer_safe = customer_safe
    source.save(update_fields=["customer_safe"])


def _remember_marks(items: QuerySet[Item]) -> None:
    """An admin's "internal" shows only while the source says otherwise, so it is noted before that changes."""
    unrestricted = items.filter(OWNED, audience="")
    safe = Q(document__in=Document.objects.filter(IS_CUSTOMER_SAFE, id__in=unrestricted.values("document_id")))
    unrestricted.filter(safe, marked_internal=True).update(marked_internal=False)
    unrestricted.filter(~safe, source__customer_safe=True).update(marked_internal=True)


def _at_free_path(upload: Upload, item: Item, collection: Collection) -> Upload:
    path = PurePosixPath(clean_path(upload.path))
    if collection.documents.filter(path=str(path), deleted=False).exists():
        path = path.with_stem(f"{path.stem} ({item.id})")
    return replace(upload, path=str(path))


def _admins_choice(item: Item, document: Document) -> dict[str, object]:
    choice: dict[str, object] = {"readers": sorted(_readers(document))} if _is_rearranged(item, document) else {}
    if document.archived:
        choice["archived"] = True
    return choice


def _is_rearranged(item: Item, document: Document) -> bool:
    return not document.follows_collection or document.collection_id != item.collection_id


def _readers(document: Document) -> set[str]:
    grants = document.collection.grants if document.follows_collection else document.grants
    return set(grants.values_list("principal", flat=True))


def _narrow(document: Document, chosen: set[str], collection: Collection, actor: Member) -> None:
    """Share it with those whom both an admin's choice and the collection allow."""
    allowed = set(collection.grants.values_list("principal", flat=True))
    both = allowed if EVERYONE in chosen else chosen if EVERYONE in allowed else chosen & allowed
    share_documents([document.id], principal_names(actor).keys() & both, actor=actor)
