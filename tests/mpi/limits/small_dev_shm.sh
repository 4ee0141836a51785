#!/bin/sh
# small_dev_shm.sh PROGRAM [ARGUMENT...]: runs it in a mount namespace whose /dev/shm holds 1 MiB.
exec unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=1m tmpfs /dev/shm && exec "$@"' sh "$@"
