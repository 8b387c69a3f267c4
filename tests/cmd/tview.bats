# tview's options and its picture. xmllint judges the SVG.

load common
load tview

# select_in FILE XPATH: what the expression gives, with elements named as in SVG.
select_in() {
    sed '1s/ xmlns="[^"]*"//' "$1" | xmllint --xpath "$2" -
}

# covered FILE REGION: the bins of each lane that a region covers alone, as LANE:FIRST+COUNT.
covered() {
    select_in "$1" "string(//path[title='$2' and not(@stroke-opacity or @stroke-width)]/@d)" |
        sed -E 's/M([0-9]+) ([0-9]+)h/ \2:\1+/g; s/^ //'
}

@test "the picture has each call in its row and at its time" {
    tview "$EXCHANGE" -o t.svg
    # 10,001 ticks make bins of 16, and the worker comes second, after its master.
    [ "$(covered t.svg solve)" = "0:63+187 3:438+124" ]
    [ "$(covered t.svg MPI_Recv)" = "2:63+312" ]
    # The bin before that is half main and half MPI_Recv.
    grep 'stroke="#dc4840" stroke-width="0.5" transform="translate(0 -0.25)" d=".*M62 2h1"' t.svg
    [ "$(select_in t.svg '//g[@text-anchor="end" and not(@font-weight)]/text/text()' | xargs)" = \
        "&lt;b&gt;rank 0&lt;/b&gt; &lt;b&gt;rank 0&lt;/b&gt;, worker rank 1 rank 2" ]
    [ "$(select_in t.svg '//g[@font-weight]/text/text()' | xargs)" = "Application OpenMP MPI" ]
    [ "$(select_in t.svg 'count(//g[@opacity]/path)')" = 1 ]
    grep -q '>10 s<\|>8 s<' t.svg
}

@test "tview and tanalyze agree on the class of a region that declares no paradigm" {
    # shellcheck disable=SC2016
    printf '%s\t0\t%s\tregion=!$omp barrier\n' 0 enter 1 leave >in.txt
    tview in.txt -o t.svg
    [ "$(select_in t.svg '//g[@font-weight]/text/text()')" = OpenMP ]
    tanalyze in.txt -t json | jq -e '.properties.omp_ebarrier.total == 1'
}

@test "--time, --ranks and --width choose what is drawn" {
    tview "$EXCHANGE" --time 6.5s:9.5s --ranks 1-2 --width 500 -o t.svg
    [ "$(select_in t.svg 'string(/svg/@width)')" = 500 ]
    [ "$(select_in t.svg '//title/text()' | sort -u | xargs)" = "main solve" ]
    [ "$(select_in t.svg 'count(//g[@opacity]/path)')" = 0 ]
    grep -q '>8 s<' t.svg
    run ! grep 'worker' t.svg
    tview "$EXCHANGE" --time 65%:-0.5s --ranks 1- --width 500 -o - | cmp t.svg -
}

@test "a message to a rank that is left out has no arrow" {
    tview "$EXCHANGE" --ranks 0 -o t.svg
    [ "$(select_in t.svg 'count(//g[@opacity]/path)')" = 0 ]
}

@test "names stay text in the picture" {
    tview "$EXCHANGE" -o t.svg
    [ "$(select_in t.svg 'string(//title[contains(., "img")])')" = \
        "<img src=x onerror=alert(1)>&\"'</title>]]>" ]
    [ "$(select_in t.svg 'count(//img | //b)')" = 0 ]

    printf '0\t0\tenter\tregion=a\1\xff\xef\xbf\xbf\xc3\xa9\n1\t0\tleave\tregion=a\1\xff\xef\xbf\xbf\xc3\xa9\n' >odd.txt
    tview odd.txt -o odd.svg
    [ "$(select_in odd.svg 'string(//title)')" = 'a???é' ]
}

@test "a name that lacks room loses its qualifiers first, but for its title" {
    name='void some_long_namespace::mesh<geometry::cell>::refine(std::size_t)'
    printf '0\t0\tenter\tregion=%s\n1\t0\tleave\tregion=%s\n' "$name" "$name" | tview --width 400 -o t.svg
    [ "$(select_in t.svg 'string(//title)')" = "$name" ]
    [ "$(select_in t.svg '//text[contains(., "refine")]/text()' | uniq)" = 'refine(std::size_t)' ]
}

@test "a long label of a row keeps its rank and its thread" {
    sed 's/name=worker/name=a worker with a name that has no room on any page, number 5/' "$EXCHANGE" |
        tview --width 600 -o - | grep -E '>&lt;b&gt;rank 0.*….*number 5<'
}

@test "the picture is the same from any format, a pipe and any number of threads" {
    tview "$DATA/demo" -o want.svg
    tconv "$DATA/demo" demo.trk
    tview -j1 demo.trk -o - | cmp want.svg -
    tconv demo.trk -t trk | tview -j3 -o - | cmp want.svg -
    tconv demo.trk | tview -o - | cmp want.svg -
}

@test "the picture in the README is what its command draws" {
    tview "$DATA/demo" --time 3.98ms:5.25ms --width 900 -o - | cmp "$ROOT/man/timeline.svg" -
}

@test "a picture says so if it combines rows or leaves out arrows" {
    "$BUILD/tests/gen_otf2" many 16 50 >/dev/null
    tview many -o - | grep -E '>200 of about [0-9]+ arrows are drawn<'
    "$BUILD/tests/gen_otf2" more 512 1 >/dev/null
    tview more -o t.svg
    grep '>each lane combines 2 rows<' t.svg
    grep '>the rows are too thin for 512 arrows<' t.svg
    tview more --no-messages -o t.svg --force
    run ! grep arrows t.svg
}

@test "one slow rank among 4,096 shows, odd or even, and so does the only row that a search finds" {
    for slow in 2047 3000; do
        slow_rank 4096 "$slow" >in.txt
        # Its lane of 16 rows works until 9 s, in bins of 16 ms, and the others until 2 s.
        tview in.txt -o t.svg --force
        [ "$(covered t.svg work | tr ' ' '\n' | grep -v '+125$')" = "$((slow / 16)):0+562" ]
    done
    # That lane is not hatched, although its other rows wait.
    tview in.txt --analyze -o t.svg --force
    [ "$(select_in t.svg 'string(//path[@id="waits"]/@d)' | grep -o 'v2.8' | wc -l)" = 255 ]
    awk 'BEGIN { for (i = 0; i < 1024; i++) printf "%d\t%d\t%s\tregion=odd%d\n", i / 512, i % 512, i < 512 ? "enter" : "leave", i % 2 }' >odd.txt
    for odd in 0 1; do
        tview odd.txt --search "od?$odd" -o t.svg --force
        [ "$(covered t.svg "odd$odd" | wc -w)" = 256 ]
    done
}

@test "--search, --counter and --locations choose what is drawn" {
    tview "$EXCHANGE" --search 'MPI_*' --counter power --counter power:rate --locations master -o t.svg
    [ "$(select_in t.svg '//path[not(@stroke-opacity)]/title/text()' | sort -u | xargs)" = "MPI_Recv MPI_Send" ]
    [ "$(select_in t.svg '//g[@class="track"]/text/text()' | xargs)" = \
        "power (W) 5.01e+08 0 rank 2 power (W/s) 1.002e+08 -10 rank 2" ]
    run ! grep worker t.svg
    tview "$EXCHANGE" --search nothing -o - 2>&1 >/dev/null | grep 'matches no region'
    fails_with "--counter 'heat': the trace has only 'power'" tview "$EXCHANGE" --counter heat -o u.svg
}

@test "--analyze hatches the waits, and tanalyze gives the command for each finding" {
    slow_rank 50 7 >in.txt
    tview in.txt --critical-path --width 512 -o t.svg
    [ "$(select_in t.svg 'string(//path[@id="waits"]/@d)' | grep -o 'v14.0' | wc -l)" = 49 ]
    # The path runs in row 7 until that rank arrives.
    select_in t.svg 'string(//g[@id="critical"]/path/@d)' | grep ' 137.2H'

    tanalyze in.txt >report
    [ "$(grep -c '^    view   tview in.txt --analyze --time .* --ranks 0,7$' report)" = 2 ]
    command=$(tanalyze in.txt -t json | jq -r '.causes[0].view')
    [ "$command" = 'tview in.txt --analyze --time 0.000000s:9.001000s --ranks 0,7' ]
    $command -o - | grep '>rank 7<'
}

@test "a trace of one instant, or without calls, has a picture" {
    printf '5\t0\tenter\tregion=a\n' | tview -o - | xmllint --noout -
    tfilter -q "$EXCHANGE" --keep metric | tview -o - | xmllint --noout -
}

@test "mistakes name themselves, and leave nothing behind" {
    mkdir scratch
    export TMPDIR=$PWD/scratch
    fails_with "ends in .svg" tview "$EXCHANGE" -o t.png
    fails_with "--width '10': expected a number from 400 to 8192" tview "$EXCHANGE" --width 10 -o t.svg
    fails_with "--width is for a picture" tview "$EXCHANGE" --width 500
    fails_with "--port is for the server" tview "$EXCHANGE" --port 0 -o t.svg
    fails_with "--port '65536'" tview "$EXCHANGE" --port 65536
    fails_with "there is no rank 3" tview "$EXCHANGE" --ranks 3 -o t.svg
    fails_with "expected FROM:TO" tview "$EXCHANGE" --time 3 -o t.svg
    fails_with "ends before it starts" tview "$EXCHANGE" --time 3:2 -o t.svg
    fails_with "runs from 0s to 10s" tview "$EXCHANGE" --time 11s: -o t.svg
    grep '^#' "$EXCHANGE" | fails_with "has no events" tview -o t.svg
    head -n -3 "$EXCHANGE" | fails_with "--salvage" tview -o t.svg
    rmdir scratch
    [ -z "$(ls)" ]
}

@test "an existing picture needs --force, and a damaged trace --salvage" {
    echo old >t.svg
    fails_with "--force replaces it" tview "$EXCHANGE" -o t.svg
    head -n -3 "$EXCHANGE" | tview --salvage --force -o t.svg
    [ "$(covered t.svg MPI_Recv)" = "2:63+312" ]
}

@test "real traces of each format have a sound picture" {
    needs_shared
    for trace in otf2/{cuda-openmp,xeonphi-tasks,apex-phylanx,stencil4d-64,hip-mi300} \
        otf1/jacobi-mpi-cuda epilog/bluegene-hybrid/epik_ctest chrome/clang-time-trace.json.gz; do
        tview -q "$TRACES/public/$trace" --force -o t.svg
        [ "$(select_in t.svg 'count(//path[title])')" -gt 0 ]
    done
}
