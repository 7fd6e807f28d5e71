"""Every write to collections and their grants. A change of readers writes nothing to the index."""

from collections.abc import Iterable

from django.db import transaction

from assistant.audit.models import Action
from assistant.audit.record import record
from assistant.documents.access import access_collection, managed_collections
from assistant.documents.actions import request_sync
from assistant.documents.models import Collection, CollectionGrant
from assistant.errors import UserError
from assistant.jobs.locks import in_tenant_transaction
from assistant.tenants.access import EVERYONE, checked_principals, require_admin, require_manager
from assistant.tenants.actions import checked_name
from assistant.tenants.models import Member

DEFAULT_NAME = "General"


@transaction.atomic
def default_collection(actor: Member) -> Collection:
    """Starts out shared with the whole tenant."""
    require_manager(actor)
    collection, created = Collection.objects.get_or_create(
        tenant_id=actor.tenant_id, is_default=True, defaults={"name": DEFAULT_NAME}
    )
    if created:
        collection.grants.create(principal=EVERYONE)
    return collection


def collection_named(name: str, *, actor: Member) -> Collection | None:
    default_collection(actor)  # it claims its name first
    wanted = checked_name(name, "collection").casefold()
    return next((each for each in managed_collections(actor) if each.name.casefold() == wanted), None)


@in_tenant_transaction
def save_collection(
    name: str, principals: Iterable[str], *, actor: Member, collection_id: int | None = None
) -> Collection:
    """Create or change a collection. With no principals it is for admins only."""
    require_admin(actor)
    if collection_id is None:
        collection = Collection(tenant_id=actor.tenant_id)
    else:
        collection = access_collection(actor, collection_id)
    if (namesake := collection_named(name, actor=actor)) and namesake.id != collection_id:
        raise UserError(f"There is already a collection called {namesake.name}.")
    collection.name = checked_name(name, "collection")
    collection.save(update_fields=None if collection_id is None else ["name"])
    grants = [CollectionGrant.to(each, collection_id=collection.id) for each in checked_principals(actor, principals)]
    collection.grants.all().delete()
    CollectionGrant.objects.bulk_create(grants)
    readers = sorted(grant.principal for grant in grants)
    record(Action.COLLECTION_SAVED, actor, collection=collection.id, name=collection.name, readers=readers)
    return collection


@in_tenant_transaction
def mark_collection(collection_id: int, *, customer_safe: bool, actor: Member) -> None:
    require_admin(actor)
    collection = access_collection(actor, collection_id)
    if collection.customer_safe != customer_safe:
        collection.customer_safe = customer_safe
        collection.save(update_fields=["customer_safe"])
        request_sync(
            actor.tenant_id, list(collection.documents.filter(customer_safe=None).values_list("id", flat=True))
        )
        record(Action.COLLECTION_MARKED, actor, collection=collection.id, customer_safe=customer_safe)


@in_tenant_transaction
def delete_collection(collection_id: int, *, actor: Member) -> None:
    require_admin(actor)
    collection = access_collection(actor, collection_id)
    if collection.is_default:
        raise UserError("The default collection cannot be deleted.")
    if collection.documents.filter(deleted=False).exists():
        raise UserError(f"{collection.name} still holds documents. Move or delete them first.")
    collection.documents.filter(deleted=True).update(collection=default_collection(actor))  # until their job has run
    record(Action.COLLECTION_DELETED, actor, collection=collection.id, name=collection.name)
    collection.delete()
