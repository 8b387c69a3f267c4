# OTF1 in and out, with libotf and libotf2 as the judges.

load common

EVERY=$BATS_TEST_DIRNAME/../data/otf1/every-record-multi
export LC_ALL=C

otf1_listing() {
    otfprint --nostat --nosnap "$1" | awk -f "$DATA/otf1/otfprint.awk" | sort
}

otf2_listing() {
    otf2-print -Werror "$1" | awk -f "$DATA/otf1/otf2-print.awk" | sort
}

# The events as otfprint shows them, sorted and without the ids of groups.
records_of() {
    otfprint --nodef --nostat --nosnap --nomarker --fullkeyvalue "$1" | cut -s -f2- |
        sed -nE '/ Snap/d; s/(group|communicator) [0-9]+/\1/; /^[0-9]/p' | sort
}

# A copy in plain/ that libotf can read with any zlib.
plain_copy() {
    rm -rf plain
    cp -r "$1" plain
    chmod -R u+w plain
    if compgen -G 'plain/*.z' >/dev/null; then otfdecompress plain/*.z >/dev/null; fi
}

converts_like_otfprint() {
    plain_copy "$1"
    tfilter -q --raw --force "$1" up/t.otf2 # which keeps the ids
    otf1_listing plain/*.otf >want
    grep -qa ' enter ' want
    otf2_listing up/t.otf2 | diff -a want -
}

tools_accept() {
    otfprint --silent "$1" >/dev/null 2>complaints
    [ ! -s complaints ]
    otfprofile -i "$1" --notex >/dev/null
    otfmerge -n 1 -o merged "$1" >/dev/null
}

# trace EVENTS [DEFINITIONS]: t.otf with two processes in one stream. Spaces end the lines.
trace() {
    echo 1:1,2 >t.otf
    echo "DTR3e8 DP1NM\"a\" DP2NM\"b\" DF1G0NM\"f\" DF2G0NM\"g\" ${2:-}" | tr ' ' '\n' >t.0.def
    echo "$1" | tr ' ' '\n' >t.1.events
}

events() {
    tconv -q "$@" | grep -v '^#' | tr '\t' ' '
}

@test "every record and the old spellings show in otf2-print as in otfprint" {
    converts_like_otfprint "$EVERY"
    converts_like_otfprint "$DATA/otf1/old-spellings"
}

@test "real traces show in otf2-print as in otfprint, and pass tcheck" {
    needs_shared
    for name in public/otf1/{hello,jacobi-mpi-cuda,txt2otf,wrf} recorded/otf1/vampirtrace-{io,mpi-omp}; do
        converts_like_otfprint "$TRACES/$name"
        tcheck -q up
    done
    converts_like_otfprint "$TRACES/public/otf1/philosophers"
}

@test "long keywords, .z files, local definitions and other streams give the same events" {
    needs_shared
    events "$EVERY" >want
    for name in short long compressed inline dual-z local-defs; do
        events "$TRACES/recorded/otf1/every-record-$name" | diff want -
    done
}

@test "Python's otf2 reads what the reader makes" {
    tconv -q "$EVERY" up/t.otf2
    run -0 /usr/bin/python3 -c '
import otf2
with otf2.reader.open("up/t.otf2") as trace:
    print(sum(1 for _ in trace.events))'
    [ "$output" = "$(events "$EVERY" | wc -l)" ]
}

@test "threads and GPU streams stay in their process, and hosts become nodes" {
    needs_shared
    tconv -q "$TRACES/public/otf1/jacobi-mpi-cuda" up/t.otf2
    otf2-print -G up/t.otf2 >got
    grep 'LOCATION_GROUP .*Type: ACCELERATOR, Parent: "node::n04".*Creator: "Process 1 (group)"' got
    grep "^LOCATION  *$((1 << 32 | 1)) "'.*Type: ACCELERATOR_STREAM' got
    [ "$(otf2-print up/t.otf2 | grep -cE '^RMA_(PUT|GET|OP_COMPLETE)')" -eq 1612 ]
    tconv -q --force "$TRACES/recorded/otf1/vampirtrace-mpi-omp" up/t.otf2
    otf2-print -G up/t.otf2 >got
    grep "^LOCATION  *$((1 << 32 | 2)) "'.*Group: "Process 2 (group)"' got
    grep '"!.omp for @mix.c:11".*Role: LOOP, Paradigm: OPENMP' got
}

@test "VampirTrace's recordings come back from OTF2 with every record and field" {
    needs_shared
    for name in public/otf1/{jacobi-mpi-cuda,wrf} recorded/otf1/vampirtrace-{io,mpi-omp}; do
        plain_copy "$TRACES/$name"
        tconv -q --force "$TRACES/$name" up/t.otf2
        tconv --strict --force up/t.otf2 back/t.otf
        records_of plain/*.otf >want
        [ "$(wc -l <want)" -gt 100 ]
        records_of back/t.otf | cmp want -
    done
}

@test "recordings with other ids, or with leaves of nothing, come back too" {
    needs_shared
    for name in hello philosophers txt2otf; do
        tconv --strict --force "$TRACES/public/otf1/$name" up/t.otf2
        tconv --strict --force up/t.otf2 back/t.otf
        diff -a <(otf1_listing "$TRACES/public/otf1/$name"/*.otf) <(otf1_listing back/t.otf)
        [ "$(records_of back/t.otf | wc -l)" = "$(records_of "$TRACES/public/otf1/$name"/*.otf | wc -l)" ]
    done
}

@test "each record of every kind comes back or is reported" {
    tconv "$EVERY" up/t.otf2 2>loss
    tconv up/t.otf2 | tconv --strict -o back/t.otf
    # A leave names its function now, and the char and the float have become wider.
    diff <(records_of "$EVERY/trace.otf" | sed -E 's/Leave: function [0-9]+/Leave/; s/1:x/1:120/
            s/counter 3, value 1075838976/counter 3, value 4612811918334230528/' | sort) \
        <(records_of back/t.otf | sed -E 's/Leave: function [0-9]+/Leave/' | sort)
    diff <(grep '^M' "$EVERY/trace.0.marker") back/t.0.marker
    diff <(grep -a '^DCMT\|^DCO\|^DF\|^DP[0-9]\|^DS\|^DUI\|^DT' "$EVERY/trace.0.def" | sort) \
        <(grep -a '^DCMT\|^DCO\|^DF\|^DP[0-9]\|^DS\|^DUI\|^DT' back/t.0.def | sort)
    diff - loss <<'END'
tconv: lost 2 OTF1 counter assignments
tconv: lost 1 OTF1 process substitutes
tconv: lost 2 OTF1 sample points of snapshots and statistics
tconv: lost 2 OTF1 snapshot files
tconv: lost 2 OTF1 statistics files
tconv: lost 3 attributes of OTF1 processes and groups
tconv: lost 1 char types of OTF1 keys, now uint8
tconv: lost 6 key-value pairs on OTF1 definitions and markers
tconv: lost 2 nestings of OTF1 process groups
tconv: lost 5 widths and scopes of OTF1 counters
END
    fails_with '--strict forbids losing' tconv --strict "$EVERY" strict/t.otf2
}

@test "otfprint, otfprofile and otfmerge accept what becomes of OTF2 traces" {
    needs_shared
    for name in public/otf2/{apex-phylanx,casita-opencl,cuda-openmp,hip-mi300,mpi-pthreads} \
        public/otf2/{mpi-thread-multiple,partdiff-hybrid,sst-mpi-calls,stencil4d-64,xeonphi-tasks} \
        recorded/otf2/{eztrace-halo,every-record}; do
        tconv -q --force "$TRACES/$name" down/t.otf
        tools_accept down/t.otf
    done
}

@test "calls, messages, collectives and counters of Score-P keep their times, peers and names" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls; do
        tconv -q --force "$TRACES/public/otf2/$name" down/t.otf
        # A rank's process has the id rank + 1, and otf2-print has all of a metric in one line.
        otf2-print "$TRACES/public/otf2/$name"/*.otf2 | awk -f "$DATA/otf1/otf2-print.awk" |
            awk '$3 == "send" || $3 == "receive" { $4++ } { $1++ } $3 == "end" { $5 = "" }
                 $3 != "counter"' | sort >want
        grep -q ' send ' want
        otf1_listing down/t.otf | awk '$3 == "end" { $5 = "" } $3 != "counter"' | sort | diff want -
    done
}

@test "peers of a reordered communicator stay right, and what OTF1 lacks is reported" {
    trace '1 *1 PB 2 *1 E1 S2L8T3C9 COPB1H1C9RT2S4R0 3 *1 COPE1 L *2 R1L8T3C9' \
        'DPG9M2,1,NM"reversed" DCO1NM"MPI_Bcast"Y2'
    tconv t.otf | grep -v '^#trace_property' | sed -E 's/\tmpi_send\t(.*)/\tmpi_isend\t\1\trequest=5/
        /\tleave\t/{p;p;s/leave.*/thread_fork\tmodel=openmp\tthreads=2/}' >in.txt
    grep 'mpi_isend.receiver=0' in.txt
    run -0 tconv in.txt down/t.otf
    [[ $output == *'lost 1 request ids of mpi_isend events'* ]]
    [[ $output == *'lost 1 leave events with no call open'* ]]
    [[ $output == *'lost 1 thread_fork events'* ]]
    diff <(otf1_listing t.otf) <(otf1_listing down/t.otf)
    tools_accept down/t.otf
}

@test "--compress writes files that libotf reads, seeks in and merges" {
    "$BUILD/tests/gen_otf1" ring 3 150 0 >/dev/null
    tconv --compress ring.otf z/t.otf
    [ "$(wc -c <z/t.1.events.z)" -gt 20000 ]
    [ ! -e z/t.1.events ]
    diff <(records_of ring.otf) <(records_of z/t.otf)
    window=(--nodef --time 300000000 310000000)
    [ "$(otfprint "${window[@]}" z/t.otf | wc -l)" -gt 100 ]
    diff <(otfprint "${window[@]}" ring.otf | cut -s -f2- | sort) <(otfprint "${window[@]}" z/t.otf | cut -s -f2- | sort)
    tools_accept z/t.otf
    cmp <(events ring.otf) <(events z)
    tconv --compress --level 1 ring.otf fast/t.otf
    [ "$(wc -c <fast/t.1.events.z)" -gt "$(wc -c <z/t.1.events.z)" ]
    fails_with 'from 1 to 9' tconv --compress --level 10 ring.otf high/t.otf
}

@test "the bytes depend neither on threads nor on memory nor on a pipe" {
    "$BUILD/tests/gen_otf1" ring 5 60 0 >/dev/null
    for n in 1 2 3 4 5; do sed -i "3i #\"comment $n\"\nEf0$n\nL" ring.$n.events; done
    tconv -j1 --compress ring.otf one/t.otf
    tconv -j4 --memory 1M --compress ring.otf four/t.otf
    tconv -t trk ring.otf | tconv --memory 1M --compress -o piped/t.otf
    diff -r one four
    diff -r one piped
    tconv -j1 ring.otf one/t.otf2
    tconv -j4 ring.otf four/t.otf2
    diff -r one four
}

@test "--force removes every stale file of that name and no other" {
    mkdir out
    stale=(out/t.{1.events,7f.events.z,1.snaps,2.stats.z,3.def,0.marker,thumb})
    others=(out/t.{1.events.bak,2.otf,2.1.events,x.def} out/t2.1.events)
    touch "${stale[@]}" "${others[@]}"
    fails_with --force tconv "$DATA/demo" out/t.otf
    tconv -q --force --compress "$DATA/demo" out/t.otf
    for file in "${stale[@]}"; do [ ! -e "$file" ]; done
    ls "${others[@]}"
    tools_accept out/t.otf
}

@test "a rank subset opens only its own events files" {
    tconv -q "$DATA/demo" t.otf
    rm t.[134].events
    tfilter -q --ranks 1 t.otf | grep -c enter
    fails_with 't.1.events: cannot open' tconv -t null t.otf
}

@test "an events file that is cut anywhere is an error" {
    trace '1 *1 PB E1 a *1 K1Y8V5 E2 14 *1 L L 1e *1 PE 1e *1' 'DV1.c.5"salmon" DK1Y8NM"k"T""'
    mv t.1.events whole
    for ((size = 0; size < $(wc -c <whole); size++)); do
        head -c "$size" whole >t.1.events
        if [ "$(tail -c3 t.1.events)" = PE ]; then
            tconv -t null t.otf 2>&1 | grep 'may have been cut short'
        else
            fails_with 't.1.events: line' tconv -t null t.otf
        fi
    done
    : >t.1.events
    fails_with 'ends before its first time' tconv t.otf out/t.otf2
    [ ! -e out ]
}

@test "a cut .z file and a cut definition are errors" {
    tconv -q --compress "$DATA/demo" t.otf
    cp t.2.events.z whole
    for lacking in 1 4 5 200; do
        head -c -$lacking whole >t.2.events.z
        fails_with 't.2.events.z: byte' tconv -t null t.otf
    done
    sed -i 1q t.otf
    tconv -t null t.otf 2>&1 | grep 'does not list all events files'
    trace '1 *1 E1'
    truncate -s -3 t.0.def
    fails_with 't.0.def: line 5: the file ends inside this line' tconv -t null t.otf
}

@test "bad lines are named with their place and what was expected" {
    trace '1 *1 S2L8C9'
    fails_with 't.1.events: line 3: column 5 of this SEND record: expected T or TAG' tconv -t null t.otf
    trace '1 *1 E100000000'
    fails_with 'line 3: column 2 of this ENTER record: expected a hexadecimal number of 32' tconv -t null t.otf
    trace '1 *1 E1 12G *1'
    fails_with 'line 4: expected a time' tconv -t null t.otf
    trace '5 *1 E1 4 *2 E1'
    fails_with 'line 4: time 4 follows 5' tconv t.otf
    trace '1 *1 E1'
    echo 'DF1G0NM"other"' >t.1.def
    fails_with 'as vtunify makes' tconv -t null t.otf
    printf '1:1\n2:1\n' >t.otf
    fails_with 't.otf: line 2: process 1 is listed a second time' tconv t.otf
    echo i2:0:0 >t.otf
    fails_with IOFSL tconv t.otf
    printf 'OTTO\0\1' >t.otf
    fails_with 'known format' tconv t.otf
    echo 1:1 | fails_with 'has several files' tconv
}

@test "CR LF, blanks and a master file without its last line feed change nothing" {
    cp -r "$EVERY" dos
    sed -i 's/$/ \r/' dos/*.{otf,events,def,marker}
    truncate -s -3 dos/trace.otf
    cmp <(tconv -q "$EVERY") <(tconv -q dos)
}

@test "cycles, undefined ids and unknown records are survived and reported" {
    trace '1 *1 E7 ZAP K9Y8V1 CNT3V1 S2L1T1C8 S5L1T1C0 *6 E1 *2 R1L1T1Ca' \
        'DP3NM"c"PT4 DP4NM"d"PT3 DPGaMb,1,NM"x" DPGbMa,2,NM"y"'
    run -0 tconv t.otf
    [[ $output == *'region=<missing region 7>'* ]]
    [[ $output == *'sender=1'*'comm=x'* ]]
    [[ $output == *'lost 1 unknown OTF1 records'* ]]
    [[ $output == *'lost 1 key-value pairs whose key is undefined'* ]]
    [[ $output == *'lost 1 OTF1 records without a time, or without a process'* ]]
    [[ $output == *'lost 1 references to undefined OTF1 processes'* ]]
    tconv -q t.otf down/t.otf
    tools_accept down/t.otf
}

@test "operations with a duration end in time order, and within their call" {
    trace '1 *1 E1 COP1C0RT0S0R0D20 *2 E1 F1H1OP2B8D2 9 *1 L 1e *2 L' 'DCO1NM"MPI_Barrier"Y1 DFL1NM"x"G0'
    events t.otf | cut -d' ' -f1-3 | tail -n4 >got
    diff - got <<'END'
0.002 2 io_operation_complete
0.008 1 mpi_collective_end
0.008 1 leave
0.029 2 leave
END
    tconv t.otf back/t.otf
    grep -x COP1C0RT0S0R0D20 back/t.1.events
}

@test "overlapping collectives and far ends keep their records" {
    calls=$(printf 'E2 L2 %.0s' {1..15000})
    trace "1 *1 COPB1H1C0RT0S0R0 COPB1H7C0RT0S1R1 FA1 2 *1 ${calls}COPE1 COPE7 3 *1 FF1MI1H2OP3B8" \
        'DCO1NM"MPI_Barrier"Y1 DFL1NM"x"G0'
    [ "$(events t.otf | grep io_operation_ | cut -d' ' -f1 | paste -sd,)" = 0.000,0.002 ]
    tconv --strict t.otf back/t.otf
    diff t.1.events <(head -n -2 back/t.1.events)
}

@test "windows and subsets of a recording, also empty ones, suit the tools" {
    needs_shared
    for cut in '--time 90%:97%' '--time 0:1ns' '--ranks 1,3' '--threads 1'; do
        read -ra options <<<"$cut"
        tfilter -q --force "${options[@]}" "$TRACES/recorded/otf1/vampirtrace-mpi-omp" cut/t.otf
        tools_accept cut/t.otf
        tcheck -q cut
    done
}

@test "collectives and file operations keep their length, however much lies within" {
    awk -v OFS='\t' 'function calls(n) {
            while (n--) { print ++t, 0, "enter", "region=f"; print ++t, 0, "leave", "region=f" }
        }
        function begin(id) {
            print ++t, 0, "io_operation_begin", "handle=#0", "mode=write", "bytes=" id, "match=" id
        }
        function end(id) { print ++t, 0, "io_operation_complete", "handle=#0", "bytes=" id, "match=" id }
        BEGIN {
            print "#clock", "resolution=1"
            print "#io_regular_file", "id=0", "name=data"
            print "#io_handle", "id=0", "name=data", "file=#0"
            begin(1); begin(2)
            for (i = 3; i < 6; i++) {
                begin(i)
                print ++t, 0, "mpi_collective_begin"
                calls(i == 4 ? 1 : 30000)
                print ++t, 0, "mpi_collective_end", "op=barrier", "comm=world"
                end(i)
                if (i == 3) end(1)
            }
            end(2); begin(6); calls(5000); end(6)
        }' >t.txt
    tconv -q t.txt t.otf
    tconv -q t.txt --compress --memory 1M z/t.otf
    [ "$(otfprint t.otf | grep -c 'BeginCollective')" -eq 3 ]
    tconv t.txt | grep -v '^#' | cut -f1,3 >want
    for name in t.otf z/t.otf; do
        tconv -q "$name" | grep -v '^#' | cut -f1,3 | diff want -
    done
    [ "$(tconv -q t.otf | grep -oP 'io_operation_begin.*mode=write.*bytes=\K\d' | paste -sd '')" = 123456 ]
}

@test "the duration of an old record follows the clock of a merged trace" {
    echo 1:1 >t.otf
    printf '%s\n' DTRa 'DP1NM"p"' 'DPG9M1,NM"all"' 'DCO1NM"MPI_Barrier"Y1' >t.0.def
    printf '%s\n' 0 '*1' COP1C9RT0S0R0D14 64 '*1' NOP >t.1.events
    printf '#clock\tresolution=1000\n0\t0\tenter\tregion=f\n1\t0\tleave\tregion=f\n' >fine.txt
    tmerge -q t.otf fine.txt -o both.otf
    [ "$(tconv -q both.otf | grep mpi_collective_end | cut -f1)" = 2.000 ]
}

@test "the stream whose number is def in hexadecimal is one like any other" {
    seq 0 $((0xdef)) | awk '{ print "1 " $1 " enter f\n2 " $1 " leave f" }' | sort -s -n >in.txt
    tconv -q in.txt --compress out/t.otf
    [ -f out/t.def.events.z ]
    [ "$(tconv --no-header out | wc -l)" -eq "$(wc -l <in.txt)" ]
    echo '1 0 enter f' | tconv -q -f text --force -o out/t.otf
    [ ! -e out/t.def.events.z ]
}
