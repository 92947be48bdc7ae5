#!/usr/bin/env bash
# Usage: valgrind.sh [FILTER] [-s SUBJECT]...   Runs conformance cases under memcheck; by default on poll and threads.
# A memory error or a lost block fails its case. Memcheck cannot see what io_uring writes, so leave that out.
set -euo pipefail

if ! command -v valgrind >/dev/null; then
  echo "valgrind is not installed" >&2
  exit 4
fi
root=$(cd "$(dirname "$0")/.." && pwd)
# RINGMARK names a binary to use in place of a fresh release build.
if [ -z "${RINGMARK:-}" ]; then
  cargo build --release --manifest-path "$root/Cargo.toml" --package ringmark
  RINGMARK=${CARGO_TARGET_DIR:-$root/target}/release/ringmark
fi

subjects=(-s poll -s threads)
for argument; do
  case $argument in -s* | --subject*) subjects=() ;; esac
done

# Fair scheduling keeps a thread that never blocks from starving the others.
exec valgrind --quiet --error-exitcode=99 --exit-on-first-error=yes --fair-sched=yes --read-inline-info=no \
  --leak-check=full --show-leak-kinds=definite,indirect --errors-for-leak-kinds=definite,indirect \
  --suppressions="$root/scripts/valgrind.supp" --trace-children=yes --trace-children-skip=/bin/sh \
  "$RINGMARK" conform --patience 60s --jobs "$(nproc)" "${subjects[@]}" "$@"
