#!/bin/bash
# pingpong.sh OPTION...: runs both ends of libfabric's fi_pingpong, each on a core of its own.
set -euo pipefail

port=7000
read -r server_core client_core < <(python3 -c 'import os; cores = os.sched_getaffinity(0); print(min(cores), max(cores))')

echo "library $(fi_info --version | sed -n 's/^libfabric: /libfabric /p')"
taskset --cpu-list "$server_core" fi_pingpong "$@" -B $port >/dev/null &
server=$!
until ss -Hltn sport = $port | grep -q .; do
  kill -0 $server
  sleep 0.02
done
taskset --cpu-list "$client_core" fi_pingpong "$@" -P $port 127.0.0.1
wait $server
