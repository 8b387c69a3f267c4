load common
load filter

# The ids of the locations that the output defines.
locations() {
    text "$@" | sed -n 's/^#location id=\([0-9]*\) .*/\1/p' | paste -s -d ' '
}

@test "a rank comes with its threads, and an id is not a rank" {
    [ "$(locations "$SMALL/mpi.txt" --ranks 0)" = '0 10' ]
    [ "$(locations "$SMALL/mpi.txt" --locations 0)" = 0 ]
    [ "$(locations "$SMALL/mpi.txt" --drop-ranks 0)" = '1 2' ]
    [ "$(locations "$SMALL/mpi.txt" --drop-locations 0-1)" = '2 10' ]
    [ "$(locations "$SMALL/mpi.txt" --threads 0)" = '0 1 2' ]
}

@test "lists of one option add up, and different options narrow each other" {
    [ "$(locations "$SMALL/mpi.txt" --ranks 2 --ranks 0)" = '0 2 10' ]
    [ "$(locations "$SMALL/mpi.txt" --ranks '2, 0,')" = '0 2 10' ]
    [ "$(locations "$SMALL/mpi.txt" --ranks 1-)" = '1 2' ]
    [ "$(locations "$SMALL/mpi.txt" --ranks 0-1 --threads 0 --drop-locations 1)" = 0 ]
}

@test "--locations takes patterns, literal names and types" {
    [ "$(locations "$SMALL/mpi.txt" --locations 'work*,2')" = '2 10' ]
    [ "$(locations "$SMALL/contexts.txt" --locations 'cpu[1]' --drop-locations type:metric)" = 1 ]
    [ "$(locations "$SMALL/contexts.txt" --locations 'meter of 1')" = 3 ]
    [ "$(locations "$SMALL/contexts.txt" --locations TYPE:Metric)" = '2 3' ]
}

@test "what the trace lacks is an error that says what it has" {
    cp "$SMALL/mpi.txt" .
    fails_with 'there is no rank 3; mpi.txt has ranks 0-2' tfilter mpi.txt --ranks 0-3 -o out.txt
    fails_with 'there is no location 5; mpi.txt has locations 0-2,10' tfilter mpi.txt --locations 5 -o out.txt
    fails_with 'there is no thread 2; mpi.txt has threads 0-1' tfilter mpi.txt --threads 2 -o out.txt
    fails_with "mpi.txt has 'master', 'worker'" tfilter mpi.txt --locations 'gpu*' -o out.txt
    fails_with "mpi.txt has 'type:cpu'" tfilter mpi.txt --locations type:gpu -o out.txt
    fails_with 'no location is left; mpi.txt has ranks 0-2' tfilter mpi.txt --ranks 1 --threads 1 -o out.txt
    fails_with 'ends before it starts' tfilter mpi.txt --ranks 2-1 -o out.txt
    fails_with 'expected a list' tfilter mpi.txt --ranks '' -o out.txt
    fails_with 'expected a list' tfilter mpi.txt --drop-ranks 0:2 -o out.txt
    [ ! -e out.txt ]
}

@test "communicators shrink, and ranks and roots are renumbered" {
    stays_valid "$SMALL/mpi.txt" --ranks 0,2
    tr '\t' ' ' <cut.txt >out
    grep -qx '#group id=0 name=all .* member=0 member=2' out
    grep -qx '#group id=2 name=reversed .*mpi member=1 member=0' out
    grep -qx '#cart_coordinate topology=line rank=1 coordinate=2' out
    grep -q '^11.0 2 mpi_recv sender=1 comm=reversed' out
    grep -q '^11.0 0 mpi_send receiver=0 comm=bridge' out
    grep -q '^15.0 0 mpi_collective_end op=reduce comm=bridge root=0' out
    [ "$(grep -o 'bytes=.' out | column 1)" = 'bytes=4 bytes=6' ]

    text "$SMALL/mpi.txt" --ranks 1,2 >out
    grep -q '^10.0 1 mpi_send receiver=1 comm=global' out
    [ "$(grep -c '^#inter_comm\|comm=bridge\|name=left\|request=2' out)" -eq 0 ]
}

@test "a collective goes with its root" {
    stays_valid "$SMALL/mpi.txt" --ranks 0,1
    [ "$(grep -o 'op=[a-z_]*' cut.txt | column 1)" = 'op=create_handle op=destroy_handle' ]
}

@test "a subset remembers the original ranks" {
    tfilter -q "$SMALL/mpi.txt" --ranks 1,2 -o two/traces.otf2
    tfilter -q two --ranks 2 -o one/traces.otf2
    [ "$(locations one --ranks 2)" = 2 ]
    fails_with 'has ranks 2' tfilter one --ranks 0
}

@test "the messages of a dropped thread go, and later ones keep their partners" {
    stays_valid "$SMALL/mpi.txt" --threads 0
    ends_agree <cut.txt
    [ "$(grep -o 'bytes=.' cut.txt | column 1)" = 'bytes=1 bytes=3 bytes=4 bytes=5 bytes=6' ]
}

@test "a worker stands in for its dropped master" {
    sed '/mpi_isend_complete/s/^7 0/7 10/' "$SMALL/mpi.txt" >in.txt
    stays_valid in.txt --drop-locations 0
    grep -q 'name=all.*member=10.member=1.member=2' cut.txt
    [ "$(grep -o 'bytes=.' cut.txt | column 1)" = 'bytes=2 bytes=5' ]
}

@test "a team shrinks without a worker, and goes with the thread that forked it" {
    stays_valid "$SMALL/threads.txt" --threads 0
    [ "$(grep -c thread_team_begin cut.txt)" -eq 2 ]
    stays_valid "$SMALL/threads.txt" --threads 1,2
    [ "$(grep thread_team_begin cut.txt | cut -f 4 | column 1)" = team=inner ]
}

@test "a metric follows the location that it describes" {
    [ "$(locations "$SMALL/contexts.txt" --locations 1)" = '1 3' ]
    [ "$(locations "$SMALL/contexts.txt" --drop-ranks 1)" = '0 2' ]
    [ "$(events "$SMALL/contexts.txt" --ranks 0 --keep metric | column 5)" = 'power=1 power=3' ]
    text "$SMALL/contexts.txt" --locations 3 | grep 'metric_instance .*recorder=3 scope=system_tree_node target=host'
}

@test "a marker goes with its location" {
    [ "$(text "$SMALL/contexts.txt" --ranks 0 | grep -o '\btext=.*' | column 1)" = 'text=early text=long' ]
}

@test "--raw keeps all definitions and changes no event" {
    [ "$(locations "$SMALL/mpi.txt" --ranks 2 --raw)" = '0 1 2 10' ]
    diff <(events "$SMALL/mpi.txt" --ranks 2 --raw) <(events "$SMALL/mpi.txt" | awk '$2 == 2')
}

@test "the files of other ranks are not opened" {
    cp -r "$DATA/demo" in
    chmod -R u+w in
    rm in/traces/[23].evt
    tfilter in --ranks 0-1 --time 1ms:5ms -o out/traces.otf2
    judge out/traces.otf2
}

@test "real traces: GPU streams, worker threads, and lo2s's metrics" {
    needs_shared
    [ "$(locations "$PUBLIC/cuda-openmp" --ranks 1)" = '1 4294967297 8589934593' ]
    [ "$(locations "$PUBLIC/cuda-openmp" --locations type:gpu)" = '8589934592 8589934593' ]
    [ "$(locations "$PUBLIC/hip-mi300" --threads 0)" = 0 ]
    [ "$(events "$PUBLIC/mpi-thread-multiple" --threads 0 --keep p2p | wc -l)" -eq 6 ]
    [ "$(locations "$PUBLIC/lo2s-rome" --locations 'cpu 1')" = '72 73' ]
}

@test "--with-partners adds the ranks that exchange messages with the chosen ones, and only those messages" {
    # A ring of five, in which rank 4 sends to rank 2 later on.
    for pair in 0:1 1:2 2:3 3:4 4:0 1:3 4:2; do
        printf '%s\t%s\tmpi_%s=%s\tcomm=world\ttag=0\tbytes=%s\n' \
            $((++time)) "${pair%:*}" $'send\treceiver' "${pair#*:}" "${pair/:/}" \
            $((++time)) "${pair#*:}" $'recv\tsender' "${pair%:*}" "${pair/:/}"
    done | tconv -q -o in/traces.otf2
    stays_valid in --ranks 2 --with-partners
    [ "$(events cut.txt | column 2)" = '1 2 3 4' ]
    [ "$(events cut.txt | column 7)" = 'bytes=12 bytes=23 bytes=42' ]
    tconv in | tfilter -q --ranks 2 --with-partners --no-header | cmp - <(tconv --no-header cut.txt)
    [ "$(text in --ranks 2 --with-partners --time :@12500000000 | grep -c '^#location ')" -eq 3 ]
    [ "$(events in --ranks 2 --with-partners --drop-ranks 3 | column 7)" = 'bytes=12 bytes=42' ]
    fails_with '--with-partners needs --ranks' tfilter in --with-partners
}
