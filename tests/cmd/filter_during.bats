load common
load calls

# Rank 0 makes step N from 10N to 10N+4, and rank 1 two seconds later. Location 2 makes none.
steps() {
    for n in 1 2 3 4; do
        trace <<END
${n}0 0 enter region=${1:-step}
${n}1 0 enter region=${1:-step}
${n}1 0 leave region=${1:-step}
${n}2 1 enter region=${1:-step}
${n}3 2 enter region=other
${n}4 0 leave region=${1:-step}
${n}6 1 leave region=${1:-step}
${n}8 2 leave region=other
END
    done >in.txt
}

# span ARGUMENT...: the first and the last time of the output, in whole seconds.
span() {
    events in.txt "$@" | sed -n '1p; $p' | cut -d' ' -f1 | cut -d. -f1 | paste -sd-
}

@test "the window runs from the first enter of call N to the last leave of call M" {
    steps
    gives in.txt --during step:2 <<'END'
20 0 enter step
21 0 enter step
21 0 leave step
22 1 enter step
23 2 enter other
24 0 leave step
26 1 leave step
26.000000001 2 leave other
END
    [ "$(span --during step:2-3)" = 20-36 ]
    [ "$(span --during 'st*:3-')" = 30-46 ]
    [ "$(span --during step)" = 10-46 ]
}

@test "the window is the same for any selection of locations, and from a pipe" {
    steps
    gives in.txt --during step:2 --locations 2 <<<$'23 2 enter other\n26.000000001 2 leave other'
    tconv in.txt | tfilter -q --during step:2-3 | cmp - <(tfilter -q in.txt --during step:2-3)
}

@test "--time takes its percent from the whole trace" {
    steps
    [ "$(span --during step:2-4 --time :50%)" = 20-24 ]
}

@test "two windows without common events make no false claim about the trace's extent" {
    steps
    fails_with 'no events are left' tfilter in.txt --during step:1 --time 90%: -o out.txt
    awk 'BEGIN { for (n = 1; n <= 9000; n++) print n, "0 enter region=step\n" n, "0 leave region=step" }' |
        trace >long.txt
    fails_with 'no events are left' tfilter long.txt --during step:4500- --time :1s -o out.txt
}

@test "a name may hold colons" {
    steps 'ns::for~@a.c:3'
    [ "$(span --during 'ns::for @a.c:3')" = 10-46 ]
    [ "$(span --during 'ns::for @a.c:3:3')" = 30-36 ]
}

@test "a call that never ends lasts to the end of the trace" {
    steps
    sed -i '/^44/d' in.txt
    [ "$(span --during step:4)" = 40-48 ]
}

@test "calling contexts count as calls" {
    in_contexts >in.txt <<'END'
0 enter main unwind=2
2 sample b unwind=3
4 sample main unwind=1
6 sample x unwind=3
7 sample x unwind=0
8 sample main unwind=1
12 leave main
END
    [ "$(span --during a:2)" = 6-9 ]
    tfilter -q in.txt --during a:2 | tcheck
}

@test "calls that are not there are named" {
    steps
    fails_with "no region matches 'stop'" tfilter in.txt --during stop:1
    fails_with 'no region has this name, and it does not end in :N' tfilter in.txt --during step:x
    fails_with 'calls count from 1' tfilter in.txt --during step:0
    fails_with 'the last call comes before the first' tfilter in.txt --during step:3-2
    fails_with 'the last call in in.txt is number 4' tfilter in.txt --during step:5
    run -0 tfilter in.txt --during step:3-9 -t null
    [[ $output == *'the last call is number 4'* ]]
}

@test "a real trace gives a valid window with those calls" {
    needs_shared
    in=$TRACES/public/otf2/pingpong-papi/traces.otf2
    sends() {
        otf2-print -L 0 "$1" | awk '$1 == "ENTER" && $5 == "\"MPI_Send\"" { print $3 }'
    }
    tfilter -q "$in" --during MPI_Send:3-5 -o out/traces.otf2
    valid out/traces.otf2
    [ "$(sends out/traces.otf2 | head -n 3)" = "$(sends "$in" | sed -n 3,5p)" ]
}

@test "--per-location keeps each location's own calls, and the common window of the others" {
    steps
    gives in.txt --during step:2 --per-location <<'END'
20 0 enter step
21 0 enter step
21 0 leave step
22 1 enter step
23 2 enter other
24 0 leave step
26 1 leave step
26.000000001 2 leave other
END
    fails_with '--per-location needs --during' tfilter in.txt --per-location
}

@test "--per-location parts calls that touch, and divides a counter at each location's own edges" {
    trace >in.txt <<'END'
#tracekit 1
#clock resolution=1 offset=0
#location id=0 name=a type=cpu_thread
#location id=1 name=b type=cpu_thread
#region id=0 name=main
#region id=1 name=step
#metric_member id=0 name=flops mode=accumulated_last value_type=uint64
#metric_class id=0 occurrence=asynchronous member=flops
#events order=time unit=seconds locations=0,1
END
    for l in 0 1; do
        printf '%s\n' "0 $l enter region=main" "0 $l metric metric=#0 flops=0"
        for n in 1 2 3 4; do
            printf '%s\n' "$((n * (l * 9 + 1))) $l enter region=step" "$(((n + 1) * (l * 9 + 1))) $l leave region=step"
        done
        printf '%s\n' "100 $l metric metric=#0 flops=1000" "100 $l leave region=main"
    done | sort -s -n -k1,1 | trace >>in.txt
    echo '#eof' >>in.txt
    events in.txt --during step:2 --per-location | sed 's/metric=#0 //' | diff -u - <(printf '%s\n' \
        '2 0 metric flops=0' '2 0 enter main' '2 0 enter step' '3 0 leave step' '3 0 metric flops=10' '3 0 leave main' \
        '20 1 metric flops=0' '20 1 enter main' '20 1 enter step' '30 1 leave step' '30 1 metric flops=100' '30 1 leave main')
}

@test "--per-location gives each rank of a real trace its calls, from any format" {
    needs_shared
    for job in pingpong-papi:MPI_Send partdiff-hybrid:MPI_Allreduce; do
        in=$TRACES/public/otf2/${job%:*} region=${job#*:}
        calls() {
            otf2-print "$1"/*.otf2 | awk -v name="\"$region\"" -v from="$2" -v to="$3" '
                $1 == "ENTER" && $5 == name && ++n[$2] >= from && n[$2] <= to { print $2, $3 }'
        }
        tfilter -q "$in" --during "$region:3-5" --per-location --force -o out/traces.otf2
        valid out/traces.otf2
        calls "$in" 3 5 >want
        [ "$(wc -l <want)" -ge 6 ]
        calls out 1 99 | diff -u want -
        tconv -q "$in" -t trk | tfilter -q --during "$region:3-5" --per-location --no-header |
            cmp - <(tfilter -q "$in" --during "$region:3-5" --per-location --no-header)
    done
}
