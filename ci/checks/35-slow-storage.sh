#!/usr/bin/env bash
# The file workloads on storage that is really slow. It needs /dev/fuse and root.
set -euo pipefail

ci/install.sh python3
cargo test -p ringmark-workloads --no-run

mount_point=$(mktemp -d)
trap 'rmdir "$mount_point"' EXIT
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo --preserve-env "PATH=$PATH" "HOME=$HOME")
RINGMARK_SLOW_DIR=$mount_point "${as_root[@]}" scripts/slow-fs.py --delay-ms 5 "$mount_point" -- \
  cargo test -p ringmark-workloads --test workloads -- --ignored slow_storage
