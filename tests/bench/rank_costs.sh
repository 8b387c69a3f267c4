#!/usr/bin/env bash
# rank_costs.sh RANKS COMMAND...: runs it under mpirun, and prints a line for each rank: its peak
# memory, the bytes that it reads and writes, the bytes that it sends, and its seconds of CPU.
# The kernel counts the reads and writes, which include TMPDIR's, and Open MPI what is sent.
set -euo pipefail

if [ "$1" = --rank ]; then
    command time -f '%M %U %S' -o "$2/time.$OMPI_COMM_WORLD_RANK" "${@:3}" >/dev/null
    exec cp /proc/$$/io "$2/io.$OMPI_COMM_WORLD_RANK"
fi
counts=$(mktemp -d)
trap 'rm -rf "$counts"' EXIT
"$(dirname "$(realpath "$0")")/../cluster/mpirun.sh" -n "$1" --mca pml ob1,monitoring --mca pml_monitoring_enable 1 \
    --mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename "$counts/sent" "$0" --rank "$counts" "${@:2}"
for ((rank = 0; rank < $1; rank++)); do
    awk 'NR == 1 { memory = $1 * 1024; cpu = $2 + $3 } /^[rw]char/ { bytes[$1] = $2 } $1 == "E" { sent += $4 }
        END { printf "%.0f %.0f %.0f %.0f %.2f\n", memory, bytes["rchar:"], bytes["wchar:"], sent, cpu }' \
        "$counts"/{"time.$rank","io.$rank","sent.$rank.prof"}
done
