#!/bin/bash
# install-packages.sh PURPOSE...: installs what is missing of the packages that packages.txt lists for them.
set -euo pipefail

wanted=()
while read -r purpose packages; do
  if [[ " $* " == *" $purpose "* ]]; then read -ra wanted <<<"${wanted[*]} $packages"; fi
done <"$(dirname "$0")/packages.txt"

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get. Weft needs its equivalents of: ${wanted[*]}" >&2
  exit 0
fi

installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
missing=()
for package in "${wanted[@]}"; do
  grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "Installing ${missing[*]}"
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
