"""The production stack. For the long run: FOOTNOTE_TEST_KILLS=60 make test-stack ARGS="stack -s -k kills" """

from tests.faults.kills import SEED, Killer, kill_count
from tests.faults.target import Target
from tests.faults.verdict import breaches
from tests.faults.workload import Workload
from tests.stack.install import new_install

OURS = ["worker", "web", "parser", "worker", "web"]
VICTIMS = [*OURS, "DATABASE", "beat", "ingest", *OURS, "REDIS", "reindex", *OURS[:2], "beat", "ELASTICSEARCH", "worker"]


def test_kills_break_no_promise(services, cleanup, llm):
    llm.say("It leaves ", 0.3, "from that gate ", 0.3, "[1].")
    place = new_install(services, cleanup, "DATABASE", "REDIS", "ELASTICSEARCH", "STORAGE")
    workload = Workload(Target(place.folder, place.folder / "data", cleanup, llm, **place.settings), SEED)
    killer = Killer(workload, services.own)
    killer.run([name for name in VICTIMS if name.islower() or name in services.own], kill_count(5))
    print(killer.report())
    assert breaches(workload) == []
    if "DATABASE" in services.own:
        assert "deadlock detected" not in services.own["DATABASE"].log.read_text()
