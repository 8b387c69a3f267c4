# shellcheck shell=bash
# Servers of tview, which end with their test.

export EXCHANGE=$DATA/view/exchange.txt
running=()

# serve ARGUMENT...: starts tview, or $VIEWER, and sets URL, PORT and SERVER. Its stderr goes to server.log.
serve() {
    local address
    address=$(mktemp -u "$BATS_TEST_TMPDIR/address.XXXXXX")
    mkfifo "$address"
    # A shell has its background jobs ignore SIGINT.
    env --default-signal=INT "${VIEWER:-tview}" "$@" <&0 >"$address" 2>server.log 3>&- &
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

# slow_rank RANKS SLOW: a trace in which all work for 2 s and meet at a barrier, but one works for 9 s.
slow_rank() {
    awk -v ranks="$1" -v slow="$2" 'BEGIN {
        print "#tracekit 1\n#clock\tresolution=1000"
        for (i = 0; i < ranks; i++) {
            printf "#location_group\tid=%d\tname=rank %d\ttype=process\n", i, i
            printf "#location\tid=%d\tname=master\ttype=cpu_thread\tgroup=rank %d\n", i, i
        }
        for (group = 0; group < 2; group++) {
            printf "#group\tid=%d\ttype=comm_%s\tparadigm=mpi", group, group ? "group" : "locations"
            for (i = 0; i < ranks; i++)
                printf "\tmember=%d", i
            print ""
        }
        print "#comm\tid=0\tname=world\tgroup=#1"
        for (i = 0; i < ranks; i++)
            print "0\t" i "\tenter\tregion=work"
        for (i = 0; i <= ranks; i++) {
            at = i < ranks ? "2\t" i : "9\t" slow
            if (i != slow)
                print at "\tleave\tregion=work\n" at "\tenter\tregion=MPI_Barrier\n" at "\tmpi_collective_begin"
        }
        for (i = 0; i < ranks; i++)
            print "10\t" i "\tmpi_collective_end\top=barrier\tcomm=world\n10\t" i "\tleave\tregion=MPI_Barrier"
        print "#eof"
    }'
}
