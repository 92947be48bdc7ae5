# shellcheck shell=bash disable=SC2034
# What the action and ci/gate.sh share: finding the base, and failing before the gate has begun.

# Usage: give_up CODE MESSAGE. Tells a GitHub job, as the gate itself would have.
give_up() {
  echo "error: $2" >&2
  [[ -z ${GITHUB_OUTPUT:-} ]] || echo verdict=error >>"$GITHUB_OUTPUT"
  [[ -z ${GITHUB_STEP_SUMMARY:-} ]] ||
    printf '## Gate: error\n\nThe gate has no verdict:\n\n    %s\n\n' "${2//[[:cntrl:]]/ }" >>"$GITHUB_STEP_SUMMARY"
  exit "$1"
}

# Sets `commit` to the first parent of the merge commit that is checked out. It differs from the merge by the
# pull request alone, whereas the event's `base.sha` can be older.
find_first_parent() {
  local parents
  # The commit's own text, since git hides the parents in a shallow checkout.
  mapfile -t parents < <(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p')
  # The tip of a pull request may be a merge too, whose first parent has most of the change in it.
  if [[ ${#parents[@]} -lt 2 || ${GITHUB_EVENT_NAME:-} == pull_request_target ||
    (${GITHUB_EVENT_NAME:-} == pull_request && $(git rev-parse HEAD) != "${GITHUB_SHA:-}") ]]; then
    give_up 2 "the checkout is not the merge commit of a pull request; run on pull_request and give actions/checkout no ref, or name the base (in the action, with 'against')"
  fi
  find_commit "${parents[0]}"
}

# Usage: find_commit REVISION. Sets `commit`, and fetches it if the checkout lacks it.
find_commit() {
  local depth=()
  commit=$(git rev-parse --verify --quiet --end-of-options "$1^{commit}") && return
  # A depth would make a whole clone shallow.
  [[ $(git rev-parse --is-shallow-repository) == false ]] || depth=(--depth=1)
  # With a colon, a fetch would write to a branch.
  [[ $1 != *:* ]] && git fetch --quiet --no-tags "${depth[@]}" -- origin "$1" &&
    commit=$(git rev-parse --verify --quiet 'FETCH_HEAD^{commit}') && return
  give_up 2 "there is no revision $1 here, and it cannot be fetched; check out more history (in actions/checkout, with fetch-depth)"
}
