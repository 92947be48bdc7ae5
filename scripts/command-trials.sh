#!/usr/bin/env bash
# Usage: command-trials.sh RINGMARK PERCENT TRIALS [GATE OPTIONS...]
# Gates gzip against gzip with PERCENT more input, and prints each trial's exit code and milliseconds.
set -euo pipefail

[ $# -ge 3 ] || { echo "usage: command-trials.sh RINGMARK PERCENT TRIALS [GATE OPTIONS...]" >&2; exit 2; }
ringmark=$(realpath "$1") percent=$2 trials=$3 bytes=${BYTES:-1160000}
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Random text costs the same everywhere, so 3% more of it is 3% more work.
head -c "$((2 * bytes))" /dev/urandom | base64 >text
head -c "$bytes" text >base.txt
head -c "$((bytes * (100 + percent) / 100))" text >head.txt

for ((trial = 0; trial < trials; trial++)); do
  code=0 began=$(date +%s%N)
  "$ringmark" gate --base 'cmd:gzip -c base.txt' --head 'cmd:gzip -c head.txt' --out "$trial" "$@" >/dev/null 2>&1 || code=$?
  echo "$code $((($(date +%s%N) - began) / 1000000))"
done
