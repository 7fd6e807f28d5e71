"""What a member may open of a document: its versions, files and pictures."""

from assistant.documents.access import NO_SUCH_DOCUMENT, access_document
from assistant.documents.library import manages
from assistant.documents.models import Picture, Version
from assistant.errors import NotFound
from assistant.tenants.access import one_of
from assistant.tenants.models import Member


def access_version(member: Member, document_id: int, version_id: int) -> Version:
    """Only its managers open other versions: a replacement may have taken something out on purpose."""
    document = access_document(member, document_id)
    versions = document.versions.all()
    if not manages(member, document):
        versions = versions.filter(id=document.current_id or 0)
    return one_of(versions, version_id, NO_SUCH_DOCUMENT)


def access_picture(member: Member, document_id: int, version_id: int, picture_id: int) -> Picture:
    return one_of(access_version(member, document_id, version_id).pictures.all(), picture_id, NO_SUCH_DOCUMENT)


def file_of(version: Version) -> bytes:
    try:
        with version.file.open("rb") as file:
            return file.read()
    except FileNotFoundError:
        raise NotFound("The stored copy of this file is missing. Ask an admin to upload it again.") from None
