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
