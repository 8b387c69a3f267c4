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
    serve "it's \$here.txt"
    command=$(browse tview_features.mjs "$URL" "$wide")

    mkdir elsewhere
    (cd elsewhere && eval "$command")
    tfilter "$EXCHANGE" --time 3s:4.5s --ranks 0-1 | tdiff - elsewhere/cut
}
