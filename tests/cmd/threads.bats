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

# same_as_alone COMMAND...: the output, the messages and the status are those of one thread.
same_as_alone() {
    local threads
    for threads in 1 5; do
        { "$@" -j $threads 2>&1 || echo "status $?"; } | cksum >$threads.sum
    done
    cmp 1.sum 5.sum
}

@test "the chunks of one location are decoded side by side, and damage is found as by one thread" {
    local chunk=$((1 << 20)) damage
    "$BUILD/tests/gen_otf2" one 1 5200 >/dev/null
    [ "$(wc -c <one/traces/0.evt)" -gt $((5 * chunk)) ]
    same_as_alone tconv -q one -t trk
    tcheck -j 5 one
    # A chunk's type, its first and last event numbers, and its first record.
    for damage in $((2 * chunk)):07 $((chunk + 5)):01 $((chunk + 13)):01 $((3 * chunk + 18)):01; do
        cp -r one bad
        poke bad/traces/0.evt "${damage%:*}" "${damage#*:}"
        fails_with "bad/traces/0.evt: byte " tconv -j 5 bad -t null
        same_as_alone tconv -q bad -t null
        rm -r bad
    done
}

@test "a chunk that does not start with a timestamp takes the time of the one before" {
    "$BUILD/tests/gen_otf2" one 1 3000 >/dev/null
    # The timestamp becomes an empty list of attributes with the same length.
    poke one/traces/0.evt $(((1 << 20) + 18)) 06
    poke one/traces/0.evt $(((1 << 20) + 19)) 07
    poke one/traces/0.evt $(((1 << 20) + 20)) 00
    tconv -q -j 5 one -t null
    same_as_alone tconv -q one -t trk
}

@test "threads share the blocks and checkpoints of trk, and a window finds its partners" {
    local mix
    "$BUILD/tests/gen_mix" halo halo 64 64 >/dev/null
    "$BUILD/tests/gen_mix" counters counters 400 >/dev/null
    for mix in halo counters; do
        same_as_alone tconv -q $mix -t trk --slab 70000
        tconv -q -j 5 $mix --slab 20000 $mix.trk
        tfilter -q $mix.trk --time 45%:50% >got
        tfilter -q $mix --time 45%:50% | cmp - got
        tinfo --profile $mix.trk | cmp - <(tinfo --profile $mix)
    done
    grep -q metric got
}

@test "threads share the matching of tcheck, and report what one thread does" {
    local seed
    # More channels than have numbers, with sends and a collective's end missing all over.
    "$BUILD/tests/gen_mix" halo halo 80 64 >/dev/null
    tconv halo | awk '/^#/ || !/mpi_(send|irecv|collective_end)\t/ || NR % 97' >gaps.txt
    run tcheck -j 5 --places 9999 gaps.txt
    [[ $output == *"message 1 from"* && $output == *"a message from"* && $output == *lacks* ]]
    same_as_alone tcheck --places 9999 gaps.txt
    for seed in 1 2 3 4 5 6; do
        "$BUILD/tests/random_trace" $seed 3000 | awk '/^#/ || NR % 11' >random.txt
        same_as_alone tcheck --places 9999 random.txt
    done
}

@test "threads share the calls, messages and launches of a timeline" {
    local trace format
    "$BUILD/tests/gen_mix" halo halo 27 8 >/dev/null
    "$BUILD/tests/gen_mix" gpu gpu 4 40 >/dev/null
    for trace in halo gpu; do
        # Calls and requests stay open, and messages lack an end.
        tconv $trace | awk '/^#/ || NR % 97' >$trace.txt
        tconv -q $trace.txt $trace.out/t.otf2
        for format in chrome perfetto paje; do
            tconv -q -j1 -t $format $trace.txt >want.$format
            tconv -q -j5 -t $format $trace.txt | cmp want.$format -
            tconv -q -j1 -t $format $trace.out >want
            tconv -q -j5 -t $format $trace.out | cmp want -
            tconv -q -j3 --memory 1M -t $format $trace.out | cmp want -
            # JSON has the counts of events, which only OTF2 states.
            [ $format = chrome ] || tconv -q $trace.out | tconv -q -j3 -t $format | cmp want -
        done
        grep -Eq '"ph":"s".*"name":"(message|launch)"' want.chrome
    done
}

@test "tcheck and a timeline on threads take an event that settles thousands of receives" {
    awk 'BEGIN {
        print "0\t0\tmpi_irecv_request\trequest=1\n0\t1\tmpi_irecv_request\trequest=1"
        for (i = 1; i <= 10000; i++)
            for (rank = 0; rank < 2; rank++) {
                rest = "=" 1 - rank "\tcomm=MPI_COMM_WORLD\ttag=" i % 3000 "\tbytes="
                print i "\t" rank "\tmpi_send\treceiver" rest i
                print i "\t" rank "\tmpi_recv\tsender" rest i + (i % 500 == 0)
            }
        print i "\t0\tmpi_request_cancelled\trequest=1\n" i "\t1\tmpi_request_cancelled\trequest=1"
    }' | tconv -q -f text - held.trk
    run tcheck -j 3 held.trk
    [[ $output == *"differ in length: 40"* ]]
    same_as_alone tcheck --places 99 held.trk
    tconv -q -j1 -t chrome held.trk >want
    [ "$(grep -c '"ph":"s"' want)" = 20000 ]
    tconv -q -j3 -t chrome held.trk | cmp want -
}

@test "slabs of a trace with counters and of one with groups of streams" {
    "$BUILD/tests/gen_mix" counters counters 100 >/dev/null
    "$BUILD/tests/gen_otf2" many 300 2 >/dev/null
    same_as_alone tconv -q counters
    same_as_alone tcheck counters
    same_as_alone tconv -q many
}
