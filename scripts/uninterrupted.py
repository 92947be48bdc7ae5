#!/usr/bin/env python3
"""Checks the ratios from quick turns against those of runs that nothing interrupts.

    scripts/uninterrupted.py target/release/ringmark [--seconds 3] [--runs 5] [WORKLOAD...]

It prints the table of docs/method.md. A cell is a ratio over `poll` from quick turns, and then
the same from the long runs, in each of which one fresh process has the CPU for that many seconds.
After ± comes half the range of the long runs.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

Figures = dict[str, Any]

WORKLOADS = [
    "socket:conns=1",
    "socket",
    "socket:conns=1000",
    "socket:size=16KiB",
    "pipe:pairs=1",
    "pipe",
    "fsync:files=1",
    "fsync",
    "cached-read",
    "cached-read:tasks=64",
]
METRICS: dict[str, Callable[[Figures], float]] = {
    "Time": lambda figures: figures["elapsed_ns"] / figures["operations"],
    "p50": lambda figures: figures["latency"]["p50"],
    "p99": lambda figures: figures["latency"]["p99"],
}


def rounds(command: list[str], budget_s: float) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        options = ["--budget", f"{budget_s * 1000:.0f}ms", "--out", str(out)]
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
        result = json.loads((out / "result.json").read_text())
    return list(result["groups"][0]["rounds"])


def ratios(measured: list[dict[str, Any]], subject: int, metric: str) -> list[float]:
    pairs = [(each["figures"][subject], each["figures"][0]) for each in measured]
    value = METRICS[metric]
    return [value(own) / value(base) for own, base in pairs if own]


def cell(quick: list[float], long: list[float]) -> str:
    spread = (max(long) - min(long)) / 2
    return f"{statistics.median(quick):.2f} → {statistics.median(long):.2f} ±{spread:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ringmark")
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--subject", action="append", help="default: uring and tokio")
    parser.add_argument("--seconds", type=float, default=3, help="of each long run")
    parser.add_argument("--runs", type=int, default=5, help="long runs of each subject")
    parser.add_argument("--quick", type=float, default=10, help="seconds of quick turns")
    arguments = parser.parse_intermixed_args()
    subjects = arguments.subject or ["uring", "tokio"]
    columns = [(index, metric) for index in range(len(subjects)) for metric in METRICS]

    titles = [f"{metric}, `{subjects[index]}`" for index, metric in columns]
    print("| Workload |", " | ".join(titles), "|")
    print("|---" * (len(columns) + 1) + "|")
    for workload in arguments.workloads:
        command = [arguments.ringmark, "run", "-w", workload]
        command += [word for name in ["poll", *subjects] for word in ("-s", name)]
        quick = rounds(command, arguments.quick)
        trial = rounds([*command, "--stretch", "10"], 1)[0]
        turn_s = trial["figures"][0]["elapsed_ns"] / trial["turns"] / 1e10
        command += ["--stretch", str(round(arguments.seconds / turn_s))]
        # A turn this long is a whole round.
        round_s = arguments.seconds * (len(subjects) + 1)
        long = rounds(command, round_s * (arguments.runs + 0.9))
        cells = [
            cell(ratios(quick, index + 1, metric), ratios(long, index + 1, metric))
            for index, metric in columns
        ]
        print(f"| `{workload}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
