"""Who may read which document. Lists, pages and searches all use these rules."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from assistant.documents.models import Collection, CollectionGrant, Document, DocumentGrant
from assistant.errors import NotFound
from assistant.tenants.access import ADMINS, one_of, principals_of, require_admin
from assistant.tenants.models import Member
from retrieval.types import Scope

NO_SUCH_DOCUMENT = "This document does not exist, or it is not shared with you."


class Reader:
    """A member's access at one moment. Make a new one for each request or question."""

    def __init__(self, member: Member) -> None:
        self._tenant_id = member.tenant_id
        self._principals = principals_of(member)

    def documents(self) -> QuerySet[Document]:
        documents = Document.objects.filter(tenant_id=self._tenant_id, deleted=False)
        if ADMINS in self._principals:
            return documents
        granted = DocumentGrant.objects.filter(principal__in=self._principals).values("document_id")
        return documents.filter(
            Q(follows_collection=True, collection_id__in=self._collection_grants().values("collection_id"))
            | Q(follows_collection=False, id__in=granted),
            hidden=False,
        )

    def scope(self) -> Scope:
        """The same rule in the index's terms. It names collections, so sharing one rewrites no chunk."""
        collections = map(_collection_principal, self._collection_grants().values_list("collection_id", flat=True))
        return Scope(tenant_id=self._tenant_id, principals=self._principals.union(collections), required=frozenset())

    def _collection_grants(self) -> QuerySet[CollectionGrant]:
        return CollectionGrant.objects.filter(collection__tenant_id=self._tenant_id, principal__in=self._principals)


def index_labels(document: Document) -> frozenset[str]:
    """What the document's chunks carry in the index. With no label, no scope matches."""
    if document.archived or document.hidden or document.deleted:
        return frozenset()
    if document.follows_collection:
        return frozenset({ADMINS, _collection_principal(document.collection_id)})
    return frozenset({ADMINS, *(grant.principal for grant in document.grants.all())})


def readable_documents(member: Member) -> QuerySet[Document]:
    return Reader(member).documents()


def access_document(member: Member, document_id: int) -> Document:
    return one_of(readable_documents(member).select_related("current", "latest"), document_id, NO_SUCH_DOCUMENT)


def managed_documents(actor: Member, document_ids: Iterable[int]) -> QuerySet[Document]:
    """All of these documents, for an admin to change, or an error."""
    require_admin(actor)
    wanted = set(document_ids)
    documents = readable_documents(actor).filter(id__in=wanted)
    if documents.count() != len(wanted):
        raise NotFound(NO_SUCH_DOCUMENT)
    return documents


def managed_collections(actor: Member) -> QuerySet[Collection]:
    require_admin(actor)
    return Collection.objects.filter(tenant_id=actor.tenant_id).order_by("-is_default", "name")


def access_collection(actor: Member, collection_id: int) -> Collection:
    return one_of(managed_collections(actor), collection_id, "This collection does not exist.")


def _collection_principal(collection_id: int) -> str:
    return f"collection:{collection_id}"
