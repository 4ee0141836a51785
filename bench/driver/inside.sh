#!/bin/bash
# The first process of a job's namespaces: runs the command, and reports how long it took.
set -e
ip link set lo up
mount -t tmpfs tmpfs /dev/shm # What a killed job leaves there goes with it.

start=$EPOCHREALTIME
"$@"
end=$EPOCHREALTIME
echo "ended $((${end//[.,]/} - ${start//[.,]/}))"
