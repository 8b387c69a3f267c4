# Decodes little-endian EPILOG from `od -An -v -tu1`, lists its events, and fails where Scalasca 1.4
# would. With -v merged=1 the rules are those of EXPERT. Otherwise they are those of SCOUT, and the
# input is epik.esd followed by the rank files without their headers.
#
# An event is listed as: location, nanoseconds, type, fields, metrics.

function fail(why) {
    printf "record %d of type %d: %s\n", records, type, why >"/dev/stderr"
    failed = 1
    exit 1
}

function u4() {
    at += 4
    return b[at - 4] + 256 * (b[at - 3] + 256 * (b[at - 2] + 256 * b[at - 1]))
}

function u1() {
    return b[at++]
}

function seconds(  low, high, power) {
    low = u4()
    high = u4()
    power = int(high / 1048576)
    return power ? (1 + (high % 1048576 + low / 4294967296) / 1048576) * 2 ^ (power - 1023) : 0
}

function text(  s) {
    while (at < size && b[at])
        s = s sprintf("%c", b[at++])
    return s
}

# Ids count from 0 in order, and are defined before their use.
function define(kind,  id) {
    if ((id = u4()) != count[kind]++)
        fail(kind " " id " is out of order")
    return id
}

function use(kind, optional,  id) {
    if ((id = u4()) >= count[kind] && !(optional && id == NO_ID))
        fail(kind " " id " is undefined")
    return id
}

function region(  id, file) {
    id = define("region")
    name[id] = string[use("string")]
    file = use("file", 1)
    at += 8
    use("string")
    region_type[id] = u1()
    if (name[id] ~ /^MPI_/ && file_name[file] != "MPI")
        fail("the file of " name[id] " is not MPI")
    if (name[id] ~ /implicit barrier/ || (merged && region_type[id] > 24))
        fail("the tools do not know " name[id])
}

function location(  id, pid, tid) {
    id = define("location")
    use("machine")
    use("node")
    pid = u4()
    tid = u4()
    if (tid != threads[pid]++ || pid != (tid ? processes - 1 : processes++))
        fail("locations are not in order of rank and thread")
    process[id] = pid
}

function comm(  id, byte) {
    id = define("comm")
    for (at += 5; at < size; at++)
        for (byte = b[at]; byte; byte = int(byte / 2))
            members[id] += byte % 2
}

function group(  id, mode) {
    id = define("group")
    mode = u1()
    group_size[id] = mode == 2 ? 1 : u4()
}

function definition(  id) {
    if (type == 1) {
        last = define("string")
        at++
        string[last] = text()
    } else if (type == 2) string[last] = string[last] text()
    else if (type == 3) define("machine")
    else if (type == 4) { define("node"); use("machine") }
    else if (type == 7) location()
    else if (type == 8) { id = define("file"); file_name[id] = string[use("string")] }
    else if (type == 9) region()
    else if (type == 10) {
        define("metric")
        if (b[12] || b[13] || b[14]) fail("the metric is no integer counter")
    } else if (type == 11 && merged) comm()
    else if (type == 13 && merged) ended = 1
    else if (type == 14 && merged) announced = u4()
    else if (type == 15) { id = define("site"); at += 8; entered[id] = use("region") }
    else if (type == 16) { if (merged && b[8] > 3) fail("too many dimensions") }
    else if (type == 18) { define("window"); use("comm") }
    else if (type == 20) { if (!define("path") && name[use("region")] != "UNKNOWN") fail("no dummy") }
    else if (type == 27 && !merged) group()
    else if (type == 29 && !merged) { id = define("comm"); members[id] = group_size[use("group")] }
    else if (type !~ /^(5|6|17|19|24|28)$/) fail("unexpected definition")
}

function fields(layout,  i, letter, n, line, values) {
    for (i = 1; i <= length(layout); i++) {
        letter = substr(layout, i, 1)
        if (letter == "M") {
            for (n = 0; n < count["metric"]; n++)
                values = values sprintf(" %.0f", u4() + 4294967296 * u4())
            continue
        }
        f[i] = letter in kinds ? use(kinds[letter]) : letter == "b" ? u1() : u4()
        line = line " " (letter == "R" ? name[f[i]] : f[i] == NO_ID ? "none" : sprintf("%.0f", f[i]))
    }
    if (at != size)
        fail("the length is " size ", not " at)
    return line values
}

function leave(lid,  left) {
    if (!depth[lid])
        fail("exit without an enter")
    left = stack[lid, depth[lid]--]
    team_exits[lid] += type == 110
    if (merged && type == 105 && name[left] ~ /^MPI_(Reduce|Gatherv?)$/ && members[f[3]] == 1)
        fail("a root without a partner")
}

function join(lid,  thread) {
    if (!forks[lid]--)
        fail("join without a fork")
    for (thread = lid; merged && thread < lid + threads[process[lid]]; thread++)
        if (team_exits[thread] + 0 != team_exits[lid] + 0)
            fail("a thread has not had every OMP_COLLEXIT")
}

function event(  lid, time, line) {
    lid = use("location")
    time = seconds()
    if (!(type in layouts) || (merged && !ended))
        fail("unexpected event")
    line = fields(layouts[type])
    if (time < latest[merged ? 0 : process[lid]])
        fail("time falls")
    latest[merged ? 0 : process[lid]] = time
    if (type == 101 || type == 111)
        stack[lid, ++depth[lid]] = type == 101 ? f[1] : entered[f[1]]
    else if (layouts[type] ~ /^M/)
        leave(lid)
    if (merged && type == 101 && region_type[f[1]] == 11 && !forked[process[lid]])
        fail("parallel region without a fork")
    if (type == 106) forked[process[lid]] = ++forks[lid]
    if (type == 107) join(lid)
    if (type == 103) sent[lid, f[1], f[2], f[3]]++
    if (merged && type == 104 && !sent[f[1], lid, f[2], f[3]]--)
        fail("receive without an earlier send")
    if (!merged && (type == 103 || type == 104) && f[1] >= members[f[2]])
        fail("the peer is no rank of the communicator")
    if (!merged && (type == 115 || type == 121) && previous[lid] != (type == 115 ? 122 : 112))
        fail("the end of a transfer does not follow its start")
    if (merged && type == 115 && name[stack[lid, depth[lid]]] == "MPI_Get")
        fail("a get ends inside its call")
    previous[lid] = type
    events++
    printf "%d %.0f %d%s\n", lid, time * 1e9, type, line
}

BEGIN {
    NO_ID = 4294967295
    split("R region S site C comm W window", list)
    for (i = 1; i in list; i += 2)
        kinds[list[i]] = list[i + 1]
    n = split("101 RM 102 M 103 uCuu 104 uCu 105 MuCuu 106 - 107 - 108 u 109 u 110 M 111 SM " \
              "112 uWuu 115 uWu 117 MWub 118 MW 119 uWb 120 uW " \
              (merged ? "113 uWu 114 uWuu 116 u" : "121 uWu 122 uWuu 132 u 133 u 134 u 135 u"), list)
    for (i = 1; i < n; i += 2)
        layouts[list[i]] = list[i + 1] == "-" ? "" : list[i + 1]
    got = -12
}

{
    for (i = 1; i <= NF; i++) {
        if (got >= 0) b[got] = $i + 0
        else if (got == -2) size = $i + 0
        else if (got == -1) type = $i + 0
        if (++got < 0 || got < size)
            continue
        records++
        at = 0
        if (type >= 100) event()
        else if (type != 61 || merged) definition()
        got = -2
    }
}

END {
    if (failed)
        exit 1
    if (got != -2) fail("the last record is cut off")
    if (members[0] != processes) fail("communicator 0 is not the world")
    if (merged && (!ended || announced != events)) fail(events " events, and NUM_EVENTS is " announced)
    for (lid in depth)
        if (depth[lid]) fail("location " lid " has an enter without an exit")
}
