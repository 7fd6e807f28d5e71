"""Time and memory of extracting each format, at a usual size and at ten times that.

    python -m benchmarks.formats [--pages 50] [--rows 5000] [--imports]

`--imports` also runs `footnote ingest` on the large PDF and the large workbook, with the real models.
"""

import argparse
import multiprocessing
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from ingestion.extract import extract
from ingestion.guard import extract_guarded
from ingestion.limits import MB
from tests.ingestion.writers import DOCUMENT_WRITERS, SHEET_WRITERS, price_list, section


def write(suffix: str, size: int) -> bytes:
    if suffix in SHEET_WRITERS:
        return SHEET_WRITERS[suffix](price_list(size))
    return DOCUMENT_WRITERS[suffix]([section(number) for number in range(1, size + 1)])


def measure(name: str, warm_up: bytes, data: bytes) -> tuple[float, float, int]:
    """Seconds (the best of two), megabytes more than the loaded libraries hold, and chunks. Runs in a new process."""
    extract(name, warm_up)
    before = psutil.Process().memory_info().rss
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        chunks = len(extract(name, data).chunks)
        seconds.append(time.perf_counter() - started)
    return min(seconds), (peak_memory() - before) / MB, chunks


def peak_memory() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage would include the peak of the parent that started this process.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def guard_overhead() -> float:
    """Milliseconds that the child process adds to one small file."""
    data = write("md", 1)
    times = {extract: [], extract_guarded: []}
    for _ in range(300):
        for function, seconds in times.items():
            started = time.perf_counter()
            function("note.md", data)
            seconds.append(time.perf_counter() - started)
    return (median(times[extract_guarded]) - median(times[extract])) * 1000


def run_import(path: Path) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the command together with its children."""
    command = [sys.executable, "manage.py", "ingest", str(path), "--tenant", "benchmark"]
    environment = os.environ | {"FOOTNOTE_DATA_DIR": str(path.parent / "data")}
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"footnote ingest failed on {path.name}")
    return time.perf_counter() - started, peak / MB


def print_imports(files: dict[str, tuple[str, bytes, float]]) -> None:
    print("\n| Import | Seconds | Of which parsing | Peak MB |\n| --- | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("first.md", "second.md"):  # the first prepares the data folder, and the second times starting up
            (path := Path(folder, name)).write_bytes(write("md", 1))
            starting, _ = run_import(path)
        for suffix, (label, data, parsing) in files.items():
            (path := Path(folder, f"large.{suffix}")).write_bytes(data)
            seconds, peak = run_import(path)
            print(f"| {label} | {seconds - starting:.1f} | {parsing / (seconds - starting):.0%} | {peak:.0f} |")


def cpu_name() -> str:
    with suppress(OSError, IndexError):
        return re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[0]
    return platform.processor()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=50, help="of a usual document")
    parser.add_argument("--rows", type=int, default=5000, help="of a usual sheet, with five columns")
    parser.add_argument("--imports", action="store_true")
    options = parser.parse_args()

    print(f"{cpu_name()}, {os.cpu_count()} cores\n")
    print("| Format | Usual size | Seconds | MB | Ten times: seconds | MB | Chunks | Growth in time |")
    print("| --- | --- | --: | --: | --: | --: | --: | --: |")
    to_import = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for suffix in [*DOCUMENT_WRITERS, *SHEET_WRITERS]:
            size, unit = (options.rows, "rows") if suffix in SHEET_WRITERS else (options.pages, "pages")
            files = [write(suffix, size), write(suffix, 10 * size)]
            usual, large = (pool.submit(measure, f"a.{suffix}", write(suffix, 1), data).result() for data in files)
            print(
                f"| {suffix.upper()} | {size:,} {unit} | {usual[0]:.3f} | {usual[1]:.0f} | {large[0]:.2f} "
                f"| {large[1]:.0f} | {large[2]:,} | {large[0] / usual[0]:.1f}x |",
                flush=True,
            )
            if suffix in ("pdf", "xlsx"):
                to_import[suffix] = f"{suffix.upper()}, {10 * size:,} {unit}", files[1], large[0]
    print(f"\nThe child process adds {guard_overhead():.2f} ms to a small file.")
    if options.imports:
        print_imports(to_import)


if __name__ == "__main__":
    main()
