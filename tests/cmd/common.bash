# Loaded by every Bats file. BUILD and SHARED may come from the environment.

bats_require_minimum_version 1.8.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
SHARED=${SHARED:-$ROOT/../shared}
export DATA=$ROOT/tests/data TRACES=$SHARED/traces PATH=$BUILD/bin:$PATH

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
}

# Skips the test with a reason. In CI that is a failure.
lacks() {
    if [ -n "${CI:-}" ]; then
        echo "CI needs $1" >&2
        return 1
    fi
    skip "needs $1"
}

needs_shared() {
    [ -d "$TRACES" ] || lacks "the real traces in $TRACES"
}

# fails_with TEXT COMMAND...: the command exits with 2, and its one line on stderr holds TEXT.
fails_with() {
    local text=$1 status=0
    shift
    "$@" >"$BATS_TEST_TMPDIR/.stdout" 2>"$BATS_TEST_TMPDIR/.stderr" || status=$?
    cat "$BATS_TEST_TMPDIR/.stderr"
    [ "$status" -eq 2 ] && [ "$(wc -l <"$BATS_TEST_TMPDIR/.stderr")" -eq 1 ] &&
        grep -qF -- "$text" "$BATS_TEST_TMPDIR/.stderr"
}

# The formats that are read and written, but for csv, whose table of events has no envelopes.
formats_with_messages() {
    tconv --list-formats | awk '$2 == "yes" && $3 == "yes" && $1 != "csv" { print $1 }'
}

# poke FILE OFFSET HEX...: overwrites bytes of a file.
poke() {
    local file=$1 offset=$2
    shift 2
    printf '%b' "$(printf '\\x%s' "$@")" | dd of="$file" bs=1 seek="$offset" conv=notrunc status=none
}

needs_browser() {
    if ! command -v chromium >/dev/null || [ ! -d "$ROOT/build/devtools/node_modules/playwright-core" ]; then
        lacks "chromium and the npm packages of make deps"
    fi
}
