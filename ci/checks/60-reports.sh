#!/usr/bin/env bash
# Opens sample pages in Chromium and Firefox, and reads sample exports with other people's parsers.
set -euo pipefail

ci/install.sh chromium firefox-esr fonts-dejavu-core cmark-gfm python3-junitparser golang-golang-x-tools
command -v npm >/dev/null || ci/install.sh npm
npm ci --silent --no-audit --no-fund --prefix ci/browser

samples=$(mktemp -d)
trap 'rm -rf "$samples"' EXIT
cargo run --quiet -p ringmark-reports --example samples "$samples"

node ci/browser/check.js "$samples"/*.html
# Debian's own Python is the one that sees Debian's packages.
/usr/bin/python3 ci/readers/check.py "$samples"
