# tfilter against a naive model, on random traces with random filters, and the faults found so.
# SEEDS=N tries more of them. `tests/tools/filter_trial.sh SEED` leaves the files of one behind.
load common
load filter

@test "random filters keep what the model keeps, valid, and the same from a pipe" {
    local first=${SEED:-1} count=${SEEDS:-60} seed judged=0
    for ((seed = first; seed < first + count; seed++)); do
        PATH=$BUILD/tests:$PATH "$ROOT/tests/tools/filter_trial.sh" "$seed"
        [ ! -d by-pipe ] || judged=$((judged + 1))
    done
    echo "events were left in $judged rounds"
    [ "$judged" -ge $((count / 2)) ]
}

@test "the model notices an event too few, one too many, and another partner" {
    "$BUILD/tests/random_trace" 3 | tconv --ticks >in.txt
    echo --time=@1100:@1400 >options
    tfilter -q --ticks in.txt "$(<options)" >out.txt
    awk -f "$ROOT/tests/tools/filter_model.awk" options in.txt out.txt

    awk '$3 != "mpi_recv" || seen++' out.txt >fewer.txt
    tfilter -q --ticks in.txt "$(<options)" --raw >more.txt
    sed 's/receiver=0/receiver=1/' out.txt >other.txt
    for wrong in fewer more other; do
        run -1 awk -f "$ROOT/tests/tools/filter_model.awk" options in.txt "$wrong.txt"
    done
}

@test "a dropped subtree takes its messages along when calls are dropped by kind" {
    cat >in.txt <<END
1 0 enter init
2 0 mpi_send receiver=1 bytes=1
3 0 leave init
4 0 mpi_send receiver=1 bytes=2
5 1 mpi_recv sender=0 bytes=1
6 1 mpi_recv sender=0 bytes=2
END
    [ "$(events in.txt --keep p2p --drop-subtree init | column 7)" = bytes=2 ]
}

@test "a task that is interrupted does not go on between a completion and a switch" {
    cat >in.txt <<END
1 0 omp_task_switch task=1
1 0 enter a
2 0 omp_task_switch task=2
3 0 omp_task_complete task=2
4 0 omp_task_switch task=0
5 0 omp_task_switch task=1
6 0 omp_task_switch task=3
7 0 omp_task_complete task=3
8 0 leave a
END
    events in.txt --drop task --ticks | sed 's/0* 0 / /; s/ region=a//' | paste -s -d , >out
    [ "$(<out)" = "1 enter,2 leave,5 enter,6 leave,8 enter,8 leave" ]
}

@test "the calls of a task stay open around a team that it forks" {
    events "$SMALL/threads.txt" --time 0:13 | grep ' 1 [a-z]* region=b' | cut -d ' ' -f 3 >out
    [ "$(paste -s -d , out)" = enter,leave ]
}

@test "calling contexts stay valid where the task around them goes" {
    cat >in.txt <<END
#region name=main
#region name=work
#calling_context id=0 region=main
#calling_context id=1 region=work parent=#0
1 0 calling_context_enter context=#0 unwind=2
2 0 omp_task_create task=1
3 0 omp_task_switch task=1
4 0 calling_context_enter context=#1 unwind=2
5 0 calling_context_leave context=#1
6 0 omp_task_complete task=1
6 0 omp_task_switch task=0
7 0 calling_context_leave context=#0
END
    tcheck --strict in.txt
    stays_valid in.txt --drop task
    [ "$(grep -vc '^#' cut.txt)" -eq 4 ]
    stays_valid in.txt --time 3.5:
}

@test "a sample before a fork does not move the fork into a later call" {
    cat >in.txt <<END
#region name=main
#calling_context id=0 region=main
#interrupt_generator name=timer
1 0 calling_context_sample context=#0 unwind=2 generator=timer
2 0 omp_fork threads=1
3 0 calling_context_enter context=#0 unwind=2
5 0 calling_context_leave context=#0
6 0 omp_join
END
    events in.txt --time 4:4.5 | cut -d ' ' -f 3 | paste -s -d ' ' >out
    [ "$(<out)" = "omp_fork calling_context_enter calling_context_leave omp_join" ]
}

@test "the filters by size see what the repair has left" {
    cat >in.txt <<END
0 0 enter main
0 1 enter main
10us 0 enter MPI_Send
11us 0 mpi_send receiver=1 bytes=8
12us 0 leave MPI_Send
13us 1 mpi_recv sender=0 bytes=8
1 0 leave main
1 1 leave main
END
    [ "$(events in.txt --ranks 0 --min-duration 1ms | column 4)" = region=main ]
    [ "$(events in.txt --ranks 0 --max-depth 1 | column 4)" = region=main ]
    run -0 tfilter in.txt --ranks 0 --min-duration 1ms -t null
    [[ $output == *'); repair removed 1 event (1 p2p)' ]]
}

@test "on real traces, one run gives what a second run over the output of the others gives" {
    needs_shared
    for trace in pingpong-papi partdiff-hybrid xeonphi-tasks; do
        for size in --min-duration=1ms --max-depth=2; do
            tfilter -q "$PUBLIC/$trace" --ranks 0 --time 40%:95% -t trk | tfilter -q "$size" >want
            tfilter -q "$PUBLIC/$trace" --ranks 0 --time 40%:95% "$size" | cmp want -
        done
    done
}
