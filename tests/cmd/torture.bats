#!/usr/bin/env bats
# A sample of `make torture`, what `make fuzz` has found, failing machines, and the limits.

load common

campaign() {
    BUILD=$BUILD SHARED=$SHARED SHARE=$1 TMPDIR=$PWD run -0 "$ROOT/tests/torture/run.sh" "${@:2}"
    [[ $output == ok* ]]
}

@test "cut files and changed bytes end in a result or in one line" {
    campaign 100 damage
}

@test "what is salvaged of them passes tcheck" {
    campaign 100 salvage
}

@test "a zeroed page is an error" {
    campaign 34 pages
}

@test "a failed allocation or write leaves all as it was" {
    campaign 61 failures commands replacing
}

@test "a signal during --force leaves a whole trace" {
    campaign 20 kills
}

@test "the cases that fuzzing found, and its seeds" {
    BUILD=$BUILD "$ROOT/tests/fuzz/seed.sh" seeds
    cd "$ROOT"
    "$BUILD/tests/replay" tests/data/fuzz/* "$BATS_TEST_TMPDIR"/seeds/*/*
}

# keeps_old TEXT COMMAND...: with --force over out/t.otf2, the command fails and changes nothing.
keeps_old() {
    tconv "$DATA/filter/mpi.txt" --force old/t.otf2
    [ -d out ] || cp -r old out
    fails_with "$@" --force out/t.otf2
    diff -r old out
}

@test "the last step of --force fails, and the old trace comes back" {
    local calls
    tconv "$DATA/filter/mpi.txt" count/t.otf2
    calls=$(FAULT='disk 0' "$BUILD/faulty/tconv" -q "$DATA/demo" --force count/t.otf2 2>&1)
    keeps_old 'cannot move into place' env FAULT="disk $calls" "$BUILD/faulty/tconv" "$DATA/demo"
}

@test "a limit on the size of files" {
    keeps_old 'File too large' prlimit --fsize=2000 tconv "$DATA/demo"
}

@test "a read-only folder" {
    local as_user=()
    [ "$(id -u)" -ne 0 ] || as_user=(setpriv --bounding-set -dac_override)
    mkdir out
    chmod 555 out
    fails_with 'Permission denied' "${as_user[@]}" tconv "$DATA/demo" out/t.otf2
    rmdir out
}

@test "a full device is an error, and a closed pipe is none" {
    fails_with 'No space left' tconv "$DATA/demo" /dev/full
    "$BUILD/tests/random_trace" 1 5000 >t.txt
    tconv t.txt 2>stderr | head -c 1 >/dev/null
    [ ! -s stderr ]
}

@test "otf2-print survives definitions that lack a label or a group" {
    tr ' ' '\t' >t.txt <<'END'
#tracekit 1
#clock resolution=1000 offset=0
#node id=0 name=- class=-
#location_group id=0 name=p type=process node=#0
#location id=0 name=t type=cpu_thread group=#0
#source_location id=0 file=- line=3
#io_regular_file id=0 name=-
#io_directory id=1 name=-
#inter_comm id=0 name=bridge group_a=- group_b=-
#events order=time unit=seconds locations=0
0 0 mpi_send receiver=0 comm=#0 tag=0 bytes=1
#eof
END
    run -0 tconv t.txt t.otf2
    [[ $output == *'lost 1 sides of inter-communicators'* ]]
    run -0 otf2-print -A t.otf2
    [[ $output == *'Name: "" <'*'Class: "" <'*MPI_SEND* ]]
}

@test "otf2-print reads what comes of every EPILOG record" {
    needs_shared
    tconv -q "$TRACES/recorded/epilog/all-records/all.elg" t.otf2
    otf2-print -A t.otf2 | grep -c '^RMA_WIN '
}

@test "the limit on strings" {
    named() {
        printf '0\t0\tenter\tregion='
        head -c "$1" /dev/zero | tr '\0' x
        echo
    }
    named 33554433 >t.txt
    fails_with 'longer than the limit of 32 MiB' tconv t.txt -t null
}

@test "the limit on expansion, for a compressed file and for a sparse member" {
    export TMPDIR=$PWD
    { tar -c -C "$DATA" demo; head -c 8M /dev/zero; } | zstd -q >small.tar.zst
    tconv small.tar.zst -t null
    head -c 8M /dev/zero | zstd -q >zeros.zst
    for _ in {1..70}; do cat zeros.zst; done | cat small.tar.zst - >large.tar.zst
    fails_with 'expands past the limit of 10000 times' tconv large.tar.zst -t null
    echo end | dd of=hole bs=1 seek=1T status=none
    tar -cSf sparse.tar hole
    fails_with 'expands past the limit of 10000 times' tconv sparse.tar -t null
}

@test "calls may nest deeply, and parents may form a cycle" {
    awk 'BEGIN { for (i = 0; i < 200000; i++)
        printf "%d\t0\t%s\tregion=r\n", i, i < 100000 ? "enter" : "leave" }' | tconv -o deep.trk
    tcheck deep.trk
    [ "$(tfilter -q deep.trk --max-depth 3 | grep -vc '^#')" -eq 6 ]

    tr ' ' '\t' >cycle.txt <<'END'
#tracekit 1
#clock resolution=1000 offset=0
#node id=0 name=a class=a parent=#1
#node id=1 name=b class=b parent=#0
#location_group id=0 name=p type=process node=#0 creator=#0
#location id=0 name=t type=cpu_thread group=#0
#region id=0 name=r
#calling_context id=0 region=#0 parent=#1
#calling_context id=1 region=#0 parent=#0
#events order=time unit=seconds locations=0
0 0 calling_context_enter context=#0 unwind=2
1 0 calling_context_leave context=#0
#eof
END
    for name in t.otf2 t.otf t.elg t.json t.trk; do
        prlimit --cpu=10 tfilter -q cycle.txt --prune --anonymize -o "out/$name"
    done
    otf2-print -A out/t.otf2 | grep -c ^CALLING_CONTEXT_LEAVE
}
