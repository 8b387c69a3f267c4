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

# satisfies_scalasca ANCHOR [AWK_OPTION]...: the definitions meet Scalasca's demands. Programs
# begin early, so the first events are enough, and those of a few locations.
satisfies_scalasca() {
    local anchor=$1 files=("${1%.otf2}"/*.evt) chosen=() file
    shift
    for file in "${files[@]:0:8}"; do
        file=${file##*/}
        chosen+=(--location "${file%.evt}")
    done
    { otf2-print --show-all "${chosen[@]}" "$anchor" 2>/dev/null || true; } |
        LC_ALL=C awk "$@" -f "$ROOT/tests/cmd/scalasca.awk" || {
        echo "in $anchor"
        return 1
    }
}

# check_written_otf2 PATH...: holds every archive of ours there to those demands. Ours have the
# version 3.0.0, and a test that damages the definitions makes them newer than the anchor.
check_written_otf2() {
    local anchor
    while IFS= read -rd '' anchor; do
        if [ -s "${anchor%.otf2}.def" ] && [ ! "${anchor%.otf2}.def" -nt "$anchor" ] &&
            [ "$(od -An -j9 -N3 -tx1 "$anchor" 2>/dev/null)" = ' 03 00 00' ]; then
            satisfies_scalasca "$anchor" || return
        fi
    done < <(find "$@" -name '*.otf2' -type f -print0 2>/dev/null)
}

# So each archive is checked when its test ends, or removes its folder.
teardown() {
    check_written_otf2 "$BATS_TEST_TMPDIR"
}

rm() {
    local path
    for path; do
        [[ $path == /* || ! -d $path ]] || check_written_otf2 "./$path" || return
    done
    command rm "$@"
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

# The formats that are read and written, but for the two that do not give messages back.
formats_with_messages() {
    tconv --list-formats | awk '$2 == "yes" && $3 == "yes" && $1 !~ /^(csv|perfetto)$/ { print $1 }'
}

# output_name FORMAT: a name that selects it.
output_name() {
    local suffix
    suffix=$(tconv --list-formats | awk -v format="$1" '$1 == format { print $4 }')
    if [ "$suffix" = - ]; then echo "$1_t"; else echo "t$suffix"; fi
}

# Prints each argument as a line, with tabs for its spaces.
tabbed() {
    printf '%s\n' "$@" | tr ' ' '\t'
}

# The size of all files in these files or folders.
bytes_in() {
    find "$@" -type f -exec cat {} + | wc -c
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
