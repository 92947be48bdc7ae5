#!/usr/bin/env bash
# The conformance suite on real kernels, under emulation. With arguments, only those series.
set -euo pipefail

ci/install.sh shellcheck
shellcheck "$0" scripts/{cross,debian-kernel,guest-init,on-kernel}.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A subject costs a minute, so one of them has every capability that is off by default.
opted_in=uring:direct-data=on,multishot-recv=on,inline-write=on,fixed-files=on
declare -A subjects=(
  [5.10]='poll threads:inline-write=on'
  [6.1]="uring $opted_in"
  [6.12]="uring:lean=restless $opted_in mixed"
  [6.1-arm64]='uring mixed'
  [6.12-arm64-16k]="threads $opted_in"
)
most_second_tries=3

# Usage: exits CODE ARGS...   A shell stands in for ringmark.
exits() {
  local expected=$1 status=0
  shift
  scripts/on-kernel.sh --binary /bin/dash "$@" >"$work/out" 2>"$work/err" || status=$?
  [ "$status" = "$expected" ] || { cat "$work/err"; echo "on-kernel.sh $* exited with $status, not $expected"; exit 1; }
}

check_the_script() {
  # shellcheck disable=SC2016 # Nothing may expand them.
  local words=("it's" '$(exit 1) `exit 1` "*" & \ ;' '' $'two\nlines')
  exits 7 5.10 -c 'printf "[%s]" "$@"; ls /sys/class/net; exit 7' shell "${words[@]}"
  diff "$work/out" <(printf '[%s]' "${words[@]}"; echo lo)
  exits 4 5.10 -c 'poweroff -f'
  grep -q 'the guest died' "$work/err"
  exits 4 --limit 5 5.10 -c 'sleep 100'
  grep -q 'the guest was still running' "$work/err"
  exits 2 4.19
}

# Usage: conform SERIES ARGS...
conform() {
  scripts/on-kernel.sh --limit 1200 "$1" conform --patience 40s "${@:2}" | tee "$work/report"
}

# The emulator can stall or lose a guest by itself. So a lost guest boots once more, and a few failed cases each get
# a second try in a guest of their own.
check_the_suite() {
  local series=$1 status=0 subject failure arguments=(--jobs 6) failures
  for subject in ${subjects[$series]}; do
    arguments+=(-s "$subject")
  done
  conform "$series" "${arguments[@]}" || status=$?
  if [ "$status" = 4 ]; then
    echo "SECOND TRY of $series"
    status=0
    conform "$series" "${arguments[@]}" || status=$?
  fi
  [ "$status" = 1 ] || return "$status"

  mapfile -t failures < <(sed -n 's/^  repeat  *ringmark conform //p' "$work/report")
  ((${#failures[@]} >= 1 && ${#failures[@]} <= most_second_tries)) || return 1
  for failure in "${failures[@]}"; do
    echo "SECOND TRY of $failure on $series"
    read -ra arguments <<<"$failure"
    conform "$series" "${arguments[@]}"
  done
}

[ $# != 0 ] || set -- 5.10 6.1 6.12 6.1-arm64 6.12-arm64-16k
for series in "$@"; do
  echo "-- $series"
  [ "$series" != 5.10 ] || check_the_script
  check_the_suite "$series"
done
