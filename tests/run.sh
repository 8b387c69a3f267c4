#!/usr/bin/env bash
# run.sh [TOPIC]...: runs the unit programs and Bats files of these topics, or all, JOBS at a time,
# and adds up the TAP that they print. `make test` calls it, with BUILD and SHARED.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/.."
export BUILD SHARED LOGS=$BUILD/logs

# Reads one file's TAP, prints all but its passes, and leaves its three counts in $LOG.count.
judge() {
    awk -v name="$1" -v status="$2" '
        function fail(why) { failed++; text = text "not ok: " why "\n" }
        /^1\.\.[0-9]+$/ { planned = substr($0, 4) + 0; next }
        /^(not )?ok / { ran++ }
        /^ok / && !/ # skip/ { passed++; next }
        { text = text $0 "\n" }
        /^not ok / { failed++ }
        /^ok / { if (ENVIRON["CI"] != "") fail("CI allows no skip"); else skipped++ }
        END {
            if (ran == 0 || ran != planned) fail("ran " ran + 0 " of " planned + 0 " tests")
            else if (status != 0 && !failed) fail("exit status " status)
            printf "%s %s (%d)\n%s", failed ? "FAIL" : "ok  ", name, ran, text
            print passed + 0, failed + 0, skipped + 0 >(ENVIRON["LOG"] ".count")
        }'
}

# A sanitizer writes its report to a file, so that it counts whatever the test makes of the exit.
run_file() {
    local name=${1#tests/} status=0 report chosen=()
    export LOG=$LOGS/${name/\//-}
    export ASAN_OPTIONS=log_path=$LOG.report:exitcode=99:allocator_may_return_null=1
    export UBSAN_OPTIONS=log_path=$LOG.report:exitcode=99:print_stacktrace=1
    # Every thread is joined before the exit, so there is nothing to wait a second for.
    export TSAN_OPTIONS=log_path=$LOG.report:exitcode=99:atexit_sleep_ms=0
    unset MAKEFLAGS MAKELEVEL MFLAGS
    # A test that compiles the project for itself would do the same again under the sanitizers.
    [[ ${CFLAGS:-} != *-fsanitize* ]] || chosen=(--filter-tags '!own-build')

    local TIMEFORMAT="%0R s, %0U user, %0S system: $name"
    {
        time case $name in
        *.bats) bats --tap --print-output-on-failure "${chosen[@]}" "$1" ;;
        *.c) "$BUILD/${name%.c}" ;;
        esac </dev/null >"$LOG" 2>&1
    } 2>"$LOG.time" || status=$?
    for report in "$LOG".report.*; do
        [ -e "$report" ] || continue
        status="$status, with a sanitizer's report"
        sed -n '1,40s/^/# /p' "$report" >>"$LOG"
        break
    done
    judge "$name" "$status" <"$LOG"
}
export -f judge run_file

files=()
for file in tests/cmd/*.bats tests/unit/*.c; do
    topic=$(basename "${file%.*}")
    if [[ $# -eq 0 || " $* " == *" $topic "* ]]; then
        files+=("$file")
    fi
done
if [ ${#files[@]} -eq 0 ]; then
    echo "no test has the topic $*" >&2
    exit 2
fi

rm -rf "$LOGS"
mkdir -p "$LOGS"
# Tests also wait, for servers and for each other's output, so one more keeps all cores busy.
printf '%s\n' "${files[@]}" | xargs -P $((${JOBS:-1} > 1 ? JOBS + 1 : 1)) -n 1 bash -c 'run_file "$@"' bash
awk '{ passed += $1; failed += $2; skipped += $3 }
    END {
        printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
        exit failed > 0
    }' "$LOGS"/*.count
