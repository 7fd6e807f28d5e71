from typing import Any

from assistant.management.base import FootnoteCommand
from assistant.operations.reindex import reindex


class Command(FootnoteCommand):
    help = "Rebuild the index with the current settings, while the old one goes on answering."

    def run(self, **options: Any) -> None:
        index = reindex()
        self.stdout.write(f"The new index is live, with vectors of {index.model}.")
