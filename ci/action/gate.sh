#!/usr/bin/env bash
# The work of action.yml, which gives its inputs as INPUT_NAME. It runs in the user's checkout.
#
# The exit code is the gate's. A build that fails is 4, never the 1 of a regression.
set -euo pipefail

ringmark_source=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=ci/action/common.sh
source "$ringmark_source/ci/action/common.sh"

head_command=${INPUT_HEAD:-}
base_command=${INPUT_BASE:-$head_command}
[[ $(uname) == Linux ]] || give_up 2 "the action needs a Linux runner"
[[ $head_command == *[![:space:]]* ]] || give_up 2 "'head' is empty; give the command that starts your server"
head=$(git rev-parse --show-toplevel) || give_up 2 "there is no checkout; run actions/checkout first"
# Both sides would be the head, and every change would pass.
[[ $base_command != *"$head"/* ]] ||
  give_up 2 "the base's command names a file in the head's checkout; write its paths relative to the repository"

work=$(mktemp -d "${RUNNER_TEMP:-/tmp}/ringmark.XXXXXX")
base=$work/base
trap 'rm -rf "$base"; git -C "$head" worktree prune' EXIT

# xargs splits by quotes, and expands nothing.
xargs --no-run-if-empty printf '%s\0' <<<"${INPUT_OPTIONS:-}" >"$work/options" ||
  give_up 2 "'options' has a quote that is not closed"
mapfile -d '' options <"$work/options"

if [[ -n ${INPUT_AGAINST:-} ]]; then
  find_commit "$INPUT_AGAINST"
else
  find_first_parent
fi
echo "The base is $commit."
git worktree add --quiet --detach "$base" "$commit" || give_up 4 "cannot check out the base, $commit"
# Submodules whose line starts with a minus were not checked out for the head either.
if [[ $(git -C "$head" submodule status) == [\ +]* ]]; then
  git -C "$base" submodule update --quiet --init --recursive || give_up 4 "cannot check out the base's submodules"
fi

# The job's own settings for Rust are meant for the user's code.
install_ringmark() (
  cd "$ringmark_source" || return
  unset RUSTFLAGS CARGO_BUILD_TARGET CARGO_TARGET_DIR
  rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
  rustup toolchain install "$rust" --profile minimal --no-self-update &&
    cargo "+$rust" install --quiet --locked --path harness --root "$work"
)
install_ringmark || give_up 4 "cannot build ringmark, which needs rustup on the runner"

for side in base head; do
  (cd "${!side}" && GITHUB_WORKSPACE=$PWD bash -eo pipefail -c "${INPUT_BUILD:-}") ||
    give_up 4 "the build of the $side failed"
done

# Usage: subject CHECKOUT COMMAND
subject() {
  local checkout="'${1//\'/\'\\\'\'}'"
  printf 'exec:env -C %s PWD=%s GITHUB_WORKSPACE=%s %s' "$checkout" "$checkout" "$checkout" "${2#exec:}"
}

echo "folder=$work/gate" >>"$GITHUB_OUTPUT"
code=0
"$work/bin/ringmark" gate --base "$(subject "$base" "$base_command")" --head "$(subject "$head" "$head_command")" \
  --budget "${INPUT_BUDGET:-5m}" --out "$work/gate" "${options[@]}" || code=$?
case $code in
  0 | 1 | 3 | 4 | 130) exit "$code" ;;
  2) give_up 2 "ringmark refused the call; the log says why" ;;
  *) give_up 4 "ringmark ended with $code" ;;
esac
