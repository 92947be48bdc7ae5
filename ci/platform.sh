#!/usr/bin/env bash
# Usage: platform.sh RING COMMAND...   Checks the ringmark that COMMAND runs, whose own Ring is the subject RING.
# A run fails on a wrong byte. Its verdicts are not looked at.
set -euo pipefail

ring=$1
shift
# A relative path means the same to a Windows program and to this shell.
mkdir -p target
work=$(mktemp -d target/platform.XXXXXX)
trap 'rm -rf "$work"' EXIT

"$@" doctor
"$@" conform -s poll -s "$ring"
"$@" run -w socket -w serve -w accept-burst:conns=100 -s poll -s "$ring" -s tokio \
  --budget 10s --out "$work/sockets"
"$@" run -w fsync:files=2 -w cached-read:file=1MiB -s poll -s "$ring:files=on" -s tokio \
  --budget 5s --dir "$work" --out "$work/files"
"$@" report "$work/sockets/result.json" --format markdown
