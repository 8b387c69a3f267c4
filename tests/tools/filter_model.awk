# awk -f filter_model.awk OPTIONS INPUT OUTPUT: a naive model of tfilter(1), which holds the whole
# trace in memory. It prints where OUTPUT differs from what the manual calls for, and then fails.
#
# OPTIONS has one a line. The traces are text with --ticks, and INPUT is one of random_trace, in
# which a length names a message, `sent` a collective, and P3 the process of rank 3.

BEGIN {
    FS = "\t"
    FOREVER = 2 ^ 50
    class["region"] = "^(enter|leave|calling_context_.*)$"
    class["sample"] = "_sample$"
    class["p2p"] = "^mpi_(i?send|i?recv|request)"
    class["collective"] = "^(mpi|non_blocking)_collective"
    class["mpi"] = "^(mpi|non_blocking|comm)_"
    class["task"] = "^thread_task_"
    class["lock"] = "^thread_.*_lock$"
    split("rma thread io parameter program", prefixes, " ")
    for (i in prefixes)
        class[prefixes[i]] = "^" prefixes[i] "_"
}

function complain(text) {
    if (complaints++ < 5)
        print "model: " text
}

# The value of a key in a line; that of a repeated key as a list.
function field(line, key,    list, at) {
    while ((at = index(line, "\t" key "=")) > 0) {
        line = substr(line, at + length(key) + 2)
        list = list (list == "" ? "" : " ") substr(line, 1, index(line "\t", "\t") - 1)
    }
    return list
}

function has(list, item) {
    return index(" " list " ", " " item " ") > 0
}

function matches(name, glob) {
    gsub(/\*/, ".*", glob)
    return name ~ "^" glob "$"
}

function any_matches(name, globs,    glob, count) {
    for (count = split(globs, glob, " "); count > 0; count--)
        if (matches(name, glob[count]))
            return 1
    return 0
}

function is_of(kind, words,    word, count) {
    for (count = split(words, word, " "); count > 0; count--)
        if (word[count] in class ? kind ~ class[word[count]] : kind == word[count])
            return 1
    return 0
}

# Reading. Definitions are kept by `side`, which is "in" or "out".

# The MPI processes of a group, in the order of their ranks.
function processes_of(side, group,    member, world, count, i, list) {
    split(members[side, "ranks"], world, " ")
    count = split(members[side, group], member, " ")
    for (i = 1; i <= count; i++)
        list = list " " process[world[group == "ranks" ? i : member[i] + 1]]
    return list
}

function process_named(side, comm, location, rank,    group, member) {
    if (rank == "-" || rank + 0 > 2 ^ 31)
        return rank
    group = group_a[side, comm]
    if (group_b[side, comm] != "" && has(processes_of(side, group), process[location]))
        group = group_b[side, comm]
    split(processes_of(side, is_global[side, group] ? "ranks" : group), member, " ")
    return member[rank + 1]
}

# The current event with what a rank stands for in its place, and a region for a calling context.
# It also sets `peer` and `context`.
function resolved(side,    i, key, rank, team, thread) {
    peer = context = ""
    for (i = 4; i <= NF; i++) {
        key = substr($i, 1, index($i, "="))
        rank = substr($i, length(key) + 1)
        if (key ~ /^(receiver|sender|root|remote)=/) {
            peer = process_named(side, field($0, "comm") field($0, "win"), $2, rank)
            $i = key peer
        } else if (key == "creator=") {
            split(members[side, field($0, "team")], team, " ")
            split(members[side, "openmp"], thread, " ")
            $i = key thread[team[rank + 1] + 1]
        } else if (key == "context=") {
            context = substr(rank, index(rank, "#") + 1)
            $i = "region=" region_of[side, context]
        } else if (key == "unwind=") {
            $i = key
        }
    }
    return $0
}

FILENAME == ARGV[1] {
    name = substr($0, 3, index($0 "=", "=") - 3)
    value = substr($0, length(name) + 4)
    gsub(/,/, " ", value)
    option[name] = option[name] " " value
    next
}
FNR == 1 { OFS = FS; side = FILENAME == ARGV[2] ? "in" : "out" }
$1 == "#clock" && side == "in" { start = field($0, "offset") + 0 }
$1 == "#location" {
    defined[side, id = field($0, "id")] = field($0, "name")
    if (side == "in") {
        process[id] = field($0, "group")
        thread_number[id] = thread_count[process[id]]++
    }
}
$1 == "#group" {
    members[side, field($0, "name")] = field($0, "member")
    is_global[side, field($0, "name")] = field($0, "flags") == "global_members"
}
$1 == "#calling_context" {
    has_contexts = 1
    region_of[side, id = field($0, "id")] = field($0, "region")
    if (side == "in")
        parent[id] = substr(field($0, "parent"), index(field($0, "parent"), "#") + 1)
}
$1 == "#comm" { group_a[side, field($0, "name")] = field($0, "group") }
$1 == "#inter_comm" {
    group_a[side, field($0, "name")] = field($0, "group_a")
    group_b[side, field($0, "name")] = field($0, "group_b")
}
/^#/ { next }
side == "in" {
    Line[++events] = resolved(side)
    Time[events] = $1 + 0
    Where[events] = $2
    Kind[events] = $3
    Peer[events] = peer
    Context[events] = context
}
side == "out" { Got[$2, ++got_count[$2]] = resolved(side) }

# Calls. Each task has a stack, on which they are the numbers of their enters.

function is_enter(kind) { return kind ~ /enter$/ }
function is_leave(kind) { return kind ~ /leave$/ }

function task_of(line) {
    if (field(line, "generation") == "0")
        return ""
    return field(line, "team") " " field(line, "creator") " " field(line, "generation")
}

# The task that runs after an event. An implicit task is the one in which its team began.
# Calling contexts make one stack on a location, whatever runs.
function follow_task(side, here, line,    team) {
    if (has_contexts)
        return ""
    team = field(line, "team")
    if (line ~ /\tthread_team_begin\t/)
        home[side, here, team] = running[side, here]
    if (line ~ /\tthread_task_switch\t/)
        running[side, here] = task_of(line) == "" ? home[side, here, team] : task_of(line)
    return running[side, here]
}

# Sets Task, Within (the enter of the innermost call around an event) and Mate.
function find_calls(    e, top, stack) {
    for (e = 1; e <= events; e++) {
        stack = Where[e] SUBSEP (Task[e] = follow_task("in", Where[e], Line[e]))
        if (is_leave(Kind[e])) {
            Mate[Mate[e] = top[stack]] = e
            top[stack] = Within[top[stack]]
        }
        Within[e] = top[stack]
        if (is_enter(Kind[e]))
            top[stack] = e
    }
}

# The filters. They set Cut, and for calls Gone, which disregards the window.

function narrow(first, end) {
    from = first > from ? first : from
    to = end < to ? end : to
}

function tick_of(text, otherwise) {
    if (text == "")
        return otherwise
    if (text ~ /%$/)
        return start + int((Time[events] - start) * text / 100 + 0.5)
    return text ~ /^@/ ? substr(text, 2) + 0 : (text ~ /^-/ ? Time[events] : start) + text
}

function lies_in(e, globs,    at) {
    for (at = Context[e] != "" ? Context[e] : Context[Within[e]]; at != ""; at = parent[at])
        if (at != Context[e] || Kind[e] ~ /sample/)
            if (any_matches(region_of["in", at], globs))
                return 1
    while ((e = Within[e]))
        if (any_matches(field(Line[e], "region"), globs))
            return 1
    return 0
}

function find_during(request,    part, n, e, calls, first, end) {
    if (split(request, part, /[:-]/) == 2)
        part[3] = part[2]
    first = FOREVER
    for (e = 1; e <= events; e++) {
        if (!is_enter(Kind[e]) || !has(part[1], field(Line[e], "region")) || lies_in(e, part[1]))
            continue
        n = ++calls[Where[e]]
        if (n >= part[2] + 0 && (part[3] == "" || n <= part[3] + 0)) {
            first = Time[e] < first ? Time[e] : first
            end = Time[Mate[e]] > end ? Time[Mate[e]] : end
        }
    }
    narrow(first, end + 1)
}

function find_window(    count, window, end) {
    from = 0
    to = FOREVER
    if ("during" in option)
        find_during(option["during"])
    for (count = "time" in option ? split(option["time"], window, " ") : 0; count > 0; count--) {
        split(window[count], end, ":")
        narrow(tick_of(end[1], 0), tick_of(end[2], FOREVER))
    }
}

function meets_window(first, last) {
    return from < to && Time[first] < to && Time[last] >= from
}

# Whether the options --NAME and --drop-NAME let through what has either of two names.
function passes(name, one, other) {
    if (name in option && !has(option[name], one) && !has(option[name], other))
        return 0
    name = "drop-" name
    return !(name in option && (has(option[name], one) || has(option[name], other)))
}

function choose_locations(    id, rank) {
    for (id in process) {
        rank = substr(process[id], 2)
        chosen[id] = passes("ranks", rank, rank) && passes("locations", id, defined["in", id]) &&
                     passes("threads", thread_number[id], thread_number[id])
        if (chosen[id])
            stays[process[id]] = 1
    }
}

function drops_one_kind(kind) {
    return ("keep" in option && !is_of(kind, option["keep"])) ||
           ("drop" in option && is_of(kind, option["drop"]))
}

function drops_kind(kind,    other) {
    other = kind
    if (repairs && !sub(/enter$/, "leave", other))
        sub(/leave$/, "enter", other)
    return drops_one_kind(kind) || drops_one_kind(other)
}

function file_excludes(region,    line, rule, excluded) {
    while ((getline line <"scorep.filter") > 0)
        if (split(line, rule, " ") == 2 && matches(region, rule[2]))
            excluded = rule[1] == "EXCLUDE"
    close("scorep.filter")
    return excluded && region !~ /^MPI_/
}

function drops_region(region) {
    return any_matches(region, option["drop-region"] option["drop-subtree"]) ||
           (option["keep-region"] != "" && !any_matches(region, option["keep-region"])) ||
           ("filter-file" in option && file_excludes(region))
}

function apply_filters(    e, buried) {
    for (e = 1; e <= events; e++) {
        buried = lies_in(e, option["drop-subtree"])
        if (is_enter(Kind[e]))
            Gone[e] = buried || drops_region(field(Line[e], "region"))
        Unwanted[e] = !chosen[Where[e]] || drops_kind(Kind[e])
        Cut[e] = Unwanted[e] || !meets_window(e, e) ||
                 (buried && is_of(Kind[e], "mpi rma lock io metric sample"))
    }
}

function level_of(context) {
    return context == "" ? 0 : level_of(parent[context]) + !drops_region(region_of["in", context])
}

function is_too_deep(level) {
    return "max-depth" in option && level > option["max-depth"] + 0
}

function apply_sizes(    e, call, holds, depth, lasts) {
    for (e = 1; e <= events; e++)
        if (!Cut[e] && is_of(Kind[e], "mpi rma"))
            for (call = Within[e]; call; call = Within[call])
                holds[call] = 1
    for (e = 1; e <= events; e++) {
        if (!is_enter(Kind[e]))
            continue
        depth[e] = Context[e] != "" ? level_of(Context[e]) : depth[Within[e]] + !Gone[e]
        lasts = (Time[Mate[e]] < to ? Time[Mate[e]] : to) - (Time[e] > from ? Time[e] : from)
        if (!holds[e] && !Unwanted[e] && !Gone[e])
            Gone[e] = Small[e] = lasts < shortest || is_too_deep(depth[e])
    }
}

# To the innermost frame that stays. One that was not entered goes with the call around it.
function move_sample(e,    at, call, entered) {
    call = Within[e]
    for (at = Context[e]; at != ""; at = parent[at]) {
        entered = at == Context[call]
        if (!drops_region(region_of["in", at]) && !is_in_small_call(call) &&
            ((entered && !Unwanted[call]) || !is_too_deep(level_of(at))))
            break
        if (entered)
            call = Within[call]
    }
    sub(/region=[^\t]*/, "region=" region_of["in", at], Line[e])
    Cut[e] = Cut[e] || at == ""
}

function is_in_small_call(call) {
    while (Gone[call] && !Small[call])
        call = Within[call]
    return Small[call]
}

function cut_with_calls(    e) {
    for (e = 1; e <= events; e++)
        if (Gone[is_leave(Kind[e]) ? Mate[e] : Kind[e] ~ /^parameter/ ? Within[e] : e])
            Cut[e] = 1
        else if (Kind[e] ~ /sample/)
            move_sample(e)
}

# The repair. An event belongs to a Whole, which is Lost if any of them is cut.

# The whole that a key stands for at present. It is a new one if the event `opens`.
function current(e, key, opens) {
    if (opens)
        newest[key] = e
    return newest[key]
}

# Several names for one whole, since a request does not tell at once what it is for.
function rename(whole, name) {
    alias[whole] = name
    return whole
}

# Forks and teams nest on a location. A fork belongs to its team, unless the window misses that.
function team_of(e,    here, opener, outer) {
    here = Where[e]
    if (Kind[e] ~ /fork|begin/) {
        outer = scopes[here, scope_count[here]]
        scopes[here, ++scope_count[here]] = e
        return Kind[e] ~ /fork/ ? e : current(e, field(Line[e], "team"), Kind[outer] ~ /fork/)
    }
    opener = scopes[here, scope_count[here]--]
    outer = scopes[here, scope_count[here]]
    Reaches[e] = Reaches[opener] = meets_window(opener, e)
    if (Reaches[e] && Kind[outer] ~ /fork/)
        rename(outer, Whole[opener])
    return Whole[opener]
}

function whole_of(e,    line, kind, here, owner, whole) {
    line = Line[e]
    kind = Kind[e]
    here = Where[e]
    owner = process[here]
    if (field(line, "request") != "")
        whole = current(e, owner " request " field(line, "request"), kind ~ /(isend|_request)$/)
    else if (kind ~ /_collective_/)
        whole = current(e, here " collective", kind ~ /begin$/)
    else
        whole = e
    if (kind ~ /^mpi_i?(send|recv)$/ && field(line, "bytes") != "0")
        return rename(whole, "message " field(line, "bytes"))
    if (kind ~ /_collective_(end|complete)$/)
        return rename(whole, "collective " field(line, "sent"))
    if (kind ~ /^(comm|rma_win)_|_handle$/)
        return "life " field(line, "comm") field(line, "win") field(line, "handle")
    if (kind ~ /^rma_(put|op_)|^io_operation_/)
        return current(e, owner " " field(line, "handle") field(line, "match"), kind ~ /put|begin/)
    if (kind ~ /_lock$/)
        return current(e, owner " lock " field(line, "win") field(line, "lock"), kind !~ /release/)
    if (kind ~ /^thread_(fork|join|team_)/)
        return team_of(e)
    if (kind ~ /^thread_task_/)
        return task_of(line) == "" ? e : "task " task_of(line)
    if (kind ~ /^thread_/)
        return current(e, owner " thread", kind == "thread_create")
    return kind ~ /^program_/ ? "program " owner : whole
}

function find_wholes(    e) {
    for (e = 1; e <= events; e++) {
        Whole[e] = whole_of(e)
        if (Kind[e] ~ /^(comm|rma_win)_/)
            Needs[e] = newest[Where[e] " collective"]
        if (Kind[e] ~ /^thread_task_/)
            Needs[e] = newest[field(Line[e], "team")]
    }
    for (e = 1; e <= events; e++)
        if (Whole[e] in alias)
            Whole[e] = alias[Whole[e]]
}

function any_stays(group,    member, count) {
    for (count = split(processes_of("in", group), member, " "); count > 0; count--)
        if (stays[member[count]])
            return 1
    return 0
}

function names_what_goes(e,    comm) {
    comm = field(Line[e], "comm")
    if (group_b["in", comm] != "" &&
        !(any_stays(group_a["in", comm]) && any_stays(group_b["in", comm])))
        return 1
    return Peer[e] ~ /^P/ && !stays[Peer[e]]
}

function ruins_whole(e) {
    if (!stays[process[Where[e]]] || Kind[e] == "mpi_request_test")
        return 0
    if (Kind[e] ~ /^thread_team_/ && !chosen[Where[e]])
        return 0
    if (e in Reaches)
        return Unwanted[e] || !Reaches[e]
    return Cut[e] || names_what_goes(e) || (e in Needs && Lost[Whole[Needs[e]]])
}

function repair(    e, changed, next_here) {
    find_wholes()
    do {
        changed = 0
        for (e = 1; e <= events; e++)
            if (!Lost[Whole[e]] && ruins_whole(e))
                changed = Lost[Whole[e]] = 1
    } while (changed)
    for (e = events; e > 0; e--) {
        Cut[e] = Cut[e] || Lost[Whole[e]]
        if (Kind[e] == "metric" && !drops_kind(has_contexts ? "calling_context_enter" : "enter"))
            Cut[e] = Unwanted[e] || Cut[next_here[Where[e]]]
        next_here[Where[e]] = e
    }
}

# The comparison

# The stack check sees whether these are where they are needed.
function is_implicit_switch(line) {
    return line ~ /\tthread_task_switch\t/ && task_of(line) == ""
}

function may_be_made_up(line, here,    word) {
    split(line, word, FS)
    if (word[1] == from || word[1] == to)
        return word[3] ~ /(enter|leave)$|^metric$|^thread_(fork|join|team_|task_switch)/
    return (here, word[1]) in dissolves && word[3] ~ /(enter|leave)$|^metric$/
}

function compare_events(here,    e, last, count, want, at, got) {
    for (e = 1; e <= events; e++) {
        if (Where[e] == here && !Cut[e] && !is_implicit_switch(Line[e]))
            want[++count] = Line[e]
        if (Where[e] == here && Kind[e] == "thread_task_switch" &&
            (Lost["task " Task[e]] || Lost["task " Task[last]]))
            dissolves[here, Time[e]] = 1
        last = Where[e] == here ? e : last
    }
    at = 1
    for (e = 1; e <= got_count[here]; e++) {
        got = Got[here, e]
        if (at <= count && got == want[at])
            at++
        else if (!is_implicit_switch(got) && !may_be_made_up(got, here))
            return complain("got " got "\n    where the next should be " want[at])
    }
    if (at <= count)
        complain("lacks " want[at])
}

# The regions of a call and of those around it that stay, outermost first.
function path_of(call) {
    if (!call)
        return ""
    if (Gone[call] || Unwanted[call])
        return path_of(Within[call])
    return path_of(Within[call]) "/" field(Line[call], "region")
}

# At the end of each tick, the output has to be in the calls that the input is in. Those of a task
# whose events are gone stand on others.
function compare_stacks(here,    tick, e, at, word, stack, task, want, exact, got) {
    e = at = exact = 1
    for (tick = from > start ? from : start; tick < to && tick <= Time[events]; tick++) {
        for (; e <= events && Time[e] <= tick; e++)
            if (Where[e] == here) {
                want = path_of(is_enter(Kind[e]) ? e : Within[e])
                exact = Task[e] == "" || !Lost["task " Task[e]]
            }
        for (; at <= got_count[here] && split(Got[here, at], word, FS) && word[1] <= tick; at++) {
            task = follow_task("out", here, Got[here, at])
            if (is_enter(word[3]))
                stack[task] = stack[task] "/" field(Got[here, at], "region")
            if (is_leave(word[3]))
                sub(/\/[^\/]*$/, "", stack[task])
        }
        got = stack[task]
        if (want "" != (exact ? got : substr(got, length(got) - length(want) + 1)))
            return complain("at " tick ", location " here " is in '" got "', not in '" want "'")
    }
}

END {
    shortest = option["min-duration"] * (option["min-duration"] ~ /us/ ? 1000 : 1)
    repairs = !("raw" in option)
    find_calls()
    find_window()
    choose_locations()
    apply_filters()
    apply_sizes()
    cut_with_calls()
    if (repairs)
        repair()
    for (id in process) {
        if (side == "out" && (("out", id) in defined) != (chosen[id] || !repairs))
            complain("location " id " is " (chosen[id] ? "not" : "still") " defined")
        compare_events(id)
        if (repairs && chosen[id])
            compare_stacks(id)
    }
    exit complaints > 0
}
