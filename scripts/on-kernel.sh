#!/usr/bin/env bash
# Usage: on-kernel.sh [--binary FILE] [--limit SECONDS] SERIES ARGS...
# Boots a Debian kernel under qemu's software emulation, with no network device, and runs `ringmark ARGS...` there.
#   SERIES    5.10, 6.1 or 6.12 on x86-64; 6.1-arm64; or 6.12-arm64-16k, whose pages are 16 KiB
#   --binary  The program to run, in place of a release build of this workspace
#   --limit   How long the guest may run: 900 s by default
# The output and the exit code are the program's own. A failure to set up, and a guest that dies or hangs, exit with 4.
# The guest has two CPUs, 2 GiB of memory and busybox. The program runs as root in an empty folder on ext4, its files go
# with the guest, and its output comes when it ends.
# It needs Debian 12 on x86-64. Kernels are kept in target/kernels: delete that to get newer ones.
# Emulation checks logic. Its timings say nothing.
set -Eeuo pipefail
trap 'exit 4' ERR

root=$(cd "$(dirname "$0")/.." && pwd)
builds=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
PATH=$PATH:/usr/sbin

wrong_call() {
  echo "$1" >&2
  echo "usage: on-kernel.sh [--binary FILE] [--limit SECONDS] 5.10|6.1|6.12|6.1-arm64|6.12-arm64-16k ARGS..." >&2
  exit 2
}

binary='' limit=900
while [[ ${1:-} == --* ]]; do
  case $1 in
    --binary) binary=${2:-}; [ -f "$binary" ] || wrong_call "--binary needs a file, and \"$binary\" is none" ;;
    --limit) limit=${2:-}; [[ $limit =~ ^[1-9][0-9]*$ ]] || wrong_call "--limit needs a count of seconds" ;;
    *) wrong_call "there is no option $1" ;;
  esac
  shift 2
done

series=${1:-}
case $series in
  5.10) release=bullseye architecture=amd64 metapackage=linux-image-cloud-amd64 ;;
  6.1) release=bookworm architecture=amd64 metapackage=linux-image-cloud-amd64 ;;
  6.12) release=trixie architecture=amd64 metapackage=linux-image-cloud-amd64 ;;
  6.1-arm64) release=bookworm architecture=arm64 metapackage=linux-image-cloud-arm64 ;;
  6.12-arm64-16k) release=trixie architecture=arm64 metapackage=linux-image-arm64-16k ;;
  *) wrong_call "there is no series \"$series\"" ;;
esac
shift

case $architecture in
  amd64)
    processor=x86_64 loader=ld-linux-x86-64.so.2 console=ttyS0
    packages=(qemu-system-x86 gcc)
    # qemu 7.2 does not boot Linux 6.12 on a processor with CMPXCHG16B.
    machine=(-cpu 'qemu64,-cx16')
    ;;
  arm64)
    processor=aarch64 loader=ld-linux-aarch64.so.1 console=ttyAMA0
    packages=(qemu-system-arm gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
    machine=(-machine virt -cpu neoverse-n1)
    ;;
esac
kernel=$builds/kernels/$series

build() {
  local target=$processor-unknown-linux-gnu
  if [ "$target" = "$(rustc --print host-tuple)" ]; then
    cargo build --release --manifest-path "$root/Cargo.toml" --target-dir "$builds" --package ringmark
    binary=$builds/release/ringmark
  else
    CARGO_TARGET_DIR=$builds "$root/scripts/cross.sh" "$target" build --release --package ringmark
    binary=$builds/$target/release/ringmark
  fi
}

make_initrd() {
  local tree=$work/tree library word
  mkdir -p "$tree"/{bin,dev,etc,lib,proc,sys,tmp}
  ln -s lib "$tree/lib64"
  cp -r "$kernel/modules" "$tree/"
  install "$kernel/busybox" "$tree/bin/"
  install "$binary" "$tree/bin/ringmark"
  install "$root/scripts/guest-init.sh" "$tree/init"
  for library in "$loader" libc.so.6 libm.so.6 libgcc_s.so.1; do
    install "$("$processor-linux-gnu-gcc" -print-file-name="$library")" "$tree/lib/"
  done
  printf '127.0.0.1 localhost\n::1 localhost\n' >"$tree/etc/hosts"
  echo 'hosts: files' >"$tree/etc/nsswitch.conf"
  cp /etc/services "$tree/etc/"
  for word in exec ringmark "$@"; do
    printf "'%s' " "${word//\'/\'\\\'\'}"
  done >"$tree/command"
  (cd "$tree" && find . | cpio --create --format newc --owner 0:0 --quiet) >"$work/initrd"
}

# In the background, so that a signal to this script is handled at once and ends the guest.
boot() {
  (cd "$work" && exec timeout --kill-after 10 "$limit" "qemu-system-$processor" "${machine[@]}" \
    -accel tcg -smp 2 -m 2G -nodefaults -nic none -display none -no-reboot -serial file:console \
    -drive file=disk,if=none,id=disk,format=raw,cache=unsafe -device nvme,drive=disk,serial=1 \
    -kernel "$kernel/vmlinuz" -initrd initrd \
    -append "console=$console quiet oops=panic panic=-1 mitigations=off no_timer_check") </dev/null >&2 &
  guest=$!
  local ending=0
  wait "$guest" || ending=$?
  guest=''
  case $ending in
    0) ;;
    124) lost "was still running after $limit s; --limit allows more" ;;
    *) lost "was lost: qemu exited with $ending" ;;
  esac
}

lost() {
  echo "the guest $1" >&2
  [ ! -s "$work/console" ] || { echo "its console ended with:"; tail -n 60 "$work/console"; } >&2
  exit 4
}

outcome() {
  debugfs -R "cat /outcome/$1" "$work/disk" 2>/dev/null
}

guest=''
work=$(mktemp -d)
trap '[ -z "$guest" ] || kill "$guest"; rm -rf "$work"' EXIT

"$root/ci/install.sh" "${packages[@]}" cpio debian-archive-keyring e2fsprogs kmod netbase xz-utils >&2
mkdir -p "$builds/kernels"
{
  flock 9
  [ -d "$kernel" ] || "$root/scripts/debian-kernel.sh" "$release" "$architecture" "$metapackage" "$kernel" >&2
} 9>"$kernel.lock"
[ -n "$binary" ] || build >&2
make_initrd "$@"
truncate --size 4G "$work/disk"
mkfs.ext4 -q "$work/disk" >&2
boot

status=$(outcome status)
[[ $status =~ ^[0-9]+$ ]] || lost "died before the program ended"
outcome stderr >&2
outcome stdout
exit "$status"
