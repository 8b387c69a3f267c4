#!/usr/bin/env bats
# Another producer's JSON comes back whole, PyTorch's ranks join, and damage costs single events.

load common

# file NAME TEXT...: JSON whose keys need no quotes, and whose strings have single ones.
file() {
    printf '%s\n' "${@:2}" | sed -E "s/(^ *|[{,])([a-zA-Z_0-9]+):/\\1\"\\2\":/g; s/'/\"/g" >"$1"
}

holds() {
    /usr/bin/python3 "$ROOT/tests/devtools/events.py" "$@"
}

# survives FILE: an independent reader finds the same in it after a way through trk.
survives() {
    tconv --force --strict "$1" whole.trk
    tconv --force --strict whole.trk whole.json
    holds "$1" >want
    holds whole.json | diff -u want -
}

# query FILE EXPRESSION: evaluates it for the events e.
query() {
    /usr/bin/python3 -c 'import json, sys
e = json.load(open(sys.argv[1]), parse_constant=sys.exit)["traceEvents"]
print(eval(sys.argv[2]))' "$@"
}

# calls: the events of a text trace, with microseconds for seconds and without attributes.
calls() {
    awk -F'\t' '!/^#/ { sub(/^[a-z]*=/, "", $4); printf "%s%s %s %s", n++ ? ", " : "", $1 * 1e6, $3, $4 }'
}

kineto() {
    awk -v megabytes="$1" -f "$ROOT/tests/bench/gen_kineto.awk" >kineto.json
}

# rank NUMBER BASE TIME: a profile with one launch.
rank() {
    file "rank$1.json" "{distributedInfo:{rank:$1},baseTimeNanoseconds:$2,traceName:'t$1',traceEvents:[" \
        "{ph:'X',cat:'cuda_runtime',name:'cudaLaunchKernel',pid:9,tid:9,ts:$3,dur:2,args:{correlation:1}}," \
        "{ph:'X',cat:'kernel',name:'k$1',pid:0,tid:7,ts:$(($3 + 5)),dur:3,args:{correlation:1,grid:[1,2],n:'x'}}," \
        "{ph:'X',cat:'Trace',name:'span',pid:'Spans',tid:'Profiler',ts:$3,dur:8,args:{n:1}}," \
        "{ph:'s',cat:'ac2g',name:'ac2g',id:1,pid:9,tid:9,ts:$3}," \
        "{ph:'f',cat:'ac2g',name:'ac2g',id:1,pid:0,tid:7,ts:$(($3 + 5)),bp:'e'}]}"
}

@test "the public files keep their events, categories, arguments, flows and keys through trk" {
    needs_shared
    for name in chromium-flows clang-time-trace pytorch-ns rocprof tau-opencl; do
        survives "$TRACES/public/chrome/$name.json.gz"
        [ "$(wc -l <want)" -gt 800 ]
        [ $name = chromium-flows ] || [ -z "$(tcheck --strict whole.trk 2>&1)" ]
    done
    # Slices that do not nest get threads of their own, since Perfetto would drop them.
    tconv --strict "$TRACES/public/chrome/bazel.json.gz" bazel.trk
    tconv --strict bazel.trk bazel.json
    holds -t "$TRACES/public/chrome/bazel.json.gz" >want
    holds -t bazel.json | grep -v '(overlap [0-9]*)' | diff -u want -
    run -0 tcheck --strict "$TRACES/public/chrome/bazel.json.gz"
    [ -z "$output" ]
}

@test "types, nesting, thread times, instants, both kinds of flow and counters come back" {
    file in.json "{meta:{a:[1,{b:null}]},n:2.50,displayTimeUnit:'ms',baseTimeNanoseconds:5,traceEvents:[" \
        "{ph:'M',name:'num_cpus',pid:3,args:{number:4}},{ph:'M',name:'process_name',pid:8,args:{name:'idle'}}," \
        "{ph:'X',name:'f',cat:'a',pid:3,tid:'main',ts:1,dur:9,tts:4,tdur:2.5,cname:'good',bind_id:'0x5',flow_out:true," \
        " args:{i:-1,u:18446744073709551615,big:99999999999999999999,d:2.0,s:'1',t:true,z:null,o:{k:[[],{}]},q:'[1]'}}," \
        "{ph:'X',name:'f',cat:'b',pid:3,tid:0,ts:2,dur:1,bind_id:'0x5',flow_in:true,args:{i:'x',s:[1]}}," \
        "{ph:'B',name:'',pid:3,tid:4,ts:2,tts:10},{ph:'E',pid:3,tid:4,ts:3.000001,tts:17,args:{r:0}}," \
        "{ph:'i',name:'now',s:'g',pid:3,tid:4,ts:5},{ph:'R',name:'mark',pid:3,tid:4,ts:6}," \
        "{ph:'s',name:'n',cat:'c',id:'0xafbf7fb30669feb0',pid:3,tid:0,ts:2.5,args:{why:1}}," \
        "{ph:'t',name:'n',id:7,pid:3,tid:4,ts:3},{ph:'f',id2:{local:'x'},pid:3,tid:4,ts:9}," \
        "{ph:'b',name:'rpc',cat:'net',id:1,scope:'s',pid:3,tid:4,ts:1,args:{a:1}}," \
        "{ph:'n',name:'half',cat:'net',id:1,scope:'s',pid:3,tid:5,ts:2}," \
        "{ph:'e',name:'rpc',cat:'net',id:'0x1',scope:'s',pid:6,tid:6,ts:4}," \
        "{ph:'S',name:'open',cat:'net',id2:{local:1},pid:3,tid:4,ts:8}," \
        "{ph:'C',name:'mem',cat:'m',pid:3,ts:1,args:{used:1,free:2}},{ph:'C',name:'mem',id:2,pid:3,ts:2,args:{value:1.5}}]}"
    survives in.json
    [ "$(tconv in.json -t jsonl | grep -c '"o":{"k":\[\[\],{}\]},"q":"\[1\]"')" -eq 1 ]
}

@test "counters whose names and keys add up to the same text stay apart" {
    echo '[{"ph":"C","name":"a b","ts":0,"args":{"value":1}},{"ph":"C","name":"a","ts":1,"args":{"b":2}},
        {"ph":"C","name":"c","ts":2,"args":{"c":3,"value":4}}]' >in.json
    tconv --strict in.json -t chrome | jq -c '.traceEvents[] | [.name, .args]' |
        diff <(jq -c '.[] | [.name, .args]' in.json) -
}

@test "samples are calling contexts beside their thread, and come back" {
    file in.json "{traceEvents:[{ph:'M',name:'thread_name',pid:1,tid:2,args:{name:'js'}}," \
        "{ph:'X',name:'load',pid:1,tid:2,ts:0,dur:30,sf:'b'},{ph:'P',name:'tick',pid:1,tid:2,ts:25,sf:'c'}]," \
        "samples:[{tid:2,ts:10,sf:'b',weight:1,cpu:0},{pid:1,tid:2,ts:20,sf:'a',name:'cycles'}]," \
        "stackFrames:{b:{name:'work',category:'js',parent:'a'},a:{name:'main'},c:{name:'gc',parent:'a'}}}"
    survives in.json
    tcheck --strict in.json
    tconv --strict in.json out/traces.otf2
    [ "$(otf2-print -Werror out/traces.otf2 | sed -n 's/^CALLING_CONTEXT_SAMPLE.*Context: "\([a-z]*\).*Distance: \([0-9]\).*/\1 \2/p' |
        paste -sd' ')" = 'work 3 main 1 gc 2' ]
    file circle.json "{traceEvents:[],samples:[{ts:1,sf:1},{ts:2,sf:9},{ts:3}],stackFrames:{1:{parent:2},2:{parent:1}}}"
    tconv circle.json circle.out.json 2>notes
    grep 'lost 1 samples without a stack frame' notes
}

@test "a cut keeps categories, flows, keys, and the arguments of the calls that it cuts" {
    file in.json "{k:[1],traceEvents:[{ph:'X',name:'outer',cat:'a',pid:9,tid:9,ts:0,dur:40,args:{v:[1]}}," \
        "{ph:'X',name:'gone',pid:9,tid:9,ts:1,dur:1,args:{v:2}},{ph:'X',name:'encode',cat:'b',pid:9,tid:9,ts:10,dur:20}," \
        "{ph:'s',name:'n',cat:'c',id:1,pid:9,tid:9,ts:10},{ph:'X',name:'gemm',cat:'kernel',pid:0,tid:7,ts:15,dur:10}," \
        "{ph:'f',bp:'e',name:'n',cat:'c',id:1,pid:0,tid:7,ts:15}]}"
    sed -E 's/\{[^{]*"gone"[^}]*\}\},//; s/"ts":0,"dur":40/"ts":10,"dur":20.001/' in.json >want.json
    tfilter --during encode in.json cut.json
    diff <(holds want.json) <(holds cut.json)

    # An index gives the same as a reading of all, for a call that spans many of its blocks.
    kineto 8
    sed -i 's/"traceEvents": \[/&{"ph":"X","name":"all","pid":900,"tid":900,"ts":4000000000000,"dur":9e5,"args":{"a":[1]}},/' kineto.json
    tconv kineto.json kineto.trk
    tfilter --time 300.05ms:301ms kineto.json all.json
    tfilter --time 300.05ms:301ms kineto.trk indexed.json
    cmp all.json indexed.json
    [ "$(query all.json '[x["args"] for x in e if x["name"] == "all"], all("args" in x for x in e if x["ph"] == "X")')" = \
        "([{'a': [1]}], True)" ]
}

@test "text that only claims to be JSON stays text" {
    file in.json "{key:1,traceEvents:[{ph:'X',name:'a',ts:0,dur:1,args:{v:[1]}}]}"
    for text in '1],"x":[2' '[1,]' '{"a"}' '01' '"\\\\q"' '[1]x' 'nul'; do
        tconv in.json | sed "s/@v=\[1\]/@v=$text/; s/string=1\$/string=$text/" | tconv --force - out.json 2>notes
        [ "$(query out.json 'type(e[0]["args"]["v"]).__name__')" = str ]
        grep 'lost 1 keys of the file' notes
    done
    { printf '{"large":["' && head -c 9000000 /dev/zero | tr '\0' x && echo '",{}],"traceEvents":[]}'; } >large.json
    fails_with 'key "large"' tconv --strict large.json
}

@test "a PyTorch profile is one process with devices, streams, kernels and launches" {
    needs_shared
    tconv --strict "$TRACES/public/chrome/pytorch-ns.json.gz" out/traces.otf2
    otf2-print -Werror -G out/traces.otf2 >defs
    [ "$(grep -c '^LOCATION_GROUP .*Type: PROCESS' defs)" -eq 1 ]
    grep '^LOCATION_GROUP .*"GPU 0".*Type: ACCELERATOR.*Creator: "penv' defs
    [ "$(grep -c '^LOCATION .*Type: CPU_THREAD' defs)" -eq 3 ]
    grep '^LOCATION  *0 .*pt_main_thread' defs
    grep '^LOCATION .*"stream 7 ".*Type: \(GPU\|ACCELERATOR_STREAM\)' defs
    grep '^REGION .*"cudaLaunchKernel".*Role: TASK_CREATE, Paradigm: CUDA' defs
    grep '^REGION .*"Memset (Device)".*Role: DATA_TRANSFER, Paradigm: CUDA' defs
    satisfies_scalasca out/traces.otf2
}

@test "a file of rocprof is one process with devices, and its threads count once" {
    local name="ph:'M',name:'process_name',args:{name"
    file in.json "[{$name:'CPU HIP API'},pid:2},{$name:'CPU HSA API'},pid:3},{$name:'COPY'},pid:1},{$name:'GPU0'},pid:6}," \
        "{ph:'X',name:'hipDeviceSynchronize',pid:2,tid:9,ts:0,dur:10},{ph:'X',name:'hsa_signal_wait',pid:3,tid:9,ts:1,dur:8}," \
        "{ph:'X',name:'k',pid:6,tid:1,ts:1,dur:8},{ph:'X',name:'CopyHostToDevice',pid:1,tid:0,ts:0,dur:1}]"
    survives in.json
    tconv in.json t.txt
    [ "$(grep -P '^#location\t' t.txt | cut -f 4,5 | tr '\t\n' ' ,')" = "$(printf 'type=%s group=%s,' \
        cpu_thread 'CPU HIP API' accelerator_stream COPY accelerator_stream GPU0 metric 'CPU HIP API')" ]
    grep -P 'name=hipDeviceSynchronize\trole=task_wait\tparadigm=hip' t.txt
    grep -P 'name=k\trole=kernel' t.txt
    grep -P 'name=CopyHostToDevice\trole=data_transfer' t.txt
    tinfo in.json | grep -x 'processes  *1'
}

@test "files that state their rank join on their clock, with those ranks and their own arrows" {
    rank 3 1719853884000000000 1000000
    rank 0 1711964646000000000 7889237000000
    tmerge --strict rank3.json rank0.json -o run.trk
    [ "$(tconv run.trk | awk '/enter.*=k3/ { print $1 }')" = 2.000005000 ]
    [ "$(tfilter --ranks 3 run.trk | grep -o 'enter.region=[a-zA-Z0-9]*' | cut -d= -f2 | sort | paste -sd' ')" = \
        'cudaLaunchKernel k3 span' ]
    tinfo run.trk | grep -x 'ranks  *2'
    tconv run.trk out/traces.otf2
    satisfies_scalasca out/traces.otf2
    tmerge --align start rank0.json rank3.json | grep -P '^0.000005000\t.*=k3'

    tconv --strict run.trk run.json
    tconv --strict run.json again.json
    for json in run.json again.json; do
        [ "$(query $json 'sorted(x["ph"] for x in e if "id" in x), len({x["id"] for x in e if "id" in x})')" = \
            "(['f', 'f', 's', 's'], 2)" ]
        [ "$(query $json '[(x["cat"], x["args"]) for x in e if x["name"] == "k3"]')" = \
            "[('kernel', {'correlation': 1, 'grid': [1, 2], 'n': 'x'})]" ]
    done

    sed -E 's/"rank":3/&.0/; s/1719853884000000000/1.719853884e+18/' rank3.json >spelled.json
    tmerge spelled.json rank0.json | tfilter --ranks 3 | grep -P '^2.000005000\t.*=k3'

    # The same rank of two runs is no one run.
    sed 's/"rank":3/"rank":0/' rank3.json >other.json
    tmerge rank0.json other.json | tfilter --ranks 1 | grep -P '^0.000005000\t.*=k3'
}

@test "categories, nested arguments and flows come back through Perfetto's protobuf" {
    local all='[[x.get(k) for k in ("ph", "cat", "name", "bp", "args")] for x in e if x["ph"] != "M"]'
    rank 0 5 10
    sed -i 's/"ph":"s"/&,"args":{"why":[1]}/' rank0.json
    tconv --strict rank0.json t.pftrace
    tconv --strict t.pftrace back.json
    diff <(query rank0.json "sorted($all, key=str)") <(query back.json "sorted($all, key=str)")
    [ "$(query back.json 'len({x["id"] for x in e if "id" in x})')" -eq 1 ]
}

@test "a merge draws the launches of an input without flows beside the flows of another" {
    rank 0 5 10
    sqlite3 t.sqlite <"$DATA/nsys/two-ranks.sql"
    tmerge rank0.json t.sqlite -o both.json
    [ "$(query both.json 'sorted(x["name"] for x in e if x["ph"] == "s" and x["name"] != "message")')" = \
        "['ac2g', 'launch', 'launch', 'launch', 'launch']" ]
}

@test "a rank has its GPU even if no category says so" {
    file in.json "{distributedInfo:{rank:3},traceEvents:[{ph:'X',name:'k',pid:0,tid:7,ts:2,dur:5}," \
        "{ph:'X',name:'step',pid:900,tid:900,ts:1,dur:9}]}"
    [ "$(tfilter --ranks 3 in.json | calls)" = '0 enter step, 1 enter k, 6 leave k, 9 leave step' ]
}

@test "a merge by clock refuses inputs of which only some have a date" {
    printf '%s\n' '#clock resolution=1000000000 offset=5 date=1700000000000000000' '0 0 enter a' '1 0 leave a' >dated.txt
    file bare.json "[{ph:'X',name:'a',ts:0,dur:1}]"
    fails_with 'bare.json has no date, but dated.txt has one' tmerge --align clock dated.txt bare.json
    fails_with 'bare.json has no date, but dated.txt has one' tmerge --align clock bare.json dated.txt
    rank 0 1699999999000000000 1000000
    [ "$(tmerge --align clock dated.txt rank0.json | grep -v '^#' | cut -f1 | sed -n '1p;$p' | paste -sd' ')" = \
        '0.000000000 1.000000000' ]
}

@test "ids, defaults and rounding follow Perfetto" {
    file in.json "[{ph:'b',cat:'c',name:'rpc',id:'0x1',pid:1,ts:0},{ph:'e',cat:'c',name:'rpc',id:1,pid:2,ts:5}," \
        "{ph:'b',cat:'c',name:'own',id2:{local:1},pid:3,ts:6},{ph:'e',cat:'c',name:'own',id2:{local:1},pid:4,ts:7}," \
        "{ph:'B',name:'f',cat:'x',pid:5,ts:8},{ph:'B',name:'f',cat:'y',pid:5,tid:5,ts:9}," \
        "{ph:'E',name:'f',cat:'x',pid:5,tid:5,ts:10},{ph:'E',name:'f',pid:5,ts:11}]"
    tconv in.json out.json
    [ "$(query out.json '[(x["cat"], x["ts"], x["dur"]) for x in e if x["name"] == "f"]')" = "[('x', 8.0, 2.0), ('y', 9.0, 2.0)]" ]
    [ "$(tconv in.json | grep -v '=f' | calls)" = '0 enter rpc, 5 leave rpc, 6 enter own, 11 leave own' ]

    file in.json "[{ph:'X',name:'parent',ts:0,dur:100},{ph:'X',name:'child',ts:10,dur:90.001}]"
    [ "$(tconv -t folded in.json 2>notes | paste -sd,)" = 'parent 10000,parent;child 90000' ]
    grep 'lost 1 last nanoseconds' notes
}

@test "kernels that overlap on a stream keep their lengths, on tracks of their own" {
    printf '%s\n' '#location id=0 name=s type=accelerator_stream' '3us 0 enter k1' '5us 0 enter k2' '6us 0 enter k3' \
        '6.776us 0 leave k1' '7us 0 leave k2' '8us 0 leave k3' >in.txt
    tconv --strict in.txt out.json
    [ "$(query out.json '[(x["name"], x["tid"], x["dur"]) for x in e if x["ph"] == "X"]')" = \
        "[('k1', 1, 3.776), ('k2', 3, 2.0), ('k3', 2, 2.0)]" ]
    [ "$(tconv out.json | grep -c '^#location.*type=accelerator_stream')" -eq 3 ]
}

@test "a salvage drops each bad event and goes on with the next" {
    good() {
        echo "{ph:'X',name:'$1',ts:$2,dur:1,args:{list:[{x:1},{y:2}]}},"
    }
    file in.json "{props:[{x:NaN},{y:1}],traceEvents:[" "$(good a 0)" "{ph:'C',name:'c',ts:2,args:{v:nan,l:[{x:1},{y:2}]}}," \
        "{ph:'C',ts:inf}," "$(good b 2)" "{ph:'X',name:'cut" "$(good c 4)" "{ph:'X',name:'timeless'}," 7, \
        "$(good d 6 | sed 's/,$//')" "$(good e 8)" "{}],last:1}"
    fails_with 'salvage' tconv in.json
    [ "$(tconv --salvage in.json 2>notes | grep enter | calls)" = '0 enter a, 2 enter b, 4 enter c, 6 enter d, 8 enter e' ]
    grep 'lost 7 damaged events' notes
    tconv --salvage -t chrome in.json | grep '"last":1'
    file none.json "[{ph:nan}]"
    fails_with 'this is not JSON' tconv --salvage none.json
}

@test "the pieces of a large file give what one parser would, also with damage" {
    kineto 2
    sed -i 's/"block": \[128, 1, 1\]/"block": [{"ph":"X"},{"s":"},{\\"ph\\":1},{"},{}]/' kineto.json
    survives kineto.json
    tconv -j1 --memory 1M <kineto.json >one.txt
    tconv -j3 kineto.json | cmp one.txt -

    sed '/"cbid": 317/s/317/nan/' kineto.json >damaged.json
    tconv --salvage -j3 damaged.json salvaged.json 2>notes
    grep "lost $(grep -c '"cbid": 317' kineto.json) damaged events" notes
    grep -v '"cbid": 317' want | diff -u - <(holds salvaged.json)
}

@test "timestamps far outside the rest are named, and a salvage removes them" {
    local step="{ph:'X',name:'step',pid:1,ts:1600000000000000,dur:1000},{ph:'X',name:'k',ts:1600000000000100,dur:50}"
    for far in '0 18518 before' '1600000864000000 0 none' '1600864000001000 10 after'; do
        read -r time days side <<<"$far"
        file in.json "[$step,{ph:'X',name:'k',ts:$time,dur:0}]"
        if [ "$side" = none ]; then
            tcheck --strict in.json
            continue
        fi
        run -1 tcheck --strict in.json
        [[ $output = *far-time*"2 events lie $days days $side the rest, which lasts 1ms"* ]]
        [ "$(tconv --salvage in.json 2>notes | calls)" = '0 enter step, 100 enter k, 150 leave k, 1000 leave step' ]
        grep 'lost 2 events with timestamps far outside' notes
    done
    # Neither of two equal parts is the run, and a long run may pause for days.
    printf '%s\n' '0 0 enter a' '1 0 leave a' '900000 0 enter a' '900001 0 leave a' | tcheck --strict
    printf '%s\n' '0 0 enter a' '1 0 enter b' '9000 0 leave b' '900000 0 leave a' | tcheck --strict
}
