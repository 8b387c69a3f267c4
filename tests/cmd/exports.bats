#!/usr/bin/env bats
# JSON Lines, Pajé and folded stacks, and what all exports have in common.

load common

AWKWARD=$DATA/exports/awkward.txt
FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
EXPORTS=(jsonl paje folded otf2-print 'csv --table '{events,calls,messages,metrics} parquet)

@test "other projects' readers find the calls, messages and metrics that libotf2 finds" {
    needs_shared
    cd "$TRACES/public/otf2"
    run /usr/bin/python3 "$BATS_TEST_DIRNAME/exports.py" \
        {pingpong-papi,mpi-thread-multiple,mpi-pthreads,cuda-openmp,sst-mpi-calls}/traces.otf2
    echo "$output"
    [ "$status" -eq 0 ]
    [ "${lines[0]}" = '42 calls, 16 messages, 252 values' ]
}

@test "tasks, broken nesting and random records give files that the readers accept" {
    needs_shared
    for trace in "$TRACES"/public/otf2/{xeonphi-tasks,stencil4d-64,apex-phylanx} \
        "$TRACES/recorded/otf2/every-record"; do
        calls=$(tconv -q "$trace" -t csv --table calls | grep -acE '^([0-9]+,){4}')
        tconv -q --force "$trace" t.paje
        [ "$(pj_dump t.paje | grep -ac ^State)" -eq "$calls" ]
        awk '$1 + 0 >= 5 { if ($2 < time) exit 1; time = $2 }' t.paje
        [ "$(tconv -q "$trace" -t jsonl | jq .location | wc -l)" -eq \
            "$(tconv -q "$trace" --no-header | wc -l)" ]
        tconv -q "$trace" -t folded | perl "$FLAMEGRAPH" >t.svg 2>warnings
        [ ! -s warnings ]
    done
}

@test "the bytes depend on neither threads, memory nor a pipe" {
    needs_shared
    for trace in "$TRACES"/public/otf2/{stencil4d-64,xeonphi-tasks} \
        "$DATA/text/version-1.txt"; do
        tconv -q --force "$trace" t.txt
        tconv -q --force t.txt t/t.otf2
        for export in "${EXPORTS[@]}"; do
            read -ra options <<<"$export"
            tconv -q -j1 t.txt -t "${options[@]}" >want
            tconv -q -j3 --memory 1M -t "${options[@]}" < <(cat t.txt) | cmp want -
            # OTF2 has other numbers for strings.
            [ "$export" = otf2-print ] || tconv -q -j3 t/t.otf2 -t "${options[@]}" | cmp want -
        done
    done
}

@test "jsonl has all fields, and any name stays text" {
    tconv --strict "$AWKWARD" t.jsonl
    [ "$(jq -sc 'map(.location) | unique' t.jsonl)" = '[0,128,129,130,4294967296]' ]
    jq -se '.[3] == {time: 1e-6, location: 0, process: 0, thread: 0, kind: "enter", region_id: 1,
                     region: "f(int, \"x\")\t;\n\ufffd", attributes: {note: "a\"b"}}' t.jsonl
    jq -se '.[5] == {time: 2e-6, location: 0, process: 0, thread: 0, kind: "mpi_send", receiver: 0,
                     receiver_process: 1, comm: "reversed", comm_id: 0, tag: 7, bytes: 8}' t.jsonl
    [ "$(jq -sc 'map(.values.power // empty)' t.jsonl)" = '[1500,"nan",250]' ]
}

@test "jsonl keeps values that share a name" {
    tr ' ' '\t' >t.txt <<'EOF'
#attribute id=0 name=a type=int8
#attribute id=1 name=a type=float
0 0 enter region=f @a#0=-1 @a#1=0.5
EOF
    [ "$(tconv t.txt -t jsonl | jq -c .attributes)" = '{"a":-1,"a#1":0.5}' ]
    sed -i 's/name=a\t//; s/@a/@/g' t.txt
    [ "$(tconv t.txt -t jsonl | jq -c .attributes)" = '{"#0":-1,"#1":0.5}' ]
}

@test "paje has states, links and variables in containers that live as their threads do" {
    tconv "$AWKWARD" t.paje 2>notes
    grep -x 'tconv: lost 1 metric values that are not finite' notes
    pj_dump -l 9 t.paje >got
    grep -vxFf got >missing <<'EOF' || true
Container, Process 0, Thread, 4e-06, 5e-06, 1e-06, 0.1 Worker '1'
State, 0.0 Master thread, Region, 0.000001000, 0.000001200, 0.000000200, 1.000000000, f(int, 'x') ; �
State, 1.1 Stream, Region, 0.000006000, 0.000006500, 0.000000500, 0.000000000, step 12
Link, 0, Message, 0.000002000, 0.000003000, 0.000001000, 8, 0.0 Master thread, 1.0 Master thread, 0
Link, 0, Message, 0.000002100, 0.000003100, 0.000001000, 16, 0.0 Master thread, 1.0 Master thread, 1
Variable, 2.0 Meter, power, 0.000000100, 0.000007000, 0.000006900, 1.500000000
EOF
    diff /dev/null missing
}

@test "a message without its other end is reported, and gets no link or row" {
    grep -v 'mpi_recv.*bytes=16' "$AWKWARD" >t.txt
    [ "$(tconv -q t.txt -t paje | pj_dump | grep -c ^Link)" -eq 1 ]
    tconv t.txt t.paje 2>&1 | grep 'lost 1 messages that lack'
    fails_with '1 messages that lack' tconv --strict t.txt m.csv --table messages
}

@test "folded stacks add up the locations, with names that flamegraph.pl keeps whole" {
    tconv "$AWKWARD" t.folded 2>notes
    grep -x 'tconv: lost 2 mpi_send events' notes
    diff - t.folded <<'EOF'
=1+2 1000
main 17800
main;f(int, "x") : � 200
step_12 500
EOF
    perl "$FLAMEGRAPH" --countname ns t.folded >t.svg 2>warnings
    [ ! -s warnings ]
    grep -F '<title>step_12 (500 ns' t.svg
    grep -F '<title>all (19,500 ns' t.svg
}

@test "calling contexts become calls" {
    tr ' ' '\t' >t.txt <<'EOF'
#calling_context id=0 region=main
#calling_context id=1 region=f parent=#0
1 0 calling_context_enter context=#0 unwind=2
2 0 calling_context_enter context=#1 unwind=2
4 0 calling_context_leave context=#1
8 0 calling_context_leave context=#0
EOF
    [ "$(tconv t.txt -t folded)" = $'main 5000000000\nmain;f 2000000000' ]
    [ "$(tconv t.txt -t csv | cut -d, -f2,3 | xargs)" = \
        'Event Type,Name Enter,main Enter,f Leave,f Leave,main' ]
    [ "$(tconv t.txt -t paje | pj_dump | grep -c ^State)" -eq 2 ]
}

# calls_of REGION...: a trace with a call of each, as the text format spells them.
calls_of() {
    local time=0 region
    for region; do
        printf '%d\t0\tenter\tregion=%s\n%d\t0\tleave\tregion=%s\n' \
            $time "$region" $((time + 1)) "$region"
        time=$((time + 1))
    done
}

@test "a region without a name goes by its id" {
    { printf '#region\tid=%d\n' 0 1 && calls_of '#0' '#1'; } >t.txt
    [ "$(tconv --strict t.txt -t folded | xargs)" = '#0 1000000000 #1 1000000000' ]
    [ "$(tconv --strict t.txt -t paje | pj_dump | awk '/^State/ { print $NF }' | xargs)" = '#0 #1' ]
    [ "$(tconv --strict t.txt -t csv --table calls | cut -d, -f5,12 | xargs)" = 'Name,Path #0,#0 #1,#1' ]
    [ "$(tconv --strict t.txt -t jsonl | jq -r .region | xargs)" = '#0 #0 #1 #1' ]
    [ "$(tanalyze -q t.txt -t tsv | awk -F '\t' 'NR > 2 { print $2 }' | sort -u | xargs)" = '#0 #1' ]
}

@test "names that an output cannot tell apart are lost, if it uses both" {
    local lost='tconv: lost 1 region names that the output cannot tell from another'
    calls_of 'a\xfe' 'a\xff' b >t.txt
    for export in chrome folded paje {csv,parquet}' --table '{events,calls}; do
        read -ra options <<<"$export"
        [ "$(tconv t.txt -t "${options[@]}" 2>&1 >/dev/null)" = "$lost" ]
        [ "$(tconv -t "${options[@]}" < <(cat t.txt) 2>&1 >/dev/null)" = "$lost" ]
        tfilter -q --strict t.txt --time 1.5s: -t "${options[@]}" >/dev/null
    done
    calls_of 'a;b' a:b 'f 1' f_1 | fails_with '2 region names' tconv --strict -o t.folded
    calls_of 'a"' "a'" | fails_with '1 region names' tconv --strict -o t.paje
    { printf '#region\tid=0\n' && calls_of '#0' '\x230'; } |
        fails_with '1 region names' tconv --strict -o t.csv
    printf '0\t0\tenter\tregion=f\t@a=%s\n' '\xfe' '\xff' >t.txt
    fails_with '1 string names' tconv --strict t.txt t.jsonl
    fails_with '1 string names' tconv --strict t.txt t.csv --table calls
}

# on_terminal COMMAND...: what a terminal gets from the command, without its own carriage returns.
on_terminal() {
    /usr/bin/python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$@" </dev/null | sed 's/\r$//'
}

@test "no control character reaches a terminal, in any format or report" {
    local name='a\x1b[2J\x07\xc2\x9b\x9b\rb' format command
    printf '%s\n' "#location id=0 name=$name" "0 0 enter region=$name @$name=$name" \
        "1 0 metric $name=1" "2 0 leave region=$name" "3 0 leave region=$name" | tr ' ' '\t' >t.txt
    for format in $(tconv --list-formats | awk '$3 == "yes" { print $1 }'); do
        on_terminal tconv t.txt -t "$format"
    done >shown
    for command in 'tconv -t csv --table '{calls,metrics} 'tconv -t trk -o /dev/tty' tinfo tanalyze \
        'tcheck -t '{text,csv,json,parquet}; do
        read -ra options <<<"$command"
        on_terminal "${options[@]}" t.txt
    done >>shown
    LC_ALL=C run -1 grep -aP '[\x00-\x08\x0b-\x1f\x7f]|(?<![\xe0-\xf4\xc3-\xdf\x80-\xbf])\x9b' shown
    grep -aF '0,Enter,"a\x1b[2J\x07\xc2\x9b�\x0db",0,0' shown
    grep -aF 'Region: "a\x1b[2J\x07\xc2\x9b\x9b\x0db"' shown
    [ "$(grep -ac 'parquet is binary and not for a terminal' shown)" -eq 2 ]
    tconv -q t.txt -t csv | grep -aF $'a\e[2J'
}
