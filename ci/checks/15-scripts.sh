#!/usr/bin/env bash
# Lints the scripts that are named here, and type-checks those in Python. Add each new one.
set -euo pipefail

scripts=(scripts/other-clients.py scripts/uninterrupted.py)

ci/install.sh python3-venv shellcheck
shellcheck "$0" scripts/command-trials.sh
tools=target/python-tools
if [ ! -x "$tools/bin/mypy" ]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check 'ruff==0.12.*' 'mypy==1.17.*'
fi
"$tools/bin/ruff" check --no-cache "${scripts[@]}"
"$tools/bin/mypy" --strict --cache-dir "$tools/cache" "${scripts[@]}"
