#!/usr/bin/env bats
# Reading the Chrome JSON of other programs.

load common

# json EVENT...: a bare array of these objects, whose keys need no quotes, as in.json.
json() {
    printf '{%s}\n' "$@" | sed -E "s/([{,])([a-z_0-9]+):/\\1\"\\2\":/g; s/'/\"/g" | paste -sd, |
        sed 's/.*/[&]/' >in.json
}

# gives LINE...: the events of in.json, with microseconds for seconds, and less of the syntax.
gives() {
    tconv in.json out.txt 2>notes
    awk -F'\t' '!/^#/ { $1 *= 1e6; sub(/region=/, ""); gsub(/ @chrome::[^ ]*/, ""); print }' out.txt |
        diff -u <(printf '%s\n' "$@") -
}

locations() {
    awk -F'\t' '$1 == "#location" { print substr($3, 6) }' out.txt | paste -sd';'
}

@test "the public files give OTF2 with every slice, to the nanosecond" {
    needs_shared
    local total=0
    for file in "$TRACES"/public/chrome/*.json.gz; do
        tconv -q --force "$file" out/traces.otf2
        /usr/bin/python3 "$ROOT/tests/devtools/slices.py" "$file" >want
        /usr/bin/python3 "$ROOT/tests/devtools/slices.py" out/traces.otf2 | cmp want -
        total=$((total + $(wc -l <want)))
    done
    [ "$total" -eq 69790 ]
}

@test "slices nest in any order, and those that overlap get a location" {
    json "ph:'X',name:'in',ts:0,dur:2,pid:'1',tid:2" "ph:'X',name:'cross',ts:'3',dur:'4',pid:1,tid:2" \
        "ph:'X',name:'out',ts:0,dur:5,pid:1,tid:'2'" "ph:'i',name:'now',ts:4,pid:1.0,tid:2" \
        "ph:'M',name:'thread_name',pid:1,tid:2,args:{name:'main'}" ""
    gives '0 0 enter out' '0 0 enter in' '2 0 leave in' '3 1 enter cross' '4 0 enter now' \
        '4 0 leave now' '5 0 leave out' '7 1 leave cross'
    [ "$(locations)" = 'main;main (overlap 1)' ]
    [ ! -s notes ]
}

@test "begins and ends pair up, also when whole calls are out of order" {
    json "ph:'B',name:'f',ts:1,args:{n:2}" "ph:'B',name:'g',ts:1" "ph:'E',ts:2" "ph:'E',ts:2,args:{m:3}" \
        "ph:'B',name:'f',ts:0,args:{n:1}" "ph:'E',ts:1" "ph:'E',ts:3" "ph:'B',name:'open',ts:4" \
        "ph:'X',name:'running',ts:5" "ph:'X',name:'other',ts:5,dur:1,tid:1"
    gives '0 0 enter f @n=1' '1 0 leave f' '1 0 enter f @n=2 @m=3' '1 0 enter g' '2 0 leave g' \
        '2 0 leave f' '4 0 enter open' '5 0 enter running' '5 1 enter other' '6 0 leave running' \
        '6 0 leave open' '6 1 leave other'
    grep 'lost 1 ends of slices' notes
    grep '2 slices have no end' notes
}

@test "asynchronous slices pair up by id, across threads, and nest only within one" {
    json "ph:'e',cat:'net',name:'get',id:'0x1',ts:9,tid:2" "ph:'b',cat:'net',name:'get',id:'0x1',ts:0,tid:1" \
        "ph:'b',cat:'net',name:'get',id2:{local:2},ts:1" "ph:'e',cat:'net',name:'get',id2:{local:2},ts:8" \
        "ph:'n',cat:'net',name:'byte',id:2,ts:3"
    gives '0 0 enter get' '1 1 enter get' '3 1 enter byte' '3 1 leave byte' '8 1 leave get' '9 0 leave get'
    [ "$(locations)" = 'async net;async net (overlap 1)' ]
}

@test "any number of asynchronous slices may be open, and a location is used again once it is idle" {
    awk 'function event(phase, name, id, time) {
             printf "{\"ph\":\"%s\",\"name\":\"%s\",\"id\":%d,\"ts\":%d},\n", phase, name, id, time
         }
         BEGIN {
             print "["
             for (i = 0; i < 20000; i++) {
                 event("b", "request", i, i)
                 event("n", "reply", i, i + 9000)
                 event("e", "request", i, i + 17000)
             }
         }' >in.json
    tconv --strict in.json -t csv --table calls >calls.csv
    awk -F, 'NR > 1 { print $5, $2, $4 }' calls.csv | sort | uniq -c | awk '{ $1 = $1; print }' |
        diff <(printf '%s\n' '20000 reply 0 1' '20000 request 17000000 0') -
    [ "$(cut -d, -f8 calls.csv | sed 1d | sort -u | wc -l)" -eq 17000 ]
}

@test "no digit of a time is lost" {
    json "ph:'X',name:'a',ts:1712195496004644.183,dur:2e-1"
    tconv --strict in.json ns/traces.otf2
    [ "$(otf2-print ns/traces.otf2 | awk '/Region/ { print $3 }' | paste -sd' ')" = \
        '1712195496004644183 1712195496004644383' ]
    json "ph:'X',name:'a',ts:1712195496004644.183001,dur:0.000002" "ph:'i',name:'b',ts:1712195496004645"
    [ "$(tconv --strict in.json | grep -v '^#' | cut -f1 | paste -sd' ')" = \
        '0.000000000000 0.000000000002 0.000000816999 0.000000816999' ]
    json "ph:'X',name:'a',ts:-1.5,dur:3.0000001"
    gives '0 0 enter a' '3 0 leave a'
    grep 'lost 1 times, in their digits below the picosecond' notes
}

@test "counters keep integers whole, and take numbers in strings" {
    json "ph:'C',name:'mem',ts:0,args:{used:9007199254740993,load:1}" \
        "ph:'C',name:'mem',ts:1,args:{load:'0.5',used:'n/a'}" "ph:'C',name:'mem',ts:2,args:{used:'n/a'}"
    tconv in.json out/traces.otf2 2>notes
    [ "$(otf2-print -Werror out/traces.otf2 | grep -o '("mem[^)]*)' | sed 's/ <.*>//' | paste -sd' ')" = \
        '("mem used"; INT64; 9007199254740993) ("mem load"; DOUBLE; 1) ("mem load"; DOUBLE; 0.5)' ]
    grep 'lost 1 counter values' notes
}

@test "arguments of any shape become attributes" {
    json "ph:'X',name:'a',ts:0,dur:1,args:{s:'x',f:1.5,t:true,big:99999999999999999999,o:{k:[1,{},'v']}}"
    gives '0 0 enter a @s=x @f=1.5 @t=true @big=99999999999999999999 @o={"k":[1,{},"v"]}' '1 0 leave a'
}

@test "processes and threads go by sort index and then by number" {
    json "ph:'i',name:'a',ts:0,pid:10" "ph:'i',name:'b',ts:1,pid:9" "ph:'i',name:'c',ts:2,pid:'gpu'" \
        "ph:'M',name:'process_sort_index',pid:'gpu',args:{sort_index:-1}"
    [ "$(tconv in.json | awk '$3 == "enter" { print $2 }' | paste -sd' ')" = '2 1 0' ]
}

@test "what the model lacks is counted" {
    json "ph:'s',ts:0" "ph:'f',ts:1" "ph:'O',id:1,ts:1" "name:'x'" "ph:'X',name:'a',ts:0,dur:-5"
    gives '0 0 enter a' '0 0 leave a'
    for loss in '2 flow events' "1 events of the phase 'O'" '1 events without' '1 negative durations'; do
        grep "lost $loss" notes
    done
}

@test "a byte order mark, Latin-1 and an open array are read" {
    printf '\xef\xbb\xbf [\r\n{"ph":"X","name":"caf\xe9","ts":0,"dur":1},\r\n' >in.json
    gives '0 0 enter caf\xe9' '1 0 leave caf\xe9'
}

@test "bad input is named" {
    refuses() {
        printf '%s' "$2" >bad.json
        fails_with "$1" tconv bad.json
    }
    refuses 'byte 10: the file ends inside the event that starts at byte 4' '[{},{"ts":'
    refuses "ends before its last '}'" '{"traceEvents":[{}]'
    refuses 'no array "traceEvents"' '{"name":[1]}'
    refuses 'this is not JSON' '[{"ts":1,,}]'
    refuses 'this is not JSON' '[{}][{}]'
    refuses '"n":NaN' '[{"args":{"n":NaN}}]'
    refuses 'has to come before' '{"traceEvents":[],"_tracekit":[]}'
    refuses 'has to be an object' '[{},3]'
    refuses 'byte 1: the event has no "ts"' '[{"ph":"X"}]'
    refuses "\"ts\" is '1,5'" '[{"ph":"X","ts":"1,5"}]'
    refuses "\"dur\" is '1e99'" '[{"ph":"X","ts":1,"dur":1e99}]'
    refuses 'version 2, not 1' '{"_tracekit":[{"name":"tracekit","args":{"version":2}}]}'
    refuses 'no valid argument "class"' '{"_tracekit":[{"name":"node","id":"n","args":{"name":"n"}}]}'
}

@test "the threads of another producer's file declare no number of events" {
    echo '[{"ph":"X","name":"a","ts":1,"dur":2}]' >t.json
    run -0 tcheck t.json
    [ -z "$output" ]
}
