#!/bin/bash
# conda-environment.sh DIR PACKAGE...: makes DIR from these conda-forge packages, unless it already has them.
set -euo pipefail

folder=$(realpath --canonicalize-missing "$1")
shift
record=$folder/.packages
[[ -f $record && $(<"$record") == "$*" ]] && exit 0

if ! command -v micromamba >/dev/null; then
  echo "Install micromamba first: it fetches $* from conda-forge." >&2
  exit 1
fi

echo "Installing $* in $folder"
action=create
[[ -d $folder/conda-meta ]] && action=install
micromamba "$action" --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
echo "$*" >"$record"
