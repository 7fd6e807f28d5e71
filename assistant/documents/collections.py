"""Every write to collections and their grants. None of them touches the index."""

from collections.abc import Iterable

from django.db import transaction

from assistant.documents.access import access_collection, managed_collections
from assistant.documents.models import Collection, CollectionGrant
from assistant.errors import UserError
from assistant.tenants.access import EVERYONE, checked_principals, require_admin
from assistant.tenants.actions import checked_name
from assistant.tenants.models import Member

DEFAULT_NAME = "General"


@transaction.atomic
def default_collection(actor: Member) -> Collection:
    """Starts out shared with the whole tenant."""
    require_admin(actor)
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


@transaction.atomic
def save_collection(
    name: str, principals: Iterable[str], *, actor: Member, collection_id: int | None = None
) -> Collection:
    """Create or change a collection. With no principals it is for admins only."""
    if collection_id is None:
        collection = Collection(tenant_id=actor.tenant_id)
    else:
        collection = access_collection(actor, collection_id)
    if (namesake := collection_named(name, actor=actor)) and namesake.id != collection_id:
        raise UserError(f"There is already a collection called {namesake.name}.")
    collection.name = checked_name(name, "collection")
    collection.save()
    grants = [CollectionGrant.to(each, collection_id=collection.id) for each in checked_principals(actor, principals)]
    collection.grants.all().delete()
    CollectionGrant.objects.bulk_create(grants)
    return collection


@transaction.atomic
def delete_collection(collection_id: int, *, actor: Member) -> None:
    collection = access_collection(actor, collection_id)
    if collection.is_default:
        raise UserError("The default collection cannot be deleted.")
    if collection.documents.filter(deleted=False).exists():
        raise UserError(f"{collection.name} still holds documents. Move or delete them first.")
    collection.documents.filter(deleted=True).update(collection=default_collection(actor))  # until their job has run
    collection.delete()
