#!/usr/bin/env bash
# Builds a base revision and the working tree, and gates the second against the first.
#
# Usage: ci/gate.sh [REVISION] [OPTION...]
#   REVISION   the base. If left out it is HEAD, which gates the uncommitted changes, or in a
#              pull request on GitHub the merge commit's first parent.
#   OPTION...  passed on to `ringmark gate`, such as -w pipe
#   SUBJECT    in the environment: what to run in both builds (default: poll)
#
# The exit code is the gate's. A build that fails is 4, never the 1 of a regression.
set -Eeuo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=ci/action/common.sh
source "$root/ci/action/common.sh"
trap '((BASH_SUBSHELL > 0)) || give_up 4 "the two sides could not be built"' ERR

pushd "$root" >/dev/null
if [[ $# -gt 0 && $1 != -* ]]; then
  find_commit "$1"
  shift
elif [[ ${GITHUB_EVENT_NAME:-} == pull_request* ]]; then
  find_first_parent
else
  find_commit HEAD
fi
popd >/dev/null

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
