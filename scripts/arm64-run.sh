#!/bin/bash
# arm64-run.sh ROOT COMMAND...: runs the command where arm64 programs, with their libraries in ROOT, start as any
# other. If the system is not set up for that, a user namespace is, which takes Linux 6.7.
set -euo pipefail
QEMU_LD_PREFIX=$(realpath "$1")
export QEMU_LD_PREFIX
shift
[[ ! -e /proc/sys/fs/binfmt_misc/qemu-aarch64 ]] || exec "$@"

# shellcheck disable=SC2016
exec unshare --map-root-user --mount bash -ec '
  mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
  cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
  exec "$@"' arm64-run.sh "$@"
