#!/usr/bin/env bash
# Runs the commands of docs/programs.md on real servers. They get seconds and not minutes, so any
# verdict will do: each must only measure all its subjects, with every reply verified.
set -euo pipefail

root=$PWD
ci/install.sh nginx redis-server shellcheck jq
command -v node >/dev/null || ci/install.sh nodejs
shellcheck "$0" docs/examples/nginx.sh
PATH=$PATH:/usr/sbin

cargo build --quiet --package ringmark
sandbox=$(mktemp -d)
trap 'rm -rf "$sandbox"' EXIT
cp -r docs/examples/. "$sandbox"
cd "$sandbox"

# A slow machine may spend a budget on starting the servers, so a call that measures nothing gets a longer one.
ringmark() {
  local budget code
  for budget in 3s 12s 50s; do
    rm -rf out
    code=0
    "$root/target/debug/ringmark" "$@" --budget "$budget" --warm-up 0s --sustain 0s --out out >log 2>&1 || code=$?
    [[ $code == [013] ]] || grep -q budget <(grep '^error' log) || break
    if [[ $code == [013] ]] && jq -e "$measured" out/result.json >/dev/null; then
      return 0
    fi
  done
  cat log
  echo "exit $code, or a subject without figures, from: ringmark $*"
  exit 1
}
measured='all(.groups[]; all(.subjects[]; .absence == null) and any(.pilot // empty, .rounds[]; all(.figures[]; .operations > 0)))'

# shellcheck disable=SC2016 # The backticks are Markdown's.
sed -n '/^```sh$/,/^```$/{/^```/!p}' "$root/docs/programs.md" >page.sh
grep -q '^ringmark gate' page.sh
# shellcheck source=/dev/null
source page.sh

# What the page leaves out, and the client without io_uring.
nginx='exec:sh nginx.sh brief.conf'
ringmark run -s "$nginx" -w http:pipeline=16
ringmark run -s "$nginx" -w http:method=HEAD,keep-alive=off,conns=8
RINGMARK_NO_IO_URING=1 ringmark run -s "$nginx" -w http:method=POST,body=service.js
redis='exec:redis-server --bind 127.0.0.1 --port {port} --save ""'
RINGMARK_NO_IO_URING=1 ringmark run -s "$redis" -w redis:keys=100,size=100k,conns=4,pipeline=8

# Usage: told WORKLOAD SUBJECT OTHER_WORKLOAD
told() {
  "$root/target/debug/ringmark" run -s "$2" -w "$3" --out "told-$1" >log 2>&1 || true
  tr -s '\n ' ' ' <log | grep -qF -- "-w $1" || { cat log; echo "$2 was not told to use -w $1"; exit 1; }
}
told http "$nginx" redis
told redis "$redis" http
