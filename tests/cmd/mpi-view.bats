#!/usr/bin/env bats
# Several ranks give the answers and the picture that one tview gives.

load common
load tview
load mpi

# Prints questions for every route, to the server at $URL.
questions() {
    get() { curl -sSf --noproxy '*' "$URL$1"; }
    local end rows counters part parts tile
    read -r end rows counters < <(get trace | jq -r '[.end, (.rows, .counters | length)] | @tsv')
    parts=("from=0&to=$end&row=0&rows=$rows"
        "from=$((end / 2))&to=$((end / 2 + end / 20 + 1))&row=$((rows / 3))&rows=$((rows - rows / 3))")
    printf '%s\n' trace progress findings 'search?search=a' 'trace?ranks=1-2' 'profile?from=x' \
        "profile?from=0&to=$end&row=0&rows=1&ranks=1" "stack?pin="{0,$((rows - 1))}"&time=$((end / 2))"
    for part in "${parts[@]}"; do
        for tile in timeline waits critical; do
            printf '%s\n' "$tile?$part&pixels=300&step="{1,3,"$rows&search=a"}
        done
        printf '%s\n' {messages,profile,matrix,command}"?$part" "overview?$part&pixels=99" \
            "find?$part&search=*&back=0&offset="{0,777} \
            "timeline.svg?$part&width=600&messages=1&critical=1"
        [ "$counters" -eq 0 ] ||
            printf '%s\n' {counter,samples}"?$part&pixels=50&counters="{0,$((counters - 1))r}
        get "messages?$part" | jq -r '.messages[:4][] |
            "message?pin=\(.sender)&time=\(.sent)&receiver=\(.receiver)&received=\(.received)"'
    done
}

# Prints the answers to the file `asked`, each with its status.
answers() {
    sed "s|.*|url = \"$URL&\"|" asked | curl -sS --noproxy '*' --globoff -w '\n%{http_code}\n' -K -
}

# expect ARGUMENT...: writes that file, and the plain command's answers to `expected`.
expect() {
    serve "$@"
    questions >asked
    answers >expected
    kill "$SERVER"
    [ "$(grep -cx 200 expected)" -gt 20 ]
}

# same_answers 'RANKS...' ARGUMENT...
same_answers() {
    local ranks
    expect "${@:2}"
    for ranks in $1; do
        echo "$ranks ranks: ${*:2}"
        RANKS=$ranks VIEWER=tview-forks serve "${@:2}"
        answers >got
        diff expected got | cut -c-400
        kill "$SERVER"
    done
}

@test "a small halo, without an index, with one, and as trk" {
    gen_mix in halo 4 64
    same_answers '2 3 7' in --analyze
    grep -q '"thinned": *true' expected
    grep -q '"duration_s".*"comm"' expected
    tindex -q in
    same_answers 3 in --analyze --time 20%:70% --ranks 3-40
    tconv -q in t.trk
    same_answers 7 t.trk --analyze
}

@test "random traces, GPUs and counters" {
    random_trace 3 3000 | tconv -q -o random/t.otf2
    same_answers 3 random --analyze
    gen_mix gpu gpu 3 3
    same_answers 2 gpu --analyze
    gen_mix counters counters 20 4
    tconv -q counters t.trk
    same_answers 3 t.trk
    grep -q '"greatest"' expected
}

@test "real traces" {
    needs_shared
    counts=(2 3 7)
    for trace in "$TRACES"/{public/otf2/{sst-mpi-calls,mpi-pthreads,pingpong-papi},recorded/otf2/every-record} \
        "$TRACES"/recorded/{otf1/{vampirtrace-mpi-omp,every-record-long},epilog/hybrid-metrics/epik_*}; do
        same_answers "${counts[turn++ % 3]}" "$trace" --analyze
    done
}

@test "the picture of -o" {
    same forks 2 t.svg tview "$DATA/demo"
    same forks 3 t.svg tview "$DATA/demo" --critical-path --time 20%:60% --ranks 1-3 --search 'MPI_*'
    same forks 7 t.svg tview "$DATA/demo" --analyze --fix-clocks
    ring 3 500 | tconv -q -o blocks/t.otf
    same forks 2 t.svg tview blocks --analyze --time 50%:51% --memory 1M
    like_one forks 3 t.svg tview "$DATA/demo" --counter none
}

@test "a damaged file ends all ranks with one message, unless it is salvaged" {
    cp -r "$DATA/demo" in
    truncate -s 2000 in/traces/2.evt
    fails_with 'tview-mpi: in/traces/2.evt: byte' on forks 3 tview in
    like_one forks 3 t.svg tview in
    same forks 3 t.svg tview in --salvage --analyze
}

@test "a query that fails on one rank ends all with one message" {
    cp -r "$DATA/demo" in
    tindex -q in
    RANKS=3 VIEWER=tview-forks serve -q in
    fails_with 'cannot listen' on forks 3 tview in --port "$PORT"
    truncate -s 2000 in/traces/2.evt
    curl -s --noproxy '*' "${URL}stack?pin=2&time=1000" || true
    status=0
    wait "$SERVER" || status=$?
    [ "$status" -eq 2 ]
    [[ $(<server.log) == 'tview-mpi: in/traces/2.evt: '* ]]
    [ "$(wc -l <server.log)" -eq 1 ]
}

# Only the ranks' own network reaches the server, so the client starts beside them. Their parent is
# mpirun, which gets the Ctrl-C.
rank_with_client() {
    echo $$ >>pids
    exec tview-mpi -q "$@" > >(read -r URL && {
        answers >got
        before=$(cpu_ticks) && sleep 1 && echo $(($(cpu_ticks) - before)) >idle
        kill -INT "$PPID"
    })
}

cpu_ticks() {
    sed 's|.*|/proc/&/stat|' pids | xargs cat | awk '{ sum += $14 + $15 } END { print sum }'
}

@test "under mpirun, idle ranks sleep, and Ctrl-C ends them all" {
    needs_mpi
    same mpi 1 t.svg tview "$DATA/demo"
    expect "$DATA/demo" --analyze
    export -f rank_with_client answers cpu_ticks
    mkdir tmp
    TMPDIR=$PWD/tmp run "$ROOT/tests/cluster/mpirun.sh" -n 3 bash -c 'rank_with_client "$@"' - "$DATA/demo" --analyze
    [ "$status" -ne 124 ]
    [[ $output != *tview* ]]
    cmp expected got
    [ "$(<idle)" -lt $(($(getconf CLK_TCK) / 4)) ]
    while read -r pid; do
        run ! grep -s '^State:.[^Z]' "/proc/$pid/status"
    done <pids
    rmdir tmp
}
