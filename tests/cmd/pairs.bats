# Every format that is read and written, into every other.

load common

# The calls and messages of a trace as otf2-print sees them, location by location, in
# nanoseconds from the first event.
essence() {
    rm -rf essence
    tconv -q "$1" essence/t.otf2
    otf2-print essence/t.otf2 | awk '
        $1 !~ /^(ENTER|LEAVE|MPI_SEND|MPI_RECV)$/ { next }
        !seen++ { start = $3 }
        { print $1, $3 - start, $1 ~ /MPI/ ? $5 " " $NF : $5 }' | sort
}

@test "the calls and messages of a trace survive every pair of formats" {
    tfilter -q "$DATA/demo" --rebase -o in.txt
    essence in.txt >want
    [ "$(grep -c '^MPI_RECV' want)" -gt 0 ]
    mapfile -t formats < <(tconv --list-formats | awk '$2 == "yes" && $3 == "yes" { print $1 }')
    [ "${#formats[@]}" -ge 6 ]
    for first in "${formats[@]}"; do
        tconv -q in.txt "$first/$(output_name "$first")"
        for second in "${formats[@]}"; do
            echo "$first to $second"
            name=$first-$second/$(output_name "$second")
            tconv -q "$first/$(output_name "$first")" "$name"
            # A table of events and a Perfetto trace have no communicators to hold messages by.
            kept=$([[ $first$second =~ csv|perfetto ]] && echo '^(ENTER|LEAVE)' || echo .)
            essence "$name" | grep -E "$kept" | diff <(grep -E "$kept" want) -
        done
    done
}
