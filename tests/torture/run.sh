#!/usr/bin/env bash
# run.sh [PART]...: runs these parts of the campaign, or all, and prints a row for each result.
# `make torture` calls it, with BUILD and SHARED. SHARE=N runs about one case in N, drawn by SEED.
# NAMES="t.otf2 t.trk" picks the formats for the parts "damage", "salvage" and "failures".
# shellcheck disable=SC2317 # the parts are called by their names
set -euo pipefail
shopt -s nullglob dotglob
DATA=$(cd "$(dirname "$0")/../data" && pwd)
SHARE=${SHARE:-1} SEED=${SEED:-1} missed=0
NAMES=${NAMES:-t.otf2 t.otf t.elg epik_t t.txt t.trk t.json t.csv t.prv t.pftrace t.sqlite t.txt.gz t.otf2.zip}
PATH=$BUILD/bin:$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/tmp"
export TMPDIR=$work/tmp

if grep -qE '__[at]san_init' "$BUILD/bin/tconv"; then
    export ASAN_OPTIONS=exitcode=99:${ASAN_OPTIONS:-}:hard_rss_limit_mb=2048:allocator_may_return_null=1
    export UBSAN_OPTIONS=exitcode=99:${UBSAN_OPTIONS:-}
else
    ulimit -v $((2 << 20))
fi

# row MISSES TEXT
row() {
    if [ "$1" -eq 0 ]; then
        echo "ok    $2"
    else
        echo "MISS  $2"
        missed=1
    fi
}

# The number of cases to run out of so many.
share_of() {
    echo $((($1 + SHARE - 1) / SHARE))
}

# shellcheck source=tests/torture/input.bash
source "$(dirname "$0")/input.bash"
# shellcheck source=tests/torture/machine.bash
source "$(dirname "$0")/machine.bash"

[ $# -gt 0 ] || set -- damage salvage detection pages failures commands replacing kills
for part; do
    mkdir "$work/$part"
    cd "$work/$part"
    "part_$part"
done
exit "$missed"
