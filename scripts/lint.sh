#!/bin/bash
# lint.sh BUILD: runs every check, even after one has failed. `make lint` prepares for it.
set -uo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.." || exit

failed=()
check() { "$@" || failed+=("$1"); }

# check_files COMMAND... -- PATHSPEC...
check_files() {
  local command=() files=()
  while [[ $1 != -- ]]; do command+=("$1") && shift; done
  mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard "$@")
  if ((${#files[@]} > 0)); then check "${command[@]}" "${files[@]}"; else failed+=("git ls-files"); fi
}

# Debian has no ruff. A fixed series keeps a new release's rules from failing old code.
PATH=$PATH:$build/ruff-environment/bin
command -v ruff >/dev/null || check scripts/conda-environment.sh "$build/ruff-environment" 'ruff=0.16'

check scripts/check_layers.py
check scripts/check_united_names.py "$build"
check_files clang-format-19 --dry-run --Werror -- '*.cpp' '*.hpp' '*.c' '*.h'
check_files shellcheck -- '*.sh' .ci/run
check ruff check --quiet
check ruff format --quiet --diff
check_files mypy -- '*.py' ':!tests/'
check scripts/tidy.py --build "$build"

if ((${#failed[@]} > 0)); then
  echo "These checks failed: ${failed[*]}" >&2
  exit 1
fi
