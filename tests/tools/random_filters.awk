# awk -v seed=N -f random_filters.awk TRACE: prints random options for tfilter, one a line, that
# suit a trace of random_trace, as text with --ticks. It may write the file scorep.filter.

function draw(limit) {
    state = state * 48271 % 2147483647
    return int(state / 7) % limit
}

function one_of(words,    word) {
    return word[1 + draw(split(words, word, " "))]
}

# Up to `most` of the words, with commas.
function some_of(words, most,    list) {
    for (list = one_of(words); --most > 0 && draw(3);)
        list = list "," one_of(words)
    return list
}

function time_text(tick,    form) {
    form = draw(5)
    if (form == 4 && tick < last)
        return int(100 * (tick - start) / (last - start)) "%"
    if (form == 0 && tick < last)
        return "-" (last - tick) "ns"
    return form == 1 ? (tick - start) "ns" : "@" tick
}

function draw_window(    from, to) {
    from = start + draw(last - start)
    to = from + 1 + draw(draw(4) ? last - from + 5 : 20)
    print "--time=" (draw(5) ? time_text(from) : "") ":" (draw(5) ? time_text(to) : "")
}

function draw_locations(    form) {
    form = draw(6)
    if (form < 2)
        print (form ? "--ranks=" some_of(ranks, 5) : "--drop-ranks=" some_of(ranks, 2))
    else if (form == 2)
        print "--threads=" some_of(threads, 3)
    else if (form == 3)
        print "--locations=" some_of(ids " " names, 8)
    else
        print "--drop-locations=" some_of(draw(4) ? ids : names, 2)
}

function draw_kinds(    classes) {
    classes = "region sample mpi p2p collective rma thread task lock io metric parameter program"
    if (draw(3))
        print "--drop=" some_of(draw(2) ? classes : kinds, 3)
    else
        print "--keep=" one_of("region mpi thread") "," some_of(classes " " classes " " kinds, 8)
}

function draw_regions(    form) {
    form = one_of("drop-region keep-region drop-subtree drop-subtree filter-file")
    if (form != "filter-file") {
        print "--" form "=" one_of(regions " so*")
    } else {
        print "SCOREP_REGION_NAMES_BEGIN\nEXCLUDE " one_of(regions " so* *") >"scorep.filter"
        print "INCLUDE " one_of(regions) "\nSCOREP_REGION_NAMES_END" >"scorep.filter"
        close("scorep.filter")
        print "--filter-file=scorep.filter"
    }
}

BEGIN { FS = "\t" }
$1 == "#clock" { start = substr($3, 8) + 0 }
$1 == "#calling_context" { has_contexts = 1 }
$1 == "#region" { regions = regions " " substr($3, 6) }
$1 == "#location" {
    ids = ids " " substr($2, 4)
    names = names " " substr($3, 6)
    threads = threads " " size[$5]++
    if (size[$5] == 1)
        ranks = ranks " " processes++
}
!/^#/ {
    last = $1 + 0
    if (!seen[$3]++)
        kinds = kinds " " $3
}

END {
    state = 1 + seed % 2147483646
    for (i = 0; i < 5; i++)
        draw(2)
    # The model does not count the calls that only samples show.
    counted = has_contexts ? "MPI_Call" : regions
    if (!draw(8))
        print "--during=" one_of(counted) ":" one_of("1 2 3 1-2 2-4 3-")
    for (i = 0; i < 2; i++) {
        if (!draw(i ? 12 : 2))
            draw_window()
        if (!draw(i ? 8 : 2))
            draw_locations()
        if (!draw(i ? 12 : 4))
            draw_kinds()
        if (!draw(i ? 8 : 3))
            draw_regions()
    }
    if (!draw(5))
        print "--min-duration=" 1 + draw(60) "ns"
    if (!draw(6))
        print "--max-depth=" draw(4)
    if (!draw(12))
        print "--raw"
    if (!draw(4))
        print "--shift=" draw(5000) "ns"
    split("--rebase --prune --anonymize", changes, " ")
    for (i = 1; i <= 3; i++)
        if (!draw(4))
            print changes[i]
}
