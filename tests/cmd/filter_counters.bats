# Metrics stay true at the edges of a window, and where their samples are removed.
load common
load filter

STEADY=$DATA/counters/steady.txt

# values ARGUMENT...: the time and the values of each sample that tfilter leaves, in one line.
values() {
    events "$@" | awk '$3 == "metric" { $1 += 0; $2 = $3 = $4 = ""; gsub(/ +/, ":"); print }' | uniq |
        paste -s -d ' '
}

@test "at an edge a total is interpolated and an amount is split" {
    [ "$(values "$STEADY" --time 11:18)" = \
        '11:CYC=1100:DELTA=0 18:CYC=1800:DELTA=700 18:CYC=1800:DELTA=0' ]
    stays_valid "$STEADY" --time 11:18
}

@test "the closing line counts the estimates that are written" {
    run -0 tfilter "$STEADY" --time 11:18 -t null
    [[ $output == *'; 5 metric values are estimates' ]]
    run -0 tfilter "$STEADY" --time 11:18 --max-depth 1 -t null
    [[ $output == *'; 3 metric values are estimates' ]]
    for options in '--time 1:19' '--time 11:18 --drop metric' '--drop-region a'; do
        read -ra words <<<"$options"
        run -0 tfilter "$STEADY" "${words[@]}" -t null
        [[ $output != *estimate* ]]
    done
}

@test "the amount of a removed sample goes to the next one that stays" {
    [ "$(values "$STEADY" --drop-region a)" = \
        '0:CYC=0:DELTA=0 10:CYC=1000:DELTA=1000 19:CYC=1900:DELTA=900 20:CYC=2000:DELTA=100' ]
}

@test "a gauge has its value from the start of a window, and a point value is not repeated" {
    cat >in.txt <<END
#metric_member name=memory mode=absolute_next
#metric_member name=size mode=absolute_point
0 0 enter main
1 0 metric memory=4000000000
2 0 metric size=7
9 0 metric memory=0
9 0 metric size=8
10 0 leave main
END
    [ "$(values in.txt --time 3s:6s)" = 3:memory=4000000000 ]
    [ "$(values in.txt --time 9.5s:)" = 9.5:memory=0 ]
}

@test "an amount is split where no call is open, and its class becomes asynchronous" {
    grep -v 'main\|^0 \|^20 ' "$STEADY" >in.txt
    run -0 tfilter in.txt --time 5:9.5 -o cut.txt
    [[ $output == *'becomes asynchronous'* ]]
    tcheck --strict cut.txt
    [ "$(values cut.txt)" = '5:CYC=500:DELTA=0 9:CYC=900:DELTA=400 9.5:CYC=950:DELTA=50' ]
}

@test "the calls of a task that has lost its events get their share" {
    { grep '^#' "$STEADY" && cat; } >in.txt <<END
0 0 omp_task_switch task=1
1 0 metric CYC=100 DELTA=100
1 0 enter a
2 0 omp_task_switch task=0
7 0 omp_task_switch task=1
9 0 metric CYC=900 DELTA=800
9 0 leave a
9 0 omp_task_complete task=1
END
    [ "$(values in.txt --drop task)" = \
        '1:CYC=100:DELTA=100 2:CYC=200:DELTA=100 7:CYC=700:DELTA=500 9:CYC=900:DELTA=200' ]
}

@test "--raw repeats the last total, but no amount" {
    [ "$(values "$STEADY" --time 11:18 --raw)" = '11:CYC=1000:DELTA=0 18:CYC=1000:DELTA=0' ]
}

@test "a trk file gives the same windows, whether or not its checkpoints have the samples" {
    tconv "$STEADY" --slab 2 -o new.trk
    for window in 0.5:5 5:9.5 11:18 19.5:; do
        tfilter -q "$STEADY" --time "$window" >want
        tfilter -q new.trk --time "$window" | diff want -
        tfilter -q "$DATA/counters/without-samples.trk" --time "$window" | diff want -
    done
    run -0 tfilter new.trk --time 19.5: -t null
    [[ $output != *'read 12 events'* ]]
}

@test "random metrics of every mode add up over adjacent windows, and when calls go" {
    for seed in $(seq "${SEEDS:-8}"); do
        python3 "$ROOT/tests/cmd/counters.py" "$seed"
    done
}

@test "a window of a real trace has a possible clock rate, and lo2s's energy stays a total" {
    needs_shared
    events "$PUBLIC/pingpong-papi" --time 10%:10.1% --ranks 0 | tr '=' ' ' |
        awk '$3 == "metric" { if (!n++) { t = $1; c = $7 } rate = $1 > t ? ($7 - c) / ($1 - t) : 0 }
             END { print rate; exit !(rate > 1e8 && rate < 5e9) }'
    events "$PUBLIC/lo2s-rome" --time 1.01:1.3 | grep -F 'PCKG[0]=' | sed 's/.*=//' >energy
    [ "$(wc -l <energy)" -gt 4 ]
    sort -c -g -u energy
}

@test "lo2s's totals stay totals in an output without the creator" {
    cat >lo2s.txt <<END
#trace creator=lo2s
#metric_member name=energy mode=accumulated_last value_type=uint64
0 0 metric energy=100
10 0 metric energy=200
20 0 metric energy=300
END
    sed 's/lo2s/other/; s/energy/steps/' lo2s.txt >other.txt
    tfilter -q lo2s.txt --anonymize -o anonymous.txt
    tconv -q lo2s.txt old/t.otf
    for in in lo2s.txt anonymous.txt old/t.otf; do
        [ "$(values "$in" --time 5:15 | sed 's/:[a-z_0-9]*=/=/g')" = '5=150 10=200 15=250' ]
    done
    tmerge -q lo2s.txt other.txt -o first.txt
    tmerge -q other.txt lo2s.txt -o second.txt
    for in in first.txt second.txt; do
        [ "$(values "$in" --time 5:15 | grep -oP '\b15:\K\S+' | sort | paste -sd,)" = \
            energy=250,steps=150 ]
    done
}
