#!/bin/sh
# Usage: nginx.sh CONFIG   Runs nginx in the foreground, with $PORT in place of @PORT@ in CONFIG.
set -eu

# The copy loses its name at once, so that nothing is left behind. It is the pid file too.
copy=$(mktemp)
sed "s/@PORT@/$PORT/" "$1" >"$copy"
exec 3<"$copy"
rm "$copy"
exec nginx -e stderr -p "$PWD" -c /proc/self/fd/3 -g 'daemon off; pid /proc/self/fd/3;'
