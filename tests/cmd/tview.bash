# shellcheck shell=bash
# Servers of tview, which end with their test.

export EXCHANGE=$DATA/view/exchange.txt
running=()

# serve ARGUMENT...: starts tview and sets URL, PORT and SERVER. Its stderr goes to server.log.
serve() {
    local address
    address=$(mktemp -u "$BATS_TEST_TMPDIR/address.XXXXXX")
    mkfifo "$address"
    # A shell has its background jobs ignore SIGINT.
    env --default-signal=INT tview "$@" <&0 >"$address" 2>server.log 3>&- &
    SERVER=$!
    running+=("$SERVER")
    read -r URL <"$address" || { cat server.log && return 1; }
    PORT=${URL#http://127.0.0.1:}
    PORT=${PORT%%/*}
}

teardown() {
    local server
    for server in "${running[@]}"; do
        if kill "$server" 2>/dev/null; then wait "$server" || true; fi
    done
}

# browse SCRIPT ARGUMENT...: runs a script of tests/devtools.
browse() {
    node "$ROOT/tests/devtools/$1" "${@:2}"
}
