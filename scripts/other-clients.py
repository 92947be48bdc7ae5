#!/usr/bin/env python3
"""Sets ringmark beside wrk on nginx, beside redis-benchmark on Redis, and beside fio on a disk.

Usage: other-clients.py RINGMARK [WORD]
       other-clients.py RINGMARK fio [DIR]

It prints the rows of the table in docs/programs.md whose title has that word, or the table in
docs/storage.md for the disk that holds DIR (by default the current folder). It uses CPUs 0 and 1.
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
    cpu_us: float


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


def run(ringmark: Path, subjects: list[str], workload: str, options: list[str], cpu_field: str) -> list[Figures]:
    """Gives each subject's figures from one call of `ringmark run`."""
    with tempfile.TemporaryDirectory() as out:
        named = [f"--subject={subject}" for subject in subjects]
        call = [str(ringmark), "run", *named, "-w", workload, *options, "--out", out]
        ran = subprocess.run(call, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        group = json.loads(Path(out, "result.json").read_text())["groups"][0]

    def figures(side: int) -> Figures:
        rounds = [one["figures"][side] for one in group["rounds"]]
        operations, elapsed, cpu = (sum(one[field] for one in rounds) for field in ("operations", "elapsed_ns", cpu_field))
        p50_us = median(one["latency"]["p50"] / 1e3 for one in rounds)
        return Figures(1e9 * operations / elapsed, p50_us, cpu / operations / 1e3)

    return [figures(side) for side in range(len(subjects))]


def ours(ringmark: Path, server: str, workload: str, cpu: int, sleeps: bool) -> Figures:
    # The client sleeps if the subject may use its CPU, and taskset then keeps the server off it.
    cpus = f"--subject-cpus {'0,1' if sleeps else 0} --client-cpus {cpu}"
    options = f"{cpus} --sustain 0s --warm-up 50ms --budget 1s".split()
    return run(ringmark, [f"exec:taskset -c 0 {server}"], workload, options, "client_cpu_ns")[0]


def fio(file: Path, engine: str) -> Figures:
    job = "--name=reads --size=64m --rw=randread --bs=4k --direct=1 --norandommap --thread --group_reporting"
    timing = "--time_based --ramp_time=100ms --runtime=400ms --lat_percentiles=1 --output-format=json"
    output, _ = pinned(0, f"fio {job} {timing} --filename={file} {engine}")
    report = json.loads(output)["jobs"][0]
    reads = report["read"]
    cpu_us = (report["usr_cpu"] + report["sys_cpu"]) / 100 * report["job_runtime"] * 1e3
    return Figures(reads["iops"], reads["lat_ns"]["percentile"]["50.000000"] / 1e3, cpu_us / reads["total_ios"])


def row(title: str, pairs: list[tuple[Figures, Figures]]) -> str:
    cells = []
    for index, form in enumerate([",.0f", ",.0f", ".1f"]):
        own, other = (median(pair[side][index] for pair in pairs) for side in (0, 1))
        ratio = median(one[index] / two[index] for one, two in pairs)
        cells.append(f"{own:{form}} / {other:{form}} ({ratio:.2f})")
    return f"| {title} | {' | '.join(cells)} |"


def beside_fio(ringmark: Path, disk: Path) -> None:
    with tempfile.TemporaryDirectory(dir=disk) as folder:
        os.chdir(folder)
        file = Path("data")
        with file.open("wb") as written:
            written.write(os.urandom(64 << 20))
            os.fsync(written)
        for depth in (1, 4, 16, 64):
            workload, options = f"cold-read:direct=on,tasks={depth},file=64MiB", ["--cpus=0", "--budget=1s"]
            engines = [f"--ioengine=io_uring --iodepth={depth}", f"--ioengine=psync --numjobs={depth}"]
            turns = [
                (run(ringmark, ["ring", "threads"], workload, options, "cpu_ns"), [fio(file, one) for one in engines])
                for _ in range(TURNS)
            ]
            for side, name in enumerate(["io_uring", "threads"]):
                print(row(f"{depth}, {name}", [(own[side], other[side]) for own, other in turns]))
            leads = (median(turn[tool][0].per_second / turn[tool][1].per_second for turn in turns) for tool in (0, 1))
            print(f"| {depth}, io_uring over threads | {' / '.join(f'{lead:.2f}' for lead in leads)} | | |", flush=True)
        os.chdir(disk)


def beside_clients(ringmark: Path, word: str) -> None:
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


def main() -> None:
    match sys.argv[1:]:
        case [ringmark, "fio", *disk] if len(disk) < 2:
            beside_fio(Path(ringmark).resolve(), Path(*disk).resolve())
        case [ringmark, *word] if len(word) < 2:
            beside_clients(Path(ringmark).resolve(), "".join(word))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
