# tindex, and windows that seek with its index or skim without one. SEEDS=N tries more random traces.
load common

# same_cut TRACE OPTION...: the window is the same with the index in t.tix and without one. It is
# also that of t.txt, which tfilter reads from its start to its end.
same_cut() {
    local trace=$1
    shift
    echo "$trace $*"
    tfilter -q t.txt "$@" >whole 2>/dev/null || echo "status $?" >>whole
    tfilter -q "$trace" "$@" >skimmed 2>/dev/null || echo "status $?" >>skimmed
    tfilter -q "$trace" --index t.tix "$@" >sought 2>/dev/null || echo "status $?" >>sought
    diff -u whole skimmed
    diff -u skimmed sought
}

# prepare TRACE SIZE: makes those two files, with a checkpoint for each SIZE. The profile in the
# index is that of the events.
prepare() {
    tconv -q --force "$1" t.txt
    tindex -q "$1" --index t.tix --every "$2"
    cmp <(tinfo -q --json --profile "$1") <(tinfo -q --json --profile "$1" --index t.tix)
}

# damage FILE PERCENT: overwrites bytes at that place, in a way that no index can notice.
damage() {
    touch -r "$1" stamp
    poke "$1" $(($(wc -c <"$1") * $2 / 100)) 01 01 01 01 01 01 01 01 01 01 01 01 01 01 01 01 01 01
    touch -r stamp "$1"
}

@test "a window has the same bytes with and without an index, on random traces" {
    local seed from name options
    for seed in $(seq "${SEED:-1}" "${SEEDS:-12}"); do
        name=$seed/t.otf2
        "$BUILD/tests/random_trace" "$seed" 1500 | tconv -q -o "$name"
        prepare "$name" $((100 + seed * 131 % 900))
        from=$((seed * 37 % 90))
        for options in "--time $from%:$((from + 3))%" "--time $from%: --ranks 0-1" \
            "--time $((from / 2))%:$((from + 9))% --threads 0" "--time :$((from + 1))% --raw" \
            "--time $from%:$((from + 10))% --drop-ranks 1"; do
            # shellcheck disable=SC2086 # several words
            same_cut "$name" $options
        done
    done
}

@test "the same holds for messages that are hard to match, and with little memory" {
    local seed from
    for seed in $(seq "${SEED:-1}" $((${SEEDS:-12} / 12))); do
        "$BATS_TEST_DIRNAME/random_messages.py" "$seed" in.txt pairs
        tconv -q in.txt "$seed/t.otf2"
        prepare "$seed" 9K
        for from in 2 41 77; do
            same_cut "$seed" --time "$from%:$((from + 2))%"
        done
        same_cut "$seed" --time 50%:60% --memory 1M
    done
}

@test "the same holds for OTF1, also compressed or merged, and for EPIK" {
    local seed from trace
    for seed in $(seq "${SEED:-1}" $((${SEEDS:-12} / 4))); do
        mkdir "$seed"
        "$BUILD/tests/random_trace" "$seed" 9000 >in.txt
        tconv -q in.txt "$seed/plain.otf"
        tconv -q in.txt --compress "$seed/packed.otf"
        otfmerge -n 1 -o "$seed/merged" "$seed/plain.otf" >/dev/null
        tconv -q in.txt -t epik -o "$seed/epik_t"
        from=$((seed * 37 % 90))
        for trace in "$seed"/{plain.otf,packed.otf,merged.otf,epik_t}; do
            prepare "$trace" 2K
            same_cut "$trace" --time "$from%:$((from + 3))%"
            same_cut "$trace" --time "$from%:" --ranks 0-1
        done
        same_cut "$trace" --time "$from%:$((from + 3))%" --raw
    done
}

@test "the same holds on real traces, and so do the profile and the picture" {
    local name window trace
    needs_shared
    for name in ${NAMES:-otf2/pingpong-papi otf2/sst-mpi-calls otf2/mpi-thread-multiple
        otf2/mpi-pthreads otf2/cuda-openmp otf2/xeonphi-tasks otf1/philosophers otf1/jacobi-mpi-cuda}; do
        trace=$TRACES/public/$name
        prepare "$trace" 4K
        for window in ${WINDOWS:-50%:52% 97%:}; do
            same_cut "$trace" --time "$window"
        done
        cmp <(tview -q "$trace" -o - | sort) <(tview -q "$trace" --index t.tix -o - | sort)
    done
}

@test "the same holds together with the other filters" {
    local options
    "$BUILD/tests/gen_mix" in gpu 6 >/dev/null
    prepare in 2K
    same_cut in --time 40%:45%
    same_cut in --time 40%:45% --ranks 1 --with-partners
    "$BUILD/tests/gen_mix" samples counters 20 >/dev/null
    prepare samples 20K
    same_cut samples --time 40%:70%
    "$BUILD/tests/random_trace" 3 1500 | tconv -q -o random/t.otf2
    prepare random 300
    for options in '--ranks 1 --with-partners' '--where bytes>100' '--where duration>5us' --fix-clocks; do
        # shellcheck disable=SC2086 # several words
        same_cut random --time 40%:60% $options
    done
}

@test "a window of corrected clocks goes by the corrected times" {
    local time trace
    for time in $(seq 1000 10 3000); do
        printf '%s\n' "$time 0 enter f" "$((time + 1)) 0 mpi_send receiver=1 bytes=$time" \
            "$((time + 2)) 0 leave f" "$((time - 500)) 1 enter g" \
            "$((time - 499)) 1 mpi_recv sender=0 bytes=$time" "$((time - 498)) 1 leave g"
    done | sort -n >in.txt
    tconv -q in.txt otf2/t.otf2
    tconv -q in.txt -t epik -o epik_t
    for trace in otf2 epik_t; do
        prepare $trace 1K
        same_cut $trace --fix-clocks --time 1000s:1100s
        [ "$(grep -c mpi_recv sought)" -ge 9 ]
        cmp <(tview -q t.txt --fix-clocks --time 1000s:1100s -o - | grep -c .) \
            <(tview -q $trace --index t.tix --fix-clocks --time 1000s:1100s -o - | grep -c .)
    done
}

@test "a call that is open at the start of a window keeps the arguments that JSON gave it" {
    jq -n '[{ph: "X", name: "outer", ts: 0, dur: 9000, args: {step: 7, shape: [2, 3]}},
        (range(1; 800) | {ph: "X", name: "inner", ts: (. * 10), dur: 8, args: {n: .}})] |
        map(. + {pid: 1, tid: 1, cat: "op"})' | tconv -q -o in/t.otf2
    prepare in 1K
    same_cut in --time 4004us:4104us
    grep 'enter.*outer' sought | grep -q 'step=7'
    grep 'enter.*inner' sought | grep -q 'n=400'
}

@test "a window skims no further than it has to, and with an index reads only its part" {
    "$BUILD/tests/gen_otf2" in 4 400 >/dev/null
    tconv -q in t.txt
    tindex -q in --index t.tix --every 64K
    tfilter -q t.txt --time 800ms:802ms >want
    grep -q mpi_send want
    tinfo --profile in >profile

    damage in/traces/1.evt 90
    fails_with 1.evt tconv in -t null
    tfilter -q in --time 800ms:802ms | cmp want -
    damage in/traces/1.evt 2
    fails_with 1.evt tfilter in --time 800ms:802ms
    tfilter -q in --time 800ms:802ms --index t.tix | cmp want -
    tinfo --profile in --index t.tix | cmp profile -
}

@test "a window reads on until it has found a late partner, or a request's end" {
    {
        echo '1 0 mpi_send receiver=1 bytes=1'
        echo '2 1 mpi_irecv_request request=7'
        for time in $(seq 10 2 4000); do
            echo "$time 0 enter f"
            [ "$time" -ne 100 ] || printf '100 0 mpi_send receiver=1 %s\n' bytes=2 'bytes=3 tag=1' \
                'bytes=4 tag=2' 'bytes=5 tag=3'
            [ "$time" -ne 100 ] || printf '100 1 mpi_recv sender=0 %s\n' bytes=2 'bytes=5 tag=3'
            echo "$((time + 1)) 0 leave f"
        done
        echo '5000 1 mpi_recv sender=0 bytes=3 tag=1'
        echo '6000 1 mpi_irecv sender=0 bytes=1 request=7'
    } | tconv -q -o in/t.otf2
    prepare in 1K
    same_cut in --time 99s:103s
    [ "$(grep -o 'mpi_send.*' sought | grep -o 'bytes=.' | paste -s)" = $'bytes=2\tbytes=4\tbytes=5' ]
}

@test "placeholders do not depend on how far a window has read" {
    mkdir in
    printf '1:1\n' >in/t.otf
    printf 'DP1NM"p"\nDF1G0NM"f"\n' >in/t.0.def
    for time in $(seq 1 3000); do
        printf '%x\n*1\nE%d\nL\n' "$time" $((time == 2900 ? 9 : 1))
    done >in/t.1.events
    tindex -q in --index t.tix --every 1K
    for window in @100:@110 @2895:@2905; do
        tfilter -q in --time $window -o "skimmed$window/t.otf2"
        tfilter -q in --time $window -o "sought$window/t.otf2" --index t.tix
        diff -r "skimmed$window" "sought$window"
    done
    otf2-print "sought$window/t.otf2" | grep -q 'missing region 9'
}

@test "the index is found beside the trace, and does not depend on threads or memory" {
    "$BUILD/tests/gen_otf2" in 8 50 >/dev/null
    run -0 tindex in -j1 --every 20K
    [[ $output == "tindex: read "*" events, wrote in/traces.otf2.tix ("*" bytes)" ]]
    cp in/traces.otf2.tix first
    tindex -q in -j3 --memory 1M --every 20K
    cmp first in/traces.otf2.tix

    damage in/traces/1.evt 50
    tinfo in >/dev/null
    mv in moved
    tinfo moved >/dev/null
    rm moved/traces.otf2.tix
    fails_with 1.evt tinfo moved
}

# is_unused TEXT: the index of in/ makes a note with this text, and the window is right.
is_unused() {
    tconv in | tfilter -q --time 10ms:12ms >want
    tfilter in --time 10ms:12ms 2>notes | cmp want -
    cat notes
    grep -q "traces.otf2.tix: $1.*, so it is not used; run tindex again" notes
}

@test "an index that does not fit its trace is noticed and not used" {
    "$BUILD/tests/gen_otf2" in 4 20 >/dev/null
    tindex -q in --every 4K
    touch -d '1 hour ago' in/traces/2.evt
    is_unused 'this index does not fit'
    tindex -q in --every 4K
    tfilter -q in --drop-ranks 1 --raw -o other/traces.otf2
    tconv -q --force other in/traces.otf2
    is_unused 'this index does not fit'

    tindex -q in --every 4K
    cp in/traces.otf2.tix sound
    poke in/traces.otf2.tix 15 30
    is_unused 'another release'
    head -c -20 sound >in/traces.otf2.tix
    is_unused 'this index is damaged'
    echo 'some notes of mine' >in/traces.otf2.tix
    is_unused 'this is not an index'
    for offset in $(seq 30 97 "$(wc -c <sound)"); do
        cp sound in/traces.otf2.tix
        poke in/traces.otf2.tix "$offset" 5a a5
        tfilter -q in --time 10ms:12ms | cmp want -
    done
}

@test "tindex says what it cannot index, and replaces nothing but an index" {
    "$BUILD/tests/gen_otf2" in 2 2 >/dev/null
    tconv in t.trk
    tconv in t.txt
    tar -cf t.tar in
    fails_with 'holds its index already' tindex t.trk
    fails_with 'convert it to trk' tindex t.txt
    fails_with 'unpack it first' tindex t.tar
    fails_with --force tindex in --index t.txt
    fails_with 'this is the input' tindex in --force --index in/traces/0.evt
    fails_with absent.tix tfilter in --time 1ms: --index absent.tix
    tindex -q in --index t.tix
    fails_with 'this is the input' tfilter in --time 1ms: --index t.tix --force -t text -o t.tix
}

@test "a window goes on in a compressed OTF1 file whose pieces depend on each other" {
    "$BUILD/tests/gen_otf2" in 1 60 >/dev/null
    tconv -q in z/t.otf
    python3 -c '
import sys, zlib
packer = zlib.compressobj()
for piece in iter(lambda: sys.stdin.buffer.read(4000), b""):
    sys.stdout.buffer.write(packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH))
' <z/t.1.events >z/t.1.events.z
    rm z/t.1.events
    prepare z 4K
    same_cut z --time 70%:72%
    grep -q enter sought
}

@test "ranks that share a run cut the same window" {
    "$BUILD/tests/random_trace" 5 1500 | tconv -q -o in/t.otf2
    tindex -q in --index t.tix --every 500
    tfilter -q in --time 40%:50% one/t.otf2
    RANKS=3 "$BUILD/tests/tfilter-forks" -q in --time 40%:50% skimmed/t.otf2
    RANKS=2 "$BUILD/tests/tfilter-forks" -q in --time 40%:50% sought/t.otf2 --index t.tix
    diff -r one skimmed
    diff -r one sought
}
