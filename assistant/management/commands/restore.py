from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from assistant.documents.models import Document
from assistant.management.base import FootnoteCommand
from assistant.operations.restore import restore_backup
from assistant.tenants.models import Tenant


class Command(FootnoteCommand):
    help = "Load a backup into an empty install."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def run(self, **options: Any) -> None:
        restore_backup(options["file"])
        self.stdout.write(f"Restored {Document.objects.count()} documents of {Tenant.objects.count()} tenants.")
