"""An embedded install on a disk that really fills. Each failure names the cause, and room is the only cure needed."""

import threading
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from tests.faults.disk import filled, small_disk
from tests.faults.target import TENANT, Target
from tests.faults.verdict import breaches
from tests.faults.workload import Workload
from tests.stack.admin import Admin
from tests.stack.documents import manual
from tests.stack.processes import wait_until

CAUSE = "disk is full"


@pytest.fixture
def disk(tmp_path, cleanup):
    return cleanup.enter_context(small_disk(tmp_path / "disk", 64))


@pytest.fixture
def workload(tmp_path, disk, cleanup, llm):
    workload = Workload(Target(tmp_path, disk / "data", cleanup, llm), seed=1)
    assert workload.upload(workload.sent[0], workload.sent[0].write(Random(0)))
    wait_until(lambda: not workload.target.rows("SELECT 1 FROM jobs_job"), "the first upload")
    return workload


def test_uploads_and_commands_are_refused_and_lose_nothing(workload, disk):
    target, random = workload.target, Random(1)
    link = target.install.run("invite", "admin@acme.example", "--tenant", TENANT, "--admin").stdout
    admin = Admin(target.url).accept(link)
    target.install.run("backup", backup := disk / "backup.zip")
    earlier = backup.read_bytes()
    (target.folder / "long.md").write_text(manual(200))
    for room in (0, 20_000):  # for nothing at all; for a part of the file
        with filled(disk, leaving=room):
            for document in workload.sent[:2]:  # a replacement, and a new one
                reply = workload.upload(document, document.write(random) + manual(200))
                assert (reply.status_code, CAUSE in reply.text) == (503, True)
            with pytest.raises(OSError, match="503") as refused:
                admin.upload("long.md", manual(200))
            assert CAUSE in refused.value.response.text
            assert CAUSE in target.install.run("ingest", target.folder / "long.md", "--tenant", TENANT, status=1).stderr
    with filled(disk):
        assert CAUSE in target.install.run("backup", backup, status=1).stderr
        assert CAUSE in target.install.run("doctor", status=1).stdout
    assert (backup.read_bytes(), list(disk.glob("*.partial"))) == (earlier, [])
    assert workload.upload(workload.sent[1], workload.sent[1].write(random))
    assert breaches(workload) == []


def test_indexing_waits_for_room_and_uses_up_no_attempt(workload, disk):
    target, document = workload.target, workload.sent[1]
    assert workload.upload(document, document.write(Random(1)) + "\n\n" + manual(300))
    with filled(disk, leaving=300_000):  # enough to claim the job, and too little to do it
        log = target.processes["web"].log
        wait_until(lambda: log.read_text().count('"subjects"') > 6, "more failures than a job has attempts")
        assert target.rows("SELECT error FROM jobs_job WHERE error LIKE '%disk is full%'")
    assert breaches(workload) == []


def test_an_answer_ends_with_the_cause(workload, disk, llm):
    llm.say("It leaves ", go_on := threading.Event(), *["from that gate "] * 3000, "[1].")
    asked = len(llm.requests)
    with ThreadPoolExecutor(1) as pool:
        under_way = pool.submit(workload.ask, workload.sent[0])
        wait_until(lambda: len(llm.requests) > asked, "the answer to begin")
        workload.target.rows("PRAGMA wal_checkpoint(TRUNCATE)")  # else the log has room to spare inside its file
        with filled(disk):
            go_on.set()
            assert CAUSE in under_way.result(60).text
            assert CAUSE in workload.ask(workload.sent[0]).text
    llm.say("It leaves from that gate [1].")
    assert workload.ask(workload.sent[0])
    assert breaches(workload) == []


def test_a_busy_install_whose_disk_fills_again_and_again_breaks_no_promise(workload, disk):
    random = Random(1)
    with workload.running():
        for _ in range(6):
            refused, acknowledged = workload.cut_short.total(), workload.acknowledged.total()
            wait_until(lambda: workload.acknowledged.total() > acknowledged + 10, "work to go on")  # noqa: B023
            with filled(disk, leaving=random.randrange(200_000)) as fill:
                wait_until(lambda: workload.cut_short.total() > refused + 8 or fill(), "refusals", every_s=1)  # noqa: B023
    assert breaches(workload) == []
