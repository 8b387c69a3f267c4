#!/usr/bin/env bats
# More locations than descriptors, and how often each file is opened. `make bench` has the figures.

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$BUILD/tests/gen_otf2" many 150 2 >/dev/null
}

few_descriptors() {
    (ulimit -n 48 && "$@")
}

# opens COMMAND...: how often it opens the file of each location, as "COUNT NAME".
opens() {
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 few_descriptors \
        strace -f -qq -e trace=open,openat -o calls "$@" >/dev/null
    grep -o 'many/traces/[0-9]*\.[a-z]*' calls | sort | uniq -c | awk '{ print $1, $2 }'
}

@test "every format is written and read in time order with fewer descriptors than locations" {
    local name
    for name in t.otf2 t.otf t.elg epik_t t.txt t.trk t.json t.csv; do
        tconv -q -j 1 "$BATS_FILE_TMPDIR/many" "plenty/$name"
        few_descriptors tconv -q -j 3 --memory 1M "$BATS_FILE_TMPDIR/many" "few/$name"
        diff -r plenty few
        tconv -q -j 1 "plenty/$name" want.txt --force
        few_descriptors tconv -q -j 3 --memory 1M "few/$name" | cmp - want.txt
        [ "$(grep -c enter want.txt)" -gt 10000 ]
    done
}

@test "every command works with fewer descriptors than locations" {
    ln -s "$BATS_FILE_TMPDIR/many" many
    few_descriptors tfilter -q many --time 20%:70% cut/t.otf2
    few_descriptors tcheck cut
    few_descriptors tdiff many many
    few_descriptors tmerge -q many cut -o merged/t.otf2
    cmp <(few_descriptors tinfo --profile merged) <(tinfo --profile merged)
    cmp <(few_descriptors tanalyze -t tsv many) <(tanalyze -t tsv many)
}

@test "a file that fits its buffer is opened once a pass, and once for the trace's start" {
    ln -s "$BATS_FILE_TMPDIR/many" many
    opens tconv -q -j 1 many out/t.otf2 >counts
    [ "$(grep -c '^1 ' counts)" -eq 300 ]
    opens tconv -q -j 1 many >counts
    [ "$(grep -c '^2 ' counts)" -eq 300 ]
}

@test "--ranks opens only the files of those ranks" {
    ln -s "$BATS_FILE_TMPDIR/many" many
    opens tfilter -q many --ranks 0-3 out/t.otf2 | cut -d/ -f3 >files
    printf '%s\n' {0..3}.{def,evt} | diff - files
}
