#!/usr/bin/env bash
# Usage: debian-kernel.sh RELEASE ARCHITECTURE METAPACKAGE FOLDER
# Makes FOLDER, with that Debian kernel as `vmlinuz`, the `modules` that its disk needs in loading order, and `busybox`.
# The packages come from the Debian mirror that this machine uses, with their signatures checked. None is installed.
set -euo pipefail

[ $# = 4 ] || { echo "usage: debian-kernel.sh RELEASE ARCHITECTURE METAPACKAGE FOLDER" >&2; exit 2; }
release=$1 architecture=$2 metapackage=$3 folder=$(realpath -m "$4")
PATH=$PATH:/usr/sbin

# shellcheck disable=SC2016 # apt fills it in.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
[ -n "$mirror" ] || { echo "apt knows no Debian mirror: use a Debian machine, and run apt-get update" >&2; exit 4; }

mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial packages sources.d tree/usr/{bin,lib} kernel/modules
# Older releases keep their files outside /usr.
ln -s usr/bin usr/lib tree/
# As root, apt downloads as its own user.
chmod 755 .
[ "$(id -u)" != 0 ] || chown _apt packages
touch status
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $mirror $release main" >sources.list
# The hooks that follow an update would act on the system's own caches.
cat >apt.conf <<END
#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "$architecture";
Acquire::Retries "3";
Dir::Cache "$work";
Dir::State "$work";
Dir::State::status "$work/status";
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "$work/sources.d";
END

apt-get -c apt.conf -qq --error-on=any update
image=$(apt-cache -c apt.conf depends "$metapackage" | awk '$1 == "Depends:" { print $2 }')
(cd packages && apt-get -c ../apt.conf -qq download "$image" busybox-static)
for package in packages/*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory tree
done

version=${image#linux-image-}
depmod --basedir tree "$version"
modprobe --dirname tree --set-version "$version" --config /dev/null --show-depends --all nvme ext4 |
  awk '$1 == "insmod" && !seen[$2]++ { printf "%02d %s\n", ++count, $2 }' |
  while read -r place module; do
    xz --decompress --stdout --force "$module" >"kernel/modules/$place-$(basename "$module" .xz)"
  done
mv "tree/boot/vmlinuz-$version" kernel/vmlinuz
mv tree/bin/busybox kernel/
mv --no-target-directory kernel "$folder"
