#!/usr/bin/env bash
# Usage: cross.sh TARGET SUBCOMMAND [ARGS...]   Runs cargo on this workspace for another system.
# It first gets that system's standard library: from rustup, or else built from conda-forge's source.
set -euo pipefail

[ $# -ge 2 ] || { echo "usage: cross.sh TARGET SUBCOMMAND [ARGS...]" >&2; exit 2; }
target=$1 subcommand=$2
shift 2
cd "$(dirname "$0")/.."
sysroot=$(rustc --print sysroot)
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=${CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER:-aarch64-linux-gnu-gcc}

if [ -d "$sysroot/lib/rustlib/$target" ] || rustup target add "$target" >&2; then
  exec cargo "$subcommand" --target "$target" "$@"
fi

if ! command -v micromamba >/dev/null; then
  echo "no standard library for $target: install rustup, or micromamba to build it from source" >&2
  exit 4
fi
# A copy of the toolchain holds the source, so that the installed one stays as it is.
version=$(rustc --version | cut -d' ' -f2)
copy=$(realpath -m "${CARGO_TARGET_DIR:-target}/toolchain-$version")
if [ ! -d "$copy/lib/rustlib/src" ]; then
  rm -rf "$copy"
  mkdir -p "$copy"
  micromamba create --yes --quiet --prefix "$copy/download" --override-channels --channel conda-forge \
    --no-deps "rust-src=$version" >&2
  cp -a "$sysroot/bin" "$sysroot/lib" "$copy/"
  cp -a "$copy/download/lib/rustlib/src" "$copy/lib/rustlib/"
fi
PATH=$copy/bin:$PATH RUSTC_BOOTSTRAP=1 exec cargo "$subcommand" -Zbuild-std --target "$target" "$@"
