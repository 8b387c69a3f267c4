# tview's server, as curl sees it.

load common
load tview

get() {
    curl --silent --show-error --fail --noproxy '*' "$URL$1" | jq -c "${2:-.}"
}

# replies STATUS CURL-ARGUMENT...
replies() {
    local got
    got=$(curl --silent --noproxy '*' --path-as-is --globoff -o body -w '%{http_code}' "${@:2}")
    [ "$got" = "$1" ] || { echo "$got for ${*:2}" && false; }
}

@test "it prints a new address each time, and the ssh line for it" {
    serve "$EXCHANGE"
    [[ $URL =~ ^http://127\.0\.0\.1:[0-9]+/([0-9a-f]{32})/$ ]]
    token=${BASH_REMATCH[1]}
    grep -F "ssh -L $PORT:127.0.0.1:$PORT " server.log
    # The kernel's list of sockets: it listens on 127.0.0.1, in either byte order.
    grep -E " (0100007F|7F000001):$(printf %04X "$PORT") 0+:0000 0A " /proc/net/tcp
    fails_with "127.0.0.1:$PORT: cannot listen" tview "$EXCHANGE" --port "$PORT"

    serve -q "$EXCHANGE"
    [[ $URL != *$token* ]]
    [ ! -s server.log ]
}

@test "a request needs the whole token" {
    serve "$EXCHANGE"
    for path in "" trace page.js "$(printf '0%.0s' {1..32})/trace"; do
        replies 403 "http://127.0.0.1:$PORT/$path"
        run ! grep -E '[0-9a-f]{32}' body
    done
    replies 403 "${URL%?/}/trace"
    replies 403 "${URL%/}0/trace"
    replies 200 "${URL}trace"
}

@test "a request needs a local host, with the port of any tunnel" {
    serve "$EXCHANGE"
    for host in localhost:8080 127.0.0.1:1234 '[::1]:8080' LocalHost; do
        replies 200 -H "Host: $host" "$URL"
    done
    for host in "example.test:$PORT" localhost.example.test 127.0.0.1.example.test localhost:x ""; do
        replies 403 -H "Host: $host" "$URL"
    done
}

@test "it serves no file, and only reads" {
    echo secret >file.txt
    serve "$EXCHANGE"
    for path in file.txt ../file.txt "$PWD/file.txt" %2e%2e/file.txt; do
        replies 404 "$URL$path"
    done
    replies 405 --data x=1 "${URL}trace"
    replies 200 --head "$URL"
    grep -i "^Content-Security-Policy: default-src 'self'" body
}

@test "bad parameters get 400 with their name, and the server goes on" {
    serve "$EXCHANGE"
    part='from=0&to=9&row=0&rows=4'
    for good in "timeline?$part&step=1&pixels=9" "profile?$part" 'stack?pin=0&time=0' \
        'message?pin=0&time=0&receiver=1&received=1' "timeline.svg?$part&width=500&messages=1&critical=0"; do
        mapfile -t names < <(grep -oE '[a-z]+=' <<<"$good")
        for name in "${names[@]}"; do
            for value in "" -1 1x 18446744073709551615; do
                replies 400 "$URL$(sed -E "s/([?&]$name)[0-9]+/\1$value/" <<<"$good")"
                grep -q "^${name%=}: expected" body
            done
        done
        replies 400 "$URL${good%\?*}"
        replies 200 "$URL$good"
    done
    for bad in 'profile?from=5&to=5&row=0&rows=4' 'stack?pin=4&time=0' 'matrix?from=0&to=9&row=2&rows=3' \
        "timeline?$part&step=0&pixels=9" search "find?$part&search=a" "profile?$part&ranks=1" 'trace?ranks=3' \
        "counter?$part&pixels=9"{,\&counters={1,0x,-1},\&counters=0\&focus=4}; do
        replies 400 "$URL$bad"
    done
    replies 200 "${URL}matrix?from=0&to=9&row=4&rows=0"
    replies 404 "${URL}findings"
}

@test "a pinned message has its own attributes, although others have its time and tag" {
    printf '%s\n' '0 0 mpi_send receiver='{'1 @to=1','2 @to=2'} '0 '{1,2}' mpi_recv sender=0' >t.txt
    serve t.txt
    for rank in 1 2; do
        [ "$(get "message?pin=0&time=0&receiver=$rank&received=0" '.[].before')" = "[\"to=$rank\"]" ]
    done
}

@test "the profile of all time is that of tinfo" {
    serve "$DATA/demo"
    get trace >trace.json
    get "profile?from=0&to=$(jq .end trace.json)&row=0&rows=4" |
        jq -r --slurpfile t trace.json '.[] | [$t[0].regions[.region].name, .calls, .exclusive] | @tsv' |
        sort >got
    tinfo --json "$DATA/demo" |
        jq -r '.regions[] | [.name, .calls, (.exclusive_s * 1e9 | round)] | @tsv' | sort | diff - got
    grep -q MPI_Send got
}

@test "a send without a receive, and a call on a metric location, count as for tinfo" {
    sed -e /mpi_recv/d -e '/name=worker/s/cpu_thread/metric/' "$EXCHANGE" >in.txt
    serve in.txt
    [ "$(get trace '.rows | length')" = 4 ]
    [ "$(get 'matrix?from=0&to=10001&row=0&rows=4' '.cells[] | [.sender, .receiver, .messages, .bytes]')" = \
        "[$(tinfo in.txt --messages -t csv | tail -n 1)]" ]
}

@test "the search finds the next call, and goes round at both ends" {
    serve "$EXCHANGE"
    [ "$(get 'search?search=mpi_' add)" = 2 ]
    [ "$(get 'search?search=%22MPI_%22' add)" = 0 ]
    [ "$(get 'search?search=%22MPI_Send%22' add)" = 1 ]
    find='find?to=10001&row=0&rows=4&offset=0&search=OLV'
    [ "$(get "$find&from=1000&back=0")" = '{"number":0,"total":2,"row":0,"nth":1,"start":1000,"end":4000}' ]
    [ "$(get "$find&from=1001&back=0" .start)" = 7000 ]
    [ "$(get "$find&from=7001&back=0" .start)" = 1000 ]
    [ "$(get "$find&from=1000&back=1" .start)" = 7000 ]
    [ "$(get "${find}nothing&from=0&back=0" .total)" = 0 ]
}

@test "a sketch reads a sample, and has about the shares of the whole" {
    "$BUILD/tests/gen_otf2" ring 4 3000 >/dev/null
    tindex -q ring --every 20K
    serve ring
    question="overview?from=0&to=$(get trace .end)&row=0&rows=4&pixels=100"
    share='.sums | transpose | map(add) | .[2] / add'
    [ "$(get progress)" = 1 ]
    [ "$(get sketch/trace .sketch)" = true ]
    [ "$(get "sketch/$question")" != "$(get "$question")" ]
    jq -ne "$(get "sketch/$question" "$share") / $(get "$question" "$share") | . > 0.9 and . < 1.1"
    replies 404 "${URL}sketch/profile"
}

@test "damage that shows while the page has its sketch ends the server" {
    "$BUILD/tests/gen_otf2" ring 4 300 >/dev/null
    tconv -q ring --slab 1000 ring.trk
    printf damage | dd of=ring.trk bs=1 seek=$(($(wc -c <ring.trk) / 2)) conv=notrunc status=none
    run -2 tview -q ring.trk
    [[ ${lines[0]} == http://* && ${lines[1]} == 'tview: ring.trk: byte '* ]]
}

@test "the findings are those of tanalyze, with an index too" {
    "$BUILD/tests/gen_mix" halo halo 20 8 >/dev/null
    tindex -q halo
    serve halo --analyze
    tanalyze halo -t json | jq -c '[.causes, .findings | map([.call_path, (.time_s * 1e9 | round)])]' >want
    get findings '.rankings[:2] | map(.findings | map([.path, (.seconds * 1e9 | round)]))' | diff want -
    grep -q MPI_ want
}

@test "the matrix of many processes has blocks, and loses no message" {
    "$BUILD/tests/gen_otf2" many 130 2 >/dev/null
    serve many
    get "matrix?from=0&to=$(get trace .end)&row=0&rows=130" >matrix.json
    [ "$(jq -c '.blocks | [length, first, last]' matrix.json)" = '[44,[0,2],[129,129]]' ]
    [ "$(jq '[.cells[].messages] | add' matrix.json)" = "$(tconv many | grep -c mpi_send)" ]
}

@test "the server draws the picture of -o" {
    serve --ranks 0-1 <"$EXCHANGE"
    replies 200 "${URL}timeline.svg?from=3000&to=7000&row=0&rows=3&width=700&ranks=0-1&messages=1&critical=0"
    tview "$EXCHANGE" --ranks 0-1 --time 3s:7s --width 700 -o - | cmp body -
}

@test "SIGINT and SIGTERM remove the index" {
    mkdir scratch
    for signal in INT TERM; do
        TMPDIR=$PWD/scratch serve "$EXCHANGE"
        [ -n "$(find scratch -name '*.trk')" ]
        kill -s "$signal" "$SERVER"
        wait "$SERVER" || [ "$(kill -l $?)" = "$signal" ]
        [ -z "$(ls -A scratch)" ]
    done
}

@test "the server compiles where libmicrohttpd has no enum MHD_Result, as 0.9.59 of RHEL 8" {
    header=$(echo '#include <microhttpd.h>' | cc -M -x c - | grep -o '[^ ]*/microhttpd.h')
    sed -e 's/^#define MHD_VERSION .*/#define MHD_VERSION 0x00095900/' \
        -e '/^enum MHD_Result$/ { N; s/MHD_Result\n{/{/; }' \
        -e 's/enum MHD_Result/int/' "$header" >microhttpd.h
    cc -std=c11 -D_XOPEN_SOURCE=700 -DTRK_WITH_MICROHTTPD=1 -Wall -Werror -fsyntax-only \
        -isystem . -I "$ROOT" "$ROOT/cmd/tview/server.c"
}
