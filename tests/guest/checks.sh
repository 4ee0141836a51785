#!/bin/bash
# checks.sh short|full BUILD SANITIZED-BUILD [PATTERN]: what run.py's guest runs on its real verbs devices.
# Only the checks whose names match the pattern are run.
set -uo pipefail
set=$1 build=$2 sanitized=$3 pattern=${4:-}
export TEST_SLOWDOWN=20
passed=0 failed=()

# check NAME COMMAND...
check() {
  [[ $1 =~ $pattern ]] || return 0
  local started=$SECONDS output
  if output=$(timeout 3000 "${@:2}" 2>&1); then
    passed=$((passed + 1))
    printf 'passed  %-40s %4d s  %s\n' "$1" $((SECONDS - started)) "$(grep -E 'PASSED|^Reached' <<<"$output")"
  else
    failed+=("$1")
    printf 'FAILED  %-40s %4d s\n%s\n' "$1" $((SECONDS - started)) "$(tail -n 60 <<<"$output")"
  fi
}

# DEVICES is a pair such as rxe0_to_rxe1. The first dials the second, and ranks take them in turn.
# cases NAME DEVICES PROGRAM FILTER
# A filter that matches nothing is a failure, though the program does not think so.
cases() {
  # shellcheck disable=SC2016
  check "$1 $2" bash -c 'said=$("$@" 2>&1); status=$?; echo "$said"
    ((status == 0)) && [[ $said == *"PASSED  ] "[1-9]* ]]' cases \
    env "VERBS_TEST_DEVICES=$2" "$3" --gtest_brief=1 "--gtest_filter=$4"
}

# The rank's own shell picks its device. The harness fails a job unless verbs carried its data.
# shellcheck disable=SC2016
on_devices=(bash -c 'devices=(${0/_to_/ }); WEFT_DEVICES=${devices[WEFT_RANK % 2]} exec "$@"')
run_job=$build/tests/mpi/harness/run_job

# job PROGRAM DEVICES [FILTER]
job() {
  check "$1 $2" "$run_job" 2 verbs "${on_devices[@]}" "$2" "$build/tests/programs/$1_standard" "--gtest_filter=${3:-*}"
}

# The same with ranks that have no network, behind a proxy that may use only verbs for them.
proxied_job() {
  check "proxied $1 $2" "$run_job" 2 proxied_verbs "${on_devices[@]}" "$2" "$build/tests/programs/$1_standard"
}

# netpipe NAME DEVICES [WARNINGS COMMAND...]: up to 6 MiB, both ways. NetPIPE reports a fault only in its output.
# It stops early once a message takes a second, as on a very busy host, so only 256 KiB is insisted on.
netpipe() {
  # shellcheck disable=SC2016
  check "$1 $2" bash -c 'said=$("$@" 2>&1); status=$?; echo "$said"
    echo "Reached $(grep -o "[0-9]* bytes" <<<"$said" | tail -n 1)"
    ((status == 0)) && [[ $said == *262145*"check passed"* && $said != *failed* ]] &&
      [[ $(grep -c warning <<<"$said") == "$0" ]]' "${3:-0}" \
    "${@:4}" "$run_job" 2 verbs "${on_devices[@]}" "$2" NPmpich2 -i -n 2 -u 8388608 -o /dev/null
}

conformance() { cases conformance "$1" "$build/tests/link/link_test" '*verbs_*'; }
# The connection manager and TCP then often choose the same port.
with_few_ports() {
  local range=/proc/sys/net/ipv4/ip_local_port_range usual
  usual=$(<$range)
  echo 40000 40399 >$range
  cases "few ports" "$1" "$build/tests/link/link_test" '*ManyPeers*verbs_*'
  echo "$usual" >$range
}
under_sanitizer() { cases "$1" "$2" "$sanitized/tests/link/verbs/verbs_test" "$3"; }
management_daemon() { cases "management daemon" "$1" "$build/tests/cluster/cluster_test" 'Churn.*'; }

if [[ $set == short ]]; then
  for devices in rxe0_to_rxe1 siw1_to_siw0; do
    conformance $devices
    netpipe netpipe $devices
    under_sanitizer faults $devices "Withdrawal.*:Cache.Serves*:*Killed*"
  done
  job window rxe1_to_rxe0
  proxied_job window rxe0_to_rxe1
  management_daemon rxe0_to_rxe1
else
  for driver in rxe siw; do
    for devices in "${driver}0_to_${driver}0" "${driver}0_to_${driver}1" "${driver}1_to_${driver}0"; do
      conformance "$devices"
      netpipe netpipe "$devices"
      for program in pt2pt matching collective one_sided window; do
        job $program "$devices"
      done
    done
    devices=${driver}0_to_${driver}1
    proxied_job pt2pt "$devices"
    proxied_job window "$devices"
    management_daemon "$devices"
    under_sanitizer rounds "$devices" "Rounds.*"
    under_sanitizer faults "$devices" "*/verbs_$devices:-Rounds.*"
    netpipe "netpipe with ulimit -l 256" "$devices" 2 prlimit --memlock=262144 setpriv --bounding-set=-ipc_lock
  done
fi

with_few_ports siw0_to_siw1

echo "$passed passed, ${#failed[@]} failed"
((passed > 0 && ${#failed[@]} == 0))
