"""The embedded default. For the long run: FOOTNOTE_TEST_KILLS=60 pytest -s tests/faults/test_kills.py"""

from contextlib import ExitStack

from tests.faults.kills import SEED, Killer, kill_count
from tests.faults.target import Target
from tests.faults.verdict import breaches
from tests.faults.workload import Workload

VICTIMS = ["parser", "web", "web", "ingest", "web", "web", "parser", "web", "ingest", "web", "reindex", "backup"]


class Hurried(Killer):
    def restart(self, name):
        """Ages the dead process's turns, in place of waiting 20 s for that. The stack's run does wait."""
        self.target.rows("UPDATE chat_turn SET touched = datetime(touched, '-1 minute')")
        super().restart(name)


def test_kills_break_no_promise(tmp_path, llm):
    llm.say("It leaves ", 0.3, "from that gate ", 0.3, "[1].")
    with ExitStack() as cleanup:
        workload = Workload(Target(tmp_path, tmp_path / "data", cleanup, llm), SEED)
        killer = Hurried(workload)
        killer.run(VICTIMS, kill_count(2))
        print(killer.report())
        assert breaches(workload) == []
