#!/usr/bin/env bash
# Usage: windows.sh [--release] ARGS...     Builds ringmark for Windows, and runs it under Wine with ARGS.
#        windows.sh --cargo ARGS...         Runs cargo for Windows, with Wine to run tests.
# Standard output and the exit code are the program's own; a failure to build or to set up exits with 4.
# On Debian and Ubuntu it installs Wine and MinGW-w64 if they are missing. Its Wine prefix (700 MB) is target/wine.
# Wine checks logic. Its timings say nothing about Windows.
set -euo pipefail
trap 'exit 4' ERR

root=$(cd "$(dirname "$0")/.." && pwd)
target=x86_64-pc-windows-gnu
compiler=x86_64-w64-mingw32-gcc
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
export CARGO_TARGET_DIR CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
export WINEPREFIX=$CARGO_TARGET_DIR/wine WINEDEBUG=${WINEDEBUG:--all}
# No download of Mono and Gecko, no entries in the desktop's menus, and no debugger to hold a crashed program.
export WINEDLLOVERRIDES='mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe='
# Wine decodes arguments and file names by the locale.
[ "$(locale charmap 2>/dev/null)" = UTF-8 ] || export LC_ALL=C.UTF-8

install_tools() {
  # Without the preloader, a Wine process now and then finds its fixed addresses taken, and does not start.
  if [ -e /etc/debian_version ] && { ! command -v wine >/dev/null || [ -x /usr/lib/wine/wine64 ]; }; then
    "$root/ci/install.sh" gcc-mingw-w64-x86-64-win32 wine wine64 wine64-preloader
  fi
  if ! command -v wine >/dev/null || ! command -v "$compiler" >/dev/null; then
    echo "this needs wine and $compiler: install Wine and MinGW-w64"
    exit 4
  fi
}

make_prefix() {
  [ -e "$WINEPREFIX/ready" ] && return
  mkdir -p "$WINEPREFIX"
  { wineboot --init && winecfg -v win10; } >"$WINEPREFIX/setup.log" 2>&1 || { cat "$WINEPREFIX/setup.log"; exit 4; }
  wineserver --wait
  # Rust's standard library imports this. Wine 8 lacks it, and the program would end without a word.
  local library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [ -e "$library" ] || "$compiler" -shared -o "$library" "$root/scripts/process-prng.c" -ladvapi32
  touch "$WINEPREFIX/ready"
}

set -o errtrace
install_tools >&2
mkdir -p "$CARGO_TARGET_DIR"
{ flock 9; make_prefix >&2 9>&-; } 9>"$WINEPREFIX.lock"

profile=dev folder=debug
case ${1:-} in
  --cargo) exec "$root/scripts/cross.sh" "$target" "${@:2}" ;;
  --release) profile=release folder=release; shift ;;
esac
"$root/scripts/cross.sh" "$target" build --profile "$profile" --package ringmark >&2
exec wine "$CARGO_TARGET_DIR/$target/$folder/ringmark.exe" "$@"
