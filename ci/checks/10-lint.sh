#!/usr/bin/env bash
set -euo pipefail

cargo fmt --check
cargo check
cargo clippy --all-targets -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc --no-deps --lib
