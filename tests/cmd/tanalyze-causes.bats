# Root causes, the critical path, and the waits that Scalasca has no pattern for.

load common
load tanalyze

# like_scalasca NAME TRACE: compares with the reference results of Scalasca 2.6.
like_scalasca() {
    local waits='^(mpi_(late|early|lswo|wait_nxn|nxn|barrier|finalize|init_comp)[a-z_]*|critical_path|'
    waits+='omp_(fork|management|[a-z_]*(barrier_wait|contention[a-z_]*))|pthread_lock_cont[a-z_]*)'$'\t'
    gzip -dc "$TRACES/scout-2.6/$1.tsv.gz" | grep -vF '(program)' >want
    tanalyze "$2" --patterns scalasca -t tsv >got
    same_cells <(grep -E "$waits" want) <(grep -E "$waits" got)
    # Scalasca takes POSIX threads for idle OpenMP workers.
    [ "$1" != mpi-pthreads ] || sed -i /^delay_ompidle/d want
    TOLERANCE=2e-4 same_cells <(echo $'delay_\t\t\t\t0' && grep -P '^delay_[a-z0-9]*\t' want) \
        <(grep -P '^delay_[a-z0-9]*\t' got)
}

@test "waits, the critical path and short-term delay costs equal those of Scalasca 2.6" {
    needs_shared
    for name in partdiff-hybrid sst-mpi-calls pingpong-papi mpi-pthreads; do
        like_scalasca $name "$TRACES/public/otf2/$name"
    done
    for name in mpi-p2p mpi-coll hybrid; do
        like_scalasca $name "$TRACES/recorded/epilog/$name"/epik_*
    done
    like_scalasca simulated "$TRACES/scout-2.6/simulated.txt.gz"
    # Scalasca loses long-term costs in collectives, and we lose none.
    awk -F'\t' '$1 == "mpi_wait_nxn" { gap += $5 } $1 ~ /^delay_n2n/ { gap -= $5 }
        END { exit gap > 1e-6 || gap < -1e-6 }' got
}

simulate() {
    /usr/bin/python3 "$ROOT/tests/cmd/tanalyze_simulator.py" "$@"
}

# The waits that take part in the search for causes, as a jq filter that adds them up.
ALL_WAITS='[.properties | to_entries[] | select(.key | test("^mpi_(late(sender|receiver|root|broadcast)$|early|wait_|barrier_wait|finalize|rma_(late_post|wait_at|early_(wait|transfer)))|barrier_wait|contention|taskwait_wait|idle_threads")) | .value.total] | add'

@test "a planted delay is the first cause, costs add up, and the critical path spans the run" {
    for seed in {1..12}; do
        simulate "$seed" >in.txt 2>planted
        tanalyze in.txt -t json | tee -a all >got
        jq -r '.causes[0] | "\(.call_path | join("/")) \(.worst_rank)"' got | diff planted -
        jq -e "(($ALL_WAITS) - .properties.delay.total | fabs) < 1e-6 and
            (.properties.critical_path.total - .duration_s | fabs) < 1e-9 and
            .properties.unexplained.total < .properties.time.total / 50 and (.warnings | add) == 0" got
        jq -e '.critical_path as $p | $p[0].from_s == 0 and $p[-1].to_s == .duration_s and
            all(range(1; $p | length); $p[.].from_s == $p[. - 1].to_s)' got
    done
    jq -se 'map(.properties | with_entries(select(.value.total > 0))) | add | .mpi_lateroot and
        .mpi_wait_exchange and .mpi_wait_probe and .mpi_wait_polling and .mpi_wait_sparse and
        .mpi_wait_nodata and .mpi_wait_nonblocking and .mpi_wait_create and .delay_thread and
        .mpi_rma_wait_at_fence and .mpi_rma_late_post and .mpi_rma_early_wait and .omp_taskwait_wait and
        .pthread_lock_contention_conditional' all
    parents_hold_children in.txt
}

@test "delay costs add up to the waits of real traces" {
    needs_shared
    for trace in "$TRACES"/recorded/epilog/mpi-*/epik_* "$TRACES"/public/otf2/{sst-mpi-calls,partdiff-hybrid}; do
        tanalyze "$trace" -t json | jq -e "(($ALL_WAITS) / .properties.delay.total - 1 | fabs) < 1e-3"
    done
}

@test "the report is the same from one stream or many, on any threads and with any memory" {
    simulate 3 1500 2>planted | tconv -o in.trk
    tconv -q in.trk -o otf2/traces.otf2
    tanalyze otf2/traces.otf2 -t json -j1 >want
    for options in -j7 '--memory 1M -j3'; do
        # shellcheck disable=SC2086
        tanalyze otf2/traces.otf2 -t json $options | cmp want -
    done
    tanalyze in.trk -t tsv -j2 | cmp - <(tanalyze otf2/traces.otf2 -t tsv)
    jq -r '.causes[0] | "\(.call_path | join("/")) \(.worst_rank)"' want | diff planted -
}

@test "--patterns scalasca leaves our own patterns out" {
    simulate 2 >in.txt 2>planted
    own='mpi_(lateroot|wait_(exchange|probe|polling|sparse|nodata|nonblocking|create))|unexplained|delay_(p2p|collective|finalize)'
    [ -n "$(cells "$own" in.txt)" ]
    [ -z "$(cells "$own" in.txt --patterns scalasca)" ]
    fails_with 'all or scalasca' tanalyze in.txt --patterns scout
}

# first CASE OPTION...: the first wait and the first cause of a case, on one line.
first() {
    tanalyze "$SHARED/cases/waits/$1.txt" "${@:2}" -t json | jq -r '[(.findings[0] | .property, .time_s),
        (.causes[0] | .call_path[-1], .ranks, .time_s)] | map(numbers |= (. * 100 | round) / 100) | join(" ")'
}

@test "the known cases give their waits and causes" {
    needs_shared
    [ "$(first gather-late-root)" = 'mpi_lateroot 18 write_output 0 18' ]
    [ "$(first late-receiver-waitall)" = 'mpi_latereceiver 6 main 1 6' ]
    [ "$(first early-reduce)" = 'mpi_earlyreduce 7 main 2 7' ]
    [ "$(first finalize-wait)" = 'mpi_finalize_wait 13 main 2 13' ]
    [ "$(first iallreduce)" = 'mpi_wait_nonblocking 9 work 1 9' ]
    [ "$(first probe)" = 'mpi_wait_probe 9 work 1 9' ]
    [ "$(first alltoallv)" = 'mpi_wait_sparse 9 work 1 9' ]
    [ "$(first ranks-cut-blame --ranks 1-2)" = 'mpi_latesender 16 main 0 16' ]
    tfilter -q "$SHARED/cases/waits/ranks-cut-blame.txt" --ranks 1-2 | tanalyze | grep '^warning: the trace lacks ranks'
    tanalyze "$SHARED/cases/waits/imbalance.txt" -t json | jq -e '.ranks == 0 and ([.. | .percent? | numbers] | max <= 100)'
    tanalyze "$SHARED/cases/waits/iallreduce.txt" -t json |
        jq -e '.properties | .mpi_collective.total > 9 and .mpi_point2point.total < 0.2'
}

# Rank 0 works for 8 s. Rank 1 waits for it and rank 2 for rank 1, and all three go on at once.
chain() {
    {
        call 0 0 8 slow
        call 0 8 8 MPI_Send 'mpi_send receiver=1 bytes=8'
        call 1 0 8 MPI_Recv 'mpi_recv sender=0 bytes=8'
        call 1 8 8 MPI_Send 'mpi_send receiver=2 bytes=8'
        call 2 0 8 MPI_Recv 'mpi_recv sender=1 bytes=8'
        call 2 8 9 finish
    } | in_main 10 0 1 2
}

@test "a cost passes through a chain of waits" {
    chain >in.txt
    cells 'delay_.*' in.txt | diff - <(printf '%s main/slow 0 0 8\n' delay_latesender{,_longterm})
    tanalyze in.txt -t json | jq -e '.causes[0] | .indirect_s == 8 and
        (.effects | map([.property, .time_s])) == [["mpi_latesender", 8]]'
}

@test "waits that form a circle still add up to their costs" {
    for rank in 0 1; do
        call $rank 0 $((2 + rank)) work
        call $rank $((2 + rank)) 8 MPI_Recv "mpi_recv sender=$((1 - rank)) bytes=8"
        call $rank 8 8 MPI_Send "mpi_send receiver=$((1 - rank)) bytes=8"
    done | in_main 10 0 1 >in.txt
    tanalyze in.txt -t json | jq -e '.properties | .mpi_latesender.total == 11 and
        (.delay.total - 11 | fabs) < 1e-9 and .critical_path.total == 10'
}

@test "each of many that wait for one root is compared with it since their last broadcast" {
    # Rank 7 comes late to the first broadcast, so it is compared from the start.
    for rank in {0..11}; do
        fields="op=bcast root=0 received=$((rank > 0))"
        [ "$rank" != 0 ] || call 0 0 4 first
        collective "$rank" $((rank == 0 ? 4 : rank == 7 ? 5 : 1)) $((rank == 7 ? 5 : 4)) MPI_Bcast "$fields"
        [ "$rank" != 0 ] || call 0 6 9 second
        collective "$rank" $((rank == 0 ? 9 : 6)) 9 MPI_Bcast "$fields"
    done | in_main 10 {0..11} >in.txt
    tanalyze in.txt -t json | jq -e '[.causes[] | [.call_path[-1], (.time_s * 1000 | round)]] ==
        [["first", 31714], ["second", 31286]]'
}

@test "--time, --during and --ranks report on a part, and find a cause outside it" {
    chain >in.txt
    cells 'time|mpi_latesender|delay_.*' in.txt --ranks 2 --time 6s:8.5s | diff - <(
        cat <<'END'
time main/MPI_Recv 2 0 2
time main/finish 2 0 0.5
mpi_latesender main/MPI_Recv 2 0 2
delay_latesender_longterm main/slow 0 0 2
END
    )
    tanalyze in.txt --time 50%: -t json | jq -e '.duration_s == 5 and .properties.time.total == 15 and
        .properties.critical_path.total == 5 and .causes[0].time_s == 6'
    tanalyze - --during finish -t json <in.txt | jq -e '.findings == [] and (.duration_s - 1 | fabs) < 1e-6'
    fails_with 'the trace ends at 10s' tanalyze in.txt --time 20s:
    fails_with 'outside the time that is chosen' tanalyze in.txt --time :1s --during finish
    fails_with '--ranks' tanalyze in.txt --ranks 7
}

@test "a trace that was cut says so, with its true duration" {
    chain >in.txt
    tanalyze in.txt -t json | jq -e '(.warnings | add) == 0'
    tfilter -q in.txt --ranks 1-2 | tanalyze | grep '^warning: the trace lacks ranks'
    tfilter -q in.txt --time 4s:9s | tanalyze >got
    grep -F '3 locations, 5.00s;' got
    grep '^warning: the trace is only a part of the run.*understated' got
}

@test "time that no pattern explains is listed, and is no all-clear" {
    { call 0 1 9 MPI_File_write && call 1 1 2 MPI_Recv 'mpi_recv sender=0 bytes=8'; } | in_main 10 0 1 >in.txt
    tanalyze in.txt >got
    grep -Fx '   40.0%  main/MPI_File_write, most on rank 0 (8.00s)' got
    grep -F 'No pattern finds a wait in the 45% of the time' got
}

@test "no share exceeds 100%, and ranks are those of tinfo" {
    for rank in 0 1 2 3; do call $rank 0 1 "f$rank"; done >in.txt
    tanalyze in.txt >got
    grep -F '4 processes' got
    [ "$(grep -oE '[0-9.]+%' got | sort -n | tail -1 | cut -c1-3)" = 100 ]
    chain >chain.txt
    for trace in in.txt chain.txt; do
        [ "$(tanalyze $trace -t json | jq .ranks)" = "$(tinfo $trace --json | jq .ranks)" ]
    done
}

# shellcheck disable=SC2016 # OpenMP's regions have a dollar in their names
@test "the efficiencies are those of POP, also of MPI and OpenMP apart" {
    {
        collective 0 8 10 MPI_Barrier op=barrier
        collective 1 4 10 MPI_Barrier op=barrier
    } | in_main 10 0 1 >in.txt
    tanalyze in.txt | grep -Fx 'Parallel efficiency 60% = load balance 75% x communication efficiency 80%'
    {
        grep -v =main in.txt
        for rank in 0 1; do
            at $rank 0 'thread_fork model=openmp threads=2'
            call $rank 0 2 '!$omp parallel'
            call $((rank + (1 << 32))) 0 2 '!$omp parallel'
            at $rank 2 'thread_join model=openmp'
        done
    } | in_main 10 0 1 | tanalyze -t json | jq -e '.efficiency | walk(numbers |= (. * 100 | round)) ==
        {parallel: 40, load_balance: 50, communication: 80,
         openmp: {parallel: 67, load_balance: 67, communication: 100},
         mpi: {parallel: 60, load_balance: 75, communication: 80}}'
}

# shellcheck disable=SC2016
@test "mutexes, conditions and task waits are charged to what the other thread does" {
    local one=$((1 << 32)) get='thread_acquire_lock model=pthread lock=1'
    local put='thread_release_lock model=pthread lock=1'
    {
        call 0 1 1 pthread_mutex_lock "$get"
        call 0 1 5 update
        call 0 5 6.5 pthread_mutex_unlock "$put" # recorded after the next acquisition
        call $one 2 6 pthread_mutex_lock "$get"
        at $one 10 'enter region=pthread_cond_wait'
        at $one 10 "$put"
        call 0 10 17 produce
        call 0 17 17 pthread_mutex_lock "$get"
        call 0 17 17 pthread_mutex_unlock "$put"
        at $one 18 "$get"
        at $one 18 'leave region=pthread_cond_wait'
        at $one 20 'omp_task_switch task=1'
        call $one 20 28 job
        at $one 28 'omp_task_complete task=1'
        call 0 22 29 '!$omp taskwait'
    } | in_main 30 0 >in.txt
    cells '.*contention.*|omp_taskwait_wait|delay_thread' in.txt | sort | diff - <(
        cat <<'END'
delay_thread job 0 1 6
delay_thread main/produce 0 0 7
delay_thread main/pthread_mutex_unlock 0 0 1
delay_thread main/update 0 0 3
omp_taskwait_wait main/!$omp taskwait 0 0 6
pthread_lock_contention_conditional pthread_cond_wait 0 1 7
pthread_lock_contention_mutex_lock pthread_mutex_lock 0 1 4
END
    )
}

@test "in a trace with only MPI's calls, the time between them is work and can be the cause" {
    {
        call 0 0 1 MPI_Init && call 1 0 1 MPI_Init
        collective 0 2 9 MPI_Barrier op=barrier
        collective 1 8 9 MPI_Barrier op=barrier
        call 0 9 10 MPI_Finalize && call 1 9 10 MPI_Finalize
    } | sort -sn >in.txt
    [ "$(cells 'delay_.*' in.txt)" = 'delay_barrier (no region) 1 0 6' ]
    tanalyze in.txt -t json | jq -e '.efficiency.parallel == 0.4 and .properties.time.total == 20 and
        .properties.critical_path.total == 10'
    [ "$(cells time in.txt --time 4s:6s | xargs)" = 'time (no region) 1 0 2 time MPI_Barrier 0 0 2' ]
}

@test "the time between calls is work also after a call that ends at time 0" {
    {
        call 0 0 0 MPI_Comm_rank
        call 0 3 3 MPI_Send 'mpi_send receiver=1'
        call 1 0 4 MPI_Recv 'mpi_recv sender=0'
    } >t.txt
    [ "$(cells delay_latesender t.txt)" = 'delay_latesender (no region) 0 0 3' ]
}

@test "a non-blocking scan waits for the last of the lower ranks that post before it ends" {
    for times in '0 2 9' '1 5 9' '2 0 3' '3 0 9' '4 7 9'; do
        read -r rank post end <<<"$times"
        call "$rank" "$post" "$post" MPI_Iscan 'non_blocking_collective_request request=1'
        call "$rank" "$post" "$end" MPI_Wait 'non_blocking_collective_complete op=scan request=1'
    done >t.txt
    cells mpi_wait_nonblocking t.txt | diff - <(printf 'mpi_wait_nonblocking MPI_Wait %s\n' '2 0 2' '3 0 5')
}

@test "a finding has the line of its longest call, from an attribute or a calling context" {
    line() {
        tanalyze -t json | jq -r '.findings[0] | "\(.file):\(.line) \(.line_is) \(.line_of)"'
    }
    {
        printf '#source_location id=%d file=a.c line=%d\n' 0 10 1 20 2 30
        echo '#attribute name=site type=source_code_location'
        for i in 0 1 2; do
            collective 0 $((10 * i)) $((10 * i + 9)) MPI_Barrier op=barrier | sed "1s/\$/\t@site=#$i/"
            collective 1 $((10 * i + 8)) $((10 * i + 9)) MPI_Barrier op=barrier
        done | sed 's/^0\t0\t/1\t0\t/; s/^20\t0\t/21\t0\t/' | in_main 30 0 1
    } >in.txt
    [ "$(line <in.txt)" = 'a.c:20 call MPI_Barrier' ]
    tanalyze in.txt | grep -F 'main/MPI_Barrier  (a.c:20, the call of MPI_Barrier)'
    {
        printf '%s\n' '#source_location id=0 file=b.c line=7' '#calling_context id=0 region=main source=#0' \
            '#calling_context id=1 region=MPI_Barrier parent=#0'
        grep -v '^#\|=main' in.txt |
            sed 's/enter\t.*/calling_context_enter\tcontext=#1\tunwind=2/; s/leave\t.*/calling_context_leave\tcontext=#1/'
    } >contexts.txt
    [ "$(line <contexts.txt)" = 'b.c:7 call MPI_Barrier' ]
    needs_shared
    [ "$(tconv -q "$TRACES/public/paraver/lulesh-cut.prv.gz" -t trk | line)" = 'lulesh.cc:214 call MPI_Allreduce' ]
}

@test "the command for the worst instance runs as it stands, and its cut has the wait" {
    simulate 4 >"it's a trace.txt" 2>planted
    tanalyze "it's a trace.txt" -t json --threshold 0.01 |
        jq -r '.findings[] | [.property, .worst.time_s, .worst.command] | join(" ")' >findings
    [ -s findings ]
    while read -r property seconds command; do
        eval "$command -q" | tanalyze -t json | jq -e ".properties.$property.total > $seconds - 1e-9"
    done <findings
}

# lost_findings TRACE OPTION...: lists the findings that a cut of their own window does not show.
lost_findings() {
    tanalyze -q "$@" -t json --threshold 0.5 |
        jq -r '.findings[] | [.property, .worst.window, (.call_path | join("/"))] | @tsv' | tee -a all >findings
    while IFS=$'\t' read -r property window path; do
        tfilter -q "$1" --time "$window" -t trk | tanalyze -q -t tsv >cut.tsv
        grep -qF "$property"$'\t'"$path"$'\t' cut.tsv || echo "$1 $property $path $window"
    done <findings
}

@test "on real traces, each finding is still there in a cut of its own window" {
    needs_shared
    for trace in "$TRACES"/recorded/epilog/*/epik_* "$TRACES"/public/otf2/{sst-mpi-calls,hip-mi300} \
        "$TRACES"/public/{perfetto/rocprofv3.pftrace,paraver/lulesh-cut.prv.gz} \
        "$SHARED/cases/waits/worst-window.txt"; do
        lost_findings "$trace"
    done >lost
    for trace in "$TRACES"/public/{otf2/cuda-openmp,nsys/saxpy-mpi.sqlite.gz,chrome/pytorch-ns.json.gz}; do
        lost_findings "$trace" --top 2
    done >>lost
    diff lost /dev/null
    [ "$(wc -l <all)" -gt 30 ]
}
