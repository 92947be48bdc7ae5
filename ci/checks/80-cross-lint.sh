#!/usr/bin/env bash
# Type-checks and lints everything for Windows and for macOS.
set -euo pipefail

for target in x86_64-pc-windows-gnu aarch64-apple-darwin; do
  scripts/cross.sh "$target" clippy --workspace --all-targets -- -D warnings
done
