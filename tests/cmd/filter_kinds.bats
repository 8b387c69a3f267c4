load common
load filter

@test "--keep and --drop take kinds and classes" {
    [ "$(events "$SMALL/mpi.txt" --keep region,program | column 3)" = 'enter leave program_begin program_end' ]
    [ "$(events "$SMALL/mpi.txt" --drop mpi,program | column 3)" = 'enter leave' ]
    [ "$(events "$SMALL/threads.txt" --keep lock | column 3)" = 'thread_acquire_lock thread_release_lock' ]
    diff <(events "$SMALL/mpi.txt" --drop mpi_request_test) <(events "$SMALL/mpi.txt" | grep -v request_test)
}

@test "names may be spelled in any case, and lists add up" {
    want=$(events "$SMALL/mpi.txt" --keep program_begin,program_end,region)
    [ "$(events "$SMALL/mpi.txt" --keep 'PROGRAM_BEGIN, ProgramEnd,Region,')" = "$want" ]
    [ "$(events "$SMALL/mpi.txt" --keep program --keep region,p2p --drop mpi)" = "$want" ]
}

@test "an unknown name lists the right ones" {
    fails_with "'mpi_sned' is not a class or kind" tfilter "$SMALL/mpi.txt" --drop region,mpi_sned
    grep -q 'p2p .* mpi_send .* comm_destroy$' .stderr
    fails_with "'' is not a class or kind" tfilter "$SMALL/mpi.txt" --keep ''
}

@test "leaving no events is an error that says what there is" {
    fails_with 'the kinds to choose from are enter leave mpi_send' tfilter "$SMALL/mpi.txt" --keep io
    [ ! -s .stdout ]
    fails_with '--raw keeps them' tfilter "$SMALL/mpi.txt" --keep mpi_send -o out/traces.otf2
    [ ! -e out ]
    [ "$(events "$SMALL/mpi.txt" --keep mpi_send --raw | wc -l)" -eq 5 ]
}

@test "enters and leaves go together, unless the cut is raw" {
    [ "$(events "$SMALL/mpi.txt" --drop mpi,leave | column 3)" = 'program_begin program_end' ]
    [ "$(events "$SMALL/mpi.txt" --drop mpi,leave,program --raw | column 3)" = enter ]
}

@test "metrics without any calls become asynchronous" {
    stays_valid "$SMALL/threads.txt" --keep metric
    [ "$(grep -c 'cycles=' cut.txt)" -eq 8 ]
    grep -q 'occurrence=asynchronous' cut.txt
}

@test "unwind distances span dropped samples and calls" {
    [ "$(events "$SMALL/contexts.txt" --drop sample | grep -o '^6.0 .*')" = '6.0 0 calling_context_enter context=write#4 unwind=3' ]
    [ "$(events "$SMALL/contexts.txt" --keep sample | cut -d ' ' -f 5 | paste -s -d ' ')" = 'unwind=5 unwind=0 unwind=2 unwind=2 unwind=1' ]
}

@test "dropping whole classes, or anything raw, needs no temporary file for a pipe" {
    export TMPDIR=$PWD/missing
    for options in '--drop metric' '--drop mpi,thread' '--keep region' '--raw --time 3:9 --ranks 0'; do
        # shellcheck disable=SC2086
        tconv "$SMALL/mpi.txt" | tfilter $options | grep -c enter
    done
    tconv "$SMALL/mpi.txt" | fails_with missing tfilter --drop mpi_recv
}
