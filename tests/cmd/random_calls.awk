# Draws a tree of calls for each of three locations, and writes them as a trace to in.txt. Then it
# applies the filters to the trees, and writes the events that should be left to want.txt.
#
# style is "plain", or "contexts" for calling contexts with samples and with frames that are never
# entered. The regions are a, b, c and d. The filters are: drop and
# subtree, each a letter; min, in seconds; and depth.

function draw(below) {
    seed = (seed * 48271) % 2147483647
    return int(seed / 7) % below
}

function record(kind, frame) {
    kind_of[++events] = kind
    frame_of[events] = frame
    location_of[events] = location
    time_of[events] = now += 1 + draw(3)
}

function context_below(parent,    key) {
    key = parent SUBSEP substr("abcd", 1 + draw(4), 1)
    if (!(key in context_at)) {
        context_at[key] = ++contexts
        name_of[contexts] = substr(key, length(key))
        parent_context[contexts] = parent
    }
    return context_at[key]
}

function call(outer, level,    f, n, up) {
    f = ++frames
    parent_of[f] = outer
    context_of[f] = context_below(context_of[outer] + 0)
    entered[f] = style == "plain" || draw(3)
    record(entered[f] ? "enter" : "sample", f)
    began[f] = now
    for (n = level < 6 ? draw(level < 2 ? 6 : 4) : 0; n > 0; n--) {
        if (draw(8) == 0 && entered[f]) {
            record("sync", f)
            for (up = f; up; up = parent_of[up])
                syncs[up] = syncs[up] " " f
        } else if (draw(4) == 0 && style != "plain") {
            record("sample", f)
        } else {
            call(f, level + 1)
        }
    }
    if (entered[f])
        record("leave", f)
    lasted[f] = now - began[f]
}

function letter(f) {
    return name_of[context_of[f]]
}

function in_subtree(f) {
    return f && (letter(f) == subtree || in_subtree(parent_of[f]))
}

function in_tree(f) {
    return !filtering || letter(f) != drop
}

function level_of(f) {
    return f ? level_of(parent_of[f]) + in_tree(f) : 0
}

function communicates(f,    list, n) {
    for (n = split(syncs[f], list, " "); n > 0; n--)
        if (!in_subtree(list[n]))
            return 1
    return 0
}

function too_deep(f) {
    return depth != "" && level_of(f) > depth + 0
}

function fails(f) {
    return entered[f] && in_tree(f) && !communicates(f) && (lasted[f] < min + 0 || too_deep(f))
}

function in_failed(f) {
    return f && (fails(f) || in_failed(parent_of[f]))
}

# The frame that an event of frame f has in the output, or 0 if the event goes.
function shown(kind, f) {
    if (!filtering)
        return f
    if (in_subtree(f))
        return 0
    if (kind != "sample")
        return kind == "sync" || (in_tree(f) && !fails(f)) ? f : 0
    while (f && (!in_tree(f) || in_failed(f) || (!entered[f] && too_deep(f))))
        f = parent_of[f]
    return f
}

function holds(inner, outer) {
    return inner && (inner == outer || holds(parent_of[inner], outer))
}

function distance(f, before,    d) {
    for (d = 1; f && !holds(before, f); f = parent_of[f])
        d += in_tree(f)
    return d
}

function write_events(file,    e, f, kind, field, unwind, last) {
    for (e = 1; e <= events; e++) {
        kind = kind_of[e]
        if (!(f = shown(kind, frame_of[e])))
            continue
        field = kind == "sync" ? "w" : filtering || style == "plain" ? letter(f) : "#" context_of[f]
        unwind = style == "plain" || kind == "leave" || kind == "sync" ? "" \
                                                                       : "unwind=" distance(f, last)
        if (kind != "sync")
            last = kind == "leave" ? parent_of[f] : f
        kind = kind == "sync" ? "rma_sync" : style == "plain" ? kind \
                                                                          : "calling_context_" kind
        write_event(file, e, kind, field, unwind)
    }
    close(file)
}

function write_event(file, e, kind, field, unwind) {
    if (filtering)
        print time_of[e], location_of[e], kind, field, unwind | file
    else if (kind == "rma_sync")
        printf "%d\t%d\trma_sync\twin=w\tremote=0\ttype=memory\n", time_of[e], location_of[e] | file
    else
        printf "%d\t%d\t%s\t%s=%s%s\n", time_of[e], location_of[e], kind,
               style == "plain" ? "region" : "context", field, unwind ? "\t" unwind : "" | file
}

function write_definitions(file,    c) {
    print "#tracekit 1\n#clock\tresolution=1\toffset=0" > file
    for (c = 0; c < 3; c++)
        print "#location\tid=" c "\tname=thread " c "\ttype=cpu_thread" > file
    print "#group\tid=0\tname=all\ttype=comm_locations\tparadigm=mpi\tmember=0\tmember=1\tmember=2" > file
    print "#group\tid=1\tname=world\ttype=comm_group\tparadigm=mpi\tmember=0\tmember=1\tmember=2" > file
    print "#comm\tid=0\tname=world\tgroup=world\n#rma_win\tid=0\tname=w\tcomm=world" > file
    for (c = 1; c <= 4; c++)
        print "#region\tid=" c "\tname=" substr("abcd", c, 1) > file
    for (c = 1; c <= contexts && style != "plain"; c++)
        print "#calling_context\tid=" c "\tregion=" name_of[c] \
              (parent_context[c] ? "\tparent=#" parent_context[c] : "") > file
    print "#events\torder=time\tunit=seconds\tlocations=0-2" > file
    close(file)
}

BEGIN {
    seed = seed * 7919 + 1
    for (location = 0; location < 3; location++) {
        now = 0
        for (root = 0; root < 4; root++)
            call(0, 1)
    }
    write_definitions("in.txt")
    write_events("sort -k1,1n -k2,2n >>in.txt")
    print "#eof" >> "in.txt"
    filtering = 1
    write_events("sort -k1,1n -k2,2n >want.txt")
}
