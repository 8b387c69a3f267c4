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
    for good in 'timeline?from=0&to=9&row=0&rows=4&step=1&pixels=9' 'profile?from=0&to=9' \
        'messages?from=0&to=9&row=0&rows=4' 'matrix?from=0&to=9&row=0&rows=4' 'stack?row=0&time=0' \
        'counter?from=0&to=9&row=0&rows=4&pixels=9&counter=0' \
        'timeline.svg?from=0&to=9&row=0&rows=4&width=500'; do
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
    for bad in 'profile?from=5&to=5' 'stack?row=4&time=0' 'matrix?from=0&to=9&row=2&rows=3' \
        'timeline?from=0&to=9&row=0&rows=4&step=0&pixels=9' 'search' 'next?text=a'; do
        replies 400 "$URL$bad"
    done
    replies 200 "${URL}matrix?from=0&to=9&row=4&rows=0"
}

@test "the profile of all time is that of tinfo" {
    serve "$DATA/demo"
    get trace >trace.json
    get "profile?from=0&to=$(jq .end trace.json)" |
        jq -r --slurpfile t trace.json '.[] | [$t[0].regions[.region].name, .calls, .exclusive] | @tsv' |
        sort >got
    tinfo --json "$DATA/demo" |
        jq -r '.regions[] | [.name, .calls, (.exclusive_s * 1e9 | round)] | @tsv' | sort | diff - got
    grep -q MPI_Send got
}

@test "the search finds the next call, and starts over at the end" {
    serve "$EXCHANGE"
    [ "$(get 'search?text=mpi_' add)" = 2 ]
    [ "$(get 'search?text=%22MPI_%22' add)" = 0 ]
    [ "$(get 'search?text=%22MPI_Send%22' add)" = 1 ]
    [ "$(get 'next?text=OLV&time=1000')" = '{"start":1000,"end":4000,"row":0}' ]
    [ "$(get 'next?text=OLV&time=1001')" = '{"start":7000,"end":9000,"row":3}' ]
    [ "$(get 'next?text=OLV&time=10001' .start)" = 1000 ]
    [ "$(get 'next?text=nothing&time=0')" = null ]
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
    replies 200 "${URL}timeline.svg?from=3000&to=7000&row=0&rows=3&width=700"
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
