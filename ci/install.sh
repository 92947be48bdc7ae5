#!/usr/bin/env bash
# Usage: install.sh PACKAGE...   Installs the Debian packages that are missing.
set -euo pipefail

dpkg --status "$@" >/dev/null 2>&1 && exit 0
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
