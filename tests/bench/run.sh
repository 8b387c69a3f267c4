#!/usr/bin/env bash
# run.sh [TOPIC]...: measures the rows of tests/bench/TOPIC.bench, or of all topics. README.md gives
# the method. `make bench` calls it, with BUILD and SHARED.
# shellcheck disable=SC2317 # the topic files call the functions
set -euo pipefail

HERE=$(cd "$(dirname "$0")" && pwd)
CACHE=$BUILD/workloads
RUNS=${RUNS:-3}
PATIENCE=10000000 # microseconds that a command may take in all before it is not repeated
export LC_ALL=C PATH=$BUILD/bin:$BUILD/tests:$PATH TRACES=$SHARED/traces

declare -A GENERATOR=(
    [ring]='gen_otf2 . 64 3400'
    [ring10]='gen_otf2 . 64 34000'
    [skewed]='gen_otf2 . 64 3400 1 10000'
    [skewed10]='gen_otf2 . 64 34000 1 10000'
    [wide]='gen_otf2 . 65536 2'
    [deep]='gen_otf2 . 4096 100'
    [single]='gen_otf2 . 1 200000'
    [gpu]='gen_mix . gpu 4000'
    [counters]='gen_mix . counters 25000'
    [halo]='gen_mix . halo 256'
    [gpu10]='gen_mix . gpu 40000'
    [counters10]='gen_mix . counters 250000'
    [halo10]='gen_mix . halo 2560'
    [cloverleaf]='repeat cloverleaf-openacc 60'
    [lo2s]='repeat lo2s-rome 15'
    [sst]='repeat sst-mpi-calls 360'
    [cloverleaf10]='repeat cloverleaf-openacc 600'
    [lo2s10]='repeat lo2s-rome 150'
    [sst10]='repeat sst-mpi-calls 3600'
    [ring1]='gen_otf1 t 64 1000 0'
    [tags]='gen_messages . tags 8000000'
    [backlog]='gen_messages . backlog 3000000'
    [requests]='gen_messages . requests 1000000'
)
# shellcheck disable=SC2034 # for the topic files
MIXES=(ring gpu counters halo)
declare -A MICROSECONDS PEAK_KIB
declare -A ROWS=([met]=0 [missed]=0 [failed]=0)

calc() {
    awk "BEGIN { printf \"${2:-%.2f}\", ($1) }"
}

# repeat NAME COPIES: the generator of a real trace that is repeated in time.
repeat() {
    "$HERE/repeat.sh" "$TRACES/public/otf2/$1" "$2" traces.otf2
}

# report MEASURED TARGET VERDICT TEXT
report() {
    printf '%10s  %10s  %-7s  %s\n' "$@"
    ROWS[$3]=$((ROWS[$3] + 1))
}

# attempt COMMAND [WRAPPER]...: runs it with an empty out/. A failure is a row of its own.
attempt() {
    rm -rf out
    mkdir out
    "${@:2}" bash -o pipefail -c "$1" </dev/null 2>.stderr 3>&- && return
    report - - failed "$1: $(tail -n 1 .stderr)" >&3
    return 1
}

# measure COMMAND...: stores the best time and the highest peak of each that has none yet.
measure() {
    local command run start took best peak spent
    for command; do
        [ -z "${MICROSECONDS[$command]:-}" ] || continue
        best=0 peak=0 spent=0
        for ((run = 0; run < RUNS && spent < PATIENCE; run++)); do
            attempt "$command" clocked >/dev/null || return
            best=$((run == 0 || took < best ? took : best))
            peak=$(($(<.peak) > peak ? $(<.peak) : peak))
            spent=$((spent + took))
        done
        MICROSECONDS[$command]=$best PEAK_KIB[$command]=$peak
    done
}

clocked() {
    start=${EPOCHREALTIME/./}
    command time -f %M -o .peak "$@" || return
    took=$((${EPOCHREALTIME/./} - start))
}

timed() {
    echo "$1 ($(calc "${MICROSECONDS[$1]} / 1e6" %.3f) s)"
}

# What a topic file may call. README.md describes these.

needs() {
    local name
    for name; do
        if [ ! -d "$CACHE/$name" ]; then
            echo "generating $name" >&2
            rm -rf "$CACHE/partial"
            mkdir -p "$CACHE/partial"
            (cd "$CACHE/partial" && ${GENERATOR[$name]} >/dev/null)
            mv "$CACHE/partial" "$CACHE/$name"
        fi
        ln -sfn "$CACHE/$name" "$name"
        find "$name/" -type f -exec cat {} + >/dev/null
    done
}

prepare() {
    attempt "$1" >/dev/null || true
}

figure() {
    local verdict=missed
    [ "$(calc "($1) $2 $3" %d)" -eq 0 ] || verdict=met
    report "$(calc "$1")$4" "$2 $3$4" $verdict "$5"
}

faster() {
    measure "$2" "$3" || return 0
    figure "${MICROSECONDS[$3]} / ${MICROSECONDS[$2]}" '>=' "$1" x \
        "$(timed "$2") faster than $(timed "$3")"
}

within() {
    measure "$2" "$3" || return 0
    figure "${MICROSECONDS[$2]} / ${MICROSECONDS[$3]}" '<=' "$1" x \
        "$(timed "$2") as long as $(timed "$3")"
}

memory() {
    measure "$2" || return 0
    figure "${PEAK_KIB[$2]} / 1024" '<=' "$1" ' MiB' "$2"
}

memory_within() {
    measure "$2" "$3" || return 0
    figure "${PEAK_KIB[$2]} / ${PEAK_KIB[$3]}" '<=' "$1" x "$2 the memory of $3"
}

same() {
    local command
    : >.sums
    for command; do
        attempt "{ ($command) | cksum && find out -type f -exec cksum {} + | sort; } | cksum" \
            >>.sums || return 0
    done
    if [ "$(sort -u .sums | wc -l)" -eq 1 ]; then
        report same same met "$1, and $(($# - 1)) more"
    else
        report different same failed "$1, and $(($# - 1)) more"
    fi
}

[ $# -gt 0 ] || set -- "$HERE"/*.bench
[ -n "${SCRATCH:-}" ] || [ ! -w /dev/shm ] || SCRATCH=/dev/shm
work=$(mktemp -d "${SCRATCH:-${TMPDIR:-/tmp}}/tracekit-bench.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
exec 3>&1
ulimit -n "$(ulimit -Hn)" # the peers need a descriptor for each location

printf '%10s  %10s  %-7s  %s\n' measured target verdict job
for topic; do
    topic=$(basename "$topic" .bench)
    printf '\n%s\n' "$topic"
    # shellcheck source=/dev/null
    source "$HERE/$topic.bench"
    rm -rf ./*
done
printf '\n%d met, %d missed, %d failed\n' "${ROWS[met]}" "${ROWS[missed]}" "${ROWS[failed]}"
[ "${ROWS[failed]}" -eq 0 ]
