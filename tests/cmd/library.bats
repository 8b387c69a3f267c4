#!/usr/bin/env bats
# libtracekit as it is installed, with the programs of tests/examples.

load common

# Makes NAME from C with the shared library, and NAME-static from C++ with the static one.
build_example() {
    local name flags shared static
    name=$BATS_FILE_TMPDIR/$(basename "$1" .c)
    read -ra flags <<<"${CFLAGS:-} ${LDFLAGS:-} -O0 -Wall -Wextra -Wpedantic -Werror"
    # pkg-config escapes with backslashes.
    # shellcheck disable=SC2162
    read -a shared <<<"$(pkg-config --cflags --libs tracekit)"
    # shellcheck disable=SC2162
    read -a static <<<"$(pkg-config --cflags --libs --static tracekit)"
    "${CC:-cc}" "${flags[@]}" -std=c99 "$1" "${shared[@]}" -o "$name"
    "${CC:-cc}" "${flags[@]}" -std=c++11 -fno-exceptions -x c++ "$1" -x none \
        "${static[@]/#-ltracekit/-l:libtracekit.a}" -o "$name-static"
}

setup_file() {
    export PREFIX=$BATS_FILE_TMPDIR/prefix
    export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
    make -s -C "$ROOT" install BUILD="$BUILD" PREFIX="$PREFIX"
    for example in "$ROOT"/tests/examples/*.c; do
        build_example "$example"
    done
}

# example NAME ARGUMENT...
example() {
    "$BATS_FILE_TMPDIR/$1" "${@:2}"
}

through_library() {
    "$BUILD/tests/through_library" "$@"
}

declared_functions() {
    "${CC:-cc}" -E -P "$PREFIX/include/tracekit.h" | grep -v '^typedef' | grep -oE '\btrk_\w+\(' |
        tr -d '(' | sort
}

@test "the shared library exports the functions of the header and no more" {
    declared_functions >want
    grep -qx trk_reader_next want
    # The compiler's own names start with an underscore; a sanitizer's runtime exports some.
    nm -D --defined-only "$PREFIX/lib/libtracekit.so" | awk '$3 !~ /^_/ { print $3 }' | sort |
        diff want -
}

@test "the static library defines only trk_ names" {
    nm -g --defined-only "$PREFIX/lib/libtracekit.a" | awk 'NF == 3 { print $3 }' >names
    grep -qx trk_reader_next names
    run ! grep -vE '^(__odr_asan(\.|_gen_))?trk_' names
}

@test "the examples are linked as their names say" {
    objdump -p "$BATS_FILE_TMPDIR/read" | grep 'NEEDED *libtracekit\.so\.0$'
    objdump -p "$BATS_FILE_TMPDIR/read-static" >needs
    run ! grep libtracekit needs
}

@test "the manual names each function, and its program is the example" {
    grep -oE 'Fn trk_\w+' "$ROOT/man/libtracekit.3" | cut -c 4- | sort -u >named
    [ -z "$(declared_functions | comm -23 - named)" ]
    sed -n '/^\.Sh EXAMPLES/,/^\.Ed/p' "$ROOT/man/libtracekit.3" | sed '1,/^\.Bd/d; $d; s/\\e/\\/g' |
        tr -d ' \n' >shown
    sed 1d "$ROOT/tests/examples/read.c" | tr -d ' \n' | cmp - shown
}

@test "read finds in 20 lines the messages that otf2-print shows" {
    [ "$(wc -l <"$ROOT/tests/examples/read.c")" -le 20 ]
    otf2-print "$DATA/demo/traces.otf2" |
        sed -nE 's/^MPI_I?SEND +([0-9]+) .*Receiver: [0-9]+ \(.* <([0-9]+)>\), Comm.*Length: ([0-9]+).*/\1 \3 \2/p' |
        sort >want
    [ -s want ]
    for name in read read-static; do
        example "$name" "$DATA/demo" | awk '{ print $4, $6, $10 }' | sort | diff want -
    done
    fails_with 'absent: cannot open' example read absent
}

@test "write makes a trace that otf2-print reads, and the same in any format" {
    example write out/traces.otf2
    otf2-print --warnings-as-errors out/traces.otf2 | tr -s ' ' >got
    [ "$(grep -cE '^(ENTER|LEAVE|MPI_SEND|MPI_RECV) ' got)" -eq 16 ]
    grep -F 'MPI_SEND 3 110 Receiver: 0 ("Main thread" <0>), Communicator: "MPI_COMM_WORLD" <0>, Tag: 0, Length: 4096' got
    grep -F '("load" <0>; DOUBLE; 0.75)' got
    otf2-print -G out/traces.otf2 | grep 'Ticks per Seconds: 1000000, Global Offset: 100, Length: 60'
    tcheck --strict out
    for name in a.trk a.txt.gz a.otf2.tar a.otf a.elg a.json; do
        example write-static "$name"
        [ "$(example read "$name" | grep -c 'sends 4096 bytes')" -eq 4 ]
    done
    tdiff out a.trk
}

@test "dump shows definitions, attributes and the type of each field" {
    example write a.trk
    example dump a.trk >got
    example dump-static a.trk | cmp got -
    grep -Fx $'clock\tresolution:uint64=1000000\toffset:uint64=100\tdate:uint64=' got
    grep -Fx $'location\tid:uint64=2\tname:string=Main thread\ttype:enum=cpu_thread\tgroup:location_group=Rank 2' got
    grep -Fx $'100\t1\tenter\tregion:region=MPI_Sendrecv\t@load:double=0.25' got
}

@test "stage changes events and drops sends, and the repair drops their receives" {
    cat >in <<END
0 0 program_begin name=a.out argument=secret
1 0 mpi_send receiver=1 tag=3 bytes=8
2 0 mpi_send receiver=1 tag=3 bytes=70000
3 1 mpi_recv sender=0 tag=3 bytes=8
4 1 mpi_recv sender=0 tag=3 bytes=70000
5 0 mpi_send receiver=1 tag=4 bytes=80000
6 1 mpi_recv sender=0 tag=4 bytes=80000
7 0 program_end
END
    example stage in all/traces.otf2 2>notes
    printf '%s\n' 'repair removed 1 event (1 p2p)' 'dropped 1 messages' | diff - notes
    otf2-print all/traces.otf2 | sed -nE 's/^(MPI_[A-Z]+) .*(Tag: .*)/\1 \2/p' >got
    printf 'MPI_%s Tag: %s, Length: %s\n' SEND 3 70000 RECV 3 70000 SEND 4 80000 RECV 4 80000 |
        diff - got
    otf2-print all/traces.otf2 | grep '^PROGRAM_BEGIN .*"a.out".* 1 Argument: "hidden"'
    run ! grep -r secret all
    tcheck --strict all

    tconv in | example stage-static - late/traces.otf2 time 4.5s: 2>notes
    grep -x 'dropped 0 messages' notes
    [ "$(otf2-print late/traces.otf2 | grep -c ^MPI_)" -eq 2 ]
    fails_with "unknown option 'tiem'" example stage in out.txt tiem 1s:
}

calls() {
    printf '%s\n' 'calls of 2 threads' 'region main' 'region a b' '0 0 > main' '5 1 > a b' \
        '7 1 < a b' '9 0 < main'
}

@test "a registered format is found by content, suffix and name" {
    calls >unnamed
    example format unnamed out/traces.otf2
    otf2-print --warnings-as-errors out/traces.otf2 | tr -s ' ' | grep -E '^(ENTER|LEAVE)' >got
    diff - got <<END
ENTER 0 0 Region: "main" <0>
ENTER 4294967296 5 Region: "a b" <1>
LEAVE 4294967296 7 Region: "a b" <1>
LEAVE 0 9 Region: "main" <0>
END
    example format-static out back.calls
    cmp unnamed back.calls
    calls | tail -n +2 >headless
    run ! example format headless -
    fails_with 'headless: line 3: enter: no location has the id 0' example format headless - from calls
    calls | gzip | example format-static - - to calls | cmp unnamed -
}

@test "a registered format gets compression, bundles, folders and filters" {
    mkdir folder
    calls >folder/in.calls
    example format folder a.calls.gz
    gzip -dc a.calls.gz | cmp folder/in.calls -
    example format a.calls.gz b.calls.tar drop-region main
    [ "$(tar -xOf b.calls.tar b.calls | grep -c '[<>]')" -eq 2 ]
    example format b.calls.tar - | grep -c 'region=a b' | grep -x 2
}

@test "a registered format reports loss, damage and a full disk" {
    example write ring.trk
    fails_with 'forbids losing 4 mpi_recv events; 4 mpi_send events' example format ring.trk a.calls strict
    [ ! -e a.calls ]
    fails_with 'No space left' example format ring.trk /dev/full to calls
    { calls && echo '8 0 > main'; } >in
    fails_with 'in: line 8: enter: the time of location 0 goes backwards, from 9 to 8' example format in -
    calls | gzip | head -c -9 >cut.gz
    fails_with 'cut.gz: ' example format cut.gz -
    calls | sed '$s/.*/9/' >in
    fails_with 'in: line 7: this is not a call' example format in -
    example format in out.txt salvage
    tcheck out.txt
    [ "$(grep -c 'enter\|leave' out.txt)" -eq 4 ]
}

@test "every kind and field survives being read and written anew" {
    needs_shared
    local trace=$TRACES/recorded/otf2/every-record/traces.otf2
    through_library copy "$trace" out/traces.otf2
    # Strings are numbered anew.
    otf2-print "$trace" 2>/dev/null | LC_ALL=C sed '/^=== Snapshots/,$d; s/ <[0-9]*>//g' >want
    [ "$(cut -d ' ' -f 1 want | sort -u | wc -l)" -gt 75 ]
    otf2-print out/traces.otf2 | LC_ALL=C sed 's/ <[0-9]*>//g' | cmp want -
    tconv -q "$trace" direct/traces.otf2
    tconv direct | grep -v '^#string' >want
    tconv out | grep -v '^#string' | cmp want -
}

@test "a stage sees each event once, and one that only looks changes nothing" {
    "$BUILD/tests/random_trace" 3 300 >in
    through_library watch in out.txt 2>count
    tconv in | cmp - out.txt
    [ "$(cat count)" = "$(grep -vc '^#' in).0 events" ]
    through_library watch in small.txt max-size 1M jobs 3 prune '' 2>again
    cmp count again
    through_library watch in - ranks 0,1 time 20%:70% 2>/dev/null >got
    tfilter -q in --ranks 0,1 --time 20%:70% | cmp - got
}

@test "whatever a stage drops, the trace stays valid" {
    for seed in 1 2 3 4 5 6 7 9 10 11 12 13; do
        "$BUILD/tests/random_trace" "$seed" 300 >in
        through_library "$seed" in - jobs 1 >out
        [ "$(wc -l <out)" -lt "$(wc -l <in)" ]
        tcheck -q --strict out
        through_library "$seed" - - jobs 3 memory 1M <in | cmp out -
    done
}

# Turkish has a decimal comma, and another capital for i.
@test "the caller's locale changes no byte" {
    localedef -i tr_TR -f ISO-8859-9 ./tr_TR
    turkish() { LOCPATH=$PWD LC_ALL=tr_TR through_library "$@"; }
    awk 'BEGIN {
        for (i = 0; i < 20000; i++)
            printf "%d.5 %d METRIC load=%d.25 @share:float=0.5\n", i, i % 2, i
        print "20000 0 MPI_COLLECTIVE_BEGIN\n20001 0 MPI_COLLECTIVE_END op=BARRIER"
    }' >in
    turkish watch in /dev/null 2>&1 | grep -x '20002,0 events'
    for format in text csv jsonl chrome paje otf2-print; do
        turkish convert in - to "$format" jobs 4 memory 1.5M >"got.$format"
        tconv -q in -t "$format" | cmp - "got.$format"
    done
    turkish convert got.chrome - | cmp - <(tconv -q got.chrome)
    turkish copy in - | cmp - got.text
}

@test "a pattern matches bytes, as in the commands, also for a caller in UTF-8" {
    printf '%s\n' '1 0 enter é' '2 0 enter e' '3 0 leave e' '4 0 leave é' >in
    LC_ALL=C.UTF-8 through_library convert in - drop-region '?' >got
    grep -q 'enter.region=é' got
    tfilter -q in --drop-region '?' | cmp - got
}

@test "pattern finds its part of the late senders" {
    load tanalyze
    {
        call 0 1 5 MPI_Recv 'mpi_recv sender=1 tag=1 bytes=8'
        call 1 4 5 MPI_Send 'mpi_send receiver=0 tag=1 bytes=8'
        call 0 6 9 MPI_Recv 'mpi_recv sender=1 tag=1 bytes=4096'
        call 1 8 9 MPI_Send 'mpi_send receiver=0 tag=1 bytes=4096'
    } | in_main 10 0 1 >in.txt
    [ "$(example pattern in.txt)" = '3.000000 of 5.000000 s in main/MPI_Recv' ]
    [ "$(example pattern-static in.txt)" = '3.000000 of 5.000000 s in main/MPI_Recv' ]
}
