#!/usr/bin/env bats
# tsplit, and tmerge --join.

load common
load filter

# 8 ranks, 15 s, and 120 calls of "timestep" that begin 0.125 s apart.
setup_file() {
    export RUN=$BATS_FILE_TMPDIR/run.trk
    awk -v skew=0.005 -f "$ROOT/tests/cmd/examples.awk" | tconv -o "$RUN"
}

# faults TRACE: the kinds of fault and warning that tcheck finds.
faults() {
    { tcheck -q --json "$1" || true; } | { grep -o '"kind": *"[a-z-]*"' || true; } | sort -u
}

# A trace that defines things among its events gets those definitions in another order.
listing() {
    tconv -q "$1" | grep -vE '^#(string|group.*type=comm_locations)'
}

# comes_back INPUT RULE SUFFIX: no piece has a kind of fault that the whole lacks, and the join has
# the definitions and the events of the whole. OTF2 changes ids, so there the whole is a conversion.
comes_back() {
    local whole=$1 piece
    echo "tsplit $1 --by $2 -o $3"
    rm -rf pieces whole
    if [ "$3" = otf2 ]; then
        whole=whole/t.otf2
        tconv -q "$1" "$whole"
    fi
    tsplit -q "$1" --by "$2" -o "pieces/%d.$3"
    faults "$whole" >known
    for piece in pieces/*."$3"; do
        faults "$piece" | comm -13 known - | sed "s,^,$piece: ," | diff /dev/null -
        [ "$3" != otf2 ] || otf2-print --silent -Werror "$piece" >/dev/null ||
            ! otf2-print --silent -Werror "$whole" >/dev/null
    done
    tmerge -q --join pieces/*."$3" -o "whole/joined.$3"
    tdiff -q "$whole" "whole/joined.$3"
    cmp <(listing "$whole") <(listing "whole/joined.$3")
}

# rules TRACE SUFFIX: a rule of each way that makes a few pieces.
rules() {
    tinfo -q --json --profile --top 100000 "$1" | jq -r '
        "rank:\((.processes + 1) / 2 | floor)", "time:\(.duration_s * 1e9 / 3.5 | ceil)ns",
        ([.regions[] | select(.calls > 0 and (.name | test("^[\\w :.()<>$!@/-]+$")))] |
            min_by(.calls - 3 | fabs) // empty | select(.calls < 200) | "region:" + .name)'
    tsplit -q --force "$1" --by time:1000000s -o "one/%d.$2"
    tconv -q --force "$1" "plain/t.$2"
    # A piece has the definitions, a label, and about half of the events.
    echo "size:$(($(bytes_in one) * 11 / 10 - $(bytes_in plain) / 2 + $(tconv -q "$1" | grep '^#' | wc -c) / 2))"
    command rm -rf one plain
}

in_each_way() {
    local rule
    rules "$1" "$2" >chosen
    while IFS= read -r rule; do
        comes_back "$1" "$rule" "$2" </dev/null
    done <chosen
}

@test "a piece of time has the events of tfilter's window, and the halves that it cuts" {
    tsplit "$RUN" --by time:5.0812s -o piece-%02d.txt 2>notes
    grep -qx 'tsplit: wrote 15376 events as 3 pieces' notes
    tcheck --strict piece-01.txt
    events "$RUN" --time 5.0812s:10.1624s >want
    events piece-01.txt >got
    grep -q 'parameter.*tracekit::cut' got
    grep -v 'tracekit::cut' got | sed 's/ @tracekit::made_up=1//' | diff want -
    tmerge --join piece-0{2,0,1}.txt | cmp - <(tconv "$RUN")
}

@test "a piece of ranks has what tfilter leaves of them" {
    tsplit -q "$RUN" --by rank:3 -o %d.trk
    [ "$(echo ./*.trk)" = './0.trk ./1.trk ./2.trk' ]
    events "$RUN" --ranks 3-5 | cut -d ' ' -f 1-4 >want
    events 1.trk | grep -v 'tracekit::cut' | cut -d ' ' -f 1-4 | diff want -
    tmerge --join {0,1,2}.trk | cmp - <(tconv "$RUN")
    tmerge {0,1}.trk -o apart.txt 2>notes
    grep -q -- '--join puts them together' notes
}

@test "a piece of a region has one iteration, and piece 0 has what precedes them" {
    tfilter -q "$RUN" --time :0.499s -o short.trk
    tsplit -q short.trk --by 'region:time*' -o %d.txt
    [ ! -e 5.txt ]
    [ "$(events 0.txt | column 4)" = region=main ]
    for piece in 1 2 3 4; do
        [ "$(events $piece.txt | grep -c 'enter region=timestep$')" -eq 8 ]
        [ "$(events $piece.txt | grep -c 'region=timestep')" -eq 16 ]
    done
}

@test "no piece is larger than the size, and all but the last are nearly full" {
    for suffix in txt otf2 json.gz otf2.tar otf2.zip; do
        tconv -q "$RUN" "whole/$suffix/t.$suffix"
        most=$(($(bytes_in "whole/$suffix") / 4))
        tsplit -q "$RUN" --by "size:$most" -o "$suffix/%d/t.$suffix"
        pieces=("$suffix"/*)
        for piece in "${pieces[@]}"; do
            [ "$(bytes_in "$piece")" -le "$most" ]
            [[ $piece == "${pieces[-1]}" || $(bytes_in "$piece") -gt $((most * 8 / 10)) ]]
        done
    done
    fails_with 'piece 0 needs at least' tsplit "$RUN" --by size:100 -o small-%d.trk
}

@test "an interval without events gets no piece" {
    printf '%s\n' '0 0 enter region=a' '1.5 0 enter region=b' '7 0 leave region=b' \
        '8 0 leave region=a' | tr ' ' '\t' >run.txt
    tsplit -q run.txt --by time:1s -o %d.txt
    [ "$(for piece in ?.txt; do events "$piece" | head -n 1; done | column 1)" = \
        '0.000000000 1.000000000 7.000000000 8.000000000' ]
}

@test "a trace whose time falls can only be split by rank" {
    printf '%s\n' '0 0 enter region=a' '5 0 mpi_send receiver=1' '3 0 leave region=a' \
        '6 1 mpi_recv sender=0' | tr ' ' '\t' >run.txt
    for rule in time:1s region:a size:1M; do
        fails_with 'time goes back on location 0' tsplit run.txt --by $rule -o %d.trk
    done
    tsplit -q run.txt --by rank -o %d.trk
    tmerge --join {0,1}.trk | tdiff run.txt -
}

@test "small traces with every sort of group come back from cuts through those" {
    for name in mpi threads contexts storage; do
        comes_back "$SMALL/$name.txt" rank txt
        comes_back "$SMALL/$name.txt" time:3s trk
    done
}

@test "random traces come back" {
    suffixes=(trk txt otf2)
    for seed in $(seq "${SEEDS:-3}"); do
        "$BUILD/tests/random_trace" "$seed" 200 | tconv -q --force -o random.trk
        length=$(tinfo --json random.trk | sed -E 's/.*"duration_s": *([^,]*),.*/\1/;t;d')
        comes_back random.trk "time:$(awk "BEGIN { printf \"%.9f\", $length / 4.5 }")s" "${suffixes[seed % 3]}"
        comes_back random.trk rank:2 "${suffixes[seed / 2 % 3]}"
    done
}

@test "real traces come back from each way to split" {
    needs_shared
    # All of them take many minutes, so that needs ALL_TRACES=1.
    inputs=("$PUBLIC/pingpong-papi")
    [ -z "${ALL_TRACES:-}" ] || inputs=("$TRACES"/*/{otf1/*/,epilog/*/epik_*} "$PUBLIC"/*/
        "$TRACES"/recorded/otf2/*/*.otf2 "$TRACES"/public/{{chrome,nsys}/*.gz,perfetto/*.pftrace*,paraver/*.prv*})
    for input in "${inputs[@]}"; do
        in_each_way "$input" otf2
    done
    comes_back "$PUBLIC/xeonphi-tasks" time:2s trk
    comes_back "$TRACES/public/chrome/rocprof.json.gz" time:400ms otf2
    comes_back "$PUBLIC/sst-mpi-calls" rank:5 txt
    comes_back "$TRACES/public/perfetto/rocprofv3.pftrace" time:200ms trk
}

@test "an export of Nsight Systems comes back" {
    sqlite3 report.sqlite <"$DATA/nsys/two-ranks.sql"
    in_each_way report.sqlite trk
}

@test "a trace with undefined references comes back, and so does a piece that is split again" {
    tconv -q "$RUN" run/t.otf2
    tfilter -q "$RUN" --drop-region solve --prune pruned/t.otf2
    cp pruned/t.def run/t.def
    tsplit -q run --by time:5s -o late/%d.trk
    tmerge -q --join late/* | tdiff -q run -
    comes_back late/1.trk rank:4 trk
}

@test "the pieces are the same with any threads and memory, and from a pipe" {
    for rule in rank:3 time:4.0812s size:200K; do
        tsplit -q -j1 "$RUN" --by $rule -o want/$rule-%d.txt
        tconv "$RUN" -t trk | tsplit -q -j3 --memory 1M --by $rule -o got/$rule-%d.txt
    done
    diff -r want got
    tmerge --join -j3 --memory 1M got/size* | cmp - <(tconv "$RUN")
}

@test "pieces in other formats lack the messages between them, and say so" {
    tsplit "$RUN" --by rank:4 -o %d.json 2>notes
    grep -q 'lost 480 events that belong together across pieces' notes
    grep -q 'pieces in chrome cannot be joined again' notes
    fails_with '0.json is no piece that tsplit wrote' tmerge --join 0.json 1.json
    fails_with '--strict' tsplit "$RUN" --strict --by rank:4 -o strict-%d.json
}

@test "missing, doubled and foreign pieces are named" {
    tsplit -q "$RUN" --by time:2s -o %d.trk
    tsplit -q "$RUN" --by time:1.9s -o edges-%d.trk
    tfilter -q "$RUN" --drop-region solve | tsplit -q --by time:2s -o other-%d.trk
    cp 3.trk copy.trk
    fails_with 'of the pieces 0-7, 0,2-4 are missing' tmerge --join {1,5,6,7}.trk -o out.trk
    fails_with 'of the pieces 0-7, 7 is missing' tmerge --join {0..6}.trk -o out.trk
    fails_with '3.trk and copy.trk are both piece 3' tmerge --join {0..7}.trk copy.trk -o out.trk
    for stranger in edges other; do
        fails_with "$stranger-0.trk is from another run or another split than 1.trk; of the pieces 0-7, 0 is missing" \
            tmerge --join $stranger-0.trk {1..7}.trk -o out.trk
    done
    fails_with 'run.trk is no piece' tmerge --join {0..7}.trk "$RUN" -o out.trk
    fails_with 'none can be a pipe' tmerge --join - < <(cat 0.trk)
    fails_with 'leave out --align' tmerge --join --align clock {0..7}.trk
    [ ! -e out.trk ]
}

@test "a piece that was changed or damaged is named" {
    tsplit -q "$RUN" --by time:8.0812s -o %d.txt
    joins_with() {
        fails_with "bad.txt: $1" tmerge --join "$2" bad.txt -o out.trk
    }
    tfilter -q 1.txt --drop-region solve >bad.txt
    joins_with 'its events have been changed' 0.txt
    sed '0,/bytes=8192/s//bytes=8193/' 1.txt >bad.txt
    joins_with 'its events have been changed' 0.txt
    for value in 0 1 255 18446744073709551615; do
        sed -E "/parameter_unsigned_int/s/value=[0-9]+/value=$value/" 1.txt >bad.txt
        joins_with 'its events have been changed' 0.txt
    done
    for change in 's/([0-9a-f]{60})../\1/' 's/([0-9a-f]{60})../\1a5/' 's/[0-9a-f]{60,}/7/'; do
        sed -E "$change" 0.txt >bad.txt
        joins_with 'its label, the property tracekit::piece, is damaged' 1.txt
    done
    tfilter -q 0.txt --prune --drop parameter_unsigned_int >bad.txt
    joins_with 'its definitions have been changed' 1.txt
    [ ! -e out.trk ]
}

@test "--anonymize removes the label, which has the names of the whole trace" {
    tsplit -q "$RUN" --by rank:4 -o %d.txt
    name=$(printf timestep | od -An -tx1 | tr -d ' \n')
    grep -q "$name" 0.txt
    tfilter -q --anonymize 0.txt >anonymous.txt
    run -1 grep "$name" anonymous.txt
}

@test "nothing is replaced without --force, and a failure leaves no piece" {
    mkdir out
    echo mine >out/2.trk
    fails_with 'out/2.trk: the output exists' tsplit "$RUN" --by time:4s -o out/%d.trk
    [ "$(ls -A out) $(cat out/2.trk)" = '2.trk mine' ]
    tsplit -q "$RUN" --by time:4s -o out/%d.trk --force
    cp -R out before
    fails_with 'this is the input' tsplit out/1.trk --by rank -o out/%d.trk --force

    # The first piece fits into the limit on a file's size, and the second does not.
    too_large() (
        trap '' XFSZ
        ulimit -f 64
        tsplit "$RUN" --by region:timestep -t text "$@"
    )
    tfilter -q "$RUN" --where 'region != "timestep" || time < 0.1s' -o uneven.trk
    RUN=uneven.trk fails_with 'too large' too_large -o out/%d.trk --force
    RUN=uneven.trk fails_with 'too large' too_large -o new/%d/t.txt
    diff -r before out
    [ ! -e new ]

    tsplit "$RUN" --by time:8s -o out/%d.trk --force 2>notes
    grep -q 'out/2.trk was there before' notes
}

@test "pieces can be bundles" {
    tsplit -q "$RUN" --by rank:4 -o %d.otf2.zip
    tmerge --join {0,1}.otf2.zip | tdiff "$RUN" -
}

@test "mistakes are explained" {
    fails_with 'say where to split' tsplit "$RUN" -o %d.trk
    fails_with 'name the pieces' tsplit "$RUN" --by rank
    for rule in rank:0 time:0s time:soon size: region: thread; do
        fails_with "--by '$rule'" tsplit "$RUN" --by $rule -o %d.trk
    done
    for name in piece.trk %d-%d.trk %s.trk %d.trk% %099d.trk; do
        fails_with 'the name needs one %d' tsplit "$RUN" --by rank -o $name
    done
    fails_with 'no region of' tsplit "$RUN" --by region:nothing -o %d.trk
    fails_with 'less than a tick' tsplit "$RUN" --by time:0.1ns -o %d.trk
    tconv "$RUN" | grep '^#' >empty.txt
    fails_with 'no events to split' tsplit empty.txt --by rank -o %d.trk
    tsplit -q "$RUN" --by rank:100 -o 100%%-%d.trk
    [ "$(echo ./*.trk)" = './100%-0.trk' ]
}

@test "the folders of the input and of the pieces are not listed again for each piece" {
    for force in '' --force; do
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 strace -f -qq -e trace=openat -o calls \
            tsplit -q "$DATA/demo" --by time:1ms -o 'many/%d.otf2' $force
        [ "$(grep -cE '("many|/demo/traces)/?", .*O_NONBLOCK.*O_DIRECTORY' calls)" -le 6 ]
    done
    [ -e many/7.otf2 ]
    tmerge -q --join many/*.otf2 -t trk | tdiff "$DATA/demo" -
}
