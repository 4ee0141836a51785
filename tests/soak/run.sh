#!/bin/bash
# run.sh BUILD SECONDS [leak]: the soak, with a user key of its own.
set -euo pipefail
build=$1
shift
home=$(mktemp -d)
trap 'rm -r "$home"' EXIT
WEFT_KEY_FILE=$home/key WEFT_LINKS=shm,tcp \
  "$build/stage/bin/weft" run -n 3 --pretend-hosts 2 "$build/tests/programs/soak_standard" "$@"
