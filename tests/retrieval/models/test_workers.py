import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval.models.workers import Workers


def test_urgent_work_overtakes_waiting_work():
    workers, order, started = Workers(1), [], threading.Event()

    def work(name):
        started.set()
        time.sleep(0.01)
        order.append(name)

    with ThreadPoolExecutor(1) as importer:
        importer.submit(workers.map, work, ["import"] * 40, urgent=False)
        started.wait(5)
        workers.map(work, ["chat"], urgent=True)
    assert order.index("chat") < 20


def test_a_failure_reaches_the_caller_and_the_worker_lives_on():
    workers = Workers(1)
    with pytest.raises(ZeroDivisionError):
        workers.map(lambda number: 1 / number, [1, 0, 2], urgent=True)
    assert workers.map(abs, [-1, 2], urgent=True) == [1, 2]


def test_other_work_waits_for_a_whole_search_but_not_for_ever(monkeypatch):
    monkeypatch.setattr("retrieval.models.workers.PATIENCE_SECONDS", 60)
    workers, order = Workers(2), []
    with ThreadPoolExecutor(1) as importer, workers.right_of_way():
        importer.submit(workers.map, order.append, ["import"], urgent=False)
        for step in ["embed", "re-rank"]:
            time.sleep(0.02)
            workers.map(order.append, [step], urgent=True)
    assert order == ["embed", "re-rank", "import"]

    monkeypatch.setattr("retrieval.models.workers.PATIENCE_SECONDS", 0.01)
    workers = Workers(1)
    with workers.right_of_way():
        assert workers.map(abs, [-1], urgent=False) == [1]
