#!/usr/bin/env python3
"""Measures the engine against its peers, and rewrites the tables of docs/performance.md.

    scripts/performance.py [--resume] [TABLE...]

With no TABLE it makes them all, in about half an hour, except `elsewhere`: make that one on another kind of processor.
Leave the machine alone meanwhile.
The profiles need `perf`.
Each run's result stays in target/performance, for `ringmark report`; --resume uses those that are there.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/performance.md"
RINGMARK = ROOT / "target/release/ringmark"
RESULTS = ROOT / "target/performance"

BENCH = ("cargo", "bench", "-q", "-p", "ringmark-workloads", "--features", "peers")

RESUME = "--resume" in sys.argv

PEERS = ("tokio", "compio", "monoio")
MULTISHOT = "uring:multishot-recv=on"
DIRECT = "uring:direct-data=on"
ALL_ON = "uring:direct-data=on,multishot-recv=on,fixed-files=on"
ON_URING = ("uring", MULTISHOT, DIRECT, ALL_ON)
ON_SOCKETS = ("poll", MULTISHOT, DIRECT)
ON_FILES = ("uring", "uring:inline-write=on")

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
    def of(workload: str, subjects: Iterable[str], budget_s: int, ringmark: Path = RINGMARK) -> Run:
        folder = RESULTS / re.sub(r"\W+", "-", " ".join([ringmark.parent.name, workload, *subjects]))[:200]
        if RESUME and (folder / "report.html").exists():
            return Run(workload, folder)
        shutil.rmtree(folder, ignore_errors=True)
        flags = [word for subject in subjects for word in ("-s", subject)]
        output_of(ringmark, "run", "-w", workload, *flags, "--budget", f"{budget_s}s", "--out", folder)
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
        return f"{cell['ratio']:.2f} [{cell['low']:.2f}, {cell['high']:.2f}]"

    def against_peers(self, ours: Iterable[str], metric: str = "time_per_op") -> list[str]:
        own, peer = self.best(ours, metric), self.best(PEERS, metric)
        name = f"`{self.workload}`" + ("" if metric == "time_per_op" else f", {metric}")
        cells = self.cells(metric, own)
        micros = [f"{cells[subject]['value'] / 1000:,.2f}" for subject in (own, peer)]
        return [name, f"`{own}`", micros[0], peer, micros[1], self.ratio(peer, own, metric)]


AGAINST_PEERS = ["Work", "Our best", "µs", "Best peer", "µs", "Peer / ours"]


# A workload, its target and its budget in seconds.
STREAMS = [
    ("socket:conns=1", "1.00", 20),
    ("socket:conns=64", "1.08", 30),
    ("socket:conns=1000", "1.05", 100),
    ("socket:size=16KiB", "1.05", 30),
    ("socket:family=unix", "1.12", 20),
    ("pipe:pairs=1", "1.50", 20),
    ("pipe:pairs=64", "1.30", 20),
]


def streams() -> Table:
    rows = [[*AGAINST_PEERS, "Target", "`poll` / its loop", "io_uring / its loop", "`threads` / `poll`"]]
    for workload, target, budget_s in STREAMS:
        run = Run.of(workload, ["poll", *ON_URING, "threads", *PEERS, "raw-epoll", "raw-uring"], budget_s)
        loops = [run.ratio("poll", "raw-epoll"), run.ratio(run.best(ON_URING, "time_per_op"), "raw-uring")]
        rows.append([*run.against_peers(["poll", *ON_URING]), target, *loops, run.ratio("threads", "poll")])
    return rows


def lto() -> Table:
    output_of("cargo", "build", "-q", "--profile", "lto", "-p", "ringmark", "--features", "peers")
    rows = [[*AGAINST_PEERS, "Target"]]
    for workload, target, budget_s in STREAMS:
        run = Run.of(workload, ["poll", *ON_URING, *PEERS], budget_s, ROOT / "target/lto/ringmark")
        rows.append([*run.against_peers(["poll", *ON_URING]), target])
    return rows


def others() -> Table:
    rows = [[*AGAINST_PEERS, "Target"]]
    reading = (ON_FILES[0], "uring:nowait=off")
    for workload, target in [("cached-read:tasks=1", "1.60"), ("cached-read:tasks=64", "1.10")]:
        rows.append([*Run.of(workload, [*reading, *PEERS], 5).against_peers(reading), target])
    syncs = Run.of("fsync:files=16", [*ON_FILES, *PEERS], 50)
    for own in ON_FILES:
        rows.append([*syncs.against_peers([own]), "1.15"])
        rows.append([*syncs.against_peers([own], "stall_p99"), "1.00"])
    accepting = ("uring", *ON_SOCKETS)
    burst = Run.of("accept-burst", [*accepting, *PEERS], 80)
    rows.append([*burst.against_peers(accepting, "p99"), "1.10"])
    own = burst.best(accepting, "p99")
    rows.append(["the same, against tokio", "", "", "tokio", "", burst.ratio("tokio", own, "p99"), "2.00"])
    sleeps = Run.of("timers:tasks=1", ["uring", "poll", *PEERS], 60)
    rows.append([*sleeps.against_peers(["uring", "poll"], "p99"), "1.00"])
    return rows


def sweep(shapes: list[tuple[str, int]], owned: tuple[str, ...], peers: tuple[str, ...] = PEERS) -> Table:
    rows = [[*AGAINST_PEERS, "Peer / `Read` and `Write`"]]
    borrowed = [subject + ("," if ":" in subject else ":") + "calls=std" for subject in owned]
    for workload, budget_s in shapes:
        run = Run.of(workload, [*owned, *borrowed, *peers], budget_s)
        peer = run.best(PEERS, "time_per_op")
        rows.append([*run.against_peers(owned), run.ratio(peer, run.best(borrowed, "time_per_op"))])
    return rows


def sizes() -> Table:
    shapes = [
        ("socket:size=1", 6),
        ("socket:size=1KiB", 6),
        ("socket:size=128KiB,conns=8", 6),
        ("socket:size=1MiB,conns=4", 8),
        ("socket:size=1MiB,conns=4,family=unix", 8),
        ("pipe:size=1MiB,pairs=4", 8),
        ("socket:pipeline=16,conns=8", 6),
        ("socket:deadlines=on", 6),
        ("stream:size=64", 14),
        ("stream", 14),
        ("stream:size=1MiB", 20),
    ]
    on_files = [("cached-read:size=1MiB", 5), ("fsync:files=1", 10), ("fsync:append=on", 14), ("fsync:files=4,size=1MiB", 14)]
    # The other peers have no select.
    selects = sweep([("select:fds=8", 5), ("select:fds=256", 5), ("select:fds=4000", 20)], ("poll", "uring"), ("tokio",))
    return sweep(shapes, ON_SOCKETS) + selects[1:] + sweep(on_files, ON_FILES[1:])[1:]


def crowds() -> Table:
    rows = [[*AGAINST_PEERS, "`poll` / its loop"]]
    ours = ("poll", MULTISHOT, ALL_ON)
    for workload, budget_s in [("socket:conns=9", 5), ("socket:conns=900", 50), ("socket:conns=9000", 130)]:
        run = Run.of(workload, [*ours, *PEERS, "raw-epoll"], budget_s)
        rows.append([*run.against_peers(ours), run.ratio("poll", "raw-epoll")])
    return rows


def benchmark_times(group: str) -> dict[str, float]:
    """Nanoseconds for one element, by contender."""
    times: dict[str, float] = {}
    for folder in (ROOT / "target/criterion" / group).glob("*/new"):
        elements = json.loads((folder / "benchmark.json").read_text())["throughput"]["Elements"]
        estimate = json.loads((folder / "estimates.json").read_text())["median"]["point_estimate"]
        times[folder.parent.name] = estimate / elements
    return times


def tasks() -> Table:
    groups = ["spawn-and-join-1000", "switch", "switch-through-a-call", "yield-1000", "set-and-cancel-timer"]
    measured = [*groups, "read-the-clock"]
    for group in measured:
        shutil.rmtree(ROOT / "target/criterion" / group, ignore_errors=True)
    output_of(*BENCH, "--", "--sample-size", "30", f"^({'|'.join(measured)})/")
    rows = [["Work", "Ours (ns)", *PEERS, "Best peer / ours", "Target"]]
    for group in groups:
        times = benchmark_times(group)
        own = min(time for name, time in times.items() if name not in PEERS)
        peers = [times[peer] for peer in PEERS]
        rows.append([f"`{group}`", *(f"{time:.1f}" for time in [own, *peers]), f"{min(peers) / own:.2f}", "2.00"])
    return [*rows, ["`read-the-clock`", f"{benchmark_times('read-the-clock')['std']:.1f}", *[""] * 5]]


def elsewhere() -> Table:
    """The rows that have a target, and the other shapes where we are more than 5% behind."""
    behind = [row for row in sizes()[1:] + crowds()[1:] if float(row[5].split()[0]) < 0.95]
    rows = [[row[0], row[1], row[3], row[5], *row[7:9]] for row in streams()]
    rows += [[row[0], row[1], row[3], row[5], "", ""] for row in others()[1:] + behind]
    return rows + [[row[0], "", "", row[5], "", ""] for row in tasks()[1:-1]]


def profile(*command: str | Path) -> list[str]:
    """The kernel's share of the samples on CPU 0, then the busiest functions inside it and outside."""
    samples = RESULTS / "perf.data"
    output_of("perf", "record", "-q", "-e", "cpu-clock", "--sample-cpu", "-o", samples, *command)
    report = output_of("perf", "report", "-q", "-i", samples, "--cpu", "0", "--sort", "sym", "-F", "sample,sym")
    counts = [(side, name, int(count)) for count, side, name in re.findall(r"(\d+) +\[([k.])\] (.*\S)", report)]
    total = sum(count for _, _, count in counts)

    def busiest(wanted: str) -> str:
        shares: Counter[str] = Counter()
        for side, name, count in counts:
            if side == wanted:
                shares[name.removesuffix("::{{closure}}").rsplit("::", 1)[-1]] += count
        return ", ".join(f"`{name}` {count / total:.0%}" for name, count in shares.most_common(3) if count / total > 0.005)

    return [f"{sum(count for side, _, count in counts if side == 'k') / total:.0%}", busiest("k"), busiest(".")]


def profiles() -> Table:
    rows = [["Work", "Subject", "In the kernel", "Busiest there", "Busiest outside"]]
    folder = RESULTS / "profiled"
    for workload, subject in [
        ("socket", "raw-epoll"),
        ("socket", "poll"),
        ("socket", MULTISHOT),
        ("socket:conns=1000", "poll"),
        ("socket:size=16KiB", "poll"),
        ("socket:family=unix", MULTISHOT),
        ("pipe", "raw-epoll"),
        ("pipe", "poll"),
        ("pipe", MULTISHOT),
        ("select:fds=8", "poll"),
        ("accept-burst", "uring"),
        ("fsync", ON_FILES[1]),
        ("fsync:files=4,size=1MiB", ON_FILES[1]),
        ("timers:tasks=1", "uring"),
    ]:
        shutil.rmtree(folder, ignore_errors=True)
        flags = ["-w", workload, "-s", subject, "-s", subject, "--cpus", "0,1", "--budget", "5s"]
        rows.append([f"`{workload}`", f"`{subject}`", *profile(RINGMARK, "run", *flags, "--out", folder)])
    built = output_of(*BENCH, "--no-run", "--bench", "engine", "--message-format", "json").splitlines()
    bench = [path for line in built if (path := json.loads(line).get("executable"))][-1]
    for group, subject in [("switch-through-a-call", "fibers"), ("set-and-cancel-timer", "poll")]:
        command = ["taskset", "-c", "0", bench, "--bench", "--profile-time", "3", f"^{group}/{subject}$"]
        rows.append([f"`{group}`", f"`{subject}`", *profile(*command)])
    return rows


def harness() -> Table:
    rows = [["Work", "Measured (ms)", "Set-up and the rest (ms)", "The load client is busy"]]
    for workload in ["pipe", "socket", "socket:conns=1000", "cached-read", "fsync", "serve", "accept-burst"]:
        run = Run.of(workload, ["poll", "uring"], 5)
        rounds = json.loads((run.folder / "result.json").read_text())["groups"][0]["rounds"]
        measured = [mean(figures["elapsed_ns"] for figures in one["figures"]) / 1e6 for one in rounds]
        rest = [one["took_s"] * 1e3 / len(one["figures"]) - ms for one, ms in zip(rounds, measured)]
        busy = [figures["client_busy"] for one in rounds for figures in one["figures"] if figures.get("client_busy")]
        rows.append([f"`{workload}`", f"{median(measured):.0f}", f"{median(rest):.0f}", f"{median(busy):.0%}" if busy else ""])
    return rows


def memory() -> Table:
    example = ["cargo", "run", "-q", "--release", "-p", "ringmark-engine", "--example", "idle_fibers"]
    figures = re.findall(r"\d[\d.]*", output_of(*example))
    return [["Fibers asleep", "Mappings in the process", "KiB resident each", "KiB of page tables each"], figures]


TABLES: dict[str, Callable[[], Table]] = {
    make.__name__: make for make in (streams, lto, others, sizes, crowds, tasks, memory, profiles, harness, elsewhere)
}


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
    output_of("cargo", "build", "-q", "--release", "-p", "ringmark", "--features", "peers")
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name in names or [name for name in TABLES if name != "elsewhere"]:
        publish(name, TABLES[name]())


if __name__ == "__main__":
    main([word for word in sys.argv[1:] if word != "--resume"])
