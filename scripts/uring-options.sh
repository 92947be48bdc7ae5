#!/usr/bin/env bash
# Usage: uring-options.sh [OPTIONS OF `ringmark run`]
# What each optional io_uring feature gains a hand-written loop, and so at most the engine.
# SQPOLL comes last, and needs CPUs 0 and 1.
set -euo pipefail
cd "$(dirname "$0")/.."

arguments=()
for workload in socket:{size=64,size=16KiB,pipeline=16},family={tcp,unix} pipe:pairs={1,64}; do
  arguments+=(-w "$workload")
done
for subject in raw-uring{,:fixed-files=off,:fixed-buffers=on,:bundles=on}; do
  arguments+=(-s "$subject")
done
cargo run --quiet --release --features peers -- run "${arguments[@]}" "$@"
cargo run --quiet --release --features peers -p ringmark-workloads --example sqpoll
