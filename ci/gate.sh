#!/usr/bin/env bash
# Builds a base revision and the working tree, and gates the second against the first.
#
# Usage: ci/gate.sh [REVISION] [OPTION...]
#   REVISION   the base; HEAD if left out, which gates the uncommitted changes
#   OPTION...  passed on to `ringmark gate`, such as -w pipe
#   SUBJECT    in the environment: what to run in both builds (default: poll)
#
# The exit code is the gate's. A build that fails is 4, never the 1 of a regression.
set -Eeuo pipefail
trap 'exit 4' ERR

root=$(cd "$(dirname "$0")/.." && pwd)
revision=HEAD
if [[ $# -gt 0 && $1 != -* ]]; then
  revision=$1
  shift
fi
if ! commit=$(git -C "$root" rev-parse --verify --quiet "$revision^{commit}"); then
  echo "error: there is no revision $revision here; in a shallow clone, fetch it first" >&2
  exit 2
fi

target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
work=$target/gate

# The base has a target directory of its own, and its files get the present time: cargo goes by
# times, and would otherwise take one side's build for the other's.
if [[ $(cat "$work/commit" 2>/dev/null) != "$commit" ]]; then
  rm -rf "$work/commit" "$work/source"
  mkdir -p "$work/source"
  git -C "$root" archive "$commit" | tar -x -m -C "$work/source"
  echo "$commit" >"$work/commit"
fi

# Usage: build SIDE SOURCE TARGET. Both sides run from a fresh copy, at paths of equal length.
build() {
  (cd "$2" && cargo build --release --package ringmark --target-dir "$3" >&2)
  rm -f "$work/$1"
  cp -p "$3/release/ringmark" "$work/$1"
}
build base "$work/source" "$work/target"
build head "$root" "$target"

subject=${SUBJECT:-poll}
[[ $subject == *:* ]] && subject+=, || subject+=:
exec "$work/head" gate \
  --base "${subject}binary=\"$work/base\"" --head "${subject}binary=\"$work/head\"" "$@"
