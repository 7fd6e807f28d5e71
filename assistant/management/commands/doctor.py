from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandError, CommandParser

from assistant.management.base import FootnoteCommand
from assistant.operations.doctor import examine


class Command(FootnoteCommand):
    help = "Check the services, the models, the LLM and the index, and say how to mend what is broken."
    needs_database = False  # it is the first check

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print JSON only")

    def run(self, **options: Any) -> None:
        findings = []
        for finding in examine():
            findings.append(finding)
            if not options["json"]:
                self.stdout.write(f"{finding.status:6} {finding.check:8}  {finding.detail} {finding.remedy}".rstrip())
        if options["json"]:
            self.print_json({"checks": [asdict(finding) for finding in findings]})
        if broken := [finding.check for finding in findings if finding.status == "broken"]:
            raise CommandError(f"Broken: {', '.join(broken)}.")
