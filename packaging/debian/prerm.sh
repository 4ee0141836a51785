#!/bin/sh
# An upgrade leaves the alternatives alone, so that the administrator's choice stays.
set -e

case $1 in
remove | deconfigure)
  update-alternatives --quiet --remove mpi /usr/bin/mpicc.weft
  update-alternatives --quiet --remove mpirun /usr/bin/mpirun.weft
  ;;
esac
