#!/usr/bin/env bash
# run.sh [TARGET]...: fuzzes these targets, or all, at the same time and for FUZZ_SECONDS.
# `make fuzz` calls it, with BUILD. What the targets have learnt stays for the next run.
set -euo pipefail
cd "$(dirname "$0")/../.."
place=$BUILD/fuzz
[ -d "$place/corpus" ] || tests/fuzz/seed.sh "$place/corpus"
[ $# -gt 0 ] || set -- "$place"/corpus/*
mkdir -p "$place/logs" "$place/found"

TMPDIR=$(mktemp -d -p "$([ -w /dev/shm ] && echo /dev/shm || echo "${TMPDIR:-/tmp}")")
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR ASAN_OPTIONS=quarantine_size_mb=32
export UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1:${UBSAN_OPTIONS:-}

fuzz() {
    local log=$place/logs/$1 verdict='ok  ' TIMEFORMAT='stat::cpu: %U %S'
    { time "$place/fuzzer" "$place/corpus/$1" -artifact_prefix="$place/found/$1-" \
        -max_total_time="${FUZZ_SECONDS:-600}" -timeout="${FUZZ_TIMEOUT:-10}" -rss_limit_mb=2048 \
        -max_len=32768 -print_final_stats=1; } >"$log" 2>&1 || verdict=FAIL
    awk -v head="$verdict $1" '
        /^stat::number_of_executed_units/ { runs = $2 }
        /^stat::cpu/ { cpu = $2 + $3 }
        /^SUMMARY|Test unit written/ { text = text "\n     " $0 }
        END { printf "%s: %d cases in %d s of CPU%s\n", head, runs, cpu, text }' "$log"
    [ "$verdict" != FAIL ]
}

jobs=()
for target; do
    fuzz "${target##*/}" &
    jobs+=($!)
done
status=0
for job in "${jobs[@]}"; do
    wait "$job" || status=1
done
exit "$status"
