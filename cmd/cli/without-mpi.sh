#!/bin/sh
# Installed in place of a command that needs MPI, if the build has none.
name=${0##*/}
echo "$name: tracekit was built without MPI; use ${name%-mpi}, or build it where mpicc is found" >&2
exit 2
