# OTF2 in and out, with libotf2 as the judge.

load common

DEMO=$BATS_TEST_DIRNAME/../data/demo

# The events as otf2-print lists them, without the ids that a conversion may renumber.
events_of() {
    otf2-print "$1" 2>/dev/null | LC_ALL=C sed -E '
        /^=== Snapshots/,$d
        s/" <[0-9]+>/"/g
        s/ Metric: [0-9]+,//
        s/"<missing [a-z_]+ ([0-9]+)>"/INVALID <\1>/g'
}

# The definitions and markers likewise, without counts, ranges and placeholders. A group of metrics
# that stands before its members shows them as invalid, so those are left to events_of.
definitions_of() {
    {
        otf2-print -G "$1" 2>/dev/null
        [ ! -e "${1%.otf2}.marker" ] || otf2-marker "$1"
    } | LC_ALL=C sed -E '
        s/" <[0-9]+>/"/g
        s/^([A-Z_]+) +[0-9]+ /\1 /
        s/(# Events|Length): [0-9]+//
        s/^(GROUP.*Type: METRIC.*Members):.*/\1/
        /^[A-Z_]+ +(Name: )?"<missing /d
        s/"<missing [a-z_]+ ([0-9]+)>"/INVALID <\1>/g' | LC_ALL=C sort -u
}

# A root of the system tree may gain a machine as its parent.
without_nodes() {
    LC_ALL=C sed -E '
        s/^(LOCATION_GROUP .*), Parent: .*, Creator/\1, Creator/
        s/^(SYSTEM_TREE_NODE .*), Parent: (UNDEFINED|"machine::.*)$/\1/
        /^LOCATION/s/ \(group\)"/"/' "$1"
}

# round_trips ANCHOR [PATTERN]: directly and through text. Definitions that match PATTERN may differ.
round_trips() {
    rm -rf direct text
    tconv -q "$1" direct/t.otf2
    tconv -q "$1" | tconv -q -o text/t.otf2
    events_of "$1" >want
    grep -qaE '^[A-Z_]+ +[0-9]+ +[0-9]+ ' want
    events_of direct/t.otf2 | cmp want -
    definitions_of "$1" | grep -avE "${2:-^$}" >want
    for copy in direct text; do
        definitions_of $copy/t.otf2 | grep -avE "${2:-^$}" >got
        if satisfies_scalasca "$1" >/dev/null && ! grep -qaF ' (group)"' got; then
            diff -a want got
        else
            # Then the copy gains strings, nodes and the regions of programs, and processes move.
            diff -a <(without_nodes want) <(without_nodes got) >changes || true
            [ "$(grep -ac '^> REGION' changes)" -eq "$(grep -ac 'Role: ARTIFICIAL' changes)" ]
            run -1 grep -aP '^(<|> (?!STRING|SYSTEM_TREE_NODE|REGION)[A-Z_]+ )' changes
        fi
    done
    # Where text has numbered nothing differently, the same bytes are the same events.
    diff -rq direct/t text/t >/dev/null || cmp <(events_of direct/t.otf2) <(events_of text/t.otf2)
}

python_event_count() {
    /usr/bin/python3 -c '
import sys, otf2
with otf2.reader.open(sys.argv[1]) as trace:
    print(sum(1 for _ in trace.events))' "$1"
}

# A writable archive whose event files have three chunks.
several_chunks() {
    "$BUILD/tests/gen_otf2" long 2 2000 >/dev/null
    [ "$(wc -c <long/traces/1.evt)" -gt $((2 << 20)) ]
}

copy_demo() {
    cp -r "$DEMO" in
    chmod -R u+w in
}

@test "the bundled trace keeps its events and definitions" {
    round_trips "$DEMO/traces.otf2"
    otf2-print --silent -Werror direct/t.otf2
    [ "$(python_event_count direct/t.otf2)" -eq "$(tconv --no-header "$DEMO" | wc -l)" ]
}

@test "clean Score-P archives keep everything and pass the strictest readers" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls partdiff-hybrid mpi-thread-multiple mpi-pthreads \
        cuda-openmp xeonphi-tasks cloverleaf-openacc hip-mi300; do
        echo "$name"
        round_trips "$TRACES/public/otf2/$name/traces.otf2"
        for copy in direct text; do
            otf2-print --silent -Werror $copy/t.otf2
            /usr/bin/python3 -c 'import sys, otf2; otf2.reader.Reader(sys.argv[1]).close()' $copy/t.otf2
        done
    done
}

@test "archives with oddities are ordinary input" {
    needs_shared
    for anchor in public/otf2/{stencil4d-64/traces,lo2s-rome/traces,apex-phylanx/APEX,casita-opencl/casita}; do
        echo "$anchor"
        round_trips "$TRACES/$anchor.otf2"
    done
}

@test "sparse, unordered and repeated ids come out dense, and counts and range true" {
    needs_shared
    round_trips "$TRACES/recorded/otf2/eztrace-halo/eztrace_log.otf2"
    otf2-print --silent -Werror direct/t.otf2
    [ "$(python_event_count direct/t.otf2)" -eq 5620 ]
    otf2-print -G direct/t.otf2 >defs
    grep -q 'Global Offset: 0, Length: 142934077' defs
    [ "$(grep -oE '# Events: [0-9]+' defs | awk '{ sum += $3 } END { print sum }')" -eq 5620 ]
}

@test "missing definitions become placeholders, the same for any number of threads" {
    needs_shared
    anchor=$TRACES/public/otf2/otf2-1.1-integrity/TestTrace.otf2
    round_trips "$anchor" '^(CLOCK_PROPERTIES|REGION) '
    otf2-print -G direct/t.otf2 >defs
    grep -q '^COMM .*"<missing comm 0>"' defs
    grep -q '^REGION .*"MPI_Send".*Role: FUNCTION, Paradigm: UNKNOWN' defs
    tconv -q -j1 "$anchor" one/t.otf2
    diff -r direct one
}

@test "every record kind survives, in both byte orders" {
    needs_shared
    folder=$TRACES/recorded/otf2/every-record
    round_trips "$folder/traces.otf2" '^CLOCK_PROPERTIES '
    [ "$(tconv -q --no-header "$folder" | cut -f3 | sort -u | wc -l)" -eq 79 ]
    mkdir big
    tar -C big -xf "$folder/big-endian.tar.zst"
    tconv -q big little/t.otf2
    diff -r direct little
}

@test "the layouts of libraries 1.0 and 1.2 read as libotf2 reads them" {
    needs_shared
    round_trips "$TRACES/recorded/otf2/version-1/traces.otf2" '^CLOCK_PROPERTIES '
    round_trips "$TRACES/recorded/otf2/version-1/layout-1.0/traces.otf2"
}

@test "the anchor's description and properties survive" {
    needs_shared
    anchor=$TRACES/public/otf2/pingpong-papi/traces.otf2
    tconv "$anchor" | tconv -o out/t.otf2
    otf2-print -I "$anchor" | grep -E '^(Machine|Creator|Descr|Property|Trace id)' >want
    grep -q MPI_COMMUNICATION_COMPLETE want
    otf2-print -I out/t.otf2 | grep -E '^(Machine|Creator|Descr|Property|Trace id)' | diff want -
}

@test "dropped snapshots are reported, and are a failure with --strict" {
    needs_shared
    run --separate-stderr tconv "$TRACES/recorded/otf2/every-record" out/t.otf2
    [ "$status" -eq 0 ]
    # shellcheck disable=SC2154 # Bats sets it
    [[ $stderr == *"lost 2 snapshots"* && $stderr == *"only some locations have a .def file"* ]]
    fails_with "2 snapshots" tconv --strict "$TRACES/recorded/otf2/every-record" strict/t.otf2
    [ ! -e strict ]
}

@test "files of several chunks are written so that libotf2 reads them, with any threads and memory" {
    several_chunks
    tconv -j1 long one/t.otf2
    events_of long/traces.otf2 | cmp - <(events_of one/t.otf2)
    tconv -j3 --memory 1M long three/t.otf2
    diff -r one three
    tconv long | tconv --memory 1M -o piped/t.otf2
    diff -r one/t piped/t
}

@test "each mix of the benchmarks is sound and keeps its events, wherever buffers end" {
    for mix in 'gpu 6 2' 'counters 150 2' 'halo 66 5'; do
        rm -rf mix small
        # shellcheck disable=SC2086 # the mix and its size
        "$BUILD/tests/gen_mix" mix $mix
        tcheck --strict mix
        round_trips mix/traces.otf2
        tconv -j1 --memory 1M mix small/t.otf2
        diff -r direct/t small/t
    done
}

@test "a field that is malformed or longer than its record is an error, in the middle of a buffer" {
    "$BUILD/tests/gen_mix" mix counters 50 1
    # The first metric follows the chunk's header and a timestamp: type, length, id, count, samples.
    for damage in 28:05 29:05 30:06 32:09; do
        rm -rf bad
        cp -r mix bad
        poke bad/traces/4294967296.evt "${damage%:*}" "${damage#*:}"
        fails_with '4294967296.evt: byte 27: the fields of this metric record' tconv bad -t null
    done
}

@test "more locations than descriptors convert, also in time order" {
    "$BUILD/tests/gen_otf2" wide 300 2 >/dev/null
    tconv wide >want
    (
        ulimit -n 40
        tconv --memory 1M wide | cmp want -
        tconv wide | cmp want -
        tconv want out/t.otf2
    )
    tconv out | cmp want -
}

@test "a truncated event file is an error with its offset, and leaves no output" {
    several_chunks
    size=$(wc -c <long/traces/1.evt)
    for length in $((size - 2)) $((size - 5)) 2097170 2097160 2097152 2097151 1500000 1048576 19 18 7 0; do
        truncate -s "$length" long/traces/1.evt
        fails_with "long/traces/1.evt: byte $length: " tconv long out/t.otf2
        [ ! -e out ]
    done
    fails_with "1.evt: byte 0: the file is empty" tconv long out.txt
    [ "$(ls)" = long ]
}

@test "truncated anchors and definitions are errors too" {
    for file in traces.otf2 traces.def traces/2.def; do
        for length in 40 19 3 0; do
            copy_demo
            truncate -s $length in/$file
            fails_with "in/$file: byte " tconv in/traces.otf2 out/t.otf2
            [ ! -e out ]
            rm -r in
        done
    done
}

@test "a missing file is named" {
    for file in traces.otf2 traces.def traces/2.evt; do
        copy_demo
        rm in/$file
        fails_with "in/$file: cannot open: No such file" tconv in/traces.otf2 out/t.otf2
        [ ! -e out ]
        rm -r in
    done
}

@test "a zeroed page does not pass for the end of a chunk" {
    several_chunks
    dd if=/dev/zero of=long/traces/0.evt bs=4096 seek=300 count=1 conv=notrunc status=none
    fails_with "but its header says" tconv long -t null
}

@test "of two damaged files the first is named, whatever the threads" {
    several_chunks
    truncate -s -100 long/traces/0.evt
    truncate -s 100 long/traces/1.evt
    fails_with "traces/0.evt" tconv -j2 long -t null
}

@test "SION, zlib and later trace formats are refused" {
    copy_demo
    poke in/traces.otf2 29 02
    fails_with "byte 29: the archive has zlib compression" tconv in
    poke in/traces.otf2 28 02
    fails_with "byte 28: the archive has the SION substrate" tconv in
    poke in/traces.otf2 8 03
    fails_with "byte 8: the trace format is 3" tconv in
}

@test "an event of an unknown type is skipped and reported" {
    printf '1 0 enter a\n2 0 mpi_collective_begin\n3 0 leave a\n' | tconv -o in/t.otf2
    [ "$(od -An -tx1 -j38 -N2 in/t/0.evt)" = " 16 00" ]
    poke in/t/0.evt 38 c8
    tconv --no-header in 2>notes | cut -f3 | paste -s - | grep -x $'enter\tleave'
    grep -q 'lost 1 events of a type that is unknown' notes
}

@test "a property name that libotf2 would refuse is left out and reported" {
    needs_shared
    tconv "$TRACES/public/otf2/pingpong-papi" | sed 's/OTF2::PTHREAD_LOCATION_REUSED/no colons/' >in.txt
    tconv in.txt out/t.otf2 2>notes
    grep -q 'lost 1 trace properties' notes
    otf2-print --silent -Werror out/t.otf2
}

@test "a communicator's group follows the world that it counts in, whatever the ids" {
    tconv "$DEMO" | sed -E '/^#group.*comm_locations/s/id=0/id=7/' >in.txt
    grep -q $'^#group\tid=7' in.txt
    tconv in.txt out/t.otf2
    otf2-print --silent -Werror out/t.otf2
}
