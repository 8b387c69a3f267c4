# trk: exactness, pipes, damage, and the index. OTF2 is the yardstick, and otf2.bats judges that.

load common

DEMO=$BATS_TEST_DIRNAME/../data/demo

# same_archive ANCHOR: through trk, by file and by pipe, it gives the bytes of a direct conversion.
same_archive() {
    rm -rf direct file pipe t.trk
    tconv -q "$1" direct/t.otf2
    tconv -q "$1" t.trk
    tconv t.trk file/t.otf2
    diff -r direct file
    tconv -q "$1" -t trk | tee piped.trk | tconv -o pipe/t.otf2
    diff -r direct pipe
    cmp t.trk piped.trk
}

# same_cut OPTION...: t.trk gives the same cut through its index as through a pipe.
same_cut() {
    local indexed=0 piped=0
    tfilter -q t.trk "$@" >indexed.txt 2>/dev/null || indexed=$?
    tfilter -q "$@" < <(cat t.trk) >piped.txt 2>/dev/null || piped=$?
    [ $indexed -eq $piped ] && { [ $piped -ne 0 ] || diff piped.txt indexed.txt; }
}

@test "every OTF2 archive comes back from trk exactly" {
    needs_shared
    count=0
    while read -r anchor; do
        echo "$anchor"
        same_archive "$anchor"
        count=$((count + 1))
    done < <(find "$TRACES/" -name '*.otf2')
    [ $count -ge 18 ]
}

@test "the bytes do not depend on threads or memory, and the events not on the slabs" {
    "$BUILD/tests/gen_otf2" in 40 100 >/dev/null
    same_archive in/traces.otf2
    tconv -j3 --memory 1M in other.trk
    cmp t.trk other.trk
    tconv in >want
    tconv in --slab 1001 small.trk
    tconv small.trk | cmp want -
    tconv < <(cat small.trk) | cmp want -
    tconv in --slab 1001 small.trk.gz
    tconv small.trk.gz | cmp want -
}

@test "a slab that waits in the scratch store gives the same bytes as one in memory" {
    "$BUILD/tests/gen_mix" in halo 12 256 >/dev/null
    tconv in --slab 70000 t.trk
    tconv in --slab 70000 --memory 1M -t trk | cmp t.trk -
    run -2 env TMPDIR=/nonexistent tconv in --slab 70000 --memory 1M -t trk -o lost.trk
    [[ $output == *"/nonexistent"* ]]
    tconv t.trk --slab 70000 --memory 1M -t trk | cmp t.trk -
    # Its events need a placeholder, and fill their slabs by their words.
    "$BUILD/tests/gen_mix" counters counters 100 >/dev/null
    tconv counters | grep -v '^#region.id=1\b' >lacking.txt
    tconv -q lacking.txt --slab 6000 lacking.trk
    tconv -q lacking.txt --slab 6000 --memory 1M -t trk | cmp lacking.trk -
}

@test "a window through the index keeps the arguments of its open calls" {
    awk 'BEGIN {
        print "[{\"ph\":\"X\",\"name\":\"outer\",\"pid\":1,\"tid\":1,\"ts\":0,\"dur\":1e5,\"args\":{\"n\":7,\"s\":\"x\"}}"
        for (i = 1; i <= 40000; i++)
            print ",{\"ph\":\"X\",\"name\":\"inner\",\"pid\":1,\"tid\":1,\"ts\":" 2 * i ",\"dur\":1}"
        print "]"
    }' >in.json
    tconv in.json --slab 70000 t.trk
    tconv in.json --slab 70000 --memory 1M -t trk | cmp t.trk -
    same_cut --time 75ms:75.01ms
    grep -q $'enter\tregion=outer\t@n=7\t@s=x$' indexed.txt
}

@test "long columns of measured values come back exactly" {
    "$BUILD/tests/gen_mix" in counters 1500 >/dev/null
    tconv in t.trk
    [ "$(tconv t.trk | cksum)" = "$(tconv in | cksum)" ]
}

@test "a file of version 1 still opens, with its index" {
    tconv "$DATA/trk/version-1.trk" | diff "$DATA/trk/version-1.txt" -
    cp "$DATA/trk/version-1.trk" t.trk
    same_cut --time 40%:60%
    tinfo --profile t.trk | diff - <(tinfo --profile "$DATA/trk/version-1.txt")
}

@test "filters chained through pipes equal the same steps through files" {
    "$BUILD/tests/gen_otf2" in 8 20 >/dev/null
    tfilter -q in --time 10ms:50ms -t trk | tfilter -q --ranks 1-3 -t trk | tconv -o piped/t.otf2
    tfilter -q in --time 10ms:50ms -o a/t.otf2
    tfilter -q a --ranks 1-3 -o b/t.otf2
    diff -r piped b
}

@test "if an earlier command of a pipeline dies, the last one fails" {
    "$BUILD/tests/gen_otf2" in 4 200 >/dev/null
    truncate -s 150000 in/traces/2.evt
    set +o pipefail
    tconv in -t trk --slab 1000 2>/dev/null | tfilter --ranks 0 -t trk --slab 1000 2>/dev/null |
        fails_with "standard input: byte " tconv -o out/t.otf2
    [ ! -e out ]
}

@test "every changed byte and every truncation is an error" {
    tconv "$DEMO" --slab 300 t.trk
    "$BUILD/tests/damage_trials" t.trk 1000
}

@test "damage is named by file and offset" {
    tconv "$DEMO" t.trk
    head -c 900 t.trk >cut.trk
    fails_with "cut.trk: byte 900: the trace ends before its end marker" tconv cut.trk
    cat t.trk t.trk >two.trk
    fails_with "more follows the end of the trace" tconv two.trk
    poke t.trk 40 00 00
    fails_with "t.trk: byte 12: a frame of " tconv t.trk
    poke t.trk 8 02
    fails_with "version 2 of trk" tconv t.trk
}

@test "a window through the index equals one of the whole stream, on random traces" {
    for seed in $(seq "${SEEDS:-12}"); do
        "$BUILD/tests/random_trace" "$seed" 1500 | tconv --force --slab $((17 + seed * 13 % 90)) -o t.trk
        from=$((seed * 37 % 90))
        for options in "--time $from%:$((from + 3))%" "--time $from%: --ranks 0-1" \
            "--time $((from / 2))%:$((from + 9))% --threads 0" "--time :$((from + 1))% --raw"; do
            echo "seed $seed: $options"
            # shellcheck disable=SC2086 # several words
            same_cut $options
        done
    done
}

@test "a window through the index equals one of the whole stream, on real traces" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls stencil4d-64 partdiff-hybrid mpi-thread-multiple \
        mpi-pthreads cuda-openmp xeonphi-tasks cloverleaf-openacc apex-phylanx lo2s-rome; do
        events=$(tinfo -q --json "$TRACES/public/otf2/$name" | sed -nE 's/^  "events": ([0-9]+),/\1/p')
        tconv -q --force "$TRACES/public/otf2/$name" --slab $((events / 40 + 1)) t.trk
        for window in 50%:52% 97%:; do
            echo "$name $window"
            same_cut --time $window
        done
    done
}

@test "a window, some ranks and a profile read only their part of the file" {
    "$BUILD/tests/gen_otf2" in 32 100 >/dev/null
    tconv in --slab 10000 t.trk
    tfilter -q in --time 390ms:395ms >want
    grep -q mpi_send want
    tinfo --profile in >profile
    poke t.trk $(($(wc -c <t.trk) / 2)) 55 aa 55
    fails_with checksum tconv t.trk -t null
    tfilter -q t.trk --time 390ms:395ms | cmp want -
    tinfo --profile t.trk | cmp profile -

    tconv --force in t.trk
    tfilter t.trk --ranks 0-3 --raw -t null 2>summary
    grep -q "read $((16 * 9002)) events" summary
}

@test "--precision keeps each time within its bound, and the order" {
    "$BUILD/tests/gen_otf2" in 1 300 >/dev/null
    tconv in exact.trk
    tconv in --precision 1us rough.trk
    [ $(($(wc -c <rough.trk) * 2)) -lt "$(wc -c <exact.trk)" ]
    cmp <(tconv --no-header in | cut -f2-) <(tconv --no-header rough.trk | cut -f2-)
    paste <(tconv --no-header in | cut -f1) <(tconv --no-header rough.trk | cut -f1) | awk '
        $2 !~ /000$/ || ($1 - $2) ^ 2 > 0.501e-6 ^ 2 || $2 < last { exit 1 }
        { last = $2 }'
    fails_with "--precision 'fine'" tconv in --precision fine x.trk
}

@test "trk is refused on a terminal" {
    run script -qec "tconv $DEMO -t trk" /dev/null
    [ "$status" -eq 2 ]
    [[ $output == *"not for a terminal"* ]]
}
