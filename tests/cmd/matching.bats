#!/usr/bin/env bats
# Matching is exact however long a request stays open and however many messages are under way, and
# no output depends on the memory or the threads.

load common

# long_open_receive N: a request stays open across N later receives. Message i has i + 1 bytes.
long_open_receive() {
    awk -v n="$1" 'BEGIN {
        print "1us 1 mpi_irecv_request request=1\n2us 0 mpi_send receiver=1 bytes=1"
        for (i = 1; i <= n; i++) {
            print 10 * i "us 0 mpi_send receiver=1 bytes=" i + 1
            print 10 * i + 1 "us 1 mpi_recv sender=0 bytes=" i + 1
        }
        print 10 * n + 10 "us 1 mpi_irecv sender=0 bytes=1 request=1"
    }'
}

# backlog N: after N eager messages, a send blocks for 10 s. Its two ends differ in length.
backlog() {
    awk -v n="$1" '
        function call(time, ticks, rank, name, event) {
            printf "%dus %d enter %s\n%dus %d %s\n", time, rank, name, time, rank, event
            printf "%dus %d leave %s\n", time + ticks, rank, name
        }
        BEGIN {
            for (i = 0; i <= n; i++)
                call(2 * i, i < n ? 1 : 1e7 + 2 * n + 1, 0, "MPI_Send", "mpi_send receiver=1 bytes=8")
            for (i = 0; i <= n; i++)
                call(1e7 + 2 * n + 2 * i, 2, 1, "MPI_Recv", "mpi_recv sender=0 bytes=" 8 + (i == n))
        }'
}

messages() {
    tconv -t csv --table messages "$@" | tail -n +2 | cut -d , -f 1-9
}

@test "a request that stays open for long keeps its place" {
    long_open_receive 9000 >in.txt
    tcheck --strict in.txt
    messages in.txt >got
    [ "$(wc -l <got)" -eq 9001 ]
    awk -F , '$6 == 1 ? $2 != 90010000 : $2 != $1 + 1000 { exit 1 }' got

    # The first message ends outside the window, and the ten inside it stay as they are.
    tfilter -q in.txt --time 5us:105us -o cut.txt
    [ "$(messages cut.txt | cut -d , -f 6 | xargs)" = '2 3 4 5 6 7 8 9 10 11' ]
    tcheck --strict cut.txt
}

@test "a send that is cancelled long after it was posted is no message" {
    {
        echo '0us 0 mpi_isend receiver=1 bytes=0 request=7'
        long_open_receive 9000
        echo '1s 0 mpi_request_cancelled request=7'
    } >in.txt
    tcheck --strict in.txt
    [ "$(messages in.txt | wc -l)" -eq 9001 ]
}

@test "every message of a backlog is examined" {
    backlog 30000 >in.txt
    run -1 tcheck --strict --memory 1M in.txt
    [[ $output == *'message 30001 from rank 0 to rank 1 '*' has 8 bytes when sent and 9 here'* ]]
    tanalyze --memory 1M in.txt -t json | jq -e '.findings[0] |
        .property == "mpi_latereceiver" and .time_s > 10.05 and .time_s < 10.07'
    [ "$(messages --memory 1M in.txt | wc -l)" -eq 30001 ]
}

@test "a backlog that finds no room in TMPDIR is an error" {
    local job
    backlog 30000 | tconv -q -o t.otf2
    for job in tcheck tanalyze 'tconv -t csv --table messages'; do
        # shellcheck disable=SC2086 # a job is several words
        TMPDIR=$PWD/missing fails_with TMPDIR $job --memory 1M t.otf2
    done
}

# everything TRACE OPTION...: runs each command that matches, into the current folder.
everything() {
    local trace=$1 name
    shift
    for name in t.txt t.trk t.json t.elg epik_t t.paje; do
        tconv -q "$trace" "$@" -o $name
    done
    tconv -q epik_t "$@" -o epik.txt
    tconv -q "$trace" "$@" --salvage -o salvaged.txt
    messages "$trace" "$@" >messages.csv
    tfilter -q "$trace" "$@" --time 10%:40% -o window.txt
    tfilter -q "$trace" "$@" --drop mpi_isend --drop-locations 3 -o dropped.txt
    tcheck "$trace" "$@" >check.txt
    tanalyze -q "$trace" "$@" -t json -o waits.json
    tview -q "$trace" "$@" -o t.svg
}

# has_right_lengths TRACE: each receive has the length of the send that it goes with.
has_right_lengths() {
    tcheck "$1" >report
    cat report
    ! grep -q 'message-length' report
}

@test "random programs match as with a naive matcher, whatever the memory and the threads" {
    local seed options
    for seed in 0 3 5 6; do
        mkdir "$BATS_TEST_TMPDIR/$seed" && cd "$BATS_TEST_TMPDIR/$seed"
        "$BATS_TEST_DIRNAME/random_messages.py" $((8 * ${SEED:-0} + seed)) in.txt want
        for options in "-j$((1 + seed % 2)) --memory 512M" "-j$((2 - seed % 2)) --memory 1M"; do
            mkdir out
            # shellcheck disable=SC2086 # the options are several words
            (cd out && everything ../in.txt $options)
            if [ -d first ]; then diff -r first out && rm -r out; else mv out first; fi
        done

        diff <(sort want) <(sort first/messages.csv)
        has_right_lengths in.txt
        has_right_lengths first/window.txt
        has_right_lengths first/dropped.txt
        has_right_lengths first/epik.txt
        [ "$(messages first/window.txt | wc -l)" -gt 0 ] || [ $((seed & 2)) -ne 0 ]
        diff <(sort want) <(messages first/salvaged.txt | sort)
        tfilter -q first/t.trk --time 10%:40% | diff - first/window.txt
    done
}

@test "an instant that outgrows the memory comes out in order of location" {
    awk 'BEGIN {
        print "#tracekit 1\n#clock resolution=1000\n#region name=f"
        for (l = 0; l < 3; l++) print "#location id=" l
        print "#events order=time unit=seconds locations=0-2"
        for (l = 2; l >= 0; l--)
            for (i = 0; i < 30000; i++) print "1", l, "mpi_request_test request=" i
        print "2 1 enter f\n2 0 enter f\n#eof"
    }' >in.txt
    tconv -q in.txt --memory 1M | grep -v '^#' >got
    tconv -q in.txt | grep -v '^#' | cmp - got
    sort -s -k 1,1n -k 2,2n got | cmp - got
    [ "$(wc -l <got)" -eq 90002 ]
}
