"""What all of Footnote's commands share."""

import json
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from assistant.errors import UserError
from assistant.operations.prepare import prepare_database
from assistant.tenants.access import built_in_admin
from assistant.tenants.actions import normal_email, tenant_slug
from assistant.tenants.models import Member, Tenant
from ingestion.errors import ParseError
from retrieval.index import IndexUnavailable
from retrieval.models import ModelError

_DJANGO_OPTIONS = {"--version", "-v", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color"}


class FootnoteCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = _DJANGO_OPTIONS
    needs_database = True

    def run(self, **options: Any) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            if self.needs_database:
                prepare_database()
            self.run(**options)
        except (UserError, ParseError, IndexUnavailable, ModelError) as error:
            raise CommandError(str(error)) from error
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error
        except OSError as error:
            raise CommandError(f"{error.filename or 'Footnote'}: {error.strerror or error}") from error
        except KeyboardInterrupt:
            sys.exit(130)

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, indent=2))

    def note(self, message: str) -> None:
        self.stderr.write(message, style_func=str)


def add_member_arguments(parser: CommandParser) -> None:
    parser.add_argument("--tenant", required=True, metavar="T", help="the company")
    parser.add_argument("--user", metavar="EMAIL", help="act as this member, not as the built-in admin")


def acting_member(tenant_name: str, email: str | None = None) -> Member:
    if (tenant := Tenant.objects.filter(slug=tenant_slug(tenant_name)).first()) is None:
        known = ", ".join(Tenant.objects.order_by("slug").values_list("slug", flat=True)[:20]) or "none yet"
        raise UserError(f"There is no tenant called {tenant_name}. Tenants: {known}.")
    if email is None:
        return built_in_admin(tenant)
    people = tenant.members.exclude(kind=Member.Kind.BUILT_IN)
    if (member := people.filter(email=normal_email(email), is_active=True).first()) is None:
        raise UserError(f"{tenant.name} has no active member {email}.")
    return member
