#!/usr/bin/env python3
"""Sets ringmark's load client beside wrk on nginx, and beside redis-benchmark on Redis.

Usage: other-clients.py RINGMARK [WORD]

It prints the rows of the table in docs/programs.md whose title has that word, and uses CPUs 0 and 1.
"""

import csv
import json
import os
import re
import resource
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

EXAMPLES = Path(__file__).resolve().parent.parent / "docs" / "examples"
NGINX = shlex.join(["sh", str(EXAMPLES / "nginx.sh")])
REDIS = 'redis-server --bind 127.0.0.1 --port {port} --save ""'
TURNS = 5
MICROSECONDS = {"us": 1.0, "ms": 1e3, "s": 1e6}


class Figures(NamedTuple):
    per_second: float
    p50_us: float
    client_cpu_us: float


Client = Callable[[int, int], Figures]


def pinned(cpu: int, command: str) -> tuple[str, float]:
    """Gives the command's output, and its CPU time in microseconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output(["taskset", "-c", str(cpu), *command.split()], text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, 1e6 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def wrk(port: int, cpu: int) -> Figures:
    output, cpu_us = pinned(cpu, f"wrk -t1 -c64 -d1s --latency http://127.0.0.1:{port}/")
    found = re.search(r"50% +([\d.]+)(\w+).* (\d+) requests in.*Requests/sec: +([\d.]+)", output, re.DOTALL)
    assert found and "Non-2xx" not in output, output
    return Figures(float(found[4]), float(found[1]) * MICROSECONDS[found[2]], cpu_us / int(found[3]))


def redis_benchmark(test: str, connections: int, requests: int, port: int, cpu: int) -> Figures:
    command = f"redis-benchmark -h 127.0.0.1 -p {port} -c {connections} -r 10000 -d 64 --csv"
    pinned(cpu, f"{command} -t set -P 64 -n 100000")
    output, cpu_us = pinned(cpu, f"{command} -t {test} -n {requests}")
    row = next(csv.DictReader(output.splitlines()))
    return Figures(float(row["rps"]), 1e3 * float(row["p50_latency_ms"]), cpu_us / requests)


def theirs(server: str, client: Client, cpu: int) -> Figures:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = ["taskset", "-c", "0", *shlex.split(server.replace("{port}", str(port)))]
    environment, quiet = {**os.environ, "PORT": str(port)}, subprocess.DEVNULL
    with subprocess.Popen(words, env=environment, stdout=quiet, stderr=quiet) as process:
        try:
            time.sleep(0.2)
            return client(port, cpu)
        finally:
            process.terminate()


def ours(ringmark: Path, server: str, workload: str, cpu: int, sleeps: bool) -> Figures:
    # The client sleeps if the subject may use its CPU, and taskset then keeps the server off it.
    cpus = f"--subject-cpus {'0,1' if sleeps else 0} --client-cpus {cpu}"
    with tempfile.TemporaryDirectory() as out:
        options = f"{cpus} --sustain 0s --warm-up 50ms --budget 1s --out {out}"
        call = [str(ringmark), "run", "-s", f"exec:taskset -c 0 {server}", "-w", workload, *options.split()]
        ran = subprocess.run(call, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        group = json.loads(Path(out, "result.json").read_text())["groups"][0]
    rounds = [one["figures"][0] for one in group["rounds"]]

    def total(field: str) -> float:
        return float(sum(one[field] for one in rounds))

    return Figures(
        1e9 * total("operations") / total("elapsed_ns"),
        median(one["latency"]["p50"] / 1e3 for one in rounds),
        total("client_cpu_ns") / total("operations") / 1e3,
    )


def row(title: str, pairs: list[tuple[Figures, Figures]]) -> str:
    cells = []
    for index, form in enumerate([",.0f", ",.0f", ".1f"]):
        own, other = (median(pair[side][index] for pair in pairs) for side in (0, 1))
        ratio = median(one[index] / two[index] for one, two in pairs)
        cells.append(f"{own:{form}} / {other:{form}} ({ratio:.2f})")
    return f"| {title} | {' | '.join(cells)} |"


def main() -> None:
    ringmark, word = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    # Each start gets a new log, or it would first replay the last one's.
    synced = f"{REDIS} --appendonly yes --appendfsync always --appendfilename {{port}}.aof"
    gets = partial(redis_benchmark, "get", 64, 70_000)
    cases: list[tuple[str, int, str, str, Client]] = [
        ("nginx, a file of 1 KiB", 1, f"{NGINX} file.conf", "http", wrk),
        ("nginx, a file, with our client asleep when idle", 1, f"{NGINX} file.conf", "http", wrk),
        ("nginx, a fixed reply", 1, f"{NGINX} fixed.conf", "http", wrk),
        ("nginx, a file, on one CPU with its client", 0, f"{NGINX} file.conf", "http", wrk),
        ("Redis, synced SETs", 1, synced, "redis:sets=100%,conns=1", partial(redis_benchmark, "set", 1, 3000)),
        ("Redis, GETs", 1, REDIS, "redis:sets=0%", gets),
        ("Redis, GETs, on one CPU with its client", 0, REDIS, "redis:sets=0%", gets),
    ]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.chmod(folder, 0o755)
        fixed = (EXAMPLES / "nginx.conf").read_text()
        Path("fixed.conf").write_text(fixed)
        Path("file.conf").write_text(re.sub("return .*", "root .;", fixed))
        Path("index.html").write_text("x" * 1024)
        for title, cpu, server, workload, client in cases:
            if word in title:
                sleeps = "asleep" in title
                pairs = [(ours(ringmark, server, workload, cpu, sleeps), theirs(server, client, cpu)) for _ in range(TURNS)]
                print(row(title, pairs), flush=True)


if __name__ == "__main__":
    main()
