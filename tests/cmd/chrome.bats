#!/usr/bin/env bats
# Writing Chrome JSON, as the engine of Chrome DevTools sees it, and reading our own back.

load common

ORACLE=$ROOT/tests/devtools
ENGINE=$ROOT/build/devtools/node_modules/@paulirish/trace_engine

needs_devtools() {
    { [ -d "$ENGINE" ] && command -v node >/dev/null; } || lacks "the DevTools engine, from make deps"
}

devtools() {
    node "$ORACLE/dump.mjs" "$ENGINE" "$1"
}

# shows LINE...: DevTools finds just these calls and messages in the export of the standard input.
shows() {
    tconv - out.json 2>notes
    devtools out.json | diff -u <(printf '%s\n' "$@") -
}

# events EXPRESSION: evaluates it for the events e of out.json, which has to be strict JSON.
events() {
    /usr/bin/python3 -c 'import json, sys
e = json.load(open("out.json", encoding="utf-8"), parse_constant=sys.exit)["traceEvents"]
print(eval(sys.argv[1]))' "$1"
}

@test "DevTools rebuilds the calls and messages that libotf2 reads" {
    needs_shared
    needs_devtools
    for trace in pingpong-papi cuda-openmp mpi-thread-multiple; do
        /usr/bin/python3 "$ORACLE/expect.py" "$TRACES/public/otf2/$trace/traces.otf2" | sort >want
        tconv --strict "$TRACES/public/otf2/$trace" "$trace.json"
        grep -q '^call' want
        grep -q '^message' want
        devtools "$trace.json" | sort | diff -u want -
    done
}

@test "odd names, a 200 ns call, wide location ids and a short-lived thread" {
    needs_devtools
    local name='f(int,\x20"x")\t\n\xff\\\xc3\xa9'
    tabbed "0 0 enter region=main" "1 128 enter region=$name" "1.0000002 128 leave region=$name" \
        '2 4294967296 enter region=b' '2.000000001 4294967296 leave region=b' \
        '86400 0 leave region=main' |
        shows 'call 0 0 86400000000000 0 "main"' 'call 4294967296 2000000000 1 0 "b"' \
            'call 128 1000000000 200 0 "f(int, \"x\")\t\n�\\é"'
    [ "$(events 'sorted({(x["pid"], x["tid"]) for x in e})')" = '[(1, 1), (1, 2), (2, 3)]' ]
    [ "$(tconv out.json | grep -v '^#' | cut -f2 | paste -sd' ')" = \
        '0 128 128 4294967296 4294967296 0' ]
}

@test "messages with the same envelope get an arrow each, and impossible ones none" {
    needs_devtools
    local to='receiver=1 comm=MPI_COMM_WORLD bytes=8' from='sender=0 comm=MPI_COMM_WORLD bytes=8'
    tabbed "0 0 mpi_send $to tag=7" "1 0 mpi_send $to tag=7" "2 1 mpi_recv $from tag=7" \
        "3 1 mpi_recv $from tag=7" "4 1 mpi_recv $from tag=8" "5 0 mpi_send $to tag=8" \
        "6 0 mpi_send $to tag=9" >in.txt
    shows 'message 0 0 1 2000000000' 'message 0 1000000000 1 3000000000' <in.txt
    grep 'lost 1 arrows that would end before they start' notes
    grep '1 sends or receives have no partner' notes
    run -2 tconv --strict in.txt strict.json
    [ ! -e strict.json ]
}

@test "broken nesting gives well-formed slices" {
    needs_devtools
    tabbed '0 0 enter region=a' '1 0 enter region=b' '2 0 leave region=a' '3 0 leave region=b' \
        '4 0 enter region=c' '5 0 mpi_collective_begin' '9 1 mpi_collective_begin' |
        shows 'call 0 0 2000000000 0 "a"' 'call 0 1000000000 1000000000 1 "b"' \
            'call 0 4000000000 1000000000 0 "c"'
    grep 'closed 2 calls' notes
    grep 'lost 1 leave events' notes
}

@test "calling contexts become calls, and a parent comes before a child with its times" {
    needs_devtools
    tabbed '#calling_context id=0 region=a' '#calling_context id=1 region=b parent=#0' \
        '#calling_context id=2 region=c parent=#1' '#calling_context id=3 region=d parent=#0' \
        '0 0 calling_context_sample context=#2 unwind=4 generator=-' \
        '1 0 calling_context_sample context=#3 unwind=2 generator=-' \
        '2 0 calling_context_sample context=#0 unwind=1 generator=-' |
        shows 'call 0 0 2000000000 0 "a"' 'call 0 0 1000000000 1 "b"' 'call 0 0 1000000000 2 "c"' \
            'call 0 1000000000 1000000000 1 "d"'
}

@test "a task lies on the calls that it interrupts, and is cut while it waits" {
    needs_devtools
    tabbed '0 0 enter region=main' '1 0 omp_task_switch task=1' '1 0 enter region=t' \
        '2 0 omp_task_switch task=0' '3 0 omp_task_switch task=1' '4 0 leave region=t' \
        '4 0 omp_task_complete task=1' '5 0 leave region=main' |
        shows 'call 0 0 5000000000 0 "main"' 'call 0 1000000000 1000000000 1 "t"' \
            'call 0 3000000000 1000000000 1 "t"'
    [ ! -s notes ]
}

@test "counters are apart by thread, and never NaN" {
    tabbed '#metric_member id=0 name=load value_type=double' '#metric_class id=0 member=load' \
        '0 0 metric metric=#0 value=1.5' '1 0 metric metric=#0 value=nan' \
        '2 1 metric metric=#0 value=-inf' '3 1 metric metric=#0 value=2' | tconv - out.json 2>notes
    [ "$(events '[(x["name"], x["args"]["value"]) for x in e if x["ph"] == "C"]')" = \
        "[('load (location 0)', 1.5), ('load (location 1)', 2)]" ]
    grep 'lost 2 metric values that are not finite' notes
}

@test "attributes are arguments, and markers are shown and come back" {
    tabbed '#attribute id=0 name=n type=int32' '#attribute id=1 name=x type=double' \
        '#marker_class id=0 group=g category=c severity=high' \
        '#marker time=1 duration=0 class=#0 scope=location target=0 text=here' \
        '#marker time=1 duration=500 class=#0 scope=global target=- text=long' \
        '0 0 enter region=a @n=-1 @x=nan' '2 0 leave region=a @n=2' >in.txt
    tconv in.txt out.json
    [ "$(events '[x["args"] for x in e if x["ph"] == "X"]')" = "[{'n': -1, 'x': 'nan', 'n (2)': 2}]" ]
    [ "$(events '[(x["ph"], x["name"], x["ts"]) for x in e if x["cat"] == "tracekit.marker"]')" = \
        "[('i', 'here', 1000000.0), ('b', 'long', 1000000.0), ('e', 'long', 1000000.5)]" ]
    diff <(tconv in.txt | grep '^#marker') <(tconv out.json | grep '^#marker')
}

@test "GPU streams are in their rank's process, after its threads" {
    needs_shared
    tconv "$TRACES/public/otf2/cuda-openmp" out.json
    events '"\n".join("%d %s" % (x["pid"], x["args"]["name"]) for x in e if x["name"][-5:] == "_name")' >names
    head -2 names | diff - <(printf '%s\n' '1 MPI Rank 0' '1 Master thread (location 0)')
    grep '^1 .*CUDA' names
}

@test "an export reads back with its ranks, threads, messages and counters" {
    needs_shared
    listing() {
        otf2-print -Werror "$1" | awk '/^(ENTER|LEAVE|MPI_|THREAD_|PROGRAM_)/ { $3 = ""; print }' |
            sed 's/ <[0-9]*>//g' | sort -s -k2,2
    }
    for trace in pingpong-papi mpi-thread-multiple; do
        tconv "$TRACES/public/otf2/$trace" "$trace.json"
        tconv --strict "$trace.json" "$trace/traces.otf2"
        listing "$TRACES/public/otf2/$trace/traces.otf2" >want
        grep -q '^MPI_.*SEND' want
        listing "$trace/traces.otf2" | diff -u want -
        tcheck "$trace"
    done
    values() {
        otf2-print "$1" | grep -o '"PAPI_[A-Z0-9_]*" <[0-9]*>; [A-Z0-9]*; [0-9]*' | sed 's/<.*>//' | sort
    }
    values "$TRACES/public/otf2/pingpong-papi/traces.otf2" >want
    [ "$(wc -l <want)" -eq 252 ]
    values pingpong-papi/traces.otf2 | diff -u want -
}

@test "every kind of record gives strict JSON that reads back" {
    needs_shared
    tconv -q "$TRACES"/recorded/otf2/every-record/*.otf2 out.json
    [ "$(events 'len({x["name"] for x in e if x["cat"] == "tracekit"})')" -ge 70 ]
    others() {
        tconv -q "$1" | grep -P '^\S+\t\d+\t(mpi|rma|io|parameter|comm)_' | cut -f2- |
            sed 's/\t@.*//' | grep -vP '\\x[89a-f]|\xef\xbf\xbd' | sort
    }
    export LC_ALL=C
    others "$TRACES"/recorded/otf2/every-record/*.otf2 >want
    [ -s want ]
    others out.json | diff -u want -
}

@test "the bytes depend neither on threads nor on memory" {
    needs_shared
    tconv -j1 "$TRACES/public/otf2/partdiff-hybrid" one.json
    tconv -j3 --memory 1M -t chrome "$TRACES/public/otf2/partdiff-hybrid" | cmp - one.json
    tconv one.json back.txt
    tconv -j3 --memory 1M <one.json | cmp - back.txt
}

@test "a trace without events is an empty array" {
    echo '[]' | tconv - out.json
    [ "$(events e)" = '[]' ]
}

@test "a note names the way out when a file outgrows the viewers" {
    awk 'BEGIN { for (name = "x"; length(name) < 1000000; name = name name); print "#region\tid=0\tname=" name
        for (i = 0; i < 600; i++) print i "\t0\tenter\tregion=#0" }' >in.txt
    tconv -t chrome in.txt 2>notes >/dev/null
    grep 'too much for chrome://tracing; tfilter .* --time' notes
    grep 'only 512 levels' notes
}
