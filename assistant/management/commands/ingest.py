import sys
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from assistant.documents.collections import collection_named, default_collection, save_collection
from assistant.documents.folders import FolderImport, find_files
from assistant.documents.models import Collection
from assistant.documents.uploads import Change
from assistant.documents.waiting import importing
from assistant.management.base import FootnoteCommand
from assistant.tenants.access import built_in_admin
from assistant.tenants.actions import ensure_tenant
from assistant.tenants.models import Member


class Command(FootnoteCommand):
    help = "Import files and folders. Run again, it skips what is unchanged."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", metavar="PATH", help="a file or a folder")
        parser.add_argument("--tenant", required=True, metavar="T", help="the company; made if it is missing")
        parser.add_argument("--collection", metavar="C", help="made if it is missing, for admins only")

    def run(self, **options: Any) -> None:
        files = find_files([Path(path) for path in options["paths"]])
        actor = built_in_admin(ensure_tenant(options["tenant"]))
        job = FolderImport(self._collection(options["collection"], actor), actor)
        with importing(actor.tenant_id):
            for file in tqdm(files, desc="Reading", unit="file", file=sys.stderr, mininterval=0.5):
                job.add(file)
        self._report(job)

    def _collection(self, name: str | None, actor: Member) -> Collection:
        if name is None:
            return default_collection(actor)
        collection = collection_named(name, actor=actor) or save_collection(name, [], actor=actor)
        if not collection.grants.exists():
            self.stdout.write(f"The collection {collection.name} is for admins only until you share it in Collections.")
        return collection

    def _report(self, job: FolderImport) -> None:
        report = job.report()
        for path, change in report.changes.items():
            if change == Change.REPLACED:
                self.stdout.write(f"Replaced {path}")
        for line in report.skipped:
            self.note(f"Skipped {line}")
        for line in report.notices:
            self.note(f"Read in part: {line}")
        for line in report.failures:
            self.stderr.write(f"Failed: {line}")
        counts = Counter(report.changes.values())
        summary = ", ".join(f"{counts[change]} {change}" for change in Change)
        self.stdout.write(f"{summary}, {len(report.skipped)} skipped, {len(report.failures)} failed.")
        if report.failures:
            raise CommandError(f"{len(report.failures)} of the files could not be imported.")
