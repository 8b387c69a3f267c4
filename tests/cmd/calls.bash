# For the tests of the filters that follow calls.

# trace: the standard input, with tabs for its spaces and spaces for its tildes.
trace() {
    tr ' ~' '\t '
}

# events ARGUMENT...: the events that tfilter leaves, with spaces for tabs, times without their
# trailing zeros, and regions without their field's name.
events() {
    tfilter -q "$@" | grep -v '^#' |
        sed -E 's/^([0-9]+)(\.0*|(\.[0-9]*[1-9])0*)\t/\1\3\t/; s/\tregion=/\t/; s/\tcontext=(\w*)#[0-9]*/\t\1/' | tr '\t' ' '
}

# gives ARGUMENT... <<<EVENTS
gives() {
    local want
    want=$(cat)
    events "$@" >.got
    diff -u - .got <<<"$want"
}

# regions ARGUMENT...: the regions that the output enters, sorted, in one line.
regions() {
    tfilter -q "$@" | awk -F'\t' '$3 == "enter" { print substr($4, 8) }' | LC_ALL=C sort -u | paste -sd' '
}

# valid ANCHOR: tcheck and libotf2 both accept it.
valid() {
    tcheck "$1" && otf2-print --silent -Werror "$1" >/dev/null
}

# messages TRACE: a checksum of its MPI and RMA events.
messages() {
    tconv -q "$1" | awk -F'\t' '$3 ~ /^(mpi|rma)_/ { print $1, $2, $3 }' | cksum
}

# in_contexts EVENTS: a trace of one thread, whose calling contexts are main, main/a, main/a/b,
# main/a/b/c and main/a/x.
in_contexts() {
    trace <<END
#tracekit 1
#clock resolution=1 offset=0
#location id=0 name=thread type=cpu_thread
#region id=0 name=main
#region id=1 name=a
#region id=2 name=b
#region id=3 name=c
#region id=4 name=x
#calling_context id=0 region=main
#calling_context id=1 region=a parent=#0
#calling_context id=2 region=b parent=#1
#calling_context id=3 region=c parent=#2
#calling_context id=4 region=x parent=#1
#events order=time unit=seconds locations=0
$(sed -E 's/^([0-9]+) (enter|leave|sample) /\1 0 calling_context_\2 context=/
    s/=main/=#0/; s/=a/=#1/; s/=b/=#2/; s/=c/=#3/; s/=x/=#4/')
#eof
END
}

# random_calls SEED STYLE FILTER...: writes a random trace to in.txt, and to want.txt what a naive
# model makes of it; see random_calls.awk.
random_calls() {
    local seed=$1 style=$2 setting settings=()
    shift 2
    for setting; do
        settings+=(-v "$setting")
    done
    awk -v seed="$seed" -v style="$style" "${settings[@]}" -f "$ROOT/tests/cmd/random_calls.awk"
}

# agrees ARGUMENT...: tfilter makes want.txt of in.txt, from a file and from a pipe, and it is valid.
agrees() {
    tfilter -q "$@" in.txt --force -o out.txt
    tcheck out.txt
    awk -F'\t' '!/^#/ { gsub(/^[a-z]*=|#.*/, "", $4)
                        print $1 + 0, $2, $3, $4, $5 ~ /^unwind/ ? $5 : "" }' out.txt |
        diff -u want.txt -
    # shellcheck disable=SC2002 # it has to be a pipe
    cat in.txt | tfilter -q -j1 --memory 1M "$@" | cmp - out.txt
}
