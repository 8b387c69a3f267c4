load common
load filter

# The lengths of the messages that are left.
messages() {
    events "$@" | grep -o 'bytes=[0-9]*' | column 1
}

# Two ranks whose requests complete in any order, with calls at irregular places in between.
irregular() {
    awk 'function draw(n) { seed = seed * 16807 % 2147483647; return seed % n }
    BEGIN {
        seed = 1
        for (i = 1; i <= 4000; i++) {
            tag = draw(2)
            print i, 0, "mpi_send receiver=1 tag=" tag, "bytes=" i
            if (draw(3) == 0) {
                print i + 50, 1, "mpi_recv sender=0 tag=" tag, "bytes=" i
                continue
            }
            print i + 50, 1, "mpi_irecv_request request=" i
            print i + 51 + draw(40), 1, "mpi_irecv sender=0 tag=" tag, "bytes=" i, "request=" i
        }
    }' | sort -s -n -k 1,1
}

@test "a message goes as a whole, by the order in which its receive was posted" {
    [ "$(messages "$SMALL/mpi.txt" --time :9)" = 'bytes=2 bytes=3' ]
    [ "$(messages "$SMALL/mpi.txt" --time 4:10)" = 'bytes=2 bytes=3' ]
    [ "$(messages "$SMALL/mpi.txt" --time 5:10)" = 'bytes=3' ]
    [ "$(events "$SMALL/mpi.txt" --time 5:10 | column 3)" = 'enter leave mpi_recv mpi_send' ]
    [ "$(messages "$SMALL/mpi.txt" --drop mpi_isend_complete)" = 'bytes=1 bytes=3 bytes=4 bytes=5 bytes=6' ]
}

@test "a message that had no partner stays" {
    printf '%s\n' '1 0 mpi_send receiver=1 bytes=1' '2 0 mpi_send receiver=1 bytes=2' \
        '3 1 mpi_recv sender=0 tag=9 bytes=3' '9 1 mpi_recv sender=0 bytes=1' >in.txt
    [ "$(messages in.txt --time :5)" = 'bytes=2 bytes=3' ]
}

@test "a collective goes on all members, and a communicator's life with it" {
    text "$SMALL/mpi.txt" --time :18 >out
    [ "$(grep -o 'op=[a-z_]*' out | column 1)" = 'op=bcast op=create_handle op=reduce' ]
    [ "$(grep -c 'comm_create\|comm_destroy\|create_destroy_events' out)" -eq 0 ]
}

@test "an I/O handle that lives across an edge becomes pre-created" {
    text "$SMALL/storage.txt" --time 5:12 >out
    [ "$(grep -c '^#io_handle .*flags=pre_created' out)" -eq 2 ]
    grep -qx '#io_handle_state handle=fd3 mode=write_only status=append' out
    grep -qx '#io_handle_state handle=fd4 mode=write_only' out
    [ "$(grep ' io_' out | column 2)" = 10 ]
}

@test "RMA transfers go with all their completions" {
    [ "$(events "$SMALL/storage.txt" --time 7:13 --keep rma | cut -d ' ' -f 1,3 | paste -s -d ' ')" = \
        '11.0 rma_put 12.0 rma_op_complete_blocking' ]
}

@test "a trace no longer promises a family that lost events" {
    [ "$(text "$SMALL/mpi.txt" --drop p2p | grep -o '[A-Z_]* value=[a-z]*' | paste -s -d ' ')" = \
        'MPI_COMMUNICATION_COMPLETE value=false THREAD_LOCK_EVENT_COMPLETE value=true' ]
    [ "$(text "$SMALL/mpi.txt" --time 5: | grep -c '_COMPLETE value=false')" -eq 2 ]
}

@test "the summary says what the repair removed, and --raw removes no more" {
    tfilter "$SMALL/mpi.txt" --time 5:10 -t null 2>summary
    grep -q '; repair removed 6 events (6 p2p)$' summary
    tconv "$SMALL/mpi.txt" | tfilter --time 5:10 -t null 2>summary
    grep -q '; repair removed 6 events (6 p2p)$' summary
    diff <(events "$SMALL/mpi.txt" --time 5:10 --raw --drop region) <(events "$SMALL/mpi.txt" | awk '$1 >= 5 && $1 < 10')
}

@test "an edge anywhere leaves a valid trace" {
    for trace in "$SMALL"/*.txt; do
        for edge in $(seq 1 18); do
            stays_valid "$trace" --time ":$edge"
            [[ $trace != */mpi.txt ]] || ends_agree <cut.txt
            stays_valid "$trace" --time "$edge:$((edge + 5))"
            [[ $trace != */mpi.txt ]] || ends_agree <cut.txt
        done
    done
}

@test "dropping any kind or location leaves a valid trace" {
    for trace in "$SMALL"/*.txt; do
        for kind in $(events "$trace" | column 3); do
            stays_valid "$trace" --drop "$kind"
        done
        for location in $(events "$trace" | column 2); do
            stays_valid "$trace" --drop-locations "$location"
        done
    done
    stays_valid "$SMALL/threads.txt" --keep region
}

@test "any pattern of marks leaves a valid trace" {
    for trace in "$SMALL"/*.txt; do
        "$BUILD/tests/cut_at_random" "$trace" 300
    done
}

@test "the result is the same with little memory, any threads, and from a pipe" {
    irregular | tconv -o in/traces.otf2
    tfilter -q in --time 500:3500 >want
    ends_agree <want
    [ "$(grep -c mpi_send want)" -eq "$(irregular | awk '/recv / && $1 < 3500 && substr($6, 7) + 0 >= 500' | wc -l)" ]
    tfilter -q in --time 500:3500 --memory 1M -j3 | cmp want -
    tconv in | tfilter -q --time 500:3500 | cmp want -
}

@test "real traces give the same cut from a pipe as from a file" {
    needs_shared
    for name in pingpong-papi mpi-thread-multiple xeonphi-tasks; do
        tconv "$PUBLIC/$name" -o whole.txt --force
        for options in '--time 40%:97%' '--threads 0 --time -0.5s:' '--drop leave,thread_fork --ranks 0'; do
            read -ra options <<<"$options"
            cmp <(events "$PUBLIC/$name" "${options[@]}") <(tconv whole.txt | events -j1 "${options[@]}")
        done
    done
}

@test "windows and subsets of the clean real traces pass all three judges" {
    needs_shared
    for name in $CLEAN_TRACES; do
        # The edges lie at events, since some of these traces are idle for most of their time.
        tconv --no-header --ticks "$PUBLIC/$name" | cut -f 1 >ticks
        count=$(wc -l <ticks)
        first=$((count * 2 / 5))
        window=@$(sed -n "${first}p" ticks):@$(sed -n "$((first + (count < 4000 ? count / 3 : 1500)))p" ticks)
        tfilter -q "$PUBLIC/$name" --time "$window" -o "$name-window/traces.otf2"
        tfilter -q "$PUBLIC/$name" --time "$window" --threads 0 -o "$name-masters/traces.otf2"
        tfilter -q "$PUBLIC/$name" --ranks 0 -o "$name.trk"
        [ -z "$(tcheck "$name.trk" 2>&1)" ]
        tfilter -q "$name.trk" --time "$window" -o "$name-rank/traces.otf2"
    done
    judge ./*/traces.otf2
}

@test "traces with faults can be filtered" {
    needs_shared
    for trace in "$PUBLIC"/{stencil4d-64,apex-phylanx,casita-opencl} "$TRACES"/recorded/otf2/{eztrace-halo,every-record/traces.otf2}; do
        tfilter -q "$trace" --time 5%:80% --threads 0 --drop task -o out/traces.otf2 --force
        otf2-print --silent out/traces.otf2
    done
}
