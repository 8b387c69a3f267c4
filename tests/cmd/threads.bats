#!/usr/bin/env bats
# Each kind of threaded work gives the same bytes as one thread. `make races` runs this too.

load common

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$BUILD/tests/random_trace" 3 2000 | tconv -q -o t.otf2
}

# same_on_threads OUTPUT COMMAND...
same_on_threads() {
    local threads
    for threads in 1 4; do
        "${@:2}" -q -j $threads --memory 1M -o "$threads/$1"
    done
    diff -r 1 4
}

@test "readers and writers" {
    local name
    for name in t.otf2 t.otf epik_t t.trk t.json t.txt.zst; do
        same_on_threads $name tconv "$BATS_FILE_TMPDIR/t.otf2"
        same_on_threads "from-$name.otf2" tconv "1/$name"
    done
}

@test "filters that survey, on a pipe too" {
    local filters=(--time 20%:80% --min-duration 2ns --drop-ranks 1 --prune)
    same_on_threads t.otf2 tfilter "$BATS_FILE_TMPDIR/t.otf2" "${filters[@]}"
    tconv -q -j 4 "$BATS_FILE_TMPDIR/t.otf2" -t trk | tfilter -q -j 4 "${filters[@]}" -o piped.otf2
    tdiff -j 4 1/t.otf2 piped.otf2
}

@test "analyses and a merge" {
    local trace=$BATS_FILE_TMPDIR/t.otf2
    tcheck -j 4 "$trace"
    diff <(tinfo -j 1 "$trace") <(tinfo -j 4 "$trace")
    same_on_threads t.otf2 tmerge "$trace" "$trace"
    same_on_threads waits.json tanalyze "$trace"
    same_on_threads timeline.svg tview "$trace"
}

@test "stages under a merge of many locations" {
    "$BUILD/tests/gen_otf2" many 70 3 >/dev/null
    same_on_threads t.txt tfilter many --time 20%:80% --min-duration 1us --anonymize
    truncate -s 2000 many/traces/2.evt
    same_on_threads t.json tconv many --salvage
}

@test "an error in one lane ends the others" {
    cp -r "$DATA/demo" in
    truncate -s 2000 in/traces/2.evt
    fails_with 2.evt tconv -j 4 in out/t.otf2
    [ ! -e out ]
}

@test "gzip and zstd of several pieces, as their own tools read them" {
    local tool
    "$BUILD/tests/gen_otf2" ring 3 300 >/dev/null
    tconv -q ring plain.txt
    [ "$(wc -c <plain.txt)" -gt 2500000 ]
    for tool in gzip:gz zstd:zst; do
        same_on_threads "t.txt.${tool#*:}" tconv ring --level 1
        "${tool%:*}" -dc "4/t.txt.${tool#*:}" | cmp - plain.txt
    done
}
