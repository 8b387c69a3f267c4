# For the tests of tanalyze.

# same_cells WANT GOT: two tables agree in every cell, within TOLERANCE or 1 µs, and a missing row is 0.
same_cells() {
    awk -F'\t' -v most="${TOLERANCE:-1e-6}" '
        /^#|^property/ { next }
        FNR == NR { rows++ }
        { gap[$1 FS $2 FS $3 FS $4] += FNR == NR ? $5 : -$5 }
        END {
            for (cell in gap)
                if (gap[cell] > most + 0 || -gap[cell] > most + 0)
                    if (wrong++ < 20)
                        print cell, "lacks", gap[cell]
            exit wrong || !rows
        }' "$1" "$2"
}

# cube_cells: turns the CUBE 3 report on the standard input into such a table.
cube_cells() {
    awk '
        function attribute(name) {
            match($0, name "=\"[0-9]*")
            return substr($0, RSTART + length(name) + 2, RLENGTH - length(name) - 2)
        }
        function content(text) {
            text = $0
            gsub(/^ *<[a-z_]*>|<\/[a-z_]*> *$/, "", text)
            gsub(/&lt;/, "<", text); gsub(/&gt;/, ">", text); gsub(/&amp;/, "\\&", text)
            return text
        }
        /^[0-9-]/ { if ($1 != 0) print metric[m] "\t" path[c] "\t" place[t] "\t" $1; t++; next }
        /<metric /   { m = attribute("id") }
        /<uniq_name>/ { metric[m] = content() }
        /<region /   { r = attribute("id"); inside = "region" }
        /<name>/ && inside == "region" { region[r] = content(); inside = "" }
        /<cnode /    { above[depth + 1] = (depth ? above[depth] "/" : "") region[attribute("calleeId")]
                       path[attribute("id")] = above[++depth] }
        /<\/cnode>/  { depth-- }
        /<process /  { inside = "process" }
        /<thread /   { t = attribute("Id"); inside = "thread" }
        /<rank>/     { if (inside == "process") rank = content(); else place[t] = rank "\t" content() }
        /<matrix /   { m = attribute("metricId") }
        /<row /      { c = attribute("cnodeId"); t = 0 }'
}

# at LOCATION TIME 'KIND FIELD...': an event in the text format.
at() {
    printf '%s\t%s\t%s\n' "$2" "$1" "${3// /$'\t'}"
}

# call LOCATION ENTER LEAVE REGION [EVENT]...: sends and requests stand at the enter, and all other
# events at the leave.
call() {
    local event
    printf '%s\t%s\tenter\tregion=%s\n' "$2" "$1" "$4"
    for event in "${@:5}"; do
        case $event in
        mpi_send\ * | mpi_isend\ * | mpi_irecv_request\ * | *_begin) at "$1" "$2" "$event" ;;
        *) at "$1" "$3" "$event" ;;
        esac
    done
    printf '%s\t%s\tleave\tregion=%s\n' "$3" "$1" "$4"
}

# collective LOCATION ENTER LEAVE REGION FIELDS
collective() {
    call "$1" "$2" "$3" "$4" mpi_collective_begin "mpi_collective_end $5"
}

# in_main END RANK...: puts the events of the standard input into main, in order of time.
in_main() {
    local rank
    {
        for rank in "${@:2}"; do at "$rank" 0 'enter region=main'; done
        cat
        for rank in "${@:2}"; do at "$rank" "$1" 'leave region=main'; done
    } | LC_ALL=C sort -s -n -k1,1
}

# Three ranks for 100 s. The waits add up to 10 s in MPI_Recv, 2 s in MPI_Ssend, 7 s in MPI_Barrier
# and 3 s in MPI_Bcast.
planted() {
    printf '#region\tname=main\tfile=src/planted.c\tbegin=12\n'
    {
        call 0 0 11 "${1:-work}"
        call 0 11 12 MPI_Send 'mpi_send receiver=1 tag=1 bytes=8'
        call 1 1 12 MPI_Recv 'mpi_recv sender=0 tag=1 bytes=8'
        call 2 20 23 MPI_Ssend 'mpi_send receiver=1 tag=2 bytes=8'
        call 1 22 23 MPI_Recv 'mpi_recv sender=2 tag=2 bytes=8'
        collective 0 30 35 MPI_Barrier op=barrier
        collective 1 31 35 MPI_Barrier op=barrier
        collective 2 34 35.5 MPI_Barrier op=barrier
        collective 0 40 44 MPI_Bcast 'op=bcast root=1 sent=0 received=4'
        collective 1 43 44 MPI_Bcast 'op=bcast root=1 sent=12 received=4'
        collective 2 44 45 MPI_Bcast 'op=bcast root=1 sent=0 received=4'
    } | in_main 100 0 1 2
}

# cells PATTERN ARGUMENT...: the cells of the properties that match, with spaces between the columns.
cells() {
    tanalyze -t tsv "${@:2}" | awk -F'\t' -v pattern="^($1)\$" '$1 ~ pattern { $1 = $1; print }'
}

export WAITS='mpi_(late|early|lswo|wait|nxn|barrier|rma_(late|early|wait)).*|omp_.*(wait|contention).*'

# parents_hold_children TRACE: no cell is less than those of its sub-properties together.
parents_hold_children() {
    tanalyze "$1" -t json | jq -r '.properties | to_entries[] | [.key, .value.parent] | @tsv' >tree
    { tanalyze -q "$1" -t tsv && tanalyze -q "$1" -t tsv --counts; } >table
    awk -F'\t' 'FNR == NR { parent[$1] = $2; next }
        $1 in parent { at = FS $2 FS $3 FS $4; room[$1 at] += $5; cells++ }
        parent[$1] != "" { room[parent[$1] at] -= $5 }
        END {
            for (cell in room)
                if (room[cell] < -1e-8) {
                    print cell, room[cell]
                    cells = 0
                }
            exit !cells
        }' tree table
}
