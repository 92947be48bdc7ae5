#!/usr/bin/env python3
"""Measures the engine against its peers, and rewrites the tables of docs/performance.md.

    scripts/performance.py [--resume] [TABLE...]

With no TABLE it makes them all, in about a quarter of an hour. Leave the machine alone meanwhile.
Each run's result stays in target/performance, for `ringmark report`; --resume uses those that are there.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/performance.md"
RINGMARK = ROOT / "target/lto/ringmark"
RESULTS = ROOT / "target/performance"

BENCH = ("cargo", "bench", "-q", "--profile", "lto", "-p", "ringmark-workloads", "--features", "peers")

RESUME = "--resume" in sys.argv

PEERS = ("tokio", "compio", "monoio")
LOOPS = ("raw-epoll", "raw-uring")
OURS = "ring"

Cell = dict[str, Any]
Table = list[list[str]]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass(frozen=True)
class Run:
    """One workload, measured on several subjects that take turns."""

    workload: str
    folder: Path

    @staticmethod
    def of(workload: str, subjects: Iterable[str], budget_s: int) -> Run:
        folder = RESULTS / re.sub(r"\W+", "-", " ".join([workload, *subjects]))[:200]
        if RESUME and (folder / "report.html").exists():
            return Run(workload, folder)
        shutil.rmtree(folder, ignore_errors=True)
        flags = [word for subject in subjects for word in ("-s", subject)]
        output_of(RINGMARK, "run", "-w", workload, *flags, "--budget", f"{budget_s}s", "--out", folder)
        return Run(workload, folder)

    def cells(self, metric: str, baseline: str | None = None) -> dict[str, Cell]:
        flags = ["--baseline", baseline] if baseline else []
        report = json.loads(output_of(RINGMARK, "report", self.folder, "--json", *flags))
        return {cell["subject"]: cell for cell in report["cells"] if cell["metric"] == metric}

    def best(self, subjects: Iterable[str], metric: str) -> str:
        cells = self.cells(metric)
        measured = [cells[subject] for subject in subjects if subject in cells]
        paired = all(cell.get("ratio") is not None for cell in measured)
        return str(min(measured, key=lambda cell: cell["ratio" if paired else "value"])["subject"])

    def ratio(self, subject: str, baseline: str, metric: str = "time_per_op") -> str:
        """The subject's cost over the baseline's, with its interval."""
        cells = self.cells(metric, baseline)
        cell = cells[subject]
        if cell.get("ratio") is None:
            return f"{cell['value'] / cells[baseline]['value']:.2f} (pooled)"
        if cell.get("low") is None or cell.get("high") is None:
            return f"{cell['ratio']:.2f} ({cell['rounds']} rounds)"
        return f"{cell['ratio']:.2f} ({cell['low']:.2f}–{cell['high']:.2f})"

    def against_peers(self, metric: str = "time_per_op") -> list[str]:
        peer = self.best(PEERS, metric)
        return [peer, self.ratio(peer, OURS, metric)]


# A title, its workload and its budget in seconds.
STREAMS = [
    ("TCP, 1 connection", "socket:conns=1", 10),
    ("TCP, 64 connections", "socket", 14),
    ("TCP, 1,000 connections", "socket:conns=1000", 45),
    ("TCP, 16 KiB messages", "socket:size=16KiB", 14),
    ("Unix sockets, 64 connections", "socket:family=unix", 10),
    ("Pipes, 1 pair", "pipe:pairs=1", 8),
    ("Pipes, 64 pairs", "pipe", 8),
]

# A workload, its budget, and the metrics to show with their words.
TIME = {"time_per_op": ""}
OTHERS = [
    ("service", 25, {**TIME, "p99": ", p99"}),
    ("cached-read", 5, TIME),
    ("cached-read:tasks=64", 6, TIME),
    ("cold-read:direct=on", 10, TIME),
    ("fsync", 20, {**TIME, "stall_p99": ", the loop's stall"}),
    ("fsync:files=4,size=1MiB", 12, TIME),
    ("accept-burst", 40, {"p99": ", p99"}),
    ("select:fds=4000", 12, TIME),
    ("select:fds=4000,set=off", 12, TIME),
    ("socket:size=1MiB,conns=4", 10, TIME),
    ("socket:pipeline=16,conns=8", 6, TIME),
    ("socket:deadlines=on", 6, TIME),
    ("stream:size=64", 10, TIME),
    ("stream", 10, TIME),
]


def streams() -> Table:
    rows = [["Round trips over", "Best peer", "Peer / ours", "Ours / the hand-written loop"]]
    for title, workload, budget_s in STREAMS:
        run = Run.of(workload, [OURS, *PEERS, *LOOPS], budget_s)
        rows.append([title, *run.against_peers(), run.ratio(OURS, run.best(LOOPS, "time_per_op"))])
    return rows


def others() -> Table:
    rows = [["Workload", "Best peer", "Peer / ours"]]
    for workload, budget_s, metrics in OTHERS:
        # The other peers have no select.
        run = Run.of(workload, [OURS, *(PEERS[:1] if workload.startswith("select") else PEERS)], budget_s)
        rows += [[f"`{workload}`{suffix}", *run.against_peers(metric)] for metric, suffix in metrics.items()]
    return rows


def benchmark_times(group: str) -> dict[str, float]:
    """Nanoseconds for one element, by contender."""
    times: dict[str, float] = {}
    for folder in (ROOT / "target/criterion" / group).glob("*/new"):
        elements = json.loads((folder / "benchmark.json").read_text())["throughput"]["Elements"]
        estimate = json.loads((folder / "estimates.json").read_text())["median"]["point_estimate"]
        times[folder.parent.name] = estimate / elements
    return times


TASKS = {
    "spawn-and-join-1000": "Spawning and joining a task",
    "switch-through-a-call": "Switching between two tasks",
    "yield-1000": "Yielding among 1,000 tasks",
    "set-and-cancel-timer": "Setting and cancelling a timer",
}


def tasks() -> Table:
    for group in TASKS:
        shutil.rmtree(ROOT / "target/criterion" / group, ignore_errors=True)
    output_of(*BENCH, "--", "--sample-size", "30", f"^({'|'.join(TASKS)})/")
    rows = [["Work", "Ours, ns", "Best peer / ours"]]
    for group, title in TASKS.items():
        times = benchmark_times(group)
        own = times.get("fibers") or times["uring"]
        rows.append([title, f"{own:.0f}", f"{min(times[peer] for peer in PEERS) / own:.1f}"])
    return rows


TABLES: dict[str, Callable[[], Table]] = {make.__name__: make for make in (streams, others, tasks)}


def publish(name: str, table: Table) -> None:
    lines = ["| " + " | ".join(row) + " |" for row in table]
    lines.insert(1, "|" + "---|" * len(table[0]))
    text = "\n".join(lines)
    print(text, end="\n\n")
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(marked.sub(lambda found: f"{found[1]}{text}\n{found[2]}", page), encoding="utf-8")


def main(names: list[str]) -> None:
    if unknown := set(names) - set(TABLES):
        sys.exit(f"{__doc__}\nThere is no table {', '.join(unknown)}; there are {', '.join(TABLES)}.")
    output_of("cargo", "build", "-q", "--profile", "lto", "-p", "ringmark", "--features", "peers")
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name in names or TABLES:
        publish(name, TABLES[name]())


if __name__ == "__main__":
    main([word for word in sys.argv[1:] if word != "--resume"])
