#!/usr/bin/env bash
# The subjects behind the cargo feature `peers`, and the benchmarks that need them.
set -euo pipefail

cargo clippy --all-targets --features peers -- -D warnings
cargo test -p ringmark-workloads --features peers
