#!/usr/bin/env bats
# --fix-clocks, on simulated runs whose true times are known, and on real ones.

load common
load filter

PATH=$PATH:$BUILD/tests

simulate() {
    python3 "$ROOT/tests/cmd/clocks.py" run "$1" "${2:-1}" >run.txt
}

# recovers PATTERN SEED LATENCIES: no violation is left, each time is right within so many least
# latencies, and 99% of the calls over 100 us keep their length within 1%.
recovers() {
    local error share
    simulate "$1" "$2"
    tfilter --fix-clocks --no-header run.txt >fixed.txt 2>notes
    grep -q ' before, 0 after; .* before, 0 after; the largest shift is ' notes
    tcheck --strict fixed.txt
    read -r error share < <(python3 "$ROOT/tests/cmd/clocks.py" judge "$1" "$2" <fixed.txt)
    echo "$1, seed $2: $error latencies, $share% of the calls"
    awk "BEGIN { exit !($error <= $3 && $share >= 99) }"
}

@test "planted offsets and drifts are recovered to within the least latency" {
    recovers halo 1 1
    recovers ring 2 1
    recovers allreduce 3 1
    recovers ring+allreduce+bcast 4 1
}

@test "the logical clock removes what no line explains, and calls keep their length" {
    recovers halo+allreduce+wander 1 12
    recovers bcast 1 20000
    tanalyze fixed.txt >report
    run -1 grep 'clock violations' report
}

@test "a send and a receive at one tick move together" {
    simulate halo+ring+coarse+wander
    tfilter -q --fix-clocks run.txt | tcheck --strict
}

@test "none of the 857 reversed messages of apex-phylanx is left, and only times change" {
    needs_shared
    tcheck "$PUBLIC/apex-phylanx" >before 2>&1 || true
    grep -q 'clock-skew: .*: 857$' before
    grep -q 'tfilter --fix-clocks' before
    tfilter --fix-clocks "$PUBLIC/apex-phylanx" fixed/t.otf2 2>notes
    grep -q '857 before, 0 after' notes
    otf2-print --silent -Werror fixed/t.otf2
    tcheck fixed >after || true
    run -1 grep clock after
    diff <(grep '^fault' before) <(grep '^fault' after)
    tdiff --tolerance 40ms "$PUBLIC/apex-phylanx" fixed
}

@test "a trace without violations stays as it is" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls mpi-pthreads; do
        tconv -q "$PUBLIC/$name" -t trk >want
        tfilter --fix-clocks "$PUBLIC/$name" -t trk 2>notes | cmp want -
        grep -q 'stay as they are' notes
    done
}

@test "the threads of a process move together, and so does the end of a flush" {
    needs_shared
    tfilter -q --fix-clocks "$PUBLIC/mpi-thread-multiple" -o fixed.trk
    run -1 tdiff "$PUBLIC/mpi-thread-multiple" fixed.trk
    for rank in 0 1 2 3; do
        tfilter -q --ranks $rank --rebase "$PUBLIC/mpi-thread-multiple" -o want.trk --force
        tfilter -q --ranks $rank --rebase fixed.trk | tdiff --tolerance 1ns want.trk -
    done

    printf '%s\n' '0 0 enter region=main' '0.001 1 buffer_flush stop=0.002' \
        '0.003 1 mpi_recv sender=0' '0.005 0 mpi_send receiver=1' | tr ' ' '\t' >run.txt
    events --fix-clocks run.txt >fixed.txt
    grep -qx '0.003000000 1 buffer_flush stop=0.004000000' fixed.txt
}

@test "a receive that leads to its own send is reported, and the other messages are corrected" {
    printf '%s\n' '1e-6 0 mpi_recv sender=1' '2e-6 1 mpi_recv sender=0' \
        '3e-6 0 mpi_send receiver=1' '4e-6 1 mpi_send receiver=0' \
        '5e-6 2 mpi_recv sender=1' '9e-6 1 mpi_send receiver=2' | tr ' ' '\t' >run.txt
    tfilter --fix-clocks run.txt >fixed.txt 2>notes
    grep -q 'sent: 3 before, 1 after' notes
    grep -q 'would lead to its own cause' notes
    tcheck fixed.txt | grep -q 'clock-skew: .*: 1$'
}

@test "the result is the same with any threads, memory, ranks and kind of input, and in the library" {
    simulate halo+allreduce+wander
    tconv -q run.txt run/t.otf2
    tconv -q run run.trk
    events --fix-clocks run >want
    events --fix-clocks -j3 --memory 1M run | cmp want -
    events --fix-clocks -j1 run.trk | cmp want -
    tconv run | events --fix-clocks | cmp want -
    tfilter -q --fix-clocks run one/t.otf2
    RANKS=3 tfilter-forks -q --fix-clocks run many/t.otf2
    diff -r one many
    through_library convert run library/t.otf2 fix-clocks ''
    diff -r one library
}

@test "a window, the analysis and the picture go by the corrected times" {
    simulate halo
    tconv -q run.txt run.trk
    tfilter -q --fix-clocks run.trk fixed.trk
    cmp <(events fixed.trk --time 1.1s:1.2s) <(events run.trk --fix-clocks --time 1.1s:1.2s)
    cmp <(tanalyze fixed.trk -t tsv) <(tanalyze -q run.trk --fix-clocks -t tsv)
    tview -q fixed.trk -o want.svg
    tview -q run.trk --fix-clocks -o got.svg
    cmp want.svg got.svg
}
