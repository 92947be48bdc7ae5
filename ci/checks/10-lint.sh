#!/usr/bin/env bash
set -euo pipefail

cargo fmt --check
# A macro declares these modules, and `cargo fmt` does not follow it.
rustfmt --edition 2024 --check workloads/src/workload/*.rs
cargo check
cargo clippy --all-targets -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc --no-deps --lib
