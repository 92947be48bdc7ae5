#!/usr/bin/env bash
# The static binary needs no loader and no library, and measures as the usual one does.
set -euo pipefail

ci/install.sh binutils
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
scripts/static-binary.sh "$work/ringmark"

readelf --program-headers --dynamic "$work/ringmark" >"$work/headers"
if grep -E 'INTERP|NEEDED' "$work/headers"; then
  echo "the binary is not static" >&2
  exit 1
fi
env -i "$work/ringmark" run -w pipe -s poll -s uring --budget 2s --out "$work/result"
