#!/usr/bin/env bats
# The tables of tinfo by keys, its suggested filter, and the gate of tdiff.

load common

# columns NAME...: those columns of the JSON table on the standard input, as "a b;a b".
columns() {
    /usr/bin/python3 -c 'import json, sys
print(";".join(" ".join("%g" % r[c] if type(r[c]) is float else str(r[c]) for c in sys.argv[1:])
               for r in json.load(sys.stdin)))' "$@"
}

# is WANT 'NAME...' COMMAND...: the command's table has these values in those columns.
is() {
    local got
    # shellcheck disable=SC2086 # a list of names
    got=$("${@:3}" --json | columns $2)
    echo "$got"
    [ "$got" = "$1" ]
}

# run_of RANKS SOLVE TINY: a trace in which each rank spends so many seconds in two regions.
run_of() {
    awk -v ranks="$1" -v solve="$2" -v tiny="$3" 'BEGIN {
        for (r = 0; r < ranks; r++) print 0, r, "enter solve"
        for (r = 0; r < ranks; r++) print solve, r, "leave solve\n" solve, r, "enter tiny"
        for (r = 0; r < ranks; r++) print solve + tiny, r, "leave tiny"
    }'
}

two_threads() {
    cat <<'END'
#location_group id=0 name=p
#location id=0 name=master group=p
#location id=1 name=worker group=p
#region id=0 name=par role=parallel paradigm=openmp
END
}

@test "each grouping of real traces equals a sum over otf2-print, to the tick" {
    needs_shared
    judge() { /usr/bin/python3 "$BATS_TEST_DIRNAME/breakdown.py" "$1/traces.otf2"; }
    [ "$(judge "$TRACES/public/otf2/pingpong-papi")" = '9 groupings, 3 counters, 16 messages' ]
    tfilter -q "$TRACES/public/otf2/partdiff-hybrid" --time :3% -o partdiff/traces.otf2
    judge partdiff | grep '^9 groupings'
    for name in xeonphi-tasks cuda-openmp stencil4d-64 sst-mpi-calls mpi-thread-multiple; do
        judge "$TRACES/public/otf2/$name"
    done
}

@test "by region, the table equals the plain profile, also with samples, tasks and broken nesting" {
    awk -v seed=1 -v style=contexts -f "$BATS_TEST_DIRNAME/random_calls.awk"
    for trace in in.txt "$DATA/trk/version-1.txt" "$TRACES"/public/otf2/{xeonphi-tasks,apex-phylanx}; do
        [ -e "$trace" ] || continue
        tinfo -q --profile "$trace" -t csv >plain.csv
        tinfo -q --profile "$trace" --json | sed -n '/"regions"/,$p' | sed '1s/.*/[/; $d' |
            columns calls inclusive_s exclusive_s name >want
        is "$(cat want)" 'calls inclusive_s exclusive_s region' tinfo -q --by region "$trace"
        [ "$(head -1 plain.csv)" = name,events,calls,inclusive_s,exclusive_s ]
    done
}

@test "tables do not depend on threads, memory, the format or a pipe" {
    needs_shared
    for name in cuda-openmp pingpong-papi; do
        trace=$TRACES/public/otf2/$name
        tconv -q --force "$trace" t.trk
        for ask in '--by=path,thread,time:9' '--by=class' '--messages --by=time:4,sender'; do
            read -ra options <<<"$ask"
            tinfo -q -j1 "${options[@]}" -t csv "$trace" >want
            tinfo -q -j3 --memory 1M "${options[@]}" -t csv t.trk | cmp want
            tconv -q "$trace" | tinfo -q "${options[@]}" -t csv | cmp want
        done
    done
}

@test "slices divide a call's time, and count it where it starts" {
    printf '%s\n' '1 0 enter a' '2 0 enter a' '3 0 leave a' '7 0 leave a' '7 0 enter b' '7 0 leave b' >t.txt
    is '0 1 3 a 2 2 2;1 3 5 a 0 2 2;2 5 7 a 0 2 2;2 5 7 b 1 0 0' \
        'slice from_s to_s region calls inclusive_s exclusive_s' tinfo --by time:3,region t.txt
    is '0 1 0' 'slice calls exclusive_s' tinfo --by time:5 <<<'4 0 enter a'
    is '' slice tinfo --by time:5 <<<'0 0 omp_join'
}

@test "a rank that never calls a region counts as 0, and --top keeps the largest rows" {
    printf '%s\n' '0 0 enter a' '0 1 enter a' '0 2 enter b' '1 0 leave a' '2 2 leave b' '5 1 leave a' >t.txt
    is 'a 0 2 5 1 75;b 0 0.666667 2 2 25' 'region min_s mean_s max_s slowest_rank share' tinfo --by region t.txt
    is '1 5;2 2' 'rank exclusive_s' tinfo --by rank --top 2 t.txt
}

@test "workers continue their master's path at the fork, also in folded stacks" {
    { two_threads && printf '%s\n' '0 0 enter main' '0 0 enter a' '1 0 omp_fork 2' '1 0 enter par' \
        '2 1 enter par' '3 1 leave par' '3 0 leave par' '3 0 omp_join' '3 0 leave a' '4 0 omp_fork 2' \
        '4 1 enter par' '5 0 enter par' '6 0 leave par' '8 1 leave par' '8 0 omp_join' \
        '8 0 leave main'; } >forks.txt
    grep -v ' omp_' forks.txt >implied.txt
    for trace in forks.txt implied.txt; do
        is 'main/par 5 5;main 13 4;main/a/par 3 3;main/a 4 1' 'path inclusive_s exclusive_s' \
            tinfo --by path $trace
        [ "$(tconv -q $trace -t folded | sed 's/000000000$//' | paste -sd,)" = \
            'main 4,main;a 1,main;a;par 3,main;par 5' ]
    done
}

@test "the paths of real traces are those of tanalyze and of folded stacks" {
    needs_shared
    for name in xeonphi-tasks cuda-openmp; do
        trace=$TRACES/public/otf2/$name
        tinfo -q --by path,rank,thread --json "$trace" | columns calls path rank thread | tr ';' '\n' |
            grep -v '^0 ' | sort >ours
        tanalyze -q -t tsv --counts "$trace" | awk -F'\t' '$1 == "visits" { print $5, $2, $3, $4 }' |
            sort | diff - ours
        tinfo -q --by path --json "$trace" | columns exclusive_s path | tr ';' '\n' |
            sed '/^0 /d; s/^[^ ]* //' | sort >ours
        tconv -q -t folded "$trace" | sed 's/ [0-9]*$//' | tr ';' / | sort | diff - ours
    done
}

@test "a counter's increase is shared by the calls and slices between its readings" {
    cat >t.txt <<'END'
#metric_member id=0 name=calls mode=accumulated_start value_type=uint64
#metric_member id=1 name=energy mode=accumulated_start value_type=double base=decimal exponent=3
#metric_member id=2 name=heat mode=absolute_point value_type=uint64
#metric_class id=0 occurrence=asynchronous member=calls member=energy member=heat
0 0 metric metric=#0 calls=9007199254740993 energy=0.5 heat=1
1 0 enter a
2 0 enter b
4 0 leave b
5 0 metric metric=#0 calls=9007199254741093 energy=1.75 heat=1
5 0 leave a
END
    is 'a 1 40 500;b 1 40 500' 'region calls calls_ energy' tinfo --by region t.txt 2>note
    grep 'some counters have no column' note
    is '1 20;2 20;3 20;4 20' 'slice calls_' tinfo -q --by time:6 < <(cat t.txt - <<<'6 0 omp_join')
}

@test "an amount per interval goes to the calls before or after its reading, as its mode says" {
    cat >t.txt <<'END'
#metric_member id=0 name=since mode=accumulated_last value_type=int64
#metric_member id=1 name=until mode=accumulated_next value_type=int64
#metric_class id=0 occurrence=synchronous member=since member=until
0 0 metric metric=#0 since=1 until=10
0 0 enter a
2 0 metric metric=#0 since=2 until=-20
2 0 enter b
3 0 metric metric=#0 since=4 until=40
3 0 leave b
END
    is 'a 2 10;b 4 -20' 'region since until' tinfo --by region t.txt
}

@test "counters with one name are read apart, and share a column if their scale is the same" {
    cat >t.txt <<'END'
#metric_member id=0 name=energy mode=accumulated_start value_type=uint64
#metric_member id=1 name=energy mode=accumulated_last value_type=uint64
#metric_member id=2 name=energy mode=accumulated_start value_type=uint64 base=decimal exponent=3
#metric_class id=0 occurrence=asynchronous member=#0
#metric_instance id=1 class=#0 recorder=0 scope=location target=0
#metric_instance id=2 class=#0 recorder=0 scope=location target=1
#metric_class id=3 occurrence=asynchronous member=#1
#metric_class id=4 occurrence=asynchronous member=#2
0 0 metric metric=#2 energy=5000
0 0 metric metric=#1 energy=1000
0 0 metric metric=#3 energy=7
0 0 metric metric=#4 energy=1
0 0 enter a
1 0 metric metric=#1 energy=1010
1 0 metric metric=#2 energy=5001
1 0 metric metric=#3 energy=100
1 0 metric metric=#4 energy=3
1 0 leave a
0 1 omp_join
END
    is 'a 111 2000' 'region energy energy_' tinfo --by region t.txt
}

@test "a deep recursion counts once by region, and its paths stop growing" {
    awk 'BEGIN { for (i = 0; i < 5000; i++) print i, 0, "enter f"; print i, 0, "leave f" }' >t.txt
    is '5000 5000 5000' 'calls inclusive_s exclusive_s' tinfo --by region t.txt
    is '4744 4744' 'calls exclusive_s' tinfo --by path --top 1 t.txt
}

@test "messages count unless they are cancelled, and sizes are powers of two" {
    printf '%s\n' '0 0 mpi_send receiver=1 comm=world tag=1 bytes=0' \
        '1 0 mpi_isend receiver=1 comm=world tag=1 bytes=9 request=1' '2 0 mpi_request_cancelled request=1' \
        '3 0 mpi_isend receiver=1 comm=world tag=1 bytes=1024 request=2' \
        '4 1 mpi_send receiver=0 comm=world tag=2 bytes=2047' >t.txt
    is '0 1 2 1024;1 0 1 2047' 'sender receiver messages bytes' tinfo --messages t.txt
    is '0 1 0;1024 2 3071' 'size messages bytes' tinfo --messages --by size t.txt
}

@test "I/O counts the bytes that complete, and those of nested operations once" {
    cat >t.txt <<'END'
#io_paradigm id=0 identification=POSIX name=POSIX
#io_paradigm id=1 identification=MPI-IO name=MPI-IO
#io_regular_file id=0 name=/data
#io_handle id=0 name=fd file=/data paradigm=POSIX
#io_handle id=1 name=fh file=/data paradigm=MPI-IO
#io_handle id=2 name=stdin paradigm=POSIX
0 0 io_operation_begin fh mode=write bytes=100 match=1
1 0 io_operation_begin fd mode=write bytes=100 match=1
2 0 io_operation_complete fd bytes=100 match=1
3 0 io_operation_complete fh bytes=100 match=1
4 0 io_operation_begin fd mode=write flags=non_blocking bytes=7 match=2
5 0 io_operation_begin stdin mode=read bytes=50 match=2
6 0 io_operation_complete stdin bytes=20 match=2
7 0 io_operation_cancelled fd match=2
END
    is '/data 0 1 0 100 3;stdin 0 1 20 0 1' 'file rank operations bytes_read bytes_written time_s' \
        tinfo --io t.txt 2>note
    grep -e '--by paradigm' note
    is 'MPI-IO write 100;POSIX write 100;POSIX read 20' 'paradigm mode bytes' tinfo --io --by paradigm,mode t.txt
}

@test "the I/O of WRF equals a sum over otf2-print" {
    needs_shared
    tfilter -q "$TRACES/public/otf1/wrf" --keep io -o io/traces.otf2
    otf2-print io/traces.otf2 | awk -F'Bytes Result: ' '/^IO_OPERATION_COMPLETE/ {
        split($1, word, " "); n[word[2]]++; bytes[word[2]] += $2 }
        END { for (at in n) printf "%d %.0f\n", n[at], bytes[at] }' | sort >want
    tinfo -q --io --by rank --json "$TRACES/public/otf1/wrf" | columns operations bytes | tr ';' '\n' |
        sort | diff want -
    [ "$(wc -l <want)" -eq 16 ]
}

# Prints how many events tfilter removes with the suggested filter, which has to be as predicted.
saving() {
    local predicted before
    tinfo -q --suggest-filter --force -o scorep.filt "$@"
    read -r predicted before < <(sed -n '1s/.* saves \([0-9]*\) of \([0-9]*\) .*/\1 \2/p' scorep.filt)
    tfilter -q --filter-file scorep.filt "$1" -t trk | tinfo | grep -x "events *$((before - predicted))" >&2 &&
        echo "$predicted"
}

@test "the suggested filter names short, frequent regions without communication, whatever their names" {
    awk 'function call(name, length_, inside) {
            print t++ "e-6\t0\tenter\t" name
            if (inside) print t "e-6\t0\t" inside
            print (t += length_) "e-6\t0\tleave\t" name
        }
        BEGIN {
            for (i = t = 0; i < 200; i++) {
                call("int * at(a[], ?) #x", 1); call("EXCLUDE", 1); call("long", 20); call("MPI_Wtime", 1)
                call("sends", 1, i == 7 ? "mpi_send\treceiver=0\tcomm=world\ttag=0\tbytes=1" : "")
                print t "e-6\t0\tenter\touter"; call("MPI_Test", 1); print t "e-6\t0\tleave\touter"
                if (i < 50) call("rare", 1)
                if (i < 1) call("int x at(a[], ?) #x", 1)
            }
        }' >t.txt
    [ "$(saving t.txt)" -eq 800 ]
    [ "$(grep -c '^  EXCLUDE' scorep.filt)" -eq 2 ]
    [ "$(saving t.txt --shorter-than 1ms)" -eq 1200 ]
    [ "$(saving t.txt --top 1)" -eq 400 ]
    [ "$(saving t.txt --shorter-than 1us)" -eq 0 ]
}

@test "on real traces, the suggested filter saves what it predicts" {
    needs_shared
    for trace in otf2/apex-phylanx otf2/cloverleaf-openacc otf1/wrf; do
        [ "$(saving "$TRACES/public/$trace" --shorter-than 1ms)" -gt 1000 ]
    done
}

@test "the gate fails only for a region above the noise floor that got that much slower" {
    run_of 2 100 0.1 >a.txt
    run_of 2 105 0.9 >b.txt
    run_of 2 106 0.1 >c.txt
    run -0 tdiff --profile --fail-above 5% a.txt b.txt
    [ "$output" = 'tdiff: 0 of 1 regions above the noise floor got over 5% slower' ]
    run -0 tdiff --profile --fail-above 5% c.txt a.txt
    run -1 tdiff --profile --fail-above 5% a.txt c.txt
    [[ $output == *'6.0%  solve'* && $output != *tiny* ]]
    run -1 tdiff -q --profile --fail-above 5% --noise-floor 500ms a.txt b.txt --json
    [ "$(columns region percent <<<"$output")" = 'tiny 800' ]
    sed s/solve/new/ a.txt | run -1 tdiff --fail-above 5% a.txt -
    fails_with 'no calls' tdiff --fail-above 5% a.txt - <<<'0 0 omp_join'
}

@test "the gate compares means per rank when the runs differ in size, and takes keys" {
    run_of 2 100 1 >a.txt
    run_of 8 101 1 >b.txt
    run -0 tdiff --profile --fail-above 5% a.txt b.txt
    [[ $output == *'2 and 8 ranks'* ]]
    run -0 tdiff --profile --fail-above 5% --by rank a.txt b.txt
    run -1 tdiff -q --fail-above 0.5% --by rank,region a.txt b.txt --json
    [ "$(columns rank region change_s <<<"$output")" = '0 solve 1;1 solve 1' ]
    run -1 tdiff -q --by path a.txt b.txt --json
    [ "$(columns path calls_b exclusive_b_s <<<"$output")" = 'solve 1 101;tiny 1 1' ]
}

@test "a selection gives the answer for what tfilter writes" {
    run_of 4 100 10 >a.txt
    run_of 4 100 20 >b.txt
    for selection in '--time=50:105 --ranks=1-2' --drop-region=tiny --min-duration=50 --during=tiny; do
        read -ra options <<<"$selection"
        for ask in --profile --by=time:3,rank --json; do
            tfilter -q "${options[@]}" a.txt | tinfo $ask | diff - <(tinfo -q "${options[@]}" $ask a.txt)
        done
    done
    run -1 tdiff a.txt b.txt
    tdiff --time :105 a.txt b.txt
    tdiff --profile --drop-region tiny a.txt b.txt
}

@test "tables go to files in the format of their name, and never over an input" {
    run_of 2 100 10 >a.txt
    run_of 2 100 20 >b.txt
    tinfo a.txt --by region -o p.csv
    [ "$(sed -n 2p p.csv | cut -d, -f1-3,9)" = 2,200,200,solve ]
    fails_with p.csv tinfo a.txt --messages -o p.csv
    fails_with a.txt tinfo a.txt --force -o a.txt
    fails_with b.txt tdiff a.txt b.txt --force -o b.txt
    tinfo -q a.txt --suggest-filter -o f.txt
    fails_with f.txt tinfo a.txt --filter-file f.txt --force -o f.txt
    run -1 tdiff -q a.txt b.txt -o d.json
    [ "$(columns location event time_s difference <d.json)" = '0 4 110 differs in time;1 4 110 differs in time' ]
    [ "$(tdiff a.txt a.txt -t csv)" = location,rank,thread,event,time_s,difference,a,b ]
}

@test "mistakes in the question name themselves" {
    fails_with "found 'tag', expected one of region path class rank thread time:N" tinfo --by rank,tag
    fails_with "found '', expected one of sender" tinfo --messages --by tag,
    fails_with 'rank is given twice' tdiff --by rank,rank a b
    for slices in time time:0 time:x time:100001; do fails_with 'time:N with 1 to' tinfo --by $slices; done
    fails_with 'two reports' tinfo --io --messages
    fails_with 'writes no table' tinfo --suggest-filter --json
    fails_with 'needs --suggest-filter' tinfo --shorter-than 1us
    fails_with 'needs --fail-above' tdiff --noise-floor 1% a b
    fails_with 'a percentage such as 5%' tdiff --fail-above 5s a b
}
