#!/usr/bin/env bash
# Beyond the cases that `cargo test` runs: a short soak, and the cases about cancels under valgrind.
set -euo pipefail

ci/install.sh valgrind
cargo run --release --package ringmark-conformance --example soak -- --time 10s
scripts/valgrind.sh cancel/
