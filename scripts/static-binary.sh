#!/usr/bin/env bash
# Usage: static-binary.sh [FILE]   Builds ringmark with no shared library, to copy into any Linux container.
# It links glibc, not musl, whose slower allocator and memcpy would change the figures.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
builds=${CARGO_TARGET_DIR:-$root/target}
out=${1:-$builds/ringmark-static}
host=$(rustc --print host-tuple)
if [[ $host != *-linux-* ]]; then
  echo "a static binary is built on Linux; this toolchain is for $host" >&2
  exit 2
fi

# Naming the target keeps the flag away from procedural macros, which must be shared libraries.
RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static" CARGO_PROFILE_RELEASE_STRIP=symbols \
  cargo build --release --manifest-path "$root/Cargo.toml" --package ringmark --target "$host" --target-dir "$builds"
install -D -m 755 "$builds/$host/release/ringmark" "$out"
echo "$out"
