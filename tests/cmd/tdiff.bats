#!/usr/bin/env bats

load common

# Two ranks, with a communicator that reverses them, a duplicate of the world, and two regions of
# one name.
small_trace() {
    tr '|' '\t' <<'END'
#tracekit 1
#clock|resolution=1000|offset=5000
#attribute|id=0|name=x|type=uint64
#attribute|id=1|name=y|type=region
#location_group|id=0|name=p0|type=process
#location_group|id=1|name=p1|type=process
#location|id=0|name=t0|type=cpu_thread|group=p0
#location|id=1|name=t1|type=cpu_thread|group=p1
#region|id=0|name=main
#region|id=1|name=helper|file=a.c
#region|id=2|name=helper|file=b.c
#group|id=0|name=all|type=comm_locations|paradigm=mpi|member=0|member=1
#group|id=1|name=plain|type=comm_group|paradigm=mpi|member=0|member=1
#group|id=2|name=reversed|type=comm_group|paradigm=mpi|member=1|member=0
#comm|id=0|name=world|group=plain
#comm|id=1|name=copy|group=plain
0.001|0|enter|region=main|@x=1|@y=main
0.002|1|enter|region=main
0.003|0|mpi_send|receiver=1|comm=world|tag=7|bytes=8
0.004|1|mpi_recv|sender=0|comm=world|tag=7|bytes=8
0.005|1|enter|region=helper#1
0.007|1|leave|region=helper#1
0.008|0|buffer_flush|stop=0.009
0.010|0|leave|region=main
0.011|1|leave|region=main
#eof
END
}

# compare SCRIPT [OPTION]...: runs tdiff on the small trace and what sed makes of it.
compare() {
    small_trace >a.txt
    sed -E "$1" a.txt >b.txt
    run ! cmp -s a.txt b.txt
    run --separate-stderr tdiff a.txt b.txt "${@:2}"
    echo "$output"
}

same() {
    compare "$@"
    [ "$status" -eq 0 ] && [ -z "$output" ]
}

differs() {
    compare "${@:2}"
    [ "$status" -eq 1 ] && [ "${lines[0]}" = "$1" ]
}

@test "a difference shows its place and both events" {
    compare '/mpi_send/s/bytes=8/bytes=9/'
    [ "$status" -eq 1 ]
    diff - <(tr '\t' ' ' <<<"$output") <<'END'
location 0 (rank 0, thread 0), event 2: differs in bytes
< 0.003 0 mpi_send receiver=1 comm=world tag=7 bytes=8
> 0.003 0 mpi_send receiver=1 comm=world tag=7 bytes=9
END
    # shellcheck disable=SC2154 # run sets it
    [ "$stderr" = "tdiff: 1 of 2 locations differs" ]
}

@test "every part of an event counts" {
    local zero='location 0 (rank 0, thread 0), event' one='location 1 (rank 1, thread 0), event'
    differs "$one 1: differs in time" 's/^0.002/0.003/'
    differs "$one 1: differs in kind" '/^0.002/s/enter/leave/'
    differs "$one 1: differs in region" '/^0.002/s/main/helper#1/'
    differs "$one 3: differs in region, by the definitions behind it" 's/helper#1/helper#2/'
    differs "$zero 2: differs in receiver" 's/receiver=1/receiver=0/'
    differs "$zero 2: differs in comm" 's/comm=world/comm=copy/'
    differs "$zero 3: differs in stop" 's/stop=0.009/stop=0.010/'
    differs "$zero 1: differs in attributes" 's/@x=1/@x=2/'
    differs "$zero 1: differs in attributes" 's/@y=main/@y=helper#1/'
    differs "$zero 1: differs in attributes" 's/\t@.*//'
    differs "$one 5: B has no more events" '/^0.011/d'
    differs "$one 6: A has no more events" '/^0.011/p'
}

@test "numbering, the clock and what a format may lose do not count" {
    same 's/^(#region\tid=)0/\19/; s/^(#comm\tid=)0/\19/'
    same 's/@x=1\t@y=main/@y=main\t@x=1/'
    same 's/resolution=1000\toffset=5000/resolution=3000000\toffset=77/'
    same 's/\tfile=.\.c//'
    same 's/=world/=unnamed/'
    same '/^#comm/s/plain/reversed/; s/receiver=1/receiver=0/; s/sender=0/sender=1/'
    differs 'location 0 (rank 0, thread 0), event 2: differs in receiver, by the definitions behind it' \
        '/^#comm/s/plain/reversed/'
}

@test "locations pair by rank where ids have moved" {
    same 's/^([0-9.]+\t|#location\tid=)1/\12/; s/^([0-9.]+\t|#location\tid=)0/\11/
          /comm_locations/s/member.*/member=1\tmember=2/'
    same 's/^([0-9.]+\t|#location\tid=)1/\1x/; s/^([0-9.]+\t|#location\tid=)0/\11/
          s/^([0-9.]+\t|#location\tid=)x/\10/; /comm_locations/s/member.*/member=1\tmember=0/'
}

@test "a location that one side lacks differs only if it has events" {
    local third='/^#location\tid=1/a #location\tid=2\tname=t2\ttype=cpu_thread\tgroup=p1'
    same "$third"
    differs 'location 2 (rank 1, thread 1), event 1: A has no such location' \
        "$third"$'\n''/^0.011/a 0.012\t2\tomp_join'
    tconv a.txt a/t.otf2
    tconv b.txt b/t.otf2
    for pair in 'b.txt a.txt' 'b a' 'b a.txt' 'b.txt a'; do
        # shellcheck disable=SC2086 # two names
        run -1 tdiff $pair
        [[ ${lines[0]} == *'event 1: B has no such location' ]]
    done
}

@test "times agree within the tolerance, or within a tick of the coarser clock" {
    local time='location 1 (rank 1, thread 0), event 5: differs in time'
    local fine='s/resolution=1000\t/resolution=1000000\t/'
    same 's/^0.011/0.013/' --tolerance 2ms
    differs "$time" 's/^0.011/0.014/' --tolerance 2ms
    same "$fine; s/^0.011/0.011999/"
    differs "$time" "$fine; s/^0.011/0.012/"
    same 's/^0.011/9999/' --tolerance 1e30
}

@test "the earliest differences come first, whatever the threads and the kind of input" {
    tconv "$DATA/demo" | sed 's/tag=[0-9]*/tag=99999/' >b.txt
    tconv b.txt b/t.otf2
    run -1 --separate-stderr tdiff -j1 "$DATA/demo" b
    [ "${#lines[@]}" -eq 12 ]
    grep '^<' <<<"$output" | sort -c
    [ "$(tdiff -j4 "$DATA/demo" b)" = "$output" ]
    [ "$(tdiff --memory 1M "$DATA/demo" - < <(cat b.txt))" = "$output" ]
    [ "$(tconv "$DATA/demo" | tdiff - b.txt)" = "$output" ]
    [ "$(tdiff --top 1 "$DATA/demo" b)" = "$(head -3 <<<"$output")" ]
}

@test "a pipe that is cut short is an error, not a difference" {
    small_trace >a.txt
    fails_with 'standard input' tdiff a.txt - < <(sed 's/tag=7/tag=8/; $d' a.txt)
    fails_with 'standard input' tdiff - a.txt < <(sed '$d' a.txt)
}

@test "names reach the terminal as text" {
    compare 's/main/m\\x1b[2J/g'
    [[ $output == *'region=m\x1b[2J'* ]]
}

@test "--profile compares calls and times by region" {
    compare 's/^0.007/0.009/' --profile
    [ "$status" -eq 1 ]
    diff - <(tr -s ' ' <<<"$output" | LC_ALL=C sort -k9) <<'END'
 CALLS_A CALLS_B INCLUSIVE_A INCLUSIVE_B EXCLUSIVE_A EXCLUSIVE_B CHANGE PERCENT REGION
 1 1 0.002000 0.004000 0.002000 0.004000 +0.002000 +100.0% helper
 2 2 0.018000 0.018000 0.016000 0.014000 -0.002000 -12.5% main
END
    same 's/^0.007/0.009/' --profile --tolerance 2ms
    compare 's/helper#1/other/' --profile --tolerance 1h
    [ "$(awk 'NR > 1 { print $1, $2, $9 }' <<<"$output")" = $'1 0 helper\n0 1 other' ]
    tdiff --profile a.txt a.txt | grep -c ' main$'
}

@test "mistakes in the call" {
    fails_with 'expected A B' tdiff "$DATA/demo"
    fails_with 'only one trace' tdiff - -
    fails_with "--tolerance 'soon'" tdiff --tolerance soon "$DATA/demo" "$DATA/demo"
    fails_with "--top '-1'" tdiff --top -1 "$DATA/demo" "$DATA/demo"
    fails_with 'missing: cannot open' tdiff "$DATA/demo" missing
}

@test "real traces equal their text, and differ from it after one change" {
    needs_shared
    for trace in recorded/otf2/{every-record/traces.otf2,eztrace-halo} \
        public/otf2/{cuda-openmp,xeonphi-tasks,apex-phylanx} \
        recorded/otf1/vampirtrace-io recorded/epilog/mpi-rma/rma.elg; do
        tconv -q "$TRACES/$trace" >t.txt
        tdiff "$TRACES/$trace" t.txt
        run -1 tdiff -q "$TRACES/$trace" - < <(awk '/^#/ || ++events != 40' t.txt)
        [ "$(grep -c ^location <<<"$output")" -eq 1 ]
    done
}

@test "a trace equals its conversion to any format that holds its events" {
    for format in $(formats_with_messages); do
        tconv -q "$DATA/demo" -t "$format" -o "$format.tar"
        # EPILOG has no times of its own for a collective's begin and end.
        tolerance=$([[ $format == epi* ]] && echo 1us || echo 0)
        tdiff --tolerance "$tolerance" "$DATA/demo" "$format.tar"
    done
}

@test "what other tools wrote of one run in two shapes is equal" {
    needs_shared
    cd "$TRACES/recorded"
    tdiff epilog/all-records/{all,all-big-endian}.elg
    tdiff epilog/mpi-coll/{coll.elg,epik_coll}
    tdiff epilog/hybrid/{hybrid.elg,epik_hybrid}
    tdiff otf1/every-record-{long,compressed}
}
