#!/usr/bin/env bats

load common

CLEAN=(cloverleaf-openacc cuda-openmp hip-mi300 mpi-pthreads mpi-thread-multiple partdiff-hybrid
    pingpong-papi sst-mpi-calls xeonphi-tasks)

# text LINE...: a trace with blanks for tabs. Event N happens at second N, unless it starts with @TIME.
text() {
    printf '%s\n' "$@" | awk -v OFS='\t' '
        /^#/ { $1 = $1; print; next }
        /^@/ { $1 = substr($1, 2); print; next }
        { $1 = ++n OFS $1; print }'
}

# findings ARGUMENT...: the report as "name=count ...".
findings() {
    { tcheck -q --places 0 "$@" || [ $? -eq 1 ]; } |
        awk -F': ' '{ printf "%s%s=%s", (NR > 1 ? " " : ""), $2, $NF }'
}

# finds FINDINGS LINE...
finds() {
    local want=$1 got
    shift
    text "$@" >trace.txt
    got=$(findings trace.txt)
    [ "$got" = "$want" ] || { echo "wanted '$want':" && tcheck trace.txt && false; }
}

THREADS=('#location_group id=0 name=p type=process'
    '#location id=0 name=a type=cpu_thread group=p' '#location id=1 name=b type=cpu_thread group=p')

@test "it is silent about the clean Score-P traces, also with --strict" {
    needs_shared
    for name in "${CLEAN[@]}"; do
        run -0 tcheck --strict "$TRACES/public/otf2/$name"
        [ -z "$output" ]
    done
}

@test "it names the faults of the broken real traces" {
    needs_shared
    [ "$(findings "$TRACES/public/otf2/stencil4d-64")" = 'stray-leave=1 nesting=1' ]
    [ "$(findings "$TRACES/public/otf1/philosophers")" = 'stray-leave=5 open-call=5' ]
    [ "$(findings "$TRACES/public/otf2/apex-phylanx")" = "stray-leave=2447 open-call=2447 \
unmatched-send=25 clock-skew=857 message-length=1722 declared-count=12" ]
    [ "$(findings "$TRACES/recorded/otf2/eztrace-halo")" = "stray-leave=3 nesting=3 \
unmatched-send=800 open-request=1600 clock-skew=1 declared-count=4 declared-range=4206" ]
    findings "$TRACES/public/otf2/otf2-1.1-integrity" | grep '^reference=160004 '
}

@test "a wrong declared count is a warning unless --strict" {
    needs_shared
    run -0 tcheck -q "$TRACES/public/otf2/casita-opencl"
    [[ ${lines[0]} == 'warning: declared-count: '*': 2' ]]
    [ "${lines[1]}" = '  definitions: location 0 declares 40 events and has 52' ]
    run -1 tcheck -q --strict "$TRACES/public/otf2/casita-opencl"
    [[ ${lines[0]} == 'fault: declared-count: '* ]]
}

@test "the report is the same for any -j and --memory, and from a pipe" {
    needs_shared
    for trace in public/otf2/apex-phylanx public/otf2/stencil4d-64 recorded/otf2/every-record; do
        run -1 --separate-stderr tcheck --places 20 -j1 "$TRACES/$trace"
        local want=$output
        run -1 --separate-stderr tcheck --places 20 -j7 --memory 1M "$TRACES/$trace"
        [ "$output" = "$want" ]
        # Text declares no counts.
        tconv -q "$TRACES/$trace" -o trace.txt --force
        run -1 --separate-stderr tcheck --places 20 < <(cat trace.txt)
        diff -u <(sed '/^warning: declared/,$d' <<<"$want") - <<<"$output"
    done
}

@test "the first places are the earliest, whenever they are found" {
    text '1 enter region=a' '0 enter region=b' '1 enter region=c' '0 enter region=d' \
        '0 enter region=e' >trace.txt
    run -1 tcheck --places 2 trace.txt
    diff -u - <(echo "$output") <<'END'
fault: open-call: calls that are never left: 5
  1.000000000 location 1: enter of region "a"
  2.000000000 location 0: enter of region "b"
END
}

@test "time order and nesting" {
    finds '' '0 enter region=a' '1 enter region=b' '0 leave region=a' '1 leave region=b'
    finds time-order=1 '@2 0 enter region=a' '@1 0 leave region=a'
    finds stray-leave=1 '0 enter region=a' '0 leave region=b' '0 leave region=a'
    finds nesting=1 '0 enter region=a' '0 enter region=b' '0 leave region=a'
    finds open-call=1 '0 enter region=a'
}

@test "unwind distances" {
    local tree=('#region id=0 name=a' '#region id=1 name=b' '#calling_context id=0 region=a'
        '#calling_context id=1 region=b parent=#0')
    finds '' "${tree[@]}" '0 calling_context_sample context=#1 unwind=3' \
        '0 calling_context_sample context=#0 unwind=1'
    finds unwind-distance=1 "${tree[@]}" '0 calling_context_sample context=#1 unwind=1'
}

@test "references and ranks" {
    needs_shared
    tconv "$TRACES/public/otf2/pingpong-papi" -o good.txt
    [ "$(grep -v '^#region.*name=MPI_Init\s' good.txt | grep -v '^#callpath' | findings)" = reference=4 ]
    [ "$(sed '0,/receiver=1/s//receiver=2/' good.txt | findings | cut -d' ' -f1-3)" = \
        'rank=1 unmatched-send=1 unmatched-receive=1' ]
    finds reference=2 '0 enter region=-' '0 leave region=-'
}

@test "messages match by channel and in the order of posting" {
    local send='0 mpi_send receiver=1 tag=1' receive='1 mpi_recv sender=0 tag=1'
    finds '' "$send bytes=1" "$receive bytes=1"
    finds clock-skew=1 "$receive bytes=1" "$send bytes=1"
    finds 'unmatched-send=1 message-length=1' "$send bytes=1" "$send bytes=2" "$receive bytes=2"
    finds 'unmatched-send=1 unmatched-receive=1' "$send bytes=1" '1 mpi_recv sender=0 tag=2 bytes=1'
    finds '' '1 mpi_irecv_request request=5' "$send bytes=1" "$send bytes=2" "$receive bytes=2" \
        '1 mpi_irecv sender=0 tag=1 bytes=1 request=5'
}

@test "requests" {
    local isend='0 mpi_isend receiver=1 tag=1 bytes=1 request=5'
    finds '' "$isend" '0 mpi_request_test request=5' '0 mpi_request_cancelled request=5'
    finds open-request=1 "$isend" '1 mpi_recv sender=0 tag=1 bytes=1'
    finds unknown-request=2 '0 mpi_isend_complete request=5' '0 mpi_request_test request=5'
    finds open-request=2 '0 mpi_irecv_request request=5' '0 non_blocking_collective_request request=6'
}

@test "counts stay exact when many messages wait for their partners" {
    awk 'BEGIN {
        print "0\t0\tmpi_isend\treceiver=1\ttag=1\tbytes=1\trequest=1"
        for (i = 1; i < 270000; i++) print "1\t0\tmpi_send\treceiver=1\ttag=1\tbytes=1"
        for (i = 0; i < 265000; i++) print "2\t1\tmpi_recv\tsender=0\ttag=1\tbytes=1"
    }' >trace.txt
    run -1 --separate-stderr tcheck --places 0 trace.txt
    [[ $output == *'sends without a receive: 5000'*'never complete: 1' ]]
    # shellcheck disable=SC2154 # run sets it
    [ -z "$stderr" ]
}

@test "collectives" {
    local begin=mpi_collective_begin bcast='mpi_collective_end op=bcast root=0'
    finds '' "0 $begin" "1 $begin" "0 $bcast" "1 $bcast"
    finds collective-pair=2 "0 $begin" "0 $begin" "0 $bcast" "1 $bcast"
    finds unmatched-collective=1 "0 $begin" "1 $begin" "0 $bcast" "1 $bcast" "1 $begin" "1 $bcast"
    finds collective-mismatch=1 "0 $begin" "1 $begin" "0 $bcast" '1 mpi_collective_end op=bcast root=1'
    finds collective-mismatch=1 "0 $begin" "1 $begin" "0 $bcast" '1 mpi_collective_end op=reduce root=0'
}

@test "threads, tasks and locks" {
    local task='team=t creator=0 generation=1' lock='model=openmp lock=1 order=1'
    finds '' "${THREADS[@]}" '0 thread_fork model=openmp threads=2' '0 thread_team_begin team=t' \
        '1 thread_team_begin team=t' "0 thread_task_create $task" "1 thread_task_switch $task" \
        "1 thread_acquire_lock $lock" "1 thread_release_lock $lock" "1 thread_task_complete $task" \
        '1 thread_team_end team=t' '0 thread_team_end team=t' '0 thread_join model=openmp'
    finds fork-join=2 '0 thread_join model=openmp' '0 thread_fork model=openmp threads=2'
    finds thread-team=1 '0 thread_team_begin team=t'
    finds task=1 "0 thread_task_create $task"
    finds task=2 "0 thread_task_switch $task" "0 thread_task_complete $task"
    finds lock=1 "0 thread_release_lock $lock"
    finds thread=1 '0 thread_create contingent=c sequence=1'
    finds program=1 '0 program_begin name=a'
}

@test "at one time, the order of two threads does not matter" {
    local task='team=t creator=1 generation=1'
    finds '' "${THREADS[@]}" "@1 0 thread_task_switch $task" "@1 0 thread_task_complete $task" \
        "@1 1 thread_task_create $task"
}

@test "I/O handles and operations" {
    local open='0 io_create_handle handle=h' begin='0 io_operation_begin handle=h match=1'
    finds '' "$open" "$begin" '0 io_operation_complete handle=h match=1'
    finds '' '#io_handle id=0 name=h flags=pre_created' '0 io_seek handle=h'
    finds io-handle=1 "$open" '0 io_destroy_handle handle=h' '0 io_seek handle=h'
    finds io-operation=1 "$open" "$begin"
}

@test "metrics" {
    local class=('#metric_member id=0 name=m value_type=uint64'
        '#metric_class id=0 occurrence=synchronous_strict member=m')
    local metric='0 metric metric=#0 value:uint64=1'
    finds '' "${class[@]}" "@1 $metric" '@1 0 enter region=a' "@2 $metric" '@2 0 leave region=a'
    finds metric-sync=1 "${class[@]}" "@1 $metric" '@1 0 enter region=a' '@2 0 leave region=a'
    finds metric-sync=1 "${class[@]}" "$metric"
    # One class twice does not stand for another.
    finds metric-sync=1 "${class[@]}" "${class[-1]/id=0/id=1}" "@1 $metric" "@1 ${metric/\#0/#1}" \
        '@1 0 enter region=a' "@2 $metric" "@2 $metric" '@2 0 leave region=a'
    finds 'metric-values=1 metric-sync=1' "${class[@]}" '0 metric metric=#0 value:double=1'
}

@test "a name cannot act on the terminal" {
    text '0 enter region=a\x1b[2Jb' >trace.txt
    run -1 tcheck trace.txt
    [[ $output == *'region "a?[2Jb"' ]]
}

@test "an unreadable trace is an error, not a finding" {
    fails_with 'nowhere.otf2' tcheck nowhere.otf2
    fails_with "--places 'x'" tcheck --places x nowhere.otf2
}

@test "the report is a table in CSV and JSON, and goes to a file by its suffix" {
    text '0 enter a,b' '0 leave c' >trace.txt
    run -1 tcheck -t csv trace.txt
    diff -u - <(echo "$output") <<'END'
severity,kind,meaning,count,time_s,location,detail
fault,stray-leave,leaves without an open call,1,2,0,"leave of region ""c"" inside region ""a,b"""
fault,open-call,calls that are never left,1,1,0,"enter of region ""a,b"""
END
    run -1 tcheck trace.txt -o faults.csv.gz
    [ -z "$output" ]
    cmp <(zcat faults.csv.gz) <(tcheck -t csv trace.txt)
    run -1 tcheck trace.txt -o faults.txt
    cmp faults.txt <(tcheck trace.txt)
    run -1 tcheck --json --places 0 trace.txt
    [ "$(jq -c '.[0] | [.kind, .count, .time_s, .detail]' <<<"$output")" = '["stray-leave",1,null,null]' ]
    [ "$(text '0 enter a' '0 leave a' | tcheck --json | jq -c .)" = '[]' ]
}

@test "a report replaces a file only with --force, and needs one known format" {
    text '0 enter a' '0 leave a' >trace.txt
    echo old >faults.csv
    run -2 tcheck trace.txt -o faults.csv
    [ "$(<faults.csv)" = old ]
    tcheck trace.txt -o faults.csv --force
    [ "$(<faults.csv)" = severity,kind,meaning,count,time_s,location,detail ]
    run -2 tcheck trace.txt -o trace.txt --force
    run -2 tcheck trace.txt -o faults.xls
    [[ $output == *"end it in .txt .csv .json"* ]]
    run -2 tcheck trace.txt -t otf2
    [[ $output == *"the formats are text csv json"* ]]
    run -2 tcheck trace.txt -t csv --json
}
