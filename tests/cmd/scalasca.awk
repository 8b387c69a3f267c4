# Reads what `otf2-print --show-all` lists, up to the first thousand events. Prints what Scalasca 2.6
# would abort on or overlook, and fails if there is any.
#   -v ids=1   also demands that a location's id is thread << 32 | rank

function fault(text) {
    print "Scalasca: " text
    failed = 1
}

# The string that follows a label, as in: File: "MPI" <22>
function quoted(label,    rest) {
    if (!index($0, label "\""))
        return ""
    rest = substr($0, index($0, label "\"") + length(label) + 1)
    return match(rest, /" <[0-9]+>/) ? substr(rest, 1, RSTART - 1) : rest
}

# The id that follows a label, or "" if it is undefined.
function reference(label,    rest) {
    rest = substr($0, index($0, label) + length(label))
    if (!index($0, label) || rest ~ /^(UNDEFINED|INVALID)/ || !match(rest, /<[0-9]+>/))
        return ""
    return substr(rest, RSTART + 1, RLENGTH - 2)
}

function has_ancestor(node, wanted,    steps) {
    for (; node != "" && steps++ <= nodes; node = parent[node])
        if (class[node] == wanted)
            return 1
    return 0
}

$1 == "SYSTEM_TREE_NODE" {
    nodes++
    class[$2] = quoted("Class: ")
    parent[$2] = reference("Parent: ")
}

$1 == "LOCATION_GROUP" { home[$2] = reference("Parent: ") }

$1 == "LOCATION" { group[$2] = reference("Group: ") }

$1 == "REGION" {
    name = quoted("Name: ")
    canonical = quoted("(Aka. ")
    file = quoted("File: ")
    if (/Role: ARTIFICIAL, Paradigm: (MEASUREMENT_SYSTEM|"[^"]*" <6>)/)
        programs[name, canonical] = 1
    wanted = name ~ /^MPI_/ && /Paradigm: "?MPI/ ? "MPI" : \
             name ~ /^omp_/ && /Paradigm: "?(OPENMP|OpenMP)/ ? "OMP" : \
             name ~ /^pthread_/ && /Paradigm: "?(PTHREAD|Pthread)/ ? "PTHREAD" : ""
    if (wanted != "" && (file != wanted || canonical == ""))
        fault("the region " name " needs a canonical name and the file " wanted)
}

$1 == "GROUP" && /Type: COMM_LOCATIONS, Paradigm: "?MPI/ && !has_world++ {
    for (rest = substr($0, index($0, " Member")); match(rest, /" <[0-9]+>/); size++) {
        world[size + 0] = substr(rest, RSTART + 3, RLENGTH - 4)
        rest = substr(rest, RSTART + RLENGTH)
    }
}

$1 == "PROGRAM_BEGIN" {
    path = line = quoted("Name: ")
    rest = index($0, " Argument") ? substr($0, index($0, " Argument")) : ""
    while (match(rest, /"|UNDEFINED/)) {
        undefined = RLENGTH > 1
        rest = substr(rest, RSTART + RLENGTH)
        line = line " "
        if (!undefined && match(rest, /" <[0-9]+>/)) {
            line = line substr(rest, 1, RSTART - 1)
            rest = substr(rest, RSTART + RLENGTH)
        }
    }
    sub(/.*\//, "", path)
    if (!((path, line) in programs))
        fault("the program '" line "' has no region")
}

/^=== Events/ { last = NR + 1000 }

NR == last { exit }

END {
    for (process in home)
        if (has_world && !(has_ancestor(home[process], "node") && has_ancestor(home[process], "machine")))
            fault("location group " process " lacks a node or a machine in the system tree")
    for (rank = 0; ids && rank < size; rank++) {
        if (world[rank] != rank)
            fault("rank " rank " has the location " world[rank])
        rank_of[group[world[rank]]] = rank
    }
    for (location in group) {
        if (ids && group[location] in rank_of && location % 2 ^ 32 != rank_of[group[location]])
            fault("location " location " is not of rank " rank_of[group[location]])
        if (ids && location + 0 >= 2 ^ 32 && !(sprintf("%.0f", location - 2 ^ 32) in group))
            fault("location " location " follows no thread")
    }
    exit failed
}
