"""Loads a backup into an empty install, of any kind and of the same or a later release."""

import json
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from assistant.documents.indexes import new_index
from assistant.documents.models import ChunkVector, Document, SearchIndex
from assistant.errors import UserError
from assistant.jobs.models import Job
from assistant.operations.backup import FORMAT, MANIFEST, stored_models, table_name
from assistant.operations.prepare import prepare_database
from assistant.operations.reindex import finish_indexing, request_all_documents, retire
from assistant.sources.models import Source
from assistant.sources.secrets import WrongKey, seal, unseal
from assistant.tenants.models import Tenant

BYTES_PER_INSERT = 4 * 1024**2


def restore_backup(source: Path) -> None:
    if tenants := ", ".join(Tenant.objects.values_list("name", flat=True)[:5]):
        raise UserError(f"This install is not empty: it holds {tenants}. Restore into a new data folder or database.")
    try:
        with zipfile.ZipFile(source) as archive:
            _load(archive, _manifest(archive))
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, json.JSONDecodeError) as error:
        raise UserError(f"{source} is not a whole Footnote backup ({error}). Nothing was restored.") from None
    finish_indexing()


def _manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(archive.read(MANIFEST))
    known = MigrationExecutor(connection).loader.graph.nodes
    if manifest["format"] != FORMAT or any(tuple(node) not in known for node in manifest["migrations"]):
        raise UserError("A newer Footnote made this backup. Upgrade, then restore it.")
    if damaged := archive.testzip():
        raise zipfile.BadZipFile(f"{damaged} is damaged")
    return manifest


def _load(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> None:
    for name in archive.namelist():
        if name.startswith("files/"):
            _put_file(archive, name)
    unused_indexes = list(SearchIndex.objects.all())
    # The empty tables go back to the backup's shape, so that the ordinary migrations upgrade its rows.
    targets = [tuple(node) for node in manifest["migrations"]]
    executor = MigrationExecutor(connection)
    try:
        for target in targets:
            MigrationExecutor(connection).migrate([target])
        _load_tables(archive, executor.loader.project_state(targets).apps)
    finally:
        prepare_database()
    with transaction.atomic():
        Document.objects.filter(id__in=manifest["deleted_meanwhile"]).update(deleted=True)
        Job.objects.update(holder="", lease_until=None, attempts=0, error="")
        _reseal_credentials(manifest["secret_key"])
        _replace_index()
        request_all_documents()
    for index in unused_indexes:
        retire(index)


def _put_file(archive: zipfile.ZipFile, member: str) -> None:
    name = member.removeprefix("files/")
    default_storage.delete(name)  # left by an interrupted restore; saving beside it would change the name
    with archive.open(member) as file:
        default_storage.save(name, File(file))


@transaction.atomic
def _load_tables(archive: zipfile.ZipFile, registry: Apps) -> None:
    models = stored_models(registry)
    for model in models:
        model._base_manager.all().delete()  # a server that has been started has a set-up link and an index row
    for model in models:
        _load_table(archive, model)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _load_table(archive: zipfile.ZipFile, model: type[Model]) -> None:
    fields = model._meta.concrete_fields
    with archive.open(table_name(model)) as table:
        while lines := table.readlines(BYTES_PER_INSERT):
            rows = map(json.loads, lines)
            model._base_manager.bulk_create(
                model(**{field.attname: field.to_python(row[field.attname]) for field in fields}) for row in rows
            )


def _reseal_credentials(their_key: str) -> None:
    for source in Source.objects.exclude(credentials=""):
        with suppress(WrongKey):  # unreadable before the backup too; the source asks for them again
            source.credentials = seal(unseal(source.credentials, secret_key=their_key))
            source.save(update_fields=["credentials"])


def _replace_index() -> None:
    """The restored rows name the other install's index, which is not ours to touch. Only its model carries over."""
    theirs = SearchIndex.objects.order_by("-state").first()  # "live" before "building"
    SearchIndex.objects.all().delete()
    if theirs:
        ChunkVector.objects.exclude(model=theirs.model).delete()
        new_index(SearchIndex.State.LIVE, theirs.model, theirs.dimensions)
