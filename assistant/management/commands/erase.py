from typing import Any

from django.core.management.base import CommandParser

from assistant.errors import UserError
from assistant.management.base import FootnoteCommand, acting_member
from assistant.operations.erase import erase_member, erase_tenant
from assistant.tenants.actions import normal_email
from assistant.tenants.models import Member


class Command(FootnoteCommand):
    help = "Erase a member with their conversations, or a whole tenant with its files and index entries."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--tenant", required=True, metavar="T", help="the company")
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--member", metavar="EMAIL", help="erase this member")
        what.add_argument("--everything", action="store_true", help="erase the whole tenant; this cannot be undone")

    def run(self, **options: Any) -> None:
        actor = acting_member(options["tenant"])
        if options["everything"]:
            erase_tenant(actor.tenant)
            self.stdout.write(f"Erased {actor.tenant.name}.")
            return
        people = actor.tenant.members.exclude(kind=Member.Kind.BUILT_IN)
        if (member := people.filter(email=normal_email(options["member"])).first()) is None:
            raise UserError(f"{actor.tenant.name} has no member {options['member']}.")
        erase_member(member.id, actor=actor)
        self.stdout.write(f"Erased {member.email}.")
