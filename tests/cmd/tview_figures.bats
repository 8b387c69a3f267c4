# The figures of tview's page in Chromium, against those of tinfo and tconv.

load common
load tview

# compare TRACE...: ROUNDS and SEED choose more views, or others.
compare() {
    local trace stops=()
    for trace; do
        serve "$trace"
        stops+=("$URL" "$trace")
    done
    browse tview_figures.mjs "${ROUNDS:-2}" "${stops[@]}" >compared
    cat compared
}

@test "the page has the figures of the commands for seeded views of MPI and GPU traces" {
    needs_browser
    "$BUILD/tests/gen_mix" halo halo 6 27 >/dev/null
    "$BUILD/tests/gen_mix" gpu gpu 6 >/dev/null
    compare halo gpu
    jq -e '.regions > 0 and .cells > 0 and .calls > 0 and .messages > 0' compared
}

@test "and for those of real hybrid and GPU traces, with their counters" {
    needs_browser
    needs_shared
    compare "$TRACES"/public/otf2/{partdiff-hybrid,hip-mi300}
    jq -e 'all(. > 0)' compared
}
