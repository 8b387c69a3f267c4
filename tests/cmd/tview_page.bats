# tview's page in Chromium. An error in its console fails the test.

load common
load tview

@test "each feature of the page works, also with 65,536 locations, and names stay text" {
    needs_browser
    awk 'BEGIN { for (i = 0; i < 2 ^ 17; i++)
        printf "%d\t%d\t%s\tregion=odd%d\n", i / 2 ^ 16, i % 2 ^ 16, i < 2 ^ 16 ? "enter" : "leave", i % 2 }' >wide.txt
    serve wide.txt
    wide=$URL
    cp "$EXCHANGE" "it's \$here.txt"
    serve "it's \$here.txt" -f text
    browse tview_features.mjs "$URL" "$wide" >commands
    [ "$(grep -c -- " --from text " commands)" = 2 ]

    mkdir elsewhere
    (cd elsewhere && bash -e ../commands)
    tfilter "$EXCHANGE" --time 3s:6.5s --ranks 0-1 | tdiff - elsewhere/cut-3.000s-6.500s
    tfilter "$EXCHANGE" --time 3s:9s --locations 1-3 | tdiff - elsewhere/cut-3.000s-9.000s
    tview "$EXCHANGE" --time 3s:9s --locations 1-3 --search MPI --counter power --no-messages \
        --width "$(grep -om1 'width="[0-9]*' saved.svg | tr -dc 0-9)" -o - | cmp saved.svg -
}

@test "pictures hide nothing: shares, one slow rank of 4,096, GPUs, the analysis and a sketch" {
    needs_browser
    for slow in 2047 3000; do
        slow_rank 4096 "$slow" >"slow$slow.txt"
        serve "slow$slow.txt" --analyze
        addresses+=("$URL")
    done
    "$BUILD/tests/gen_otf2" ring 4 3000 >/dev/null
    tconv ring --slab 2000 ring.trk
    serve ring.trk
    addresses+=("$URL")
    serve "$DATA/view/launch.txt"
    browse tview_pictures.mjs "${addresses[@]}" "$URL" \
        "$(tinfo ring.trk --json | jq '[.regions[] | select(.name | startswith("MPI_")).exclusive_s] as $mpi
            | 100 * ($mpi | add) / ([.regions[].exclusive_s] | add)')"
}
