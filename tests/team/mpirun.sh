#!/usr/bin/env bash
# mpirun.sh ARGUMENT...: Open MPI's mpirun for the tests and the benchmarks. It stays on this machine,
# starts more ranks than there are cores, adds nothing to their messages, and has a time limit.
set -euo pipefail

# mpirun listens on every interface, whichever it uses. So it gets a network that has only the
# loopback, where the system lets a user make one.
if [ -z "${MPIRUN_APART:-}" ] && unshare -rn ip link set lo up 2>/dev/null; then
    MPIRUN_APART=1 exec unshare -rn bash -c 'ip link set lo up && exec "$@"' bash "$0" "$@"
fi

export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo PMIX_MCA_ptl_tcp_if_include=lo
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1
# The other components look for graphics cards and displays.
export HWLOC_COMPONENTS=linux,stop
# Open MPI leaks. The commands that forks.c makes show whether tracekit does.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0
[ "$(id -u)" -ne 0 ] || export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Where two runs share a folder, one may remove it under the other.
session=$(mktemp -d)
trap 'rm -rf "$session"' EXIT
timeout -k 10 300 mpirun --quiet --oversubscribe --bind-to none --mca orte_tmpdir_base "$session" \
    --mca odls_base_sigkill_timeout 0 "$@"
