"""Brings the database up to date. Every command does this first, so there is no set-up or upgrade step."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from assistant.errors import UserError

_MIGRATION_LOCK = 0x666F6F74  # any number that all processes agree on


def prepare_database() -> None:
    with _one_process_at_a_time():
        executor = MigrationExecutor(connection)
        graph, applied = executor.loader.graph, executor.loader.applied_migrations
        if any(app in executor.loader.migrated_apps and (app, name) not in graph.nodes for app, name in applied):
            raise UserError("This database was last used by a newer Footnote. Upgrade this one.")
        if executor.migration_plan(graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True, stdout=sys.stderr)


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
