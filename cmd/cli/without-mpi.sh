#!/bin/sh
# Installed in place of tracekit-mpi, if the build has no MPI.
name=${0##*/}
[ "$name" != tracekit-mpi ] || name=${1:-tconv}-mpi
echo "$name: tracekit was built without MPI; use ${name%-mpi}, or build it where mpicc is found" >&2
exit 2
