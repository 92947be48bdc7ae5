#!/usr/bin/env bash
# Lints and type-checks the Python scripts that are named here. Add each new one.
set -euo pipefail

scripts=(scripts/other-clients.py scripts/uninterrupted.py)

ci/install.sh python3-venv shellcheck
shellcheck "$0"
tools=target/python-tools
if [ ! -x "$tools/bin/mypy" ]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check 'ruff==0.12.*' 'mypy==1.17.*'
fi
"$tools/bin/ruff" check --no-cache "${scripts[@]}"
"$tools/bin/mypy" --strict --cache-dir "$tools/cache" "${scripts[@]}"
