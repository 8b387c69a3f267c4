# The reports of tanalyze.

load common
load tanalyze

@test "the text report has the tree and all parts of a finding" {
    planted >in.txt
    tanalyze in.txt --top 2 | diff - "$DATA/tanalyze/planted.txt"
    tanalyze in.txt --threshold 2.5% | grep -c '^ *[0-9]\. .*(mpi_' | grep -qx 1
    tanalyze in.txt --threshold 50 | grep -F 'No finding is above 50% of the time. The largest has 3.3%'
}

@test "the window of the worst instance holds it" {
    planted >in.txt
    window=$(tanalyze in.txt -t json | jq -r '.findings[0].worst.window')
    tfilter -q in.txt --time "$window" | cells mpi_latesender | grep -x 'mpi_latesender main/MPI_Recv 1 0 10'
}

@test "similar ranks are grouped" {
    for rank in {0..9}; do
        case $rank in 3) enter=90 ;; 5 | 6) enter=80 ;; 8) enter=89 ;; *) enter=$rank ;; esac
        collective "$rank" "$enter" 90 MPI_Barrier op=barrier
    done | in_main 100 {0..9} >in.txt
    tanalyze in.txt |
        grep -Fx '    ranks  0-2,4,7,9 (86.2s each), 5-6 (10.0s each), 8 (1.00s); most waited for: rank 3 (100%)'
    tanalyze in.txt -t json | jq -e '.findings[0].ranks == "0-2,4-9"'
}

@test "the start and end of MPI make no finding" {
    needs_shared
    tanalyze "$TRACES/recorded/epilog/hybrid/epik_hybrid" -t json |
        jq -e '[.findings[].call_path[]] | length > 0 and all(test("MPI_Init|MPI_Finalize") | not)'
}

@test "gcc gives an editor a file and a line for each finding" {
    planted >in.txt
    tanalyze in.txt -t gcc >got
    [ "$(grep -c '^src/planted.c:12: warning: .* \[mpi_[a-z_]*\]$' got)" -eq 2 ]
    head -1 got | grep '^src/planted.c:12: warning: main/work costs 4.1% .* \[delay\]$'
    grep -v '^#' in.txt >bare.txt
    tanalyze bare.txt -t gcc | grep '^bare.txt: warning: Late sender takes 3.3% of the time in main/MPI_Recv'
}

@test "cube has the cells of tsv" {
    planted 'a<b>&c' >in.txt
    { tanalyze in.txt -t tsv && tanalyze in.txt -t tsv --counts; } >want
    tanalyze in.txt -o out.cube.gz
    gzip -dc out.cube.gz | cube_cells >got
    same_cells want got
}

# own_paths RANKS: each rank spends 1 of its 2 seconds in a function that no other calls.
own_paths() {
    awk -v ranks="$1" 'BEGIN {
        for (r = 0; r < ranks; r++) print 0, r, "enter main\n" 0, r, "enter f" r
        for (r = 0; r < ranks; r++) print 1, r, "leave f" r
        for (r = 0; r < ranks; r++) print 2, r, "leave main"
    }'
}

@test "twice the ranks with call paths of their own make reports of twice the size" {
    own_paths 2500 >small.txt
    own_paths 5000 >large.txt
    for format in text tsv json html gcc; do
        small=$(tanalyze -q small.txt -t $format | wc -c)
        large=$(tanalyze -q large.txt -t $format | wc -c)
        [ "$large" -le $((small * 21 / 10)) ]
    done
}

@test "tsv adds up those who bypass a call path only if they would take a million lines" {
    own_paths 5000 | cells 'time|imbalance.*' 2>note | grep ' main/f4999 ' | diff -u - <(printf '%s\n' \
        'time main/f4999 4999 0 1' \
        'imbalance main/f4999 4999 0 0.9998' \
        'imbalance main/f4999 * * 0.9998' \
        'imbalance_above main/f4999 4999 0 0.9998' \
        'imbalance_above_single main/f4999 4999 0 0.9998' \
        'imbalance_below main/f4999 * * 0.9998' \
        'imbalance_below_bypass main/f4999 * * 0.9998' \
        'imbalance_below_singularity main/f4999 * * 0.9998')
    grep -F 'the rank * stands for all locations that never visit a call path' note

    own_paths 400 >in.txt
    cells imbalance_below in.txt 2>note | grep ' main/f7 ' >got
    seq 0 399 | sed '/^7$/d; s|.*|imbalance_below main/f7 & 0 0.0025|' | diff -u - got
    [ ! -s note ]
}

@test "cube and the page have the cells of those who bypass a call path" {
    own_paths 300 >in.txt
    { tanalyze in.txt -t tsv && tanalyze in.txt -t tsv --counts; } >want
    tanalyze in.txt -t cube | cube_cells >got
    same_cells want got

    # Here each column of the page is five ranks.
    own_paths 1000 | tanalyze -t html | sed -n 's|.*type="application/json">\(.*\)</script>|\1|p' |
        jq -e '.system[1][1] == "Ranks 0-4" and
               .rows[.cells.imbalance_below[0][1]][0:2] == [0.004, 0.005]'
}

@test "any name stays text in every report" {
    planted '</script>"&\t\n\x1b\xff\xef\xbf\xbf\\é' >in.txt
    tanalyze in.txt -t tsv | awk -F'\t' 'NR > 1 && NF != 5 { exit 1 }'
    tanalyze in.txt -t tsv | grep -F 'main/</script>"&\x09\x0a\x1b\xff'
    tanalyze in.txt -t json | jq -e '.call_paths[1].region | startswith("</script>\"&\t\n\u001b")'
    tanalyze in.txt -t cube | /usr/bin/python3 -c 'import sys, xml.dom.minidom as x; x.parse(sys.stdin.buffer)'
    tanalyze in.txt | grep -F 'main/</script>"&????'
}

@test "every report takes a trace without calls" {
    at 0 1 'mpi_send receiver=1 tag=0 bytes=1' >one.txt
    tconv one.txt | grep '^#' >none.txt
    for format in text tsv json cube html gcc; do
        tanalyze -q one.txt -t $format >out
        tanalyze -q none.txt -t $format >out
    done
    tanalyze one.txt -t json | jq -e '.properties | .time.total == 0 and .bytes_sent.total == 1'
}

@test "the suffix chooses the report, and no file is replaced unasked" {
    planted >in.txt
    for format in tsv json cube html; do
        tanalyze in.txt -o "out.$format"
        tanalyze in.txt -t $format | cmp - "out.$format"
    done
    fails_with 'out.tsv' tanalyze in.txt -o out.tsv --counts
    tanalyze in.txt -o out.tsv --counts --force
    grep -q ^visits out.tsv
    fails_with 'in.txt' tanalyze in.txt -o in.txt --force
    planted | cmp - in.txt
}

@test "mistakes in the options are named" {
    planted >in.txt
    fails_with 'expected text, tsv' tanalyze in.txt -t xml
    fails_with 'the name tells no format' tanalyze in.txt -o out.xml
    fails_with 'a percentage from 0 to 100' tanalyze in.txt --threshold 101
    fails_with 'a percentage from 0 to 100' tanalyze in.txt --threshold 1,5
    fails_with 'a number of findings' tanalyze in.txt --top -1
    fails_with '--counts is for tsv' tanalyze in.txt --counts
}

use_pages() {
    needs_browser
    planted '</script><b>' | tanalyze -o report.html
    { call 0 1 2 short && call 0 2 9 long; } | in_main 10 0 | tanalyze -o calm.html
    node "$ROOT/tests/cmd/tanalyze.mjs" "$PWD/report.html" "$PWD/calm.html"
}

@test "the page leads with the causes, links its three trees, and shows markup in a name as text" {
    use_pages
}

@test "it does so in Firefox too" {
    # Up to ESR 140, Firefox lacks a command that the driver sends when it connects.
    firefox-esr --version | awk '$3 + 0 >= 141 { recent = 1 } END { exit !recent }' ||
        lacks "a firefox-esr after 140, which Debian's security updates have"
    HOME=$PWD PAGE_BROWSER=firefox-esr use_pages
}
