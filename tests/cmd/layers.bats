#!/usr/bin/env bats
# The source keeps to its layers: a folder includes only itself, what this table allows it, and
# whatever those may use.

load common

LAYERS='
lib/base
lib/model     lib/base
lib/io        lib/base
lib/calls     lib/model
lib/match     lib/io lib/calls
lib/stream    lib/match
lib/cluster   lib/stream
lib/order     lib/cluster
lib/pipeline  lib/order
lib/open      lib/pipeline
lib/export    lib/open
lib/repair    lib/export
lib/clocks    lib/pipeline
lib/index     lib/open
lib/filter    lib/repair lib/clocks lib/index
lib/merge     lib/pipeline
lib/analysis  lib/export
lib/salvage   lib/filter lib/analysis
lib/split     lib/filter
lib/api       lib/split lib/salvage lib/merge
formats/*     lib/export
cmd/cli       lib/api
cmd/*         cmd/cli
'

# trespasses: the includes below the current folder that the table does not allow. The main of a
# command counts as part of its folder, and any file may include the public header.
trespasses() {
    grep -r --include='*.[ch]' '^#include "' lib formats cmd | LAYERS=$LAYERS awk -F '[:"]' '
        function folder(path, parts) {
            split(path, parts, /[\/.]/)
            return parts[1] "/" parts[2]
        }
        function may_use(from, to, below, i) {
            if (from == to)
                return 1
            if (!(from in uses))
                sub(/\/.*/, "/*", from)
            for (i = from in uses ? split(uses[from], below, " ") : 0; i > 1; i--)
                if (may_use(below[i], to))
                    return 1
            return 0
        }
        BEGIN {
            for (i = split(ENVIRON["LAYERS"], rows, "\n"); i > 0; i--)
                if (split(rows[i], words, " "))
                    uses[words[1]] = rows[i]
        }
        $3 != "lib/tracekit.h" && !may_use(folder($1), folder($3)) { print $1, $3 }' | LC_ALL=C sort
}

@test "each folder includes only what it may use" {
    cd "$ROOT"
    run -0 trespasses
    [ -z "$output" ]
}

@test "an include that goes up or sideways is found" {
    local file header
    printf '%s\n' 'cmd/tinfo.c cmd/tview/svg.h' 'formats/csv/a.c formats/text/line.h' \
        'formats/csv/a.c lib/filter/filter.h' 'lib/io/a.h lib/model/defs.h' \
        'lib/new/a.c lib/base/vec.h' 'lib/pipeline/a.c formats/trk/trk.h' >want
    while read -r file header; do
        mkdir -p "${file%/*}"
        echo "#include \"$header\"" >>"$file"
    done <want
    echo '#include "lib/base/vec.h"' >>formats/csv/a.c
    trespasses | diff -u want -
}

@test "the library links no format by name, and neither prints nor exits" {
    cd "$ROOT"
    run -1 grep -rnE --include='*.[ch]' '\btrk_(otf1|otf2|elg|chrome|csv|text|trk)_' lib
    run -1 grep -rnE --include='*.[ch]' '\b(f?printf|f?puts|perror|_?exit|abort)\(' lib formats
}
