#!/bin/bash
# arm64-root.sh FOLDER: unpacks Debian's arm64 libraries there, for a cross build. Not all of them can be
# installed beside the host's own.
set -euo pipefail
root=$(realpath -m "$1")
[[ ! -e $root/complete ]] || exit 0

mapfile -t libraries < <(awk '$1 == "build" { for (i = 2; i <= NF; i++) if ($i ~ /-dev$/) print $i }' \
  "$(dirname "$0")/packages.txt")
mkdir -p "$root"/apt/{lists,archives}/partial
touch "$root/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Debug::NoLocking=1 -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt")
"${apt[@]}" update || true # One source may be out of reach, or have no arm64.
"${apt[@]}" install --yes --download-only --no-install-recommends "${libraries[@]}" libgmock-dev libseccomp-dev \
  libstdc++-12-dev libgfortran5
for package in "$root"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
rm -r "$root/apt"

# An absolute link would lead to the host's file.
find "$root" -type l -lname '/*' -print0 | while read -rd '' link; do
  ln -sfnr "$root$(readlink "$link")" "$link"
done
touch "$root/complete"
