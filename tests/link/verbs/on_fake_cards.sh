#!/bin/bash
# on_fake_cards.sh STAND-IN CARDS BREAKS COMMAND...: the ranks that COMMAND starts take those fake cards in turn.
set -euo pipefail
FAKE_VERBS_FABRIC=$(mktemp)
trap 'rm "$FAKE_VERBS_FABRIC"' EXIT
export FAKE_VERBS_FABRIC
LD_PRELOAD=$1 FAKE_VERBS_CARDS=$2 FAKE_VERBS_BREAKS=$3 "${@:4}"
