# The numbers of tanalyze: against Scalasca's on real traces, and against planted waits.

load common
load tanalyze

# The rows of the properties that Scalasca 1.4 has, and defines as 2.6 does.
unchanged() {
    grep -vE '^(delay|critical_path|omp_lock_cont|mpi_(finalize_wait|init_comp|earlyreduce|latereceiver|[cs]lr_count))' "$@"
}

@test "the cells of the recorded experiments equal those of Scalasca 1.4, also in OTF2" {
    needs_shared
    for experiment in "$TRACES"/recorded/epilog/*/epik_*; do
        tconv -q --force "$experiment" out/traces.otf2
        for trace in "$experiment" out; do
            tanalyze "$trace" -t tsv --patterns scalasca 2>notes | unchanged >got
            same_cells <(unchanged "$experiment/../expected-analysis.tsv") got
            tanalyze "$trace" -t tsv --counts | unchanged >got
            same_cells <(unchanged "$experiment/../expected-counts.tsv") got
            [ ! -s notes ]
        done
        diff <(sed -n 2p "$experiment/../expected-counts.tsv") <(sed -n 2p got)
    done
}

@test "the cells of the Blue Gene/Q experiment equal those of Scalasca 1.4, also in OTF2" {
    needs_shared
    sample=$TRACES/public/epilog/bluegene-hybrid
    gzip -dc "$sample/trace.cube.gz" | cube_cells | unchanged >want
    tanalyze "$sample/epik_ctest" -t cube --patterns scalasca | cube_cells | unchanged >got
    same_cells want got
    tconv -q "$sample/epik_ctest" out/traces.otf2
    { tanalyze out -t tsv --patterns scalasca && tanalyze out -t tsv --counts; } | unchanged >got
    same_cells want got
}

@test "OTF1, which has neither forks nor windows, still gives the waits at barriers and fences" {
    needs_shared
    for name in hybrid mpi-rma; do
        sample=$TRACES/recorded/epilog/$name
        tconv -q "$sample"/epik_* "$name.otf"
        grep -E '^(mpi|omp)[a-z_]*(barrier|fence)' "$sample/expected-analysis.tsv" >want
        tanalyze "$name.otf" -t tsv | grep -E '^(mpi|omp)[a-z_]*(barrier|fence)' >got
        same_cells want got
    done
}

@test "on Score-P's traces no cell is less than those of its children together" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls stencil4d-64 partdiff-hybrid mpi-thread-multiple \
        mpi-pthreads cuda-openmp xeonphi-tasks cloverleaf-openacc hip-mi300; do
        parents_hold_children "$TRACES/public/otf2/$name"
    done
}

@test "nor on random traces, with all their events or with some missing" {
    for seed in {1..6}; do
        "$BUILD/tests/random_trace" "$seed" 1500 >whole.txt
        parents_hold_children whole.txt
        tanalyze whole.txt -t json | jq -e '.warnings | .unmatched_collectives + .unmatched_receives == 0'
        awk -v seed="$seed" '/^#/ || (NR * NR + seed) % 23 > 1' whole.txt >holes.txt
        parents_hold_children holes.txt
    done
}

@test "random events inside calls of MPI and OpenMP give the same waits from any plan" {
    for seed in {1..4}; do
        # shellcheck disable=SC2016
        "$BUILD/tests/random_trace" "$seed" 3000 |
            sed 's/=solve/=MPI_Wait/; s/=sort/=!$omp parallel/; s/=kernel/=!$omp barrier/' >in.txt
        tanalyze in.txt -t tsv | tee -a all >want
        tconv -q in.txt out/traces.otf2 --force
        tanalyze out -j3 --memory 4M -t tsv | diff want -
    done
    grep -q ^mpi_latesender all
    grep -q ^omp_management all
}

@test "time is that of tinfo's profile where there are no teams of threads" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls stencil4d-64 mpi-pthreads cloverleaf-openacc hip-mi300; do
        trace=$TRACES/public/otf2/$name
        tinfo "$trace" --json | jq -r '.regions[] | [.name, 0, 0, 0, .exclusive_s] | @tsv' >want
        tanalyze "$trace" -t json |
            jq -r '.call_paths[] | select(.region != "(no region)") |
                [.region, 0, 0, 0, .totals.time + .totals.gpu_compute // 0] | @tsv' >got
        same_cells want got
    done
}

@test "planted waits come out exactly, and the largest is the first finding" {
    planted | tconv -o run/traces.otf2
    cells "$WAITS" run | diff - <(
        cat <<'END'
mpi_barrier_wait main/MPI_Barrier 0 0 4
mpi_barrier_wait main/MPI_Barrier 1 0 3
mpi_barrier_completion main/MPI_Barrier 2 0 0.5
mpi_latesender main/MPI_Recv 1 0 10
mpi_latereceiver main/MPI_Ssend 2 0 2
mpi_latebroadcast main/MPI_Bcast 0 0 3
END
    )
    tanalyze run --threshold 0.5 -t json | jq -r '.findings[] | "\(.property) \(.waited_for.rank)"' >got
    diff got <(printf '%s\n' 'mpi_latesender 0' 'mpi_barrier_wait 2' 'mpi_latebroadcast 1' \
        'mpi_latereceiver 1')
}

@test "the result does not depend on the format, the threads, the memory or a pipe" {
    planted >in.txt
    tanalyze in.txt -t tsv >want
    for name in run/traces.otf2 run.trk run.otf epik_run; do
        tconv -q in.txt "$name"
        tanalyze "$name" -t tsv | diff want -
    done
    tanalyze run/traces.otf2 -j3 --memory 1M -t tsv | diff want -
    tconv in.txt -t trk | tanalyze -t tsv | diff want -
}

@test "a call that completes several receives waits once, and a test only polls" {
    {
        for n in 1 2 3; do call 0 "$n" "$n" MPI_Irecv "mpi_irecv_request request=$n"; done
        call 0 4 5 MPI_Test 'mpi_irecv sender=1 tag=3 bytes=8 request=3'
        call 0 10 19 MPI_Waitall 'mpi_irecv sender=2 tag=2 bytes=8 request=2' \
            'mpi_irecv sender=1 tag=1 bytes=8 request=1'
        call 1 4.5 4.6 MPI_Send 'mpi_send receiver=0 tag=3 bytes=8'
        call 1 13 14 MPI_Send 'mpi_send receiver=0 tag=1 bytes=8'
        call 2 17 18 MPI_Isend 'mpi_isend receiver=0 tag=2 bytes=8 request=1'
        call 2 50 51 MPI_Wait 'mpi_isend_complete request=1'
    } | in_main 60 0 1 2 >in.txt
    cells "$WAITS" in.txt |
        diff - <(printf '%s\n' 'mpi_latesender main/MPI_Waitall 0 0 7' 'mpi_wait_polling main/MPI_Test 0 0 0.5')
    [ "$(cells mpi_cls_count in.txt --counts)" = 'mpi_cls_count main/MPI_Waitall 0 0 1' ]
}

@test "wrong order is found among the last hundred late senders" {
    {
        call 1 0.5 0.6 MPI_Send 'mpi_send receiver=0 tag=0 bytes=8'
        for n in {1..130}; do
            call 0 "$n" "$n.75" MPI_Recv 'mpi_recv sender=2 tag=0 bytes=8'
            call 2 "$n.5" "$n.6" MPI_Send 'mpi_send receiver=0 tag=0 bytes=8'
        done
        call 0 140 141 MPI_Recv 'mpi_recv sender=1 tag=0 bytes=8'
    } | in_main 150 0 1 2 >in.txt
    cells "$WAITS" in.txt | diff - <(printf '%s main/MPI_Recv 0 0 %s\n' mpi_latesender 65 \
        mpi_latesender_wo 50 mpi_lswo_different 50)
}

@test "clock violations are counted, and make no wait longer than its call or out of nothing" {
    {
        call 0 1 5 MPI_Recv 'mpi_recv sender=1 tag=1 bytes=8'
        call 1 6 7 MPI_Send 'mpi_send receiver=0 tag=1 bytes=8'
        call 0 10 11 MPI_Recv 'mpi_recv sender=1 tag=2 bytes=8'
        call 1 20 21 MPI_Send 'mpi_send receiver=0 tag=2 bytes=8'
        collective 0 30 31 MPI_Barrier op=barrier
        collective 1 40 41 MPI_Barrier op=barrier
    } | in_main 50 0 1 >in.txt
    [ "$(cells "$WAITS" in.txt 2>notes)" = 'mpi_latesender main/MPI_Recv 0 0 4' ]
    grep -q 'clock violations: messages.*: 2$' notes
    tanalyze in.txt | grep -c '^warning: clock violations' | grep -qx 2
    tanalyze in.txt -t json |
        jq -e '.warnings | .message_clock_violations == 2 and .collective_clock_violations == 1'
}

@test "unmatched messages and collectives are counted, and make no wait" {
    {
        call 0 1 5 MPI_Recv 'mpi_recv sender=1 tag=1 bytes=8'
        call 1 3 4 MPI_Send 'mpi_send receiver=0 tag=2 bytes=8'
        call 1 4 5 MPI_Send 'mpi_send receiver=0 tag=2 bytes=8'
        call 0 6 9 MPI_Recv 'mpi_recv sender=1 tag=3 bytes=8'
        call 1 8 9 MPI_Send 'mpi_send receiver=0 tag=3 bytes=8'
        collective 0 10 15 MPI_Barrier op=barrier
        collective 1 14 15 MPI_Allreduce 'op=allreduce sent=8 received=8'
        collective 0 20 25 MPI_Barrier op=barrier
    } | in_main 50 0 1 >in.txt
    [ "$(cells "$WAITS" -q in.txt)" = 'mpi_latesender main/MPI_Recv 0 0 2' ]
    [ "$(cells bytes_rcvd -q in.txt --counts)" = 'bytes_rcvd main/MPI_Recv 0 0 16' ]
    tanalyze in.txt -t json | jq -e '.warnings |
        .unmatched_sends == 2 and .unmatched_receives == 1 and .unmatched_collectives == 2'
}

@test "a flood of unmatched events past the budget does not hide the waits among them" {
    awk 'function call(l, a, b, name, event) {
            printf "%s\t%d\tenter\tregion=%s\n%s\t%d\t%s\n%s\t%d\tleave\tregion=%s\n",
                a, l, name, b, l, event, b, l, name
        }
        BEGIN {
            for (t = 0; t < 30000; t += 10) {
                call(0, t, t, "MPI_Send", "mpi_send\treceiver=1\ttag=9\tbytes=8")
                call(1, t, t, "MPI_Recv", "mpi_recv\tsender=0\ttag=8\tbytes=8")
                call(0, t, t, "MPI_Barrier", "mpi_collective_end\top=barrier")
                call(1, t + 1, t + 4, "MPI_Recv", "mpi_recv\tsender=0\ttag=1\tbytes=8")
                call(0, t + 3, t + 3, "MPI_Send", "mpi_send\treceiver=1\ttag=1\tbytes=8")
            }
        }' | tconv -o in.trk
    tanalyze in.trk --memory 1M -t json >got
    jq -e '.properties.mpi_latesender.total == 6000 and (.warnings | .unmatched_sends == 3000 and
        .unmatched_receives == 3000 and .unmatched_collectives == 3000)' got
}

# shellcheck disable=SC2016 # OpenMP's regions have a dollar in their names
@test "a team with an absent thread, a barrier that all leave at once, and a task in it" {
    local one=$((1 << 32)) two=$((2 << 32))
    team() {
        at 0 "$1" 'thread_fork model=openmp threads=3'
        for thread in "${@:2}"; do
            printf '%s\t%s\tenter\tregion=!$omp parallel\n' $(($1 + 1)) "$thread"
            printf '%s\t%s\tleave\tregion=!$omp parallel\n' $(($1 + 9)) "$thread"
        done
        at 0 $(($1 + 10)) 'thread_join model=openmp'
    }
    {
        team 10 0 $one $two
        team 30 0 $one
        call 0 32 38 '!$omp barrier'
        call $one 38 38 '!$omp barrier'
        at 0 33 'omp_task_switch task=1'
        call 0 33 35 job
        at 0 35 'omp_task_complete task=1'
    } | in_main 50 0 >in.txt
    cells 'omp_(.*wait|management|idle_threads)' in.txt | diff - <(
        cat <<'END'
omp_management main/!$omp parallel 0 0 4
omp_management main/!$omp parallel 0 1 4
omp_management main/!$omp parallel 0 2 2
omp_ebarrier_wait main/!$omp parallel/!$omp barrier 0 0 4
omp_idle_threads main 0 1 30
omp_idle_threads main 0 2 30
omp_idle_threads main/!$omp parallel 0 2 10
END
    )
    cells time in.txt | grep -Fx 'time main/!$omp parallel/!$omp barrier/job 0 0 2'
    tanalyze in.txt -t json | jq -e '.properties.time.total == 150'
}

@test "a transfer and a start wait for the post of their target" {
    {
        printf '#group\tname=world\ttype=comm_locations\tparadigm=mpi\tmember=0\tmember=1\tmember=2\n'
        printf '#group\tname=all\ttype=comm_group\tparadigm=mpi\tmember=0\tmember=1\tmember=2\n'
        printf '#group\tname=origin\ttype=comm_group\tparadigm=mpi\tmember=0\n'
        printf '#group\tname=targets\ttype=comm_group\tparadigm=mpi\tmember=1\tmember=2\n'
        printf '#comm\tname=MPI_COMM_WORLD\tgroup=all\n#rma_win\tname=w\tcomm=MPI_COMM_WORLD\n'
        {
            call 0 1 5 MPI_Win_start 'rma_group_sync win=w group=targets'
            call 1 2 3 MPI_Win_post 'rma_group_sync win=w group=origin'
            call 2 4 20 MPI_Win_post 'rma_group_sync win=w group=origin'
            call 0 6 7 MPI_Win_complete 'rma_group_sync win=w group=targets'
            call 1 4 8 MPI_Win_wait 'rma_group_sync win=w group=origin'
            call 2 21 22 MPI_Win_wait 'rma_group_sync win=w group=origin'

            call 0 30 31 MPI_Win_start 'rma_group_sync win=w group=targets'
            at 0 32 'enter region=MPI_Put'
            at 0 32 'rma_put win=w remote=2 bytes=8 match=1'
            at 0 39 'leave region=MPI_Put'
            call 0 40 41 MPI_Win_complete 'rma_group_sync win=w group=targets'
            call 1 25 26 MPI_Win_post 'rma_group_sync win=w group=origin'
            call 2 37 38 MPI_Win_post 'rma_group_sync win=w group=origin'
            call 2 42 43 MPI_Win_wait 'rma_group_sync win=w group=origin'
        } | in_main 50 0 1 2
    } >in.txt
    cells "$WAITS" in.txt 2>notes | diff - <(
        cat <<'END'
mpi_rma_late_post main/MPI_Win_start 0 0 3
mpi_rma_early_wait main/MPI_Win_wait 1 0 2
mpi_rma_late_complete main/MPI_Win_wait 1 0 1
mpi_rma_early_transfer main/MPI_Put 0 0 5
END
    )
    grep -q 'unmatched one-sided epochs.*: 1$' notes
}

@test "a wait counts only in a call of its own category" {
    {
        collective 0 1 5 MPI_Finalize op=barrier
        collective 1 4 5 MPI_Finalize op=barrier
        call 0 6 9 receive 'mpi_recv sender=1 tag=1 bytes=8'
        call 1 8 9 send 'mpi_send receiver=0 tag=1 bytes=8'
    } | in_main 10 0 1 >in.txt
    [ -z "$(cells "$WAITS" in.txt)" ]
    [ "$(cells bytes_rcvd in.txt --counts)" = 'bytes_rcvd main/receive 0 0 8' ]
}

@test "a recursion has a bounded number of call paths, and loses no time" {
    awk 'BEGIN { for (t = 0; t < 1000; t++) printf "%d\t0\tenter\tregion=f\n", t }' >in.txt
    tanalyze in.txt -t json | jq -e '(.call_paths | length) == 257 and .properties.time.total == 999'
}

@test "--category adds the own time of regions, under execution where it can" {
    planted >in.txt
    tanalyze in.txt -t json --category 'own=wor?' --category own=main --category 'sends=MPI_*end' \
        --category none=x 2>notes | jq -e '.properties |
        .own.parent == "execution" and .own.total == 267.5 and .sends.parent == null and .sends.total == 4'
    grep -qF "'none=x' matches no region" notes
    fails_with 'expected NAME=GLOB' tanalyze in.txt --category work
    fails_with "already a property 'mpi'" tanalyze in.txt --category mpi=work
    fails_with 'no name for a property' tanalyze in.txt --category 'a b=work'
}

@test "functions with large counts have the waits of their plain forms" {
    planted >plain.txt
    sed -E 's/region=MPI_(Send|Ssend|Recv|Bcast)$/&_c/' plain.txt >large.txt
    tanalyze -t tsv plain.txt >want
    grep -q '^mpi_latereceiver.*MPI_Ssend' want
    tanalyze -t tsv large.txt | sed 's/_c\t/\t/' | diff -u want -
}
