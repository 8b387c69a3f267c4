#!/usr/bin/env bash
# serial_share.sh TRACE...: the share of each job that only one thread at a time can do, in percent
# of the samples of a profile. It needs perf, and the programs on PATH with their symbols.
set -euo pipefail

# The functions that many threads run at once. All that they call counts as parallel too.
TASKS='take_tasks read_sources make_slabs trk_slab_complete'
JOBS=(
    "decode|tconv -t null|take_lanes"
    "otf2|tconv -o out/t.otf2|take_lanes"
    "text|tconv|$TASKS put_events"
    "json|tconv -t chrome|$TASKS write_batch"
    "trk|tconv -t trk|$TASKS"
    "tcheck|tcheck|$TASKS"
)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# share TRACE COMMAND FUNCTIONS. With four threads, each job is divided as it is with many. A
# thread that waits spins for a while, which is no work.
share() {
    rm -rf "$work/out"
    # shellcheck disable=SC2086 # several words
    (cd "$work" && perf record -q -e cpu-clock -F 999 --call-graph dwarf,32768 -- \
        $2 -q -j4 "$1" >/dev/null) || [ $? = 1 ]
    perf script -i "$work/perf.data" -F ip,sym --no-inline | awk -v RS= -v names="$3" '
        BEGIN { split(names, list, " "); for (i in list) parallel[list[i]] }
        /await_change/ { next }
        {
            all++
            for (i = 1; i <= NF && !($i in parallel); i++);
            serial += i > NF
        }
        END { printf "%8.0f", 100 * serial / all }'
}

printf '%-12s' trace
printf '%8s' "${JOBS[@]%%|*}"
for trace; do
    printf '\n%-12s' "$(basename "$trace")"
    for job in "${JOBS[@]}"; do
        IFS='|' read -r _ command functions <<<"$job"
        share "$(realpath "$trace")" "$command" "$functions"
    done
done
echo
