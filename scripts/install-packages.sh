#!/bin/bash
# install-packages.sh PURPOSE...: installs what is missing of the packages that packages.txt lists for them.
set -euo pipefail
[[ -z ${SKIP_PACKAGES-} ]] || exit 0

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

give_up() {
  cat >&2 <<END
Packages are missing, and $1. As root, run:
    apt-get update && apt-get install --no-install-recommends ${missing[*]}
If you have their contents from elsewhere, give make SKIP_PACKAGES=1.
END
  exit 1
}

as_root=()
if ((EUID != 0)); then
  command -v sudo >/dev/null || give_up "there is no sudo"
  as_root=(sudo)
fi

echo "Installing ${missing[*]}"
"${as_root[@]}" true || give_up "sudo has refused"
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
# One source that is out of reach fails the update, though the others may have all that we need.
"${apt[@]}" update || true
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" || give_up "apt-get could not install them"
