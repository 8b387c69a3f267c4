# For the tests in which several ranks do what one process does. mpirun is slow to start, so most take
# their ranks from tests/cluster/forks.c, which leaves out nothing but cmd/mpi/world.c.

PATH=$PATH:$BUILD/tests

# on LAUNCHER RANKS COMMAND ARGUMENT...
on() {
    if [ "$1" = mpi ]; then
        "$ROOT/tests/cluster/mpirun.sh" -n "$2" "$3-mpi" "${@:4}"
    else
        RANKS=$2 timeout 300 "$3-forks" "${@:4}"
    fi
}

needs_mpi() {
    [ -x "$BUILD/bin/tconv-mpi" ] || lacks "MPI"
    "$ROOT/tests/cluster/mpirun.sh" || lacks "a network namespace for mpirun"
}

# Every rank reads the definitions, and the amount that is reported is that of the first.
common_part() {
    sed -E '/has work for only/d; s/^([a-z]*)-mpi:/\1:/; s/(read [0-9]+ events) \([^)]*\)/\1/' "$1"
}

# like_one LAUNCHER RANKS OUTPUT COMMAND ARGUMENT...: the same files, messages and exit status.
like_one() {
    local expected=0 status=0
    echo "$*"
    rm -rf out one
    "${@:4}" -o "out/$3" 2>one.err || expected=$?
    [ "$expected" -ne 0 ] || mv out one
    on "$1" "$2" "${@:4}" -o "out/$3" 2>many.err || status=$?
    # Ranks divide the streams of a trk file, and each part stops reading by itself after a window.
    [[ $* != *.trk* ]] || sed -i -E 's/read [0-9]+ events/read 0 events/' one.err many.err
    diff <(common_part one.err) <(common_part many.err)
    [ "$status" -eq "$expected" ]
    if [ "$status" -eq 0 ]; then diff -r one out; else [ ! -e out ]; fi
}

# The same for a run that has to succeed.
same() {
    like_one "$@"
    [ -d out ]
}

# same_report LAUNCHER RANKS COMMAND ARGUMENT...: the same standard output, notes and exit status.
same_report() {
    local expected=0 status=0
    echo "$*"
    "${@:3}" >one.out 2>one.err || expected=$?
    on "$@" >many.out 2>many.err || status=$?
    diff <(common_part one.err) <(common_part many.err)
    diff one.out many.out
    [ "$status" -eq "$expected" ] && [ "$status" -lt 2 ]
}

# ring PROCESSES STEPS: as text. Process 0 makes as many calls as all others together.
ring() {
    awk -v OFS='\t' -v count="$1" -v steps="$2" 'BEGIN {
        for (step = 0; step < steps; step++) {
            for (p = 0; p < count; p++) {
                for (call = 0; call < (p ? 1 : count - 1) * 20; call++) {
                    print ++now, p, "enter", "region=work"
                    print now += 1 + call % 3, p, "leave", "region=work"
                }
                print ++now, p, "mpi_send", "receiver=" (p + 1) % count, "comm=w", "tag=1", "bytes=" step
            }
            for (p = 0; p < count; p++)
                print ++now, p, "mpi_recv", "sender=" (p + count - 1) % count, "comm=w", "tag=1", "bytes=" step
        }
    }'
}
