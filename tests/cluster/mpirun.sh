#!/usr/bin/env bash
# mpirun.sh ARGUMENT...: Open MPI's mpirun for the tests and the benchmarks. It stays on this machine,
# starts more ranks than there are cores, adds nothing to their messages, and has a time limit.
# With --hosts FOLDER first, the ranks run on the three test hosts of hosts.bash.
# Without an argument it only tests whether it can run here.
set -euo pipefail

# mpirun listens on every interface, whichever it uses. So it gets a network that has only the
# loopback. Root needs no user namespace for that, and cannot have one in a chroot.
if [ "${1:-}" != --apart ]; then
    PATH=$PATH:/usr/sbin:/sbin
    apart=(unshare -n)
    [ "$(id -u)" -eq 0 ] || apart+=(-r)
    if ! "${apart[@]}" ip link set lo up 2>/dev/null; then
        echo "mpirun.sh: '${apart[*]} ip link set lo up' fails, so mpirun has no private network" >&2
        exit 125
    fi
    [ $# -gt 0 ] || exit 0
    exec "${apart[@]}" "$0" --apart "$@"
fi
shift
ip link set lo up

export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo PMIX_MCA_ptl_tcp_if_include=lo
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1
# The other components look for graphics cards and displays.
export HWLOC_COMPONENTS=linux,stop
# Open MPI leaks. The commands that forks.c makes show whether tracekit does.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0
# In that network everyone is root.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Where two runs share a folder, one may remove it under the other.
session=$(mktemp -d)
trap 'rm -rf "$session"' EXIT

launch() {
    timeout -k 10 300 mpirun --quiet --oversubscribe --bind-to none \
        --mca orte_tmpdir_base "$session" --mca odls_base_sigkill_timeout 0 "$@"
}

if [ "$1" = --hosts ]; then
    # shellcheck source=tests/cluster/hosts.bash
    source "$(dirname "$0")/hosts.bash"
    trap 'remove_hosts; rm -rf "$session"' EXIT
    make_hosts "$2"
    # Open MPI warns if the command that logs in to a host starts before it has set its group.
    { launch --host "$HOSTS" --map-by node "${@:3}" 2>&1 >&3 3>&- |
        sed '/plm:rsh: Warning: setpgid/d' >&2; } 3>&1
else
    launch "$@"
fi
