"""Times each page, socket action, API call, job and command on a small company and on a large one, with query counts.

    python -m benchmarks.scale WORK [EVAL_DIR...] [--stack] [--only PATTERN]

The first run inserts the companies into WORK. The two take turns at each call, so that a busy moment hits both alike.
Work that touches all the data is run once, on a tenth of the large company and on all of it.
"""

import re
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil

from benchmarks.blends import stored_corpus
from benchmarks.formats import cpu_name
from benchmarks.installs import Machine, arguments
from benchmarks.scale.probes import EVERYDAY, ON_A_COPY, WHOLE, Probe, Target
from benchmarks.scale.side import Side, Timing, side

MOST_TIMES = 3
ROUNDS, COMMAND_ROUNDS = 7, 2  # after one that warms up


def compare_everyday(probes: list[Probe], small: Side, large: Side) -> None:
    print("| Call | Small, ms | Large, ms | Ratio | Target | Queries |\n| --- | --: | --: | --: | --- | --: |")
    ratios = {}
    for probe in probes:
        rounds = COMMAND_ROUNDS if probe.interface == "Command" else ROUNDS
        timings = list(zip(*[(small.time(probe), large.time(probe)) for _ in range(1 + rounds)][1:], strict=True))
        small.tidy(), large.tidy()
        less, more = (median(timing.milliseconds for timing in each) for each in timings)
        queries = ", ".join(str(min(timing.queries for timing in each)) for each in timings)
        if probe.target == Target.FLAT:
            ratios[probe.name] = more / less
        target = "**missed**" if ratios.get(probe.name, 0) > MOST_TIMES else probe.target
        cells = f"{less:,.1f} | {more:,.1f} | {more / less:.1f}x | {target} | {queries * (probe.interface != 'Job')}"
        print(f"| {probe.name} | {cells} |", flush=True)
    if ratios:
        within = sum(ratio <= MOST_TIMES for ratio in ratios.values())
        print(f"\n{within} of {len(ratios)} calls are within {MOST_TIMES}x. The median ratio is", end=" ")
        print(f"{median(ratios.values()):.2f}x, and the worst {max(ratios.values()):.1f}x.\n")


def compare_whole(probes: list[Probe], machine: Machine, work: Path) -> None:
    timings: dict[str, list[Timing]] = {probe.name: [] for probe in probes}
    for size in ["medium", "large"]:
        install, copy = machine.install(size), machine.install("copy", empty=True)
        (install.folder / "backup.zip").unlink(missing_ok=True)
        with side(install, size, work) as company:
            for probe in probes:
                timings[probe.name].append(company.time(probe, on=copy if probe in ON_A_COPY else None))
    print("| Work | A tenth, s | Large, s | Ratio | A tenth, MB | Large, MB | Queries |")
    print("| --- | --: | --: | --: | --: | --: | --: |")
    for name, (less, more) in timings.items():
        times = f"{less.milliseconds / 1000:.2f} | {more.milliseconds / 1000:.2f}"
        memory, queries = f"{less.megabytes:.0f} | {more.megabytes:.0f}", f"{less.queries:,}, {more.queries:,}"
        print(f"| {name} | {times} | {more.milliseconds / less.milliseconds:.1f}x | {memory} | {queries} |")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for the name or the target")
    options = parser.parse_args()
    stored_corpus(options.work, options.sets)
    everyday, whole = (
        [probe for probe in probes if re.search(options.only, f"{probe.name} {probe.target}")]
        for probes in (EVERYDAY, WHOLE + ON_A_COPY)
    )
    with ExitStack() as cleanup:
        machine = Machine(options.work, stack=options.stack, cleanup=cleanup)
        print(f"{cpu_name()}, {psutil.cpu_count()} cores; {machine.name}\n")
        if everyday:
            with (
                side(machine.install("small"), "small", options.work) as small,
                side(machine.install("large"), "large", options.work) as large,
            ):
                compare_everyday(everyday, small, large)
        if whole:
            compare_whole(whole, machine, options.work)


if __name__ == "__main__":
    main()
