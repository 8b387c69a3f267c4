# For the tests of tfilter's cuts and their repair.

export PUBLIC=$TRACES/public/otf2 SMALL=$DATA/filter
export CLEAN_TRACES='pingpong-papi sst-mpi-calls partdiff-hybrid mpi-thread-multiple mpi-pthreads
    cuda-openmp xeonphi-tasks cloverleaf-openacc hip-mi300'

# events ARGUMENT...: what tfilter leaves, with spaces for tabs.
events() {
    tfilter -q --no-header "$@" | tr '\t' ' '
}

# text ARGUMENT...: the same with the definitions.
text() {
    tfilter -q "$@" | tr '\t' ' '
}

# column N: the distinct values in that column of the input, in one line.
column() {
    cut -d ' ' -f "$1" | LC_ALL=C sort -u | paste -s -d ' '
}

# stays_valid ARGUMENT...: tcheck has nothing to say about what tfilter leaves, in cut.txt.
stays_valid() {
    local remarks
    echo "tfilter $*"
    tfilter -q -j1 "$@" >cut.txt || return
    remarks=$(tcheck -j1 cut.txt 2>&1)
    echo "$remarks"
    [ -z "$remarks" ]
}

# ends_agree: in a text whose messages differ in length, the sends are those that are received.
ends_agree() {
    awk '$3 ~ /^mpi_i?send$/ { sent[$7]++ } $3 ~ /^mpi_i?recv$/ { sent[$7]-- }
        END { for (size in sent) if (sent[size]) { print "one end of " size; exit 1 } }'
}

# judge ANCHOR...: tcheck and otf2-print accept each archive, and Python's otf2 reads all of it.
judge() {
    local anchor
    for anchor; do
        echo "$anchor"
        [ -z "$(tcheck "$anchor" 2>&1 | tee /dev/stderr)" ] || return
        otf2-print --silent -Werror "$anchor" >/dev/null || return
        tconv --no-header "$anchor" | wc -l >>counts
    done
    /usr/bin/python3 -c '
import otf2, sys
for anchor in sys.argv[1:]:
    with otf2.reader.open(anchor) as trace:
        print(sum(1 for _ in trace.events))' "$@" | diff counts -
}
