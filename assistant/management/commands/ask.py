import asyncio
from typing import Any

from django.core.management.base import CommandParser

from assistant.chat.answers import checked_question, find_sources, whole_answer
from assistant.chat.models import Turn
from assistant.chat.present import present_answer
from assistant.management.base import FootnoteCommand, acting_member, add_member_arguments
from retrieval.types import Question


class Command(FootnoteCommand):
    help = "Answer one question, with citations."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("question", metavar="QUESTION")
        add_member_arguments(parser)
        parser.add_argument("--json", action="store_true", help="print JSON only")

    def run(self, **options: Any) -> None:
        member = acting_member(options["tenant"], options["user"])
        findings = find_sources(member, Question(checked_question(options["question"])))
        answer = asyncio.run(whole_answer(findings))
        reply = present_answer(findings, answer)
        if options["json"]:
            self.print_json(reply)
            return
        if reply["uncertain"]:
            self.stdout.write("Uncertain: check the sources before you pass this on.\n\n")
        if reply["degraded"]:
            self.stdout.write("Part of the search failed, so a better answer may exist.\n\n")
        self.stdout.write(f"{answer.text}\n\n")
        for source in reply["citations"]:
            page = f", page {source['page']}" if source["page"] else ""
            self.stdout.write(f"[{source['n']}] {source['title']} ({source['file']}{page})")
        if answer.kind == Turn.Kind.DECLINED and reply["passages"]:
            nearest = list(dict.fromkeys(passage["file"] for passage in reply["passages"]))[:3]
            self.stdout.write(f"Nearest documents: {', '.join(nearest)}")
