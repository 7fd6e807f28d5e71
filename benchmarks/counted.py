"""`footnote`, with its queries counted in the file that BENCHMARK_COUNTER names. Those of jobs are left out."""

import os
import threading
from typing import Any

import numpy as np
from django.db.backends.signals import connection_created

from assistant.cli import main

counter = np.memmap(os.environ["BENCHMARK_COUNTER"], np.int64)


def count(execute: Any, *query: Any) -> Any:
    counter[0] += threading.current_thread().name != "worker"
    return execute(*query)


def watch(connection: Any, **_: Any) -> None:
    if count not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, count)


connection_created.connect(watch)
main()
