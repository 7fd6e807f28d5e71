"""How long matching and the leads' pages take at a busy company: python -m benchmarks.leads_scale [TURNS]"""

import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date
from itertools import product

import django

from benchmarks.formats import cpu_name

VERBS = ["reset", "replace", "return", "register", "clean", "update", "move", "rename", "share", "lock"]
THINGS = ["router", "camera", "doorbell", "switch", "speaker", "sensor", "hub", "plug", "bulb", "thermostat"]


def milliseconds(work: Callable[[], object], runs: int = 9) -> str:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times) * 1000:,.1f}"


def main(count: int) -> None:
    from django.core.management import call_command
    from django.test import Client

    from assistant.answers.actions import AnswerFields, save_answer
    from assistant.answers.match import match_verified
    from assistant.chat.models import Conversation, Reliance, Turn
    from assistant.documents.collections import default_collection
    from assistant.documents.models import Document
    from assistant.gaps.actions import catch_up
    from assistant.jobs.runner import Runner
    from assistant.tenants.access import built_in_admin
    from assistant.tenants.actions import ensure_member, ensure_tenant
    from assistant.tenants.models import Member

    call_command("migrate", verbosity=0)
    tenant, chance = ensure_tenant("Busy"), random.Random(1)
    lead = ensure_member("lead@busy.example", Member.Role.LEAD, actor=built_in_admin(tenant))
    questions = [
        f"How do I {verb} the {thing} {model}00?" for model, verb, thing in product(range(1, 21), VERBS, THINGS)
    ]
    rows = {"A turn, with no verified answers": milliseconds(lambda: match_verified(lead, questions[0]))}
    for question in questions[:500]:
        fields = AnswerFields(
            questions=[question], text=".", owner_id=lead.id, audience=["everyone"], review_on=date.max
        )
        save_answer(fields, actor=lead)
    rows["A turn that matches none of 500"] = milliseconds(lambda: match_verified(lead, questions[-1]))
    rows["A turn that matches one word for word"] = milliseconds(lambda: match_verified(lead, questions[0]))
    paraphrase = "Need help resetting the router 100"
    assert match_verified(lead, paraphrase)
    rows["A turn that matches one by its vector"] = milliseconds(lambda: match_verified(lead, paraphrase))

    collection = default_collection(lead)
    documents = Document.objects.bulk_create(
        Document(tenant=tenant, collection=collection, path=f"{n}.md") for n in range(count // 5)
    )
    conversations = Conversation.objects.bulk_create(Conversation(member=lead) for _ in range(count))
    turns = Turn.objects.bulk_create(
        Turn(
            conversation=conversation,
            message_id=str(conversation.id),
            question=chance.choice(questions),
            state=Turn.State.DONE,
            kind=Turn.Kind.DECLINED if chance.random() < 0.12 else Turn.Kind.WRITTEN,
            answer="word " * 150,
            rating=-1 if chance.random() < 0.03 else 0,
        )
        for conversation in conversations
    )
    Reliance.objects.bulk_create(Reliance(turn=turn, document=d) for turn in turns for d in chance.sample(documents, 4))
    rows["First visit to Gaps"] = milliseconds(lambda: catch_up(actor=lead), runs=1)
    rows["Grouping the whole backlog, in the background"] = milliseconds(Runner().run_until_idle, runs=1)
    client = Client(headers={"Host": "localhost"})
    client.force_login(lead)

    def get(url: str) -> None:
        assert client.get(url).status_code == 200

    for url in ["/gaps", "/gaps/1", "/feedback", "/verified"]:
        rows[f"`{url}`"] = milliseconds(lambda url=url: get(url))

    def one_more() -> None:
        conversations[0].turns.create(message_id=str(chance.random()), question="Why?", state="done", kind="declined")
        get("/gaps")

    rows["`/gaps`, with a new question to group"] = milliseconds(one_more)
    print(f"{count:,} turns, {tenant.gaps.count():,} gaps, on {cpu_name()}\n\n| Work | Median ms |\n|---|--:|")
    print("\n".join(f"| {work} | {taken} |" for work, taken in rows.items()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith("FOOTNOTE_")]:
            del os.environ[name]
        os.environ.update(FOOTNOTE_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="assistant.settings")
        django.setup()
        main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
