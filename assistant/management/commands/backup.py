from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from assistant.management.base import FootnoteCommand
from assistant.operations.backup import write_backup


class Command(FootnoteCommand):
    help = "Write all that users have stored into one file. Footnote may keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def run(self, **options: Any) -> None:
        missing = write_backup(options["file"])
        self.stdout.write(f"Wrote {options['file']}. It holds every document and the secret key, so keep it safe.")
        if missing:
            raise CommandError(f"The backup has the text but not the lost originals of: {', '.join(missing)}")
