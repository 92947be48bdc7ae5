#!/usr/bin/env python3
"""Loads the example HTTP server, on one worker and on loopback, and prints the figures of docs/server.md.

It needs Linux, wrk, and `cargo build --release --example http_server`.
"""

import argparse
import re
import resource
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

BUILT = Path(__file__).parent.parent / "target/release/examples/http_server"


def send(client: socket.socket, target: str) -> None:
    client.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())


def expect(client: socket.socket, body: bytes) -> None:
    response = b""
    while not response.endswith(body):
        more = client.recv(4096)
        if not more:
            sys.exit(f"expected {body!r}, but the server sent {response!r} and closed")
        response += more


def health_latency(client: socket.socket, seconds: float) -> str:
    """Asks about once a millisecond, so that the worker has gone to sleep each time."""
    micros: list[float] = []
    end = time.perf_counter() + seconds
    while (began := time.perf_counter()) < end:
        send(client, "/health")
        expect(client, b"ok\n")
        micros.append((time.perf_counter() - began) * 1e6)
        time.sleep(0.001)
    micros.sort()
    return f"p50 {micros[len(micros) // 2]:.0f} us, p99 {micros[len(micros) * 99 // 100]:.0f} us"


def probe(port: int) -> None:
    with ExitStack() as stack:

        def connect() -> socket.socket:
            return stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=10))

        watcher = connect()
        print("  /health alone:", health_latency(watcher, 0.5))
        began = time.perf_counter()
        sleepers = [connect() for _ in range(200)]
        for sleeper in sleepers:
            send(sleeper, "/slow?ms=1000")
        print("  /health beside 200 /slow:", health_latency(watcher, 0.95))
        for sleeper in sleepers:
            expect(sleeper, b"1000 ms\n")
        print(f"  200 /slow?ms=1000 took {time.perf_counter() - began:.3f} s")
        for _ in range(1000 - len(sleepers)):
            connect()
        print("  /health beside 1,000 idle:", health_latency(watcher, 0.5))


def resident_kib(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def flood(port: int, pid: int, seconds: int) -> None:
    command = ["wrk", "-t1", "-c1000", f"-d{seconds}s", "--latency", f"http://127.0.0.1:{port}/health"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        resident: list[int] = []
        for _ in range(6):
            time.sleep(seconds / 6.5)
            resident.append(resident_kib(pid))
        report = wrk.communicate()[0]
    if wrk.returncode != 0 or re.search("Socket errors|Non-2xx", report):
        sys.exit(report)
    lines = re.findall(r"(?:50%|99%|Requests/sec:) +\S+|\d+ requests", report)
    print("  wrk, no error:", ", ".join(" ".join(line.split()) for line in lines))
    print("  resident KiB meanwhile:", *resident)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queues", nargs="*", default=["poll", "uring", "threads"])
    parser.add_argument("--seconds", type=int, default=60, help="of wrk, on each queue")
    parser.add_argument("--server", type=Path, default=BUILT)
    arguments = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for queue in arguments.queues:
        command = [arguments.server, "--port", "0", "--workers", "1", "--queue", queue]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = server.stdout.readline() or sys.exit("the server did not start")
                port = int(address.rpartition(":")[2])
                print(queue)
                probe(port)
                flood(port, server.pid, arguments.seconds)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
