from typing import Any

from django.core.management.base import CommandParser

from assistant.management.base import FootnoteCommand, acting_member, add_member_arguments
from assistant.tenants.tokens import make_token


class Command(FootnoteCommand):
    help = "Print a new API token. An admin can revoke it on the API tokens page."

    def add_arguments(self, parser: CommandParser) -> None:
        add_member_arguments(parser)
        parser.add_argument("--name", default="Command line", help="what the API tokens page calls it")
        parser.add_argument("--read-only", action="store_true", help="let it search, ask and read, but change nothing")
        parser.add_argument("--days", type=int, metavar="N", help="let it expire after this many days")

    def run(self, **options: Any) -> None:
        actor = acting_member(options["tenant"], options["user"])
        self.stdout.write(
            make_token(options["name"], actor=actor, read_only=options["read_only"], days=options["days"])
        )
