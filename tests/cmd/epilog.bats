# EPILOG in and out. Scalasca's own listings judge the readers, and epilog.awk the writers.

load common

RECORDED=$TRACES/recorded/epilog
BLUEGENE=$TRACES/public/epilog/bluegene-hybrid
SCOREP=$TRACES/public/otf2

# The events of a merged file or a directory that we wrote, if the analysers would accept it.
records_of() {
    if [ -d "$1" ]; then
        { cat "$1/epik.esd" && tail -q -c +11 "$1"/ELG/*; } | od -An -v -tu1 |
            awk -f "$BATS_TEST_DIRNAME/epilog.awk"
    else
        od -An -v -tu1 "$1" | awk -v merged=1 -f "$BATS_TEST_DIRNAME/epilog.awk"
    fi
}

# Location, time and content of what elg_print lists. A receive has the length of its send.
listed_by_scalasca() {
    gzip -dc "$1" | awk '
        function field(name,  rest) {
            rest = $0
            sub(".* " name " *: *", "", rest)
            sub(/,.*/, "", rest)
            return rest
        }
        function show(what) { printf "%d %.3f %s\n", field("lid"), field("time") * 1e9, what }
        function metrics(  values) {
            values = field("metv")
            gsub(/[()]/, "", values)
            if (values ~ /[0-9]/) show("metric" values)
        }
        /<STRING>/ { last = field("strid") }
        /<STRING/ { string[last] = string[last] substr(field("str"), 1, length(field("str")) - 1) }
        /<REGION>/ { name[field("rid")] = string[field("rnid")] }
        !/time   :/ { next }
        { lid = field("lid") }
        /<ENTER>/ { metrics(); show("enter " (stack[lid, ++depth[lid]] = name[field("rid")])) }
        /<MPI_COLLEXIT>/ {
            root = field("rlid") + 0 == 4294967295 ? "none" : field("rlid")
            show("collective " toupper(substr(stack[lid, depth[lid]], 5)) " " root " " \
                 field("sent") " " field("recvd"))
        }
        /EXIT>/ { metrics(); show("leave " stack[lid, depth[lid]--]) }
        /<MPI_SEND>/ {
            channel = lid " " field("dlid") " " field("cid") " " field("tag")
            bytes[channel, sends[channel]++] = field("sent")
            show("send " field("dlid") " " field("tag") " " field("sent"))
        }
        /<MPI_RECV>/ {
            channel = field("slid") " " lid " " field("cid") " " field("tag")
            show("recv " field("slid") " " field("tag") " " bytes[channel, receives[channel]++])
        }' | sort -s -n -k1,1
}

# The same from otf2-print.
listed_by_otf2() {
    otf2-print -Werror "$1" | sed -nE '
        s/^(ENTER|LEAVE) +([0-9]+) +([0-9]+) +Region: "(.*)" <.*/\2 \3 \L\1\E \4/p
        s/^MPI_I?(SEND|RECV) +([0-9]+) +([0-9]+) [^<]*<([0-9]+)>.*Tag: ([0-9]+), Length: ([0-9]+).*/\2 \3 \L\1 \4 \5 \6/p
        /^MPI_COLLECTIVE_END/ {
            s/Root: NONE/Root: <none>)/
            s/^[A-Z_]+ +([0-9]+) +([0-9]+) +Operation: ([A-Z_]+).*Root:[^<]*<(.*)>\), Sent: (.*), Received:/\1 \2 collective \3 \4 \5/p
        }
        /^METRIC/ {
            s/\([^;]*;[^;]*; ([0-9]+)\),?/\1/g
            s/^METRIC +([0-9]+) +([0-9]+) .*Values?:/\1 \2 metric/p
        }' | sort -s -n -k1,1
}

events_of() {
    tconv -q "$1" | grep -v '^#'
}

# hex BYTES...: writes them; a word of several bytes is a little-endian number.
hex() {
    local word
    for word; do
        while [ -n "$word" ]; do
            printf '%b' "\\x${word: -2}"
            word=${word%??}
        done
    done
}

# record TYPE BYTES...
record() {
    local type=$1 body
    shift
    body=$(printf '%s' "$@")
    hex "$(printf %02x $((${#body} / 2)))" "$(printf %02x "$type")" "$@"
}

ZERO=00000000 ONE=00000001 NONE=ffffffff
SECOND=3ff0000000000000 TWO_SECONDS=4000000000000000

# The start of a file of this minor version: one thread, and the region "f".
small_definitions() {
    printf 'EPILOG\0\1' && hex "$1" 01
    record 1 $ZERO 00 66 00
    record 3 $ZERO $ONE $ZERO
    if [ "$1" = 00 ]; then
        record 4 $ZERO $ZERO $ONE $ZERO
    else
        record 4 $ZERO $ZERO $ONE $ZERO $SECOND
    fi
    record 7 $ZERO $ZERO $ZERO $ZERO $ZERO
    record 9 $ZERO $ZERO $NONE $NONE $NONE $ZERO 01
}

# trace [THREADS]: a trace of two ranks in trace.txt, from lines of "NANOSECONDS LOCATION KIND FIELDS"
# on the standard input. Rank 1 has the locations from 1 to THREADS.
trace() {
    {
        printf '%s\n' '#tracekit 1' '#clock|resolution=1000000000|offset=0' \
            '#location_group|id=0|name=a|type=process' '#location_group|id=1|name=b|type=process' \
            '#location|id=0|name=t|type=cpu_thread|group=a'
        seq -f '#location|id=%g|name=t|type=cpu_thread|group=b' "${1:-1}"
        printf '%s\n' '#group|id=0|name=all|type=comm_locations|paradigm=mpi|member=0|member=1' \
            '#group|id=1|name=both|type=comm_group|paradigm=mpi|member=0|member=1' \
            '#group|id=2|name=one|type=comm_self|paradigm=mpi' \
            '#comm|id=0|name=MPI_COMM_SELF|group=one' '#comm|id=1|name=w|group=both' \
            '#region|id=0|name=f|role=function' '#region|id=1|name=g|role=function' \
            '#region|id=2|name=MPI_Reduce|role=coll_all2one|paradigm=mpi' \
            '#region|id=3|name=par|role=parallel|paradigm=openmp' \
            '#metric_member|id=0|name=ops|mode=accumulated_start|value_type=uint64' \
            '#metric_class|id=0|occurrence=asynchronous|recorder=cpu|member=ops' |
            grep -v "${WITHOUT:-^#metric}"
        awk -v OFS='|' '{ $1 = sprintf("0.%09d", $1); print }'
        echo '#eof'
    } | tr '|' '\t' >trace.txt
}

# gives RECORDS...: trace.txt as a merged file has these records.
gives() {
    tconv --force trace.txt out.elg 2>notes
    records_of out.elg | diff <(printf '%s\n' "$@") -
}

@test "each recording in each shape shows in OTF2 what Scalasca lists" {
    needs_shared
    for input in "$RECORDED"/[hm]*/{,big-endian/}{*.elg,epik_*}; do
        [ -e "$input" ] || continue
        echo "$input"
        tfilter -q --raw --strict --force "$input" out/t.otf2 # which keeps the ids
        listed_by_scalasca "${input%/*}/expected-exact.txt.gz" >want
        listed_by_otf2 out/t.otf2 >got
        [ "$(wc -l <want)" -gt 400 ]
        diff -b <(cut -d' ' -f1,3- want) <(cut -d' ' -f1,3- got)
        paste <(cut -d' ' -f2 want) <(cut -d' ' -f2 got) | awk '($1 - $2) ^ 2 > 0.26 { exit 1 }'
        tcheck "$input"
        inputs=$((${inputs:-0} + 1))
    done
    [ "$inputs" -eq 12 ]
}

@test "Python's otf2 loads teams, locks, windows, requests and topologies" {
    needs_shared
    for name in hybrid mpi-rma mpi-p2p mpi-coll; do
        tconv "$RECORDED/$name"/epik_* "$name/t.otf2"
    done
    /usr/bin/python3 -c '
import sys, otf2
for name in sys.argv[1:]:
    with otf2.reader.open(name) as trace:
        for _, event in trace.events:
            print(type(event).__name__)' ./*/t.otf2 | sort -u >kinds
    for kind in ThreadFork ThreadTeamBegin ThreadAcquireLock RmaPut RmaGet RmaGroupSync \
        RmaCollectiveEnd RmaRequestLock RmaOpCompleteRemote MpiIrecv MpiRequestCancelled; do
        grep -qx $kind kinds
    done
}

@test "the Blue Gene/Q trace is the same from its directory and its merged file" {
    needs_shared
    # The merged file has a communicator for each MPI_COMM_SELF, so their ids differ.
    events_of "$BLUEGENE/epik_ctest" | sed -E 's/\t(comm|team)=[^\t]*//' >directory
    events_of "$BLUEGENE/ctest.elg.gz" | sed -E 's/\t(comm|team)=[^\t]*//' | cmp directory -
    [ "$(grep -c $'\tenter\t' directory)" -eq "$(grep -c $'\tleave\t' directory)" ]
    [ "$(cut -f2 directory | sort -u | wc -l)" -eq 2048 ]
    tconv "$BLUEGENE/epik_ctest" out.elg 2>&1 | grep 'lost 1 cart_topology definitions'
}

@test "a merged file comes back from OTF2 with the same records" {
    needs_shared
    for input in "$RECORDED"/[hm]*/*.elg; do
        tconv --force "$input" out/t.otf2
        tconv --strict --force out/t.otf2 back.elg
        diff <(records_of "$input" | sort) <(records_of back.elg | sort)
        [ "$(records_of back.elg | wc -l)" -gt 500 ]
        tdiff "$input" back.elg
    done
}

@test "a directory comes back from OTF2 with every event" {
    needs_shared
    for input in "$RECORDED"/*/epik_*; do
        tconv --force "$input" out/t.otf2
        tconv --strict --force out/t.otf2 epik_back
        records_of epik_back | cut -d' ' -f3 | sort | uniq -c >got
        gzip -dc "${input%/*}/expected-directory.txt.gz" | sed -n 's/^(\(1..\),.*/\1/p' |
            sort | uniq -c | diff - got
        tdiff "$input" epik_back
    done
}

@test "a directory becomes the merged file that elg_merge makes" {
    needs_shared
    for name in hybrid hybrid-metrics mpi-p2p; do
        tconv -q --force "$RECORDED/$name"/epik_* out.elg
        diff <(records_of "$RECORDED/$name"/*.elg | sort) <(records_of out.elg | sort)
    done
    # The ends of transfers move to a fence or a wait. Window 2 has locks, where elg_merge errs.
    tconv -q --force "$RECORDED/mpi-rma/epik_rma" out.elg
    records_of "$RECORDED/mpi-rma/rma.elg" | awk '($3 == 113 || $3 == 115) && $5 != 2' | sort >want
    [ -s want ]
    records_of out.elg | awk '($3 == 113 || $3 == 115) && $5 != 2' | sort | diff want -
}

@test "in a directory the ends of transfers move next to their starts" {
    needs_shared
    tconv "$RECORDED/mpi-rma/rma.elg" epik_out 2>notes
    [ "$(records_of epik_out | awk '$3 == 115' | wc -l)" -eq 4 ]
    grep 'lost 4 rma_op_complete_non_blocking events' notes
}

@test "every record of the every-record samples is kept or reported" {
    needs_shared
    tconv "$RECORDED/all-records/all.elg" little.txt 2>notes
    grep -q '^#comm.*name=MPI_COMM_SELF' little.txt
    tconv "$RECORDED/all-records/all-big-endian.elg" 2>&1 >big.txt | diff notes -
    cmp little.txt big.txt
    gzip -dc "$RECORDED/all-records/expected.txt.gz" | sed -n 's/^(.*): <\([A-Z_0-9]*\)>.*/\1/p' |
        sort -u >types
    [ "$(wc -l <types)" -gt 60 ]
    while read -r type; do
        case $type in
        STRING* | FILE | NUM_EVENTS | LAST_DEF) ;;
        MACHINE | NODE) grep -q "^#node.*class=${type,,}" little.txt ;;
        LOCATION | REGION | METRIC | CART_TOPOLOGY) grep -q "^#${type,,}" little.txt ;;
        CALL_SITE | CALL_PATH) grep -q "^#$(tr -d _ <<<"${type,,}")" little.txt ;;
        MPI_COMM | MPI_COMM_REF | MPI_GROUP | MPI_WIN) grep -q '^#rma_win' little.txt ;;
        *) grep -qw "$type" notes ;;
        esac
    done <types
    fails_with '--strict forbids' tconv --strict "$RECORDED/all-records/all.elg" out.txt
}

@test "Score-P traces become files that the analysers accept, with all their calls" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls mpi-thread-multiple mpi-pthreads cuda-openmp \
        xeonphi-tasks; do
        events_of "$SCOREP/$name" | grep -cE $'\t(enter|mpi_i?send|mpi_i?recv)\t' >want
        for output in out.elg epik_out; do
            echo "$name $output"
            tconv -q --force "$SCOREP/$name" $output
            records_of $output | awk '$3 == 101 || $3 == 103 || $3 == 104' | wc -l | diff want -
            tcheck $output
        done
    done
}

@test "counters, collectives and OpenMP of Score-P keep their meaning" {
    needs_shared
    tconv -q "$SCOREP/pingpong-papi" papi.elg
    metrics() { events_of "$1" | awk '$3 == "metric"' | cut -f2,5- | sort -s -k1,1; }
    metrics "$SCOREP/pingpong-papi" >want
    [ -s want ]
    metrics papi.elg | diff want -

    tconv -q "$SCOREP/sst-mpi-calls" epik_sst
    collectives() { events_of "$1" | grep collective_end | cut -f2,4,6- | sort -s -k1,1; }
    collectives "$SCOREP/sst-mpi-calls" >want
    [ -s want ]
    collectives epik_sst | diff want -

    tconv "$SCOREP/cuda-openmp" epik_omp 2>notes
    records_of epik_omp >records
    grep -q '101 !.omp ibarrier' records
    grep -q ' 110$' records
    grep 'which SCOUT refuses' notes
}

@test "broken traces become valid files" {
    needs_shared
    tconv "$SCOREP/stencil4d-64" out.elg 2>notes
    records_of out.elg >/dev/null
    grep 'lost 3 enter events without their other half' notes
    grep 'lost 1 leave events without their other half' notes
    tconv --force "$SCOREP/apex-phylanx" out.elg 2>notes
    records_of out.elg >/dev/null
    grep 'lost 857 mpi_recv events without an earlier send' notes
    fails_with '--strict forbids' tconv --strict "$SCOREP/stencil4d-64" strict.elg
    [ ! -e strict.elg ]
}

@test "the bytes depend on neither threads, memory, pipes nor compression" {
    needs_shared
    tconv -q -j1 "$SCOREP/sst-mpi-calls" one.elg
    tconv -q -j3 --memory 1M "$SCOREP/sst-mpi-calls" out.elg.gz
    gzip -dc out.elg.gz | cmp one.elg -
    tconv -q "$SCOREP/sst-mpi-calls" | tconv -q -t epilog | cmp one.elg -
    tconv -q -j1 one.elg epik_one
    gzip -dc out.elg.gz | tconv -q -j3 --memory 1M -o epik_two
    diff -r epik_one epik_two
    cmp <(tconv -j1 epik_one) <(tconv -j3 --memory 1M epik_one)
}

@test "calls without their other half are left out" {
    trace <<<'1 0 leave region=g
        2 0 enter region=f
        3 0 enter region=g
        4 0 leave region=f
        5 0 enter region=g'
    gives '0 2 101 f' '0 4 102'
    grep 'lost 2 enter events' notes
    grep 'lost 1 leave events' notes
}

@test "at equal times a send comes before its receive, also along a chain" {
    trace <<<'5 0 mpi_recv sender=1 comm=w tag=1 bytes=8
        5 0 mpi_send receiver=1 comm=w tag=2 bytes=9
        5 1 mpi_send receiver=0 comm=w tag=1 bytes=8
        5 1 mpi_recv sender=0 comm=w tag=2 bytes=9'
    gives '1 5 103 0 0 1 8' '0 5 104 1 0 1' '0 5 103 1 0 2 9' '1 5 104 0 0 2'
    run ! grep 'lost.*events' notes
}

@test "so it does for more messages at one time than the memory holds" {
    seq 20000 | awk '{
        print 5, 0, "mpi_recv sender=1 comm=w tag=1 bytes=" $1
        print 5, 1, "mpi_send receiver=0 comm=w tag=1 bytes=" $1 }' | trace
    tconv -q --memory 1M trace.txt out.elg
    events_of out.elg | cut -f1-3,6- | cmp <(events_of trace.txt | cut -f1-3,6-) -
}

@test "an early receive goes, and its send only if a later receive would get it" {
    trace <<<'1 0 mpi_recv sender=1 comm=w tag=1 bytes=1
        2 1 mpi_send receiver=0 comm=w tag=1 bytes=1
        3 1 mpi_send receiver=0 comm=w tag=1 bytes=2
        4 0 mpi_recv sender=1 comm=w tag=1 bytes=2
        5 0 mpi_recv sender=1 comm=w tag=1 bytes=3
        6 1 mpi_send receiver=0 comm=w tag=1 bytes=3'
    gives '1 3 103 0 0 1 2' '0 4 104 1 0 1' '1 6 103 0 0 1 3'
    grep 'lost 2 mpi_recv events without an earlier send' notes
    grep 'lost 1 mpi_send events that come after their receive' notes
}

@test "a receive that was never sent takes no other message along" {
    trace <<<'1 0 mpi_recv sender=1 comm=w tag=1 bytes=1
        2 1 mpi_send receiver=0 comm=w tag=1 bytes=2
        3 0 mpi_recv sender=1 comm=w tag=1 bytes=2'
    gives '1 2 103 0 0 1 2' '0 3 104 1 0 1'
}

@test "a merged file names the very threads of a message" {
    trace 2 <<<'1 2 mpi_send receiver=0 comm=w tag=1 bytes=1
        2 0 mpi_recv sender=1 comm=w tag=1 bytes=1
        3 0 mpi_send receiver=1 comm=w tag=1 bytes=5000000000
        4 2 mpi_recv sender=0 comm=w tag=1 bytes=5000000000'
    gives '2 1 103 0 0 1 1' '0 2 104 2 0 1' '0 3 103 2 0 1 none' '2 4 104 0 0 1'
    grep 'lost 1 sizes above 4 GiB' notes
}

@test "threads that share a channel each get their own messages" {
    trace 2 <<<'1 0 mpi_send receiver=1 comm=w tag=1 bytes=1
        2 0 mpi_send receiver=1 comm=w tag=1 bytes=2
        3 2 mpi_irecv_request request=1
        4 1 mpi_recv sender=0 comm=w tag=1 bytes=2
        5 2 mpi_irecv sender=0 comm=w tag=1 bytes=1 request=1'
    gives '0 1 103 2 0 1 1' '0 2 103 1 0 1 2' '1 4 104 0 0 1' '2 5 104 0 0 1'
}

@test "a merged file has no cancelled send, which the next receive would get" {
    trace <<<'1 0 mpi_isend receiver=1 comm=w tag=1 bytes=1 request=1
        2 0 mpi_send receiver=1 comm=w tag=1 bytes=2
        3 1 mpi_recv sender=0 comm=w tag=1 bytes=2
        4 0 mpi_request_cancelled request=1'
    gives '0 2 103 1 0 1 2' '1 3 104 0 0 1'
    grep 'lost 1 mpi_isend events that were cancelled' notes
}

@test "a join follows its team's exits, which are plain unless every thread has them" {
    team='1 1 thread_fork model=openmp threads=2
        2 1 enter region=par
        2 2 enter region=par
        3 1 leave region=par
        3 1 thread_join model=openmp
        3 2 leave region=par'
    trace 2 <<<"$team"
    gives '1 1 106' '1 2 101 par' '2 2 101 par' '1 3 110' '2 3 110' '1 3 107'
    trace 3 <<<"$team"
    gives '1 1 106' '1 2 101 par' '2 2 101 par' '1 3 102' '2 3 102' '1 3 107'
    grep 'lost 2 teams of leave events' notes
}

@test "a reduction without a partner is a plain call in a merged file" {
    trace <<<'1 1 enter region=MPI_Reduce
        1 1 mpi_collective_begin
        2 1 mpi_collective_end op=reduce comm=MPI_COMM_SELF root=0 sent=4 received=4
        2 1 leave region=MPI_Reduce'
    gives '1 1 101 MPI_Reduce' '1 2 102'
    grep 'lost 1 mpi_collective_end events' notes
    [ "$(events_of out.elg | wc -l)" -eq 2 ]
    tconv -q trace.txt epik_out
    records_of epik_out | grep -x '1 2 105 0 1 4 4'
}

@test "a counter may be sampled before or after its call" {
    WITHOUT='^$' trace <<<'1 0 enter region=f
        1 0 metric metric=#0 ops=10
        2 0 metric metric=#0 ops=20
        3 0 enter region=g
        4 0 metric metric=#0 ops=40
        4 0 leave region=g
        4 0 metric metric=#0 ops=41
        4 0 leave region=f'
    gives '0 1 101 f 10' '0 3 101 g 20' '0 4 102 40' '0 4 102 41'
    grep 'lost 1 metric values' notes
}

@test "a receive gets its length when it precedes its send, in the order of posting" {
    trace <<<'1 0 mpi_irecv_request request=1
        2 0 mpi_irecv_request request=2
        3 0 mpi_irecv sender=1 comm=w tag=1 bytes=22 request=2
        4 0 mpi_irecv sender=1 comm=w tag=1 bytes=11 request=1
        5 0 mpi_recv sender=1 comm=w tag=9 bytes=0
        6 1 mpi_send receiver=0 comm=w tag=1 bytes=11
        7 1 mpi_send receiver=0 comm=w tag=1 bytes=22'
    tconv -q trace.txt epik_out
    tconv epik_out 2>notes | grep -v '^#' | cut -f1-4,6- | diff <(events_of trace.txt | cut -f1-4,6-) -
    grep 'found no send for 1 receives' notes
}

@test "so it does if its request stays open across thousands of later receives" {
    seq 2 5000 | awk '
        BEGIN { print 1, 0, "mpi_irecv_request request=1\n1 1 mpi_send receiver=0 comm=w tag=1 bytes=1" }
        { print $1, 0, "mpi_recv sender=1 comm=w tag=1 bytes=" $1
          print $1, 1, "mpi_send receiver=0 comm=w tag=1 bytes=" $1 }
        END { print 6000, 0, "mpi_irecv sender=1 comm=w tag=1 bytes=1 request=1" }' | trace
    tconv -q trace.txt epik_out
    events_of epik_out | cut -f1-3,7 | cmp <(events_of trace.txt | cut -f1-3,7) -
}

@test "one stream looks ahead for the sends of its receives" {
    {
        small_definitions 09
        record 27 $ZERO 01 $ONE
        record 29 $ZERO $ZERO
        record 13
        record 104 $ZERO $SECOND $ZERO $ZERO $ZERO
        record 104 $ZERO $SECOND $ZERO $ZERO $ONE
        record 104 $ZERO $SECOND $ZERO $ZERO $ZERO
        record 103 $ZERO $TWO_SECONDS $ZERO $ZERO $ZERO 00000007
        record 103 $ZERO $TWO_SECONDS $ZERO $ZERO $ZERO $NONE
    } >early.elg
    [ "$(tconv early.elg 2>notes | grep -w mpi_recv | cut -f7 | xargs)" = \
        'bytes=7 bytes=0 bytes=4294967295' ]
    grep 'found no send for 1 receives' notes
}

@test "a backlog with a tag for each message comes back from both shapes in any memory" {
    seq 30000 | awk '{
        print $1, 1, "mpi_send receiver=0 comm=w tag=" $1 " bytes=" $1
        print 70000 - $1, 0, "mpi_recv sender=1 comm=w tag=" $1 " bytes=" $1 }' | sort -n | trace
    events_of trace.txt | cut -f1-3,6- >want
    for output in out.elg epik_out; do
        tconv -q --memory 1M trace.txt $output
        tconv --memory 1M --no-header $output | cut -f1-3,6- | cmp want -
    done
}

@test "long names and large groups go into continuation records" {
    for length in 249 250 504 505 70000; do
        printf '0\t0\t%s\tregion=%0*d\n' enter $length 7 leave $length 7
    done >trace.txt
    tconv trace.txt out.elg 2>&1 | grep 'lost 1 ends of strings'
    [ "$(records_of out.elg | awk '$3 == 101 { printf "%d ", length($4) }')" = '249 250 504 505 65274 ' ]

    members() { seq -f 'member=%g' "$@" | paste -s; }
    {
        printf '#tracekit 1\n#clock\tresolution=1\toffset=0\n'
        seq -f $'#location\tid=%g\tname=t\ttype=cpu_thread' 0 2099
        printf '#group\tid=0\tname=a\ttype=comm_locations\tparadigm=mpi\t%s\n' "$(members 0 2099)"
        printf '#group\tid=1\tname=b\ttype=comm_group\tparadigm=mpi\t%s\n' "$(members 1 2099)"
        printf '#comm\tid=0\tname=c\tgroup=b\n0\t1\tmpi_send\treceiver=2098\tcomm=c\ttag=0\tbytes=0\n#eof\n'
    } >wide.txt
    for output in wide.elg epik_wide; do
        tconv -q wide.txt $output
        tconv -q $output >back.txt
        grep -qF "paradigm=mpi	$(members 1 2099)" back.txt
        grep -q 'receiver=2098' back.txt
    done
}

@test "old versions, call sites and the records of the measurement system are read" {
    {
        small_definitions 00
        record 11 $ZERO $ONE 01
        record 15 $ZERO $NONE $ONE $ZERO $NONE
        record 13
        record 111 $ZERO $SECOND $ZERO
        record 203 $ZERO $SECOND
        record 204 $ZERO $SECOND
        record 130 $ZERO $SECOND $ONE
        record 199 $ZERO $SECOND
        record 102 $ZERO $TWO_SECONDS
        record 102 $ZERO $TWO_SECONDS
    } >old.elg
    tconv --no-header old.elg 2>notes | tr '\t' ' ' | diff - <(printf '%s\n' \
        '1.000000000 0 enter region=f @tracekit::epilog::csid=0' '1.000000000 0 enter region=TRACING' \
        '1.000000000 0 leave region=TRACING' '2.000000000 0 leave region=f')
    diff notes <(printf 'tconv: lost 1 %s\n' 'ALOCK records' 'EXIT records without an enter' \
        'type 199 records')
    tconv -q old.elg new.elg
    records_of new.elg | grep -x '0 1000000000 111 0'
}

@test "a merged file out of time order is sorted from a pipe, and says so" {
    {
        small_definitions 09
        record 7 $ONE $ZERO $ZERO $ONE $ZERO
        record 13
        record 101 $ONE $TWO_SECONDS $ZERO
        record 101 $ZERO $SECOND $ZERO
    } >grouped.elg
    fails_with 'pass the file through a pipe' tconv grouped.elg
    [ "$(gzip -c grouped.elg | tconv --no-header | cut -f2 | xargs)" = '0 1' ]
    tconv grouped.elg out/t.otf2
}

@test "a damaged record is an error that names its place" {
    { small_definitions 09 && record 13; } >start
    { cat start && record 101 $ZERO $SECOND; } >bad.elg
    fails_with 'bad.elg: byte 110: ENTER record has 12 bytes' tconv -t null bad.elg
    { cat start && record 101 $ZERO 7ff8000000000000 $ZERO; } >bad.elg
    fails_with 'out of range' tconv -t null bad.elg
    { small_definitions 09 && record 27 $ZERO 00 $NONE && record 13; } >bad.elg
    fails_with 'MPI_GROUP record needs' tconv -t null bad.elg
}

@test "a merged file that is cut anywhere is an error" {
    needs_shared
    input=$RECORDED/mpi-p2p/p2p.elg
    size=$(wc -c <"$input")
    for length in 8 10 20 5000 $((size - 5000)) $((size - 14)) $((size - 1)); do
        head -c "$length" "$input" >cut.elg
        fails_with 'the file ends' tconv cut.elg out.txt
        fails_with 'the file ends' tconv -o out.txt < <(gzip -c cut.elg)
    done
    head -c $((size - 14)) "$input" >cut.elg
    fails_with 'after 551 events; its NUM_EVENTS record announces 552' tconv cut.elg out.txt
    [ ! -e out.txt ]
}

@test "a directory with a member that is cut or missing is an error" {
    needs_shared
    damaged() {
        rm -rf epik_cut
        cp -r --no-preserve=mode "$RECORDED/mpi-coll/epik_coll" epik_cut
        "${@:2}"
        fails_with "$1" tconv epik_cut out.txt
    }
    damaged 'ELG/00003: byte' truncate -s -3 epik_cut/ELG/00003
    damaged 'epik.map announces' truncate -s -10 epik_cut/ELG/00003
    damaged 'ELG/00007: cannot open' rm epik_cut/ELG/00007
    damaged 'epik.map: cannot open' rm epik_cut/epik.map
    damaged 'section of rank 0' truncate -s 10 epik_cut/epik.map
    damaged 'without having defined a location' truncate -s 10 epik_cut/epik.esd

    tconv "$RECORDED/mpi-coll/epik_coll" epik_own
    truncate -s -14 epik_own/ELG/00001
    fails_with 'epik.map announces' tconv epik_own out.txt
}

@test "--force replaces a directory's own files and no others" {
    trace <<<'1 0 enter region=f
        2 0 leave region=f'
    tconv -q trace.txt epik_out
    touch epik_out/{epik.log,ELG/00009}
    fails_with 'force' tconv trace.txt epik_out
    tconv -q --force trace.txt epik_out/
    [ "$(cd epik_out && echo ELG/* epik.*)" = 'ELG/00000 ELG/00001 epik.esd epik.log epik.map' ]
    tconv trace.txt -t epik other 2>&1 | grep 'starts with epik_'
    fails_with 'cannot go to a pipe' tconv trace.txt -t epik
}
