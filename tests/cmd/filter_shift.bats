load common
load calls

# A clock of milliseconds that starts at tick 5000. Events come at 6000 and later.
sample() {
    trace <<'END' | tconv -q -o in/traces.otf2
#tracekit 1
#clock resolution=1000 offset=5000 date=1700000000000000000
#location id=0 name=thread type=cpu_thread
#region id=0 name=main
#marker_class id=0 group=g category=c severity=none
#marker time=0.5 duration=2000 class=#0 scope=global text=early
#marker time=3 duration=1000 class=#0 scope=global text=late
#events order=time unit=seconds locations=0
1 0 enter region=main
2 0 buffer_flush stop=2.5
4 0 leave region=main
#eof
END
}

# ticks ARGUMENT...: the offset and all times of events in the output, as libotf2 reads them.
ticks() {
    rm -rf out
    tfilter -q in "$@" -o out/traces.otf2
    otf2-print -A out/traces.otf2 |
        grep -oP '(Offset: |Stop Time: |^(ENTER|LEAVE|BUFFER_FLUSH) +0 +)\K[0-9]+' | paste -sd' '
}

# header FIELD: its values in the output's definitions.
header() {
    tconv out | grep -oP "^#(clock|marker)\t.*?\b$1=\K[0-9.]+" | paste -sd' '
}

@test "--shift moves the events, the start, the date and the markers" {
    sample
    [ "$(ticks --shift 1.5s)" = '6500 7500 8500 9000 10500' ]
    [ "$(header date)" = 1700000001500000000 ]
    [ "$(header time)" = '0.500 3.000' ]
    [ "$(ticks --shift -5s)" = '0 1000 2000 2500 4000' ]
    [ "$(header date)" = 1699999995000000000 ]
    tcheck --strict out
}

@test "--rebase makes the first event tick 0, and keeps its date" {
    sample
    [ "$(ticks --rebase)" = '0 0 1000 1500 3000' ]
    [ "$(header date)" = 1700000001000000000 ]
    [ "$(header time)" = '0.000 2.000' ]
    [ "$(header duration)" = '1500 1000' ]
    [ "$(ticks --rebase --shift +1s)" = '1000 1000 2000 2500 4000' ]
}

@test "--rebase goes by what the other filters leave, also from a pipe" {
    sample
    [ "$(ticks --time 3s: --rebase)" = '0 0 1000' ]
    tconv in | tfilter -q --time 3s: --rebase | cmp - <(tconv out)
}

@test "a time outside 64 bits is refused" {
    sample
    fails_with "--shift -6s moves the trace's start at tick 5000 below tick 0" tfilter in --shift -6s
    fails_with 'moves the event at tick 9000 past the last tick' \
        tfilter in --shift 18446744073709542.615s -o out/traces.otf2
    fails_with 'more ticks than 64 bits hold' tfilter in --shift 1e30s
    fails_with "--shift 'soon': expected a time" tfilter in --shift soon
    [ ! -e out ]
}

@test "timestamps past 2^53 come back exactly" {
    needs_shared
    in=$TRACES/public/otf2/cloverleaf-openacc
    tfilter -q "$in" --shift 1234.5s -o later.trk
    tfilter -q later.trk --shift -1234.5s | cmp - <(tconv -q "$in")
    run ! cmp -s <(tconv later.trk | head -n 2) <(tconv -q "$in" | head -n 2)
}
