#!/usr/bin/env bash
# The action's step, on a pull request's merge commit in a shallow checkout, as a fork gets it.
set -euo pipefail

root=$PWD
ci/install.sh git python3 shellcheck
lint=$root/target/actionlint
[ -x "$lint/bin/actionlint" ] || micromamba create --quiet --yes --prefix "$lint" --channel conda-forge actionlint
shellcheck -x ci/action/*.sh ci/checks/55-action.sh
cargo build --quiet --package ringmark

sandbox=$(mktemp -d)
trap 'rm -rf "$sandbox"' EXIT
cd "$sandbox"
fail() { cat "$sandbox/log"; echo "$1"; exit 1; }
export GIT_CONFIG_GLOBAL=$sandbox/gitconfig
git config --global user.name test
git config --global user.email test@example.invalid
git config --global init.defaultBranch main

# actionlint reads an action only as part of a workflow that uses it from the same repository.
git init --quiet lint
mkdir -p lint/.github/workflows
cp "$root/action.yml" lint/
sed 's|OWNER/ringmark@COMMIT|./|' "$root/ci/recipes/github-actions.yml" >lint/.github/workflows/gate.yml
(cd lint && "$lint/bin/actionlint")
step=$(sed -n 's/^ *run: //p' "$root/action.yml")
[[ $step != *'{{'* && $step == bash\ * && $step != *$'\n'* ]] || fail "the action must run one command, with no template"
if grep -E '\b(secrets|vars)\.' "$root/action.yml" "$root/ci/recipes/github-actions.yml"; then
  fail "a fork gets no secrets and no variables"
fi

# main moves on after the branch has left it, so only the first parent holds "newer".
git init --quiet origin
cd origin
cp "$root/docs/examples/echo.py" .
echo older >version
git add .
git commit --quiet --message older
git branch change
echo newer >version
git commit --quiet --all --message newer
git switch --quiet change
sed -i 's/self.transport.write(data)/sum(range(20000)); &/' echo.py
git commit --quiet --all --message $'slower\n\nparent of nothing'
git switch --quiet --detach main
git merge --quiet --no-ff --no-edit change
git update-ref refs/pull/1/merge HEAD
git switch --quiet change
git merge --quiet --no-ff --no-edit main
cd ..

# Usage: check_out REF, as actions/checkout does it.
check_out() {
  cd "$sandbox"
  rm -rf "it's here"
  git init --quiet "it's here"
  cd "it's here"
  git remote add origin "file://$sandbox/origin"
  git fetch --quiet --depth=1 origin "$1"
  git checkout --quiet FETCH_HEAD
}

# This cargo installs the ringmark that $INSTALLED names. The scribe only writes down its arguments.
mkdir bin
ln -s "$(type -P true)" bin/rustup
cat >bin/cargo <<'CARGO'
#!/usr/bin/env bash
mkdir "${*: -1}/bin" && ln -s "$INSTALLED" "${*: -1}/bin/ringmark"
CARGO
cat >bin/scribe <<'SCRIBE'
#!/usr/bin/env bash
printf '%s\n' "$@" >"$RUNNER_TEMP/arguments"
SCRIBE
chmod +x bin/cargo bin/scribe
GITHUB_SHA=$(git -C origin rev-parse refs/pull/1/merge)
export PATH=$sandbox/bin:$PATH INSTALLED=$root/target/debug/ringmark RUNNER_TEMP=$sandbox GITHUB_SHA
export GITHUB_ACTION_PATH=$root GITHUB_EVENT_NAME=pull_request
export GITHUB_OUTPUT=$sandbox/output GITHUB_STEP_SUMMARY=$sandbox/summary

# Usage: expect CODE VERDICT WORDS [INPUT=VALUE...]. Inputs arrive by the names that action.yml gives them.
expect() {
  local code=0 input variables=()
  for input in "head=python3 echo.py" "${@:4}"; do
    variables+=("$(sed -n "s/^ *\(INPUT_[A-Z]*\): .* inputs.${input%%=*} .*/\1/p" "$root/action.yml")=${input#*=}")
  done
  truncate --size=0 "$GITHUB_OUTPUT" "$GITHUB_STEP_SUMMARY"
  env "${variables[@]}" bash -eo pipefail -c "$step" >"$sandbox/log" 2>&1 || code=$?
  [[ $code == "$1" ]] || fail "expected exit $1, not $code, with: ${*:4}"
  [[ $(sed -n 's/^verdict=//p' "$GITHUB_OUTPUT") == "$2" ]] || fail "expected the verdict '$2' with: ${*:4}"
  [[ -z $3 ]] || grep -qiF "$3" "$GITHUB_STEP_SUMMARY" || fail "expected '$3' in the summary with: ${*:4}"
}

check_out refs/pull/1/merge
# The head is some 20 times slower, so no noise hides it.
expect 1 regression regression "build=cat version >>$sandbox/built" "options=-w serve:conns=2 --warm-up 0s"
[[ $(cat "$sandbox/built") == $'newer\nnewer' ]] || fail "the base is not the first parent"
[[ -s $(sed -n 's/^folder=//p' "$GITHUB_OUTPUT")/report.html ]] || fail "there is no report to upload"
[[ $(git status --porcelain; git worktree list | sed 1d) == "" ]] || fail "the checkout was changed"

expect 4 error "exit status: 7" "head=sh -c 'exit 7'" "base=exec:python3 echo.py"
expect 4 error "the build of the base failed" "build=false | true"
expect 2 error "refused the call" "options=--no-such-option"
expect 2 error "not closed" "options=--label 'open"
expect 2 error "is empty" "head="
expect 2 error "in the head's checkout" "head=python3 $PWD/echo.py"
expect 2 error "no revision nowhere" against=nowhere

INSTALLED=$sandbox/bin/scribe
text="\$(touch $sandbox/ran); \`touch $sandbox/ran\` *"
expect 0 "" "" "head=$text" "budget=$text" "options=--label '$text'"
[[ ! -e $sandbox/ran && $(grep -cF "$text" "$sandbox/arguments") == 4 ]] || fail "an input was taken for shell text"

# The branch's tip is a merge too, but its first parent is as slow as it is.
check_out change
expect 2 error "not the merge commit"
expect 0 "" "" against=main
grep -q "$(git -C "$sandbox/origin" rev-parse main)" "$sandbox/log" || fail "the base is not main"
check_out main
GITHUB_EVENT_NAME=push expect 2 error "not the merge commit"
