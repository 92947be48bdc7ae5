#!/usr/bin/env python3
"""Times `ringmark report` on large results, made by repeating the rounds of a real run."""

import argparse
import itertools
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Measurements (a subject on a workload, with all its metrics), and the rounds of each.
SIZES = [(100, 200), (1000, 200), (100, 2000)]


def inflate(source: Path, target: Path, measurements: int, rounds: int) -> None:
    """Writes one round at a time, since a child starts with its parent's peak memory."""
    result: Json = json.loads(source.read_text())
    groups = itertools.cycle(result.pop("groups"))
    with target.open("w") as out:
        out.write(json.dumps(result).removesuffix("}") + ', "groups": [')
        for copy, group in enumerate(groups):
            full = itertools.cycle(one for one in group["rounds"] if all(one["figures"]))
            head = {key: value for key, value in group.items() if key != "rounds"}
            head["workload"] += f",copy={copy}"
            out.write(json.dumps(head).removesuffix("}") + ', "rounds": [')
            for index in range(rounds):
                out.write("," * bool(index) + json.dumps({**next(full), "at_s": index / 2}))
            measurements -= len(group["subjects"])
            if measurements <= 0:
                break
            out.write("]},")
        out.write("]}]}")


def measure(command: list[str | Path]) -> tuple[float, int]:
    """Seconds, and the peak resident bytes."""
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ringmark", type=Path, help="a release build")
    parser.add_argument("result", type=Path, help="the result.json of a default run")
    arguments = parser.parse_args()
    print("| Measurements | Rounds | Result file | Time | Peak memory | Page |\n|---|---|---|---|---|---|")
    for measurements, rounds in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            result, page = Path(folder, "result.json"), Path(folder, "report.html")
            inflate(arguments.result, result, measurements, rounds)
            seconds, memory = min(measure([arguments.ringmark.resolve(), "report", result, "--out", page]) for _ in range(2))
            file, peak, html = (f"{size / 1e6:.1f} MB" for size in (result.stat().st_size, memory, page.stat().st_size))
            print(f"| {measurements} | {rounds} | {file} | {seconds:.2f} s | {peak} | {html} |", flush=True)


if __name__ == "__main__":
    main()
