#!/usr/bin/env python3
"""Slow storage on demand: a FUSE file system in memory that delays every read and sync.

    sudo scripts/slow-fs.py --delay-ms 2 /mnt/slow -- ringmark run -w cold-read --dir /mnt/slow

With a command, it is mounted for as long as the command runs, and its exit code is passed on.
Without one, until it is interrupted. It needs Linux, /dev/fuse and the right to mount.
Requests overlap, as on a network disk. It has one directory, of plain files.
"""

from __future__ import annotations

import argparse
import ctypes
import errno
import itertools
import os
import signal
import stat
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

# The numbers and layouts of <linux/fuse.h>, protocol 7.28.
LOOKUP, FORGET, GETATTR, SETATTR, UNLINK, OPEN, READ, WRITE = 1, 2, 3, 4, 10, 14, 15, 16
STATFS, RELEASE, FSYNC, INIT, OPENDIR, READDIR, RELEASEDIR = 17, 18, 20, 26, 27, 28, 29
CREATE, INTERRUPT, BATCH_FORGET = 35, 36, 42
ASYNC_READ, BIG_WRITES, MAX_PAGES = 1 << 0, 1 << 5, 1 << 22
KEEP_CACHE, SETS_SIZE = 1 << 1, 1 << 3
REQUEST = struct.Struct("=IIQQIIII")
REPLY = struct.Struct("=IiQ")
ROOT = 1

MS_NOSUID, MS_NODEV, MNT_DETACH = 2, 4, 2
LARGEST_WRITE = 1 << 20
CAPACITY = 1 << 30
OVERLAP = 128
VALID_SECONDS = 3600


class Refused(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


@dataclass
class Node:
    mode: int
    data: bytearray = field(default_factory=bytearray)
    links: int = 1
    lookups: int = 0


def name_in(body: bytes) -> bytes:
    return body.split(b"\0", 1)[0]


class Files:
    """Each handler takes a request's node and body, and returns the body of its reply."""

    def __init__(self) -> None:
        self.nodes = {ROOT: Node(stat.S_IFDIR | 0o1777)}
        self.names: dict[bytes, int] = {}
        self.numbers = itertools.count(ROOT + 1)
        self.handlers: dict[int, Callable[[int, bytes], bytes]] = {
            INIT: self.init,
            LOOKUP: self.lookup,
            GETATTR: self.getattr,
            SETATTR: self.setattr,
            CREATE: self.create,
            UNLINK: self.unlink,
            OPEN: self.open,
            OPENDIR: self.open,
            READ: self.read,
            WRITE: self.write,
            READDIR: self.readdir,
            STATFS: self.statfs,
            FSYNC: self.nothing,
            RELEASE: self.nothing,
            RELEASEDIR: self.nothing,
        }

    def attributes(self, number: int) -> bytes:
        node = self.nodes[number]
        size = len(node.data)
        times = (0,) * 6
        rest = (node.mode, node.links, os.getuid(), os.getgid(), 0, 4096, 0)
        return struct.pack("=6Q10I", number, size, -(-size // 512), *times, *rest)

    def entry(self, number: int) -> bytes:
        self.nodes[number].lookups += 1
        validity = struct.pack("=4Q2I", number, 0, VALID_SECONDS, VALID_SECONDS, 0, 0)
        return validity + self.attributes(number)

    def free(self) -> int:
        return CAPACITY - sum(len(node.data) for node in self.nodes.values())

    def resize(self, number: int, size: int) -> None:
        data = self.nodes[number].data
        if size - len(data) > self.free():
            raise Refused(errno.ENOSPC)
        data[size:] = bytes(max(size - len(data), 0))

    def forget(self, number: int, lookups: int) -> None:
        node = self.nodes[number]
        node.lookups -= lookups
        if node.lookups == 0 and node.links == 0:
            del self.nodes[number]

    def nothing(self, _number: int, _body: bytes) -> bytes:
        return b""

    def init(self, _number: int, body: bytes) -> bytes:
        _major, _minor, readahead, offered = struct.unpack_from("=4I", body)
        flags = offered & (ASYNC_READ | BIG_WRITES | MAX_PAGES)
        limits = (OVERLAP, OVERLAP, LARGEST_WRITE, 1, LARGEST_WRITE // 4096)
        return struct.pack("=4I2H2IH34x", 7, 28, readahead, flags, *limits)

    def lookup(self, _number: int, body: bytes) -> bytes:
        if name_in(body) not in self.names:
            raise Refused(errno.ENOENT)
        return self.entry(self.names[name_in(body)])

    def getattr(self, number: int, _body: bytes) -> bytes:
        return struct.pack("=Q2I", VALID_SECONDS, 0, 0) + self.attributes(number)

    def setattr(self, number: int, body: bytes) -> bytes:
        given, _padding, _handle, size = struct.unpack_from("=2I2Q", body)
        if given & SETS_SIZE:
            self.resize(number, size)
        return self.getattr(number, body)

    def create(self, _number: int, body: bytes) -> bytes:
        number = next(self.numbers)
        self.nodes[number] = Node(stat.S_IFREG | 0o666)
        self.names[name_in(body[16:])] = number
        return self.entry(number) + self.open(number, body)

    def unlink(self, _number: int, body: bytes) -> bytes:
        self.nodes[self.names.pop(name_in(body))].links = 0
        return b""

    def open(self, number: int, _body: bytes) -> bytes:
        return struct.pack("=Q2I", 0, 0 if number == ROOT else KEEP_CACHE, 0)

    def read(self, number: int, body: bytes) -> bytes:
        _handle, offset, size = struct.unpack_from("=2QI", body)
        return bytes(self.nodes[number].data[offset : offset + size])

    def write(self, number: int, body: bytes) -> bytes:
        _handle, offset, size = struct.unpack_from("=2QI", body)
        if offset + size > len(self.nodes[number].data):
            self.resize(number, offset + size)
        self.nodes[number].data[offset : offset + size] = body[40:]
        return struct.pack("=2I", size, 0)

    def readdir(self, _number: int, body: bytes) -> bytes:
        _handle, offset, size = struct.unpack_from("=2QI", body)
        listing = b""
        for position, (name, number) in list(enumerate(self.names.items(), 1))[offset:]:
            row = struct.pack("=2Q2I", number, position, len(name), stat.S_IFREG >> 12) + name
            row += bytes(-len(row) % 8)
            if len(listing) + len(row) > size:
                break
            listing += row
        return listing

    def statfs(self, _number: int, _body: bytes) -> bytes:
        free = self.free() // 4096
        return struct.pack("=5Q3I28x", CAPACITY // 4096, free, free, 0, 0, 4096, 255, 4096)


def serve(device: int, delay: float) -> None:
    """Answers requests until the file system is unmounted."""
    files = Files()
    delayed = ThreadPoolExecutor(OVERLAP)

    def reply(unique: int, code: int, body: bytes, due: float = 0.0) -> None:
        if (wait := due - time.monotonic()) > 0:
            time.sleep(wait)
        try:
            os.write(device, REPLY.pack(REPLY.size + len(body), -code, unique) + body)
        except FileNotFoundError:  # The caller was killed meanwhile.
            pass

    space = memoryview(bytearray(LARGEST_WRITE + 4096))
    while True:
        try:
            length = os.readv(device, [space])
        except OSError as error:
            if error.errno in (errno.ENODEV, errno.ECONNABORTED):
                return
            raise
        _length, opcode, unique, number, *_caller = REQUEST.unpack_from(space)
        body = bytes(space[REQUEST.size : length])
        if opcode == FORGET:
            files.forget(number, *struct.unpack_from("=Q", body))
        elif opcode == BATCH_FORGET:
            for forgotten in struct.iter_unpack("=2Q", body[8:]):
                files.forget(*forgotten)
        elif opcode in files.handlers:
            try:
                answer = files.handlers[opcode](number, body)
            except Refused as refusal:
                reply(unique, refusal.code, b"")
                continue
            if opcode in (READ, FSYNC):
                delayed.submit(reply, unique, 0, answer, time.monotonic() + delay)
            else:
                reply(unique, 0, answer)
        elif opcode != INTERRUPT:
            reply(unique, errno.ENOSYS, b"")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--delay-ms", type=float, default=2.0, help="for each read and sync (default 2)")
    parser.add_argument("directory", type=Path, help="an empty directory to mount on")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="after --, what to run while it is mounted")
    arguments = parser.parse_args()
    if not arguments.directory.is_dir() or any(arguments.directory.iterdir()):
        parser.error(f"{arguments.directory} is not an empty directory")

    libc = ctypes.CDLL(None, use_errno=True)
    directory = os.fsencode(arguments.directory)
    try:
        device = os.open("/dev/fuse", os.O_RDWR)
        options = f"fd={device},rootmode=40000,user_id={os.getuid()},group_id={os.getgid()},allow_other"
        flags = ctypes.c_ulong(MS_NOSUID | MS_NODEV)
        if libc.mount(b"slow-fs", directory, b"fuse.slow-fs", flags, options.encode()) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    except OSError as error:
        sys.exit(f"cannot mount on {arguments.directory}: {error}; it needs /dev/fuse and root")

    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        threading.Thread(target=serve, args=(device, arguments.delay_ms / 1000), daemon=True).start()
        if not arguments.command:
            signal.pause()
        return subprocess.call(arguments.command)
    except KeyboardInterrupt:
        return 130
    finally:
        libc.umount2(directory, MNT_DETACH)


if __name__ == "__main__":
    sys.exit(main())
