#!/bin/bash
# run.sh BUILD NAME [FLAG...]: runs one fuzzer, with libFuzzer's flags. It goes on from its corpus in
# BUILD/corpus, unless the flags have a seed. An input that fails is kept in BUILD/findings. Once its fault is
# mended it belongs in the findings beside this script, which every run starts with.
set -euo pipefail
build=$1 name=$2
shift 2

corpus=$build/corpus/$name
if [[ " $*" == *" -seed="* ]]; then
  corpus=$(mktemp -d)
  trap 'rm -r "$corpus"' EXIT
fi
mkdir -p "$corpus" "$build/findings"
find "$(dirname "$0")/findings" -name "$name-*" -exec cp {} "$corpus" \;
log=$build/findings/$name.log

# The sanitizers' fixed memory layout cannot take the address randomisation of newer kernels.
if ! UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=quarantine_size_mb=32:malloc_context_size=8 \
  setarch --addr-no-randomize "$build/tests/fuzz/${name}_fuzzer" "$corpus" -artifact_prefix="$build/findings/$name-" \
  -max_len=8192 -timeout=60 -malloc_limit_mb=256 -close_fd_mask=2 -reload=0 "$@" >"$log" 2>&1; then
  grep -v '^#[0-9]' "$log" >&2
  exit 1
fi
echo "$name: $(grep '^#.*DONE' "$log")"
