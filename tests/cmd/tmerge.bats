#!/usr/bin/env bats

load common

# calls CLOCK LOCATION...: main runs from tick 1 to tick 2 of the trace on each location.
calls() {
    local clock=$1 offset id
    shift
    offset=$(sed -E 's/.*offset=([0-9]+).*/\1/' <<<"$clock")
    {
        echo '#tracekit 1'
        echo "#clock $clock"
        for id; do echo "#location id=$id name=t"; done
        echo '#region id=0 name=main'
        echo '#events unit=ticks'
        for id; do echo "$((offset + 1)) $id enter region=main"; done
        for id; do echo "$((offset + 2)) $id leave region=main"; done
        echo '#eof'
    } | tr ' ' '\t'
}

times_of() {
    tmerge --no-header "$@" | cut -f1,2 | tr '\t\n' ': '
}

ids_of() {
    tmerge "$@" | sed -nE 's/^#location\tid=([0-9]+).*/\1/p' | xargs
}

# What otf2-print makes of each event: its location, kind and region, and the locations that its
# ranks name. The ids are moved by $2.
partners() {
    otf2-print "$1" 2>/dev/null | awk -v shift="${2:-0}" '/^[A-Z_]+ +[0-9]+ +[0-9]+/ {
        line = sprintf("%.0f %s", $2 + shift, $1)
        if (match($0, /Region: "[^"]*"/))
            line = line " " substr($0, RSTART, RLENGTH)
        if (match($0, /(Receiver|Sender|Root|Remote|Creating Thread): [0-9]+ \("[^"]*" <[0-9]+>/)) {
            peer = substr($0, RSTART, RLENGTH - 1)
            sub(/.*</, "", peer)
            line = line sprintf(" peer %.0f", peer + shift)
        }
        print line
    }'
}

# keeps_partners A B SHIFT
keeps_partners() {
    rm -rf m
    tmerge -q "$1" "$2" -o m/t.otf2
    otf2-print -Werror --silent m/t.otf2
    { partners "$1" && partners "$2" "$3"; } | sort -s -k1,1 >want
    partners m/t.otf2 | sort -s -k1,1 >got
    grep -q ' peer ' want
    diff want got
}

@test "two runs share regions and one world, and keep their communicators" {
    keeps_partners "$DATA/demo/traces.otf2" "$DATA/demo/traces.otf2" 4
    tcheck --strict m
    tconv m >m.txt
    [ "$(grep -c '^#region' m.txt)" -eq "$(tconv "$DATA/demo" | grep -c '^#region')" ]
    [ "$(grep -c '^#node\b' m.txt)" -eq 2 ]
    [ "$(grep -c '^#comm' m.txt)" -eq 2 ]
    [ "$(grep -c 'type=comm_locations' m.txt)" -eq 1 ]
}

@test "real traces keep every partner, and pass the other tools" {
    needs_shared
    local public=$TRACES/public/otf2
    keeps_partners "$public"/{sst-mpi-calls,mpi-thread-multiple}/traces.otf2 10
    tcheck m
    keeps_partners "$public"/{pingpong-papi,xeonphi-tasks}/traces.otf2 2
    tcheck m

    tmerge -q "$public"/{cuda-openmp,mpi-pthreads,pingpong-papi,pingpong-papi} \
        "$TRACES/recorded/epilog/mpi-coll/coll.elg" "$TRACES/public/otf1/hello" -o all/t.otf2
    otf2-print -Werror --silent all/t.otf2
    tcheck all
    [ "$(otf2-print -G all/t.otf2 | grep -c 'Type: COMM_SELF, Paradigm: "\?MPI')" -eq 1 ]
    /usr/bin/python3 -c 'import otf2
with otf2.reader.open("all/t.otf2") as trace:
    print(sum(1 for _ in trace.events))' >count
    [ "$(cat count)" -eq "$(tconv --no-header all | wc -l)" ]
}

@test "every kind of record survives, with world ranks and inter-communicators" {
    needs_shared
    # The id near 2^64 is beyond awk.
    tconv -q "$TRACES/recorded/otf2/every-record/traces.otf2" |
        sed 's/\b18446744073709551610\b/4/g' | tconv -q -o every/t.otf2
    tconv every | grep -q global_members
    keeps_partners "$DATA/demo/traces.otf2" every/t.otf2 4
    keeps_partners every/t.otf2 every/t.otf2 5
    tmerge "$TRACES/recorded/otf2/every-record/traces.otf2" | tdiff - every
}

@test "a communicator that lies directly on the world keeps its ranks" {
    tconv "$DATA/demo" | sed '/^#comm/s/group=#1/group=#0/' >direct.txt
    tmerge direct.txt direct.txt -o m/t.otf2
    tmerge "$DATA/demo" "$DATA/demo" | tdiff - m
}

@test "a merge holds the same events in every format" {
    tmerge "$DATA/demo" "$DATA/demo" -o m/t.otf2
    for format in $(formats_with_messages); do
        tmerge -q "$DATA/demo" "$DATA/demo" -t "$format" -o "$format.tar"
        tdiff --tolerance 1us m "$format.tar" # EPILOG moves a collective's begin
        tcheck "$format.tar"
    done
}

@test "the clock is a common multiple, and the traces start together" {
    calls 'resolution=4 offset=100' 0 >a.txt
    calls 'resolution=10 offset=7' 1 >b.txt
    [ "$(times_of a.txt b.txt)" = '0.10:1 0.20:1 0.25:0 0.50:0 ' ]
    tmerge --strict a.txt b.txt | grep -P '^#clock\tresolution=20\toffset=500$'
}

@test "--align clock goes by date if all have one, and by timestamp if none has" {
    calls 'resolution=4 offset=8' 0 >a.txt
    calls 'resolution=10 offset=10 date=3000000000' 1 >b.txt
    calls 'resolution=4 offset=8 date=1000000000' 0 >dated.txt
    calls 'resolution=10 offset=10' 1 >undated.txt
    [ "$(times_of --align clock a.txt undated.txt)" = '0.10:1 0.20:1 1.25:0 1.50:0 ' ]
    [ "$(times_of --align clock b.txt dated.txt)" = '0.25:0 0.50:0 2.10:1 2.20:1 ' ]
    tmerge --align clock b.txt dated.txt | grep 'date=1000000000$'
}

@test "times in fields and markers move with their events" {
    calls 'resolution=10 offset=0' 0 >a.txt
    calls 'resolution=2 offset=10' 0 | sed 's/enter.*/buffer_flush\tstop=12/
        /^#region/a #marker_class\tid=0\tgroup=g\n#marker\ttime=11\tduration=3\tclass=#0\ttext=m' |
        sed '/^#events/d; /^#clock/a #events\tunit=ticks' >b.txt
    tmerge --ticks a.txt b.txt >m.txt
    grep -P '^5\t1\tbuffer_flush\tstop=10$' m.txt
    grep -P '^#marker\ttime=5\tduration=15\t' m.txt
}

@test "an undefined time stays undefined" {
    echo '1 0 enter f' >a.txt
    printf '%s\n' '#clock resolution=1000000000 offset=5000' '#marker_class id=0 group=g' \
        '#marker time=- duration=1 class=#0 text=m' '1 0 buffer_flush stop=-' >b.txt
    tmerge a.txt b.txt >m.txt
    grep -P '\tbuffer_flush\tstop=-$' m.txt
    grep -P '^#marker\ttime=-\t' m.txt
}

@test "rounding is reported as loss" {
    calls 'resolution=999999999989 offset=0' 0 >a.txt
    calls 'resolution=1000000000000 offset=0' 1 >b.txt
    tmerge a.txt b.txt 2>notes | grep -P '^#clock\tresolution=1000000000000\t'
    grep 'lost 2 exact times of a.txt' notes
    fails_with '--strict' tmerge --strict a.txt b.txt -o m.txt
}

@test "a trace too long for the finest clock gets a coarser one" {
    calls 'resolution=1 offset=0' 0 | sed 's/^2\t/100000000000\t/' >a.txt
    calls 'resolution=1000000000 offset=0' 1 >b.txt
    tmerge a.txt b.txt | grep -P '^100000000000\.0+\t0\tleave'
}

@test "ids stay unless they collide, and then move together" {
    local clock='resolution=10 offset=0'
    calls "$clock" 0 1 4294967296 >a.txt
    calls "$clock" 7 9 >b.txt
    calls "$clock" 0 18446744073709551614 >c.txt
    [ "$(ids_of b.txt a.txt)" = '0 1 7 9 4294967296' ]
    [ "$(ids_of a.txt a.txt)" = '0 1 2 3 4294967296 4294967298' ]
    [ "$(ids_of c.txt c.txt)" = '0 1 2 18446744073709551614' ]
}

@test "ranks from before a cut stay unless they collide" {
    tconv "$DATA/demo" | awk '/^#events/ { for (i = 0; i < 4; i++)
        printf "#location_group_property\tgroup=MPI Rank %d\tname=%s\tvalue:uint64=%d\n", i,
            "tracekit::world_rank", i + 10 } 1' >cut.txt
    ranks() { tmerge "$@" | sed -n 's/.*world_rank.*=//p' | xargs; }
    [ "$(ranks "$DATA/demo" cut.txt)" = '10 11 12 13' ]
    [ "$(ranks cut.txt cut.txt)" = '10 11 12 13 24 25 26 27' ]
}

@test "missing definitions and pipes do not make the output depend on the plan" {
    needs_shared
    local trace=$TRACES/public/otf2/otf2-1.1-integrity
    tconv "$DATA/demo" | sed 's/region=kernel_00$/region=undeclared/' >a.txt
    tmerge -j1 "$trace" a.txt "$trace" -o one/t.otf2
    tmerge -j4 --memory 1M "$trace" - "$trace" -o four/t.otf2 < <(cat a.txt)
    diff -r one four
    [ "$(otf2-print -G one/t.otf2 2>&1 | grep -c '^COMM .*<missing comm 0>')" -eq 2 ]
}

@test "no input is replaced" {
    cp -r "$DATA/demo" a
    cp -r "$DATA/demo" b
    for victim in a b; do
        fails_with 'this is the input' tmerge --force a b -o $victim/traces.otf2
        diff -r "$DATA/demo" $victim
    done
}

@test "mistakes in the call" {
    fails_with 'expected INPUT...' tmerge
    fails_with 'only one trace' tmerge - -
    fails_with "--align 'end'" tmerge --align end "$DATA/demo"
    fails_with 'missing: cannot open' tmerge "$DATA/demo" missing -o out/t.otf2
    [ ! -e out ]
}
