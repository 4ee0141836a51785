#!/bin/sh
# Offers Weft under the usual names. MPICH's priority is 40 and Open MPI's 50, so an MPI that is installed keeps them.
set -e

# offer GROUP COMMAND OTHER_COMMAND...
offer() {
  group=$1 first=$2
  shift
  names=$*
  set -- --install "/usr/bin/$first" "$group" "/usr/bin/$first.weft" 10
  for name in $names; do
    [ "$name" = "$first" ] || set -- "$@" --slave "/usr/bin/$name" "$name" "/usr/bin/$name.weft"
    set -- "$@" --slave "/usr/share/man/man1/$name.1.gz" "$name.1.gz" "/usr/share/man/man1/$name.weft.1.gz"
  done
  update-alternatives --quiet "$@"
}

case $1 in
configure | abort-remove | abort-deconfigure)
  offer mpi mpicc mpicxx mpic++ mpifort mpif90 mpif77
  offer mpirun mpirun mpiexec
  ;;
esac
