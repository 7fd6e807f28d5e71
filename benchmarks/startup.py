"""How soon a warm `footnote serve --demo` answers, and how much memory it then holds.

python -m benchmarks.startup
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import requests

from tests.install import MANAGE, Install

RUNS = 5
QUESTIONS = ["E4012", "how do I stop being billed", "My router keeps blinking amber after the power cut. " * 200]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        install = Install(Path(folder))
        first, _ = measure(install)
        seconds, megabytes = zip(*(measure(install) for _ in range(RUNS)), strict=True)
    print("| First start, which loads the demo | Warm start, median | Memory after 30 questions, most | `--help` |")
    print("| --: | --: | --: | --: |")
    print(f"| {first:.1f} s | {median(seconds):.1f} s | {max(megabytes):.0f} MB | {time_help():.2f} s |")


def measure(install: Install) -> tuple[float, float]:
    started = time.perf_counter()
    with install.serving("--demo") as server:
        requests.get(f"{server.url}/sign-in").raise_for_status()
        seconds = time.perf_counter() - started
        token = install.run("token", "--tenant", "halcyon").stdout.strip()
        for question in QUESTIONS * 10:
            headers = {"Authorization": f"Bearer {token}"}
            requests.post(f"{server.url}/api/v1/ask", json={"question": question}, headers=headers).raise_for_status()
        process = psutil.Process(server.pid)
        return seconds, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]) / 1e6


def time_help() -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, MANAGE, "--help"], check=True, capture_output=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
