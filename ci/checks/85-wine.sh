#!/usr/bin/env bash
# The Windows build under Wine: the engine's tests, then the binary's own checks.
set -euo pipefail

# Wine lacks some things that Windows has, and a skip names each.
unset RINGMARK_NO_SKIPS
scripts/windows.sh --cargo test -p ringmark-engine --tests
ci/platform.sh iocp scripts/windows.sh
