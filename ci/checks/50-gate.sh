#!/usr/bin/env bash
# The gate's script and GitLab's recipe, on scripted workers: nothing here is timed.
set -euo pipefail

root=$PWD
ci/install.sh make git shellcheck
shellcheck -x ci/gate.sh harness/tests/data/fake-worker.sh

cargo build --quiet --package ringmark
sandbox=$(mktemp -d)
trap 'rm -rf "$sandbox"' EXIT
cd "$sandbox"
unset CARGO_TARGET_DIR GITHUB_STEP_SUMMARY GITHUB_OUTPUT GITHUB_EVENT_NAME
mkdir bin ci
PATH=$sandbox/bin:$PATH
ln -s "$root/target/debug/ringmark" bin/ringmark
for behaviour in steady shifted slower crashing; do
  ln -s "$root/harness/tests/data/fake-worker.sh" "bin/$behaviour"
done

# Usage: expect CODE COMMAND...
expect() {
  local code=0
  rm -rf gate
  "${@:2}" >log 2>&1 || code=$?
  [ "$code" = "$1" ] || { cat log; echo "expected exit $1, not $code, from: ${*:2}"; exit 1; }
}

# larql 287: a regression stays red through tee, and through make, which turns every failure into 2.
sed -n 's/^ *- \(ringmark gate .*\)/\1/p' "$root/ci/recipes/gitlab-ci.yml" >gitlab.sh
printf 'gitlab:\n\tbash -eo pipefail $@.sh\n.PHONY: gitlab\n' >Makefile
export BASE=poll:binary=bin/steady
HEAD=poll:binary=bin/steady expect 0 make gitlab
HEAD=poll:binary=bin/slower expect 1 bash -eo pipefail gitlab.sh
HEAD=poll:binary=bin/slower expect 2 bash -eo pipefail -c "make gitlab | tee piped"
grep -q Regression piped

# This cargo builds a ringmark whose workers behave as the source tree's one file says.
cat >bin/cargo <<'CARGO'
#!/usr/bin/env bash
set -eu
behaviour=$(cat source) built=${*: -1}/release/ringmark
[ "$behaviour" != broken ] || exit 1
mkdir -p "${built%/*}"
printf '#!/bin/sh\n[ "$1" = worker ] && exec %s\nexec ringmark "$@"\n' "$behaviour" >"$built"
chmod +x "$built"
CARGO
chmod +x bin/cargo
cp -r "$root/ci/gate.sh" "$root/ci/action" ci/
echo steady >source
git init --quiet
git add source
git config user.name test
git config user.email test@example.invalid
git commit --quiet --message base

expect 0 ci/gate.sh -w pipe
expect 2 ci/gate.sh no-such-revision
for case in shifted:0 slower:1 crashing:4 broken:4; do
  echo "${case%:*}" >source
  expect "${case#*:}" ci/gate.sh HEAD -w pipe
done
GITHUB_OUTPUT=output expect 4 ci/gate.sh HEAD -w pipe
[ "$(cat output)" = verdict=error ]

# In a pull request nothing is uncommitted, so HEAD as the base would pass every change.
git switch --quiet --create change
echo slower >source
git commit --quiet --all --message change
git switch --quiet -
git merge --quiet --no-ff --no-edit change
GITHUB_EVENT_NAME=pull_request GITHUB_SHA=$(git rev-parse HEAD) expect 1 ci/gate.sh -w pipe
