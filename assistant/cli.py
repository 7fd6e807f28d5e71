"""The `footnote` command."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "assistant.settings"
    try:
        import assistant.settings  # noqa: F401  Django would hide a bad setting behind "Unknown command"
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"Footnote cannot start: {error}")
    execute_from_command_line(["footnote", *sys.argv[1:]])
