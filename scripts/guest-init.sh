#!/bin/busybox sh
# shellcheck shell=dash
# The first process of on-kernel.sh's guest. It leaves ringmark's output and exit code on the disk.
# If a step fails it ends, and the kernel with it.
set -eu

/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ip link set lo up
# The limit that systemd gives a program.
# shellcheck disable=SC3045 # busybox has it.
ulimit -Hn 524288

for module in /modules/*; do
  [ ! -e "$module" ] || insmod "$module"
done
until [ -e /dev/nvme0n1 ]; do sleep 0.1; done
mount -t ext4 /dev/nvme0n1 /tmp
chmod 1777 /tmp
mkdir /tmp/outcome /tmp/work
cd /tmp/work

echo "Linux $(uname -rm)" >/tmp/outcome/stderr
status=0
sh /command </dev/null >/tmp/outcome/stdout 2>>/tmp/outcome/stderr || status=$?
echo "$status" >/tmp/outcome/status
# Unlike a sync, this empties the journal, which the host does not read.
fsfreeze --freeze /tmp
poweroff -n -f
