#!/usr/bin/env bats
# Reading Paraver. No other reader is at hand, so awk counts the files and otf2-print the results.

load common

HYBRID=$DATA/paraver/hybrid.prv

# trace DURATION TASKS LINE...: writes t.prv, with the sample's names.
trace() {
    printf '%s\n' "#Paraver (01/02/26 at 03:04):$1:1:1:$2" "${@:3}" >t.prv
    cp "$DATA/paraver/hybrid.pcf" t.pcf
}

# The events of a trace as "TICK LOCATION KIND FIELD...", and its remarks in the file "remarks".
events() {
    tconv "$@" 2>remarks | awk '!/^#/ { sub(/^[0.]*/, "", $1); $1 += 0; print }'
}

# Calls by name, messages and bytes, from the .pcf file and the records.
count_paraver() {
    gzip -dcf "$2" | awk -F: '
        FILENAME != "-" {
            split($0, word, " ")
            if (word[2] ~ /^5000000[1-5]$/) mpi = 1
            else if (word[1] == "EVENT_TYPE") mpi = 0
            else if (mpi && word[2] ~ /^MPI_/) name[word[1]] = word[2]
        }
        $1 == 2 {
            for (i = 7; i < NF; i += 2) {
                if ($(i + 1) == 0) continue
                if ($i ~ /^5000000[1-5]$/) calls[name[$(i + 1)]]++
                if ($i == 60000018) calls["parallel"]++
                if ($i == 60000019) calls["user"]++
                if ($i == 60000006 && $(i + 1) == 3) calls["omp_set_lock"]++
                if ($i == 60000006 && $(i + 1) == 5) calls["omp_unset_lock"]++
            }
        }
        $1 == 3 { messages++; bytes += $14 }
        END {
            for (call in calls) print call, calls[call]
            printf "sent %d %.0f\nreceived %d %.0f\n", messages, bytes, messages, bytes
        }' "$1" - | sort
}

count_otf2() {
    otf2-print -Werror "$1" | awk '
        $1 == "ENTER" {
            split($0, part, "\"")
            if (part[2] ~ /^(MPI|omp)_/) calls[part[2]]++
            else if (part[2] ~ /omp parallel/) calls["parallel"]++
            else if (part[2] ~ /\.c\)$/) calls["user"]++
        }
        $1 ~ /^MPI_(SEND|I?RECV)$/ {
            sent = $1 == "MPI_SEND"
            sub(/.*Length: /, "")
            messages[sent]++
            bytes[sent] += $0
        }
        END {
            for (call in calls) print call, calls[call]
            printf "sent %d %.0f\nreceived %d %.0f\n", messages[1], bytes[1], messages[0], bytes[0]
        }'
}

@test "calls, messages and bytes of the real traces are those that awk counts" {
    needs_shared
    local file name
    for file in epoch_4proc.prv.gz lulesh-cut.prv.gz omp4.prv.gz qsort_beo3.prv; do
        name=${file%%.*}
        tconv -q "$TRACES/public/paraver/$file" "$name/traces.otf2"
        tcheck --strict "$name"
        count_paraver "$TRACES/public/paraver/$name.pcf" "$TRACES/public/paraver/$file" >want
        grep -qE '^(MPI_|omp_)' want
        count_otf2 "$name/traces.otf2" | sort | diff -u want -
    done
}

@test "each message of the real traces keeps its two times, and each counter its sum" {
    needs_shared
    local file=$TRACES/public/paraver/lulesh-cut.prv.gz
    gzip -dc "$file" | awk -F: '$1 == 3 { print $4 - 1, $10 - 1, $6, $13, $14 }' | sort >want
    tconv -q "$file" | awk -F'\t' '
        { time = $1; sub(/\./, "", time); sub(/^0*/, "", time); split($4, peer, "="); split($7, bytes, "=") }
        $3 == "mpi_send" { key = $2 " " peer[2] " " $5 $6; sends[key, sent[key]++] = time }
        $3 == "mpi_irecv" {
            key = peer[2] " " $2 " " $5 $6
            print peer[2], $2, sends[key, received[key]++], time, bytes[2]
        }' | sort | diff -u want -
    [ "$(wc -l <want)" -eq 484 ]

    gzip -dc "$file" | awk -F: '$1 == 2 && $3 == 1 && $4 == 3 {
        for (i = 7; i < NF; i += 2) if ($i == 42000050) sum += $(i + 1)
    } END { printf "PAPI_TOT_INS=%.0f\n", sum }' >want
    tfilter -q --locations 2 "$file" | grep -o 'PAPI_TOT_INS=[0-9]*' | tail -n 1 | diff want -
}

@test "tanalyze finds the waits of the real MPI runs" {
    needs_shared
    tanalyze -q "$TRACES/public/paraver/lulesh-cut.prv.gz" >report
    grep -F '6.3%  Wait at N x N' report
    tanalyze -q --threshold 0 "$TRACES/public/paraver/epoch_4proc.prv.gz" >report
    grep -F 'Late sender' report
}

@test "the sample's waits have the lengths that its times give" {
    tanalyze -q -t tsv "$HYBRID" >table
    grep -P '^mpi_latesender\t.*/MPI_Recv\t1\t0\t6e-08$' table
    grep -P '^mpi_latesender\t.*/MPI_Wait\t1\t0\t8e-08$' table
    grep -P '^mpi_latebroadcast\t.*\t1\t0\t5e-08$' table
    grep -P '^omp_ibarrier_wait\t.*\t0\t1\t1e-07$' table
    grep -P '^omp_lock_contention_api\t.*\t0\t1\t5e-08$' table
}

@test "the sample becomes the records of Score-P" {
    events "$HYBRID" >got
    grep -vxFf got <<'EOF' >missing || true
10 1 enter region=exchange_all_boundaries
30 1 mpi_irecv_request request=2
40 1 enter region=MPI_Recv @Caller at level 1=relax
100 0 mpi_send receiver=1 comm=MPI_COMM_WORLD tag=7 bytes=64
120 1 mpi_recv sender=0 comm=MPI_COMM_WORLD tag=7 bytes=64
230 1 mpi_irecv sender=0 comm=MPI_COMM_WORLD tag=8 bytes=4096 request=2
320 1 mpi_collective_end op=bcast comm=Comm 2 root=1 sent=0 received=8
400 0 thread_fork model=openmp threads=2
420 4294967296 enter region=!$omp parallel @relax
510 4294967296 thread_acquire_lock model=openmp lock=1 order=2
650 1 leave region=assemble
650 1 enter region=write the results @Residual=-5
660 1 metric metric=#2 Absolute PAPI_TOT_INS=77
660 1 parameter_int parameter=Residual value=6
800 0 metric metric=#1 PAPI_TOT_INS=7000
1000 0 metric metric=#0 PAPI_TOT_INS=10000
EOF
    diff /dev/null missing
    [ "$(cat remarks)" = 'tconv: lost 1 state records, in favour of the calls' ]
    tconv -q "$HYBRID" | grep -P '^#location_group\tid=1\tname=MPI Rank 1\ttype=process\tnode=beta$'
    tcheck -q --strict "$HYBRID"
    tconv -q "$HYBRID" out/traces.otf2
    otf2-print --silent -Werror out/traces.otf2
}

@test "each filter leaves a sound trace" {
    local options
    for options in '--time 105ns:515ns' '--ranks 1' '--threads 0' '--drop-region MPI_Irecv' \
        '--max-depth 2' '--min-duration 50ns' '--drop p2p' '--anonymize'; do
        # shellcheck disable=SC2086 # an option and its value
        tfilter -q $options "$HYBRID" >cut.txt
        grep -q enter cut.txt
        tcheck cut.txt
    done
}

@test "the order of lines, line ends, compression, a folder and a bundle change nothing" {
    tconv -q "$HYBRID" | sed 's/request=.*//' >want
    mkdir run
    sed 's/$/\r/' "$DATA/paraver/hybrid.pcf" >run/t.pcf
    cp "$DATA/paraver/hybrid.row" run/t.row
    {
        printf '\xef\xbb\xbf'
        sed 3q "$HYBRID"
        sed 1,3d "$HYBRID" | sort -s -t: -k4,5r
        echo
    } | sed 's/$/\r/' | gzip >run/t.prv.gz
    tar cf run.tar run
    tconv -q run | sed 's/request=.*//' | diff want -
    tconv -q run.tar | sed 's/request=.*//' | diff want -
}

@test "without the .pcf file, MPI still has names, and a note says so" {
    events <"$HYBRID" >got
    grep -x '250 1 enter region=MPI_Bcast' got
    grep -x '10 1 enter region=Type 60000019 1' got
    grep -F 'standard input: no .pcf file' remarks
}

@test "the output is the same with any memory and threads" {
    awk -v ranks=8 -v steps=400 -f "$ROOT/tests/bench/gen_paraver.awk" >t.prv
    tconv -q -j1 t.prv >want
    [ "$(grep -c 'mpi_collective_end.*root=3' want)" -eq 400 ]
    tconv -q -j3 --memory 1M t.prv | cmp want -
    tcheck --strict want
}

@test "the header's unit is the clock's" {
    local unit
    for unit in :1000000 _us:1000000 _ms:1000 _ns:1000000000; do
        trace "5${unit%:*}" '1(1:1)' 2:1:1:1:1:5:2000:1
        tconv t.prv | grep -P "^#clock\tresolution=${unit#*:}\t"
    done
}

@test "a message that overtakes another keeps its partner" {
    trace 60_ns '2(1:1,1:1)' 3:1:1:1:1:10:10:1:1:2:1:50:60:100:7 3:1:1:1:1:20:20:1:1:2:1:30:40:200:7
    events t.prv >got
    grep -x '10 0 mpi_send receiver=1 comm=MPI_COMM_WORLD copy 1 tag=7 bytes=100' got
    grep -x '20 0 mpi_send receiver=1 comm=MPI_COMM_WORLD tag=7 bytes=200' got
    tcheck --strict t.prv
}

@test "the ends of messages stay in their calls when all have one time" {
    trace 5_ns '1(1:1)' 2:1:1:1:1:1:50000001:2 3:1:1:1:1:5:5:1:1:1:1:1:5:8:0 \
        2:1:1:1:1:5:50000001:0 2:1:1:1:1:5:50000001:1 2:1:1:1:1:5:50000001:0
    [ "$(events t.prv | cut -d ' ' -f 3 | xargs)" = \
        'enter enter mpi_recv leave enter mpi_send leave leave' ]
}

@test "a cut inside a collective does not shift the later ones" {
    local barrier=50000002:8:50100004:1
    trace 60_ns '2(1:1,1:1),1' c:1:1:2:1:2 "2:1:1:2:1:5:$barrier" 2:1:1:1:1:10:50000002:0 \
        2:1:1:2:1:10:50000002:0 "2:1:1:1:1:20:$barrier" "2:1:1:2:1:30:$barrier" \
        2:1:1:1:1:40:50000002:0 2:1:1:2:1:40:50000002:0 "2:1:1:1:1:50:$barrier" 2:1:1:1:1:60:2000:1
    [ "$(events t.prv | awk '$3 == "mpi_collective_begin" { print $1 }' | xargs)" = '20 30' ]
    grep -F 'lost 2 collectives' remarks
    grep -F 'lost 1 exits from calls that were never entered' remarks
    grep -F 'lost 1 exits from calls, which now end' remarks
    tcheck -q --strict t.prv
}

@test "a call that outlasts its caller is split" {
    trace 4_ns '1(1:1)' 2:1:1:1:1:1:1000:1 2:1:1:1:1:2:60000019:2 2:1:1:1:1:3:1000:0 2:1:1:1:1:4:60000019:0
    events t.prv | grep '^3 ' | diff - <(printf '3 0 %s\n' 'leave region=solve' \
        'leave region=assemble' 'enter region=solve')
    grep -F 'lost 1 calls that outlast' remarks
}

@test "states are calls in a trace that has no others" {
    trace 9_ns '1(1:1)' 1:1:1:1:1:1:4:1 1:1:1:1:1:4:9:0
    events t.prv | diff - <(printf '%s\n' '1 0 enter region=Running' '4 0 leave region=Running' \
        '4 0 enter region=Idle' '9 0 leave region=Idle')
    [ ! -s remarks ]
}

@test "records that make no sense still give a sound trace, in which each message has its partner" {
    local seed
    cp "$DATA/paraver/hybrid.pcf" t.pcf
    for seed in 1 2 3 4 5 21; do
        awk -v seed="$seed" -f "$ROOT/tests/cmd/random_paraver.awk" >t.prv
        tcheck -q --strict t.prv
    done
}

@test "a bad line is named, and --salvage goes on behind it" {
    local line text
    tconv -q "$HYBRID" | grep -v '^#' >want
    cp "$DATA/paraver/hybrid.pcf" t.pcf
    while IFS='|' read -r line text; do
        sed "9i $line" "$HYBRID" >t.prv
        fails_with "t.prv: line 9: $text" tconv t.prv
        tconv -q --salvage t.prv | grep -v '^#' | diff want -
    done <<'EOF'
hello|the line starts with 'hello'
2:1:1:1:1:5x:1:1|field 6 is '5x'
2:1:1:1:1:-5:1:1|field 6 is '-5'
2:1:1:1:1:5:1:18446744073709551616|field 8 is '18446744073709551616'
2:1:1:1:1:5:1|an event record has 6 fields and then pairs
2:1:2:1:1:5:1:1|the record names application 2, but the header declares 1
2:1:1:0:1:5:1:1|the record names task 0
2:1:1:2:2:5:1:1|the record names thread 2
1:1:1:1:1:5:4:1|the state ends at 4
3:1:1:1:1:5:5|a message record has 15 fields, but this one has 7
3:1:1:1:1:5:5:1:1:2:1:5:5:1:4294967296|the tag 4294967296
c:1:3:2:1|a communicator has
EOF
}

@test "a bad header or .pcf file is named" {
    trace 5_s '1(1:1)'
    fails_with "line 1: column 31 of the header has '_s:1:1:1(1:1)' in place of the unit" tconv t.prv
    trace 5 '2(1:1)'
    fails_with 'in place of the threads of a task' tconv t.prv
    trace 5 '1(1:1)' 2:1:1:1:1:5:1:1
    printf 'EVENT_TYPE\n9 x\n' >t.pcf
    fails_with "t.pcf: line 2: found '9 x'" tconv t.prv
    tr '\n' '\r' <"$DATA/paraver/hybrid.pcf" >t.pcf
    fails_with 't.pcf: line 1: found a carriage return' tconv t.prv
}

@test "a file that is cut short is an error, and what is salvaged of it is sound" {
    local size
    cp "$DATA/paraver/hybrid.pcf" t.pcf
    for size in 30 60 $(seq 130 97 1250); do
        head -c "$size" "$HYBRID" >t.prv
        fails_with 't.prv: line ' tconv t.prv
        [ "$size" -lt 130 ] || tconv -q --salvage t.prv | tcheck
    done
    sed 30q "$HYBRID" >t.prv
    fails_with 'line 30: the records end at 440ns, but the header declares 1us; the file is cut' tconv t.prv
    gzip <"$HYBRID" | head -c 300 >t.prv.gz
    fails_with t.prv.gz tconv t.prv.gz

    head -c -1 "$HYBRID" >t.prv
    tconv -q t.prv | tcheck
    trace 9_ns '1(1:1)' 2:1:1:1:1:5:2000:1
    events t.prv | grep parameter_int
    grep -F 'the records end at 5ns, but the header declares 9ns' remarks
}

@test "limits" {
    trace 5 '1(8388609:1)'
    fails_with 'more threads than the limit of 8388608' tconv t.prv
    trace 5 '1(8388608:1)' 2:1:1:1:8388608:5:2000:1
    [ "$(tconv t.prv | grep -c '^#location\s')" -eq 2 ]

    trace 5 '1(1:1)' "2:1:1:1:1:5$(printf ':2000:%d' $(seq 4096))"
    [ "$(events t.prv | wc -l)" -eq 4096 ]
    sed -i '2s/$/:2000:0/' t.prv
    fails_with 'line 2: the line has more fields than the limit' tconv t.prv

    trace 5 '1(1:1)' "2:1:1:1:1:5$(printf ':%d:1' $(seq 42000001 42000256))"
    tconv t.prv out/traces.otf2 2>remarks
    grep -F 'lost 1 readings of counters beyond the 255' remarks
    printf 'STATES\n1 %65537s\n' x | tr ' ' x | sed 's/^1x/1 x/' >t.pcf
    fails_with 't.pcf: line 2: a name is longer than the limit' tconv t.prv
}
