#!/usr/bin/env bats
# Several ranks write the trace that one process writes.

load common
load mpi

OUTPUTS=(t.otf2 t.otf epik_t)

@test "1, 2, 3 and 7 MPI ranks write the bytes of the plain command" {
    needs_mpi
    ring 48 3 | tconv -q -o in/t.trk
    for name in "${OUTPUTS[@]}"; do tconv -q in/t.trk "in/$name"; done
    same mpi 1 t.otf2 tconv in/t.otf
    same mpi 2 t.otf tconv in/epik_t --compress
    same mpi 3 epik_t tfilter in/t.trk --time 20%:70% --prune
    same mpi 7 t.otf2 tfilter in/t.otf2 --time 20%:70% --drop-ranks 3 --min-duration 2s -j 2
    otf2-print -Werror --silent out/t.otf2
}

@test "an error on one MPI rank ends all, with one message and no output" {
    needs_mpi
    cp -r "$DATA/demo" in
    truncate -s 2000 in/traces/2.evt
    fails_with 'tconv-mpi: in/traces/2.evt: byte' on mpi 4 tconv in out/t.otf2
    [ ! -e out ]
    fails_with 'unknown option --wrong' on mpi 2 tfilter --wrong
}

@test "each input format to each output format" {
    ring 48 3 | tconv -q -o in/t.trk
    for name in "${OUTPUTS[@]}"; do tconv -q in/t.trk "in/$name"; done
    ranks=(2 3 7 5)
    for input in t.trk "${OUTPUTS[@]}"; do
        for output in "${OUTPUTS[@]}"; do
            same forks "${ranks[runs++ % 4]}" "$output" tconv "in/$input"
        done
    done
    on forks 3 tconv in/t.trk -t null
}

@test "real traces" {
    needs_shared
    for trace in public/otf2/{otf2-1.1-integrity,mpi-pthreads} recorded/otf2/every-record \
        recorded/otf1/{every-record-multi,vampirtrace-{io,mpi-omp}} \
        public/epilog/bluegene-hybrid/epik_ctest; do
        for output in "${OUTPUTS[@]}"; do
            same forks 3 "$output" tconv "$TRACES/$trace"
        done
        same forks 2 t.otf2 tfilter "$TRACES/$trace" --time 30%: --prune --rebase --anonymize
    done
}

@test "random filters on random traces" {
    for seed in $(seq 36); do
        rm -rf in
        random_trace "$seed" 200 | tconv -q --ticks >in.txt
        tconv -q in.txt "in/${OUTPUTS[seed % 6 < 3 ? 0 : seed % 3]}"
        mapfile -t options < <(awk -v seed="$seed" -f "$ROOT/tests/tools/random_filters.awk" in.txt)
        like_one forks $((2 + seed % 5)) "${OUTPUTS[seed / 2 % 3]}" tfilter in "${options[@]}"
        [ ! -d out ] || written=$((written + 1))
    done
    [ "$written" -ge 18 ]
}

@test "the counters at the edges of a window, and where calls go" {
    python3 "$ROOT/tests/cmd/counters.py" 1
    for window in @35:@90 @101:@103 @150:; do
        same forks 3 t.otf2 tfilter in.trk --time "$window" --drop-region a --max-depth 2
    done
}

@test "expressions, partners, windows by location, new names and thinning" {
    same forks 3 t.otf2 tfilter "$DATA/demo" --where 'bytes > 8 || duration > 20us || @x' --rename s/MPI_//
    same forks 2 t.otf2 tfilter "$DATA/demo" --ranks 0 --with-partners --during 'MPI_*:3-9' --per-location
    same forks 3 t.otf2 tfilter "$DATA/demo" --max-size 1700 --prune
    grep 'added --drop p2p' many.err
}

@test "--max-size counts the files of all ranks" {
    ring 8 20 | tconv -q -o in/t.otf2
    for output in "${OUTPUTS[@]}"; do
        tconv -q in "whole-$output/$output"
        size=$(find "whole-$output" -type f -exec cat {} + | wc -c)
        same forks 3 "$output" tfilter in --max-size $((size * 3 / 4))
        grep 'picked --min-duration' many.err
    done
}

@test "a rank opens only its own share of the event files, and the shares are even" {
    ring 9 100 | tconv -q -o in/t.otf2
    ASAN_OPTIONS=detect_leaks=0 RANKS=2 strace -f -o calls -e trace=openat \
        tconv-forks -j 1 in out/t.otf2
    # By rank, how many files it read and whether that of process 0 is among them.
    awk '/"in\/t\/.*evt"/ { files[$1]++; large[$1] += /\/0\.evt/ }
        END { for (rank in files) print files[rank], large[rank] }' calls | sort >shares
    diff - shares <<<$'2 1\n7 0'
}

@test "placeholders have the same numbers, whichever ranks need them" {
    ring 4 2 | tconv -q -o in/t.otf
    sed -i 's/^E1$/E7/; s/^L1$/L7/' in/t.4.events
    sed -i 's/^E1$/E9/; s/^L1$/L9/' in/t.3.events
    for output in "${OUTPUTS[@]}"; do
        same forks 4 "$output" tconv in
    done
    same forks 3 t.otf2 tfilter in --ranks 3 --anonymize
    same forks 2 t.otf2 tconv in
    tconv out | grep -c '^#region.*missing region [79]' | grep -x 2
}

@test "losses add up, and --strict sees those of every rank" {
    random_trace 3 200 | tconv -q -o in/t.otf2
    same forks 5 t.otf tconv in
    grep -q 'lost .* events' many.err
    grep -q 'lost .* definitions' many.err
    like_one forks 5 t.otf tconv in --strict
    grep -q 'forbids losing' many.err
}

@test "of several faults, the one is reported that a single process finds" {
    cp -r "$DATA/demo" in
    truncate -s 2000 in/traces/{1,3}.evt
    for ranks in 2 3 7; do
        like_one forks $ranks t.otf tconv in
        grep -q '1.evt.*--salvage' many.err
        like_one forks $ranks epik_t tfilter in --time 10%:
    done
}

@test "an existing output stays unless --force replaces it with a complete one" {
    cp -r "$DATA/demo" in
    tconv -q in out/t.otf
    cp -r out before
    fails_with 'the output exists' on forks 3 tconv in out/t.otf
    truncate -s 2000 in/traces/3.evt
    fails_with 3.evt on forks 3 tconv in out/t.otf --force
    diff -r before out
    on forks 3 tfilter in out/t.otf --force --ranks 0-1 2>notes
    grep 'has work for only 2 of the 3 ranks' notes
    [ "$(find out -name '*.events' | wc -l)" -eq 2 ]
}

@test "a rank that cannot write ends all" {
    ring 4 100 | tconv -q -o in/t.otf2
    small_files() (
        ulimit -f 64
        "$@"
    )
    fails_with 'out/t/0.evt: cannot write' small_files on forks 3 tconv in out/t.otf2
    [ ! -e out ]
}

@test "what ranks cannot share is refused, with the way out" {
    tconv "$DATA/demo" in.txt
    tconv "$DATA/demo" in.otf2.tar
    mkfifo pipe
    fails_with 'cannot read text; run this on one, or use one of: ' on forks 2 tconv in.txt t.otf2
    fails_with 'unpack it first' on forks 2 tconv in.otf2.tar t.otf2
    fails_with 'standard input: several ranks cannot read a pipe' on forks 2 tconv -o t.otf2
    fails_with 'pipe: several ranks cannot read a pipe' on forks 2 tconv pipe t.otf2
    fails_with 'cannot read a pipe' on forks 2 tfilter "$DATA/demo" t.otf2 --filter-file -
    fails_with 'standard output: several ranks cannot write text' on forks 2 tconv "$DATA/demo"
    fails_with 'use one of: otf2 otf1 epik' on forks 2 tconv "$DATA/demo" t.trk
    fails_with 'pack the trace afterwards' on forks 2 tconv "$DATA/demo" t.otf2.zip
    fails_with 'this is a stream' on forks 2 tconv "$DATA/demo" -t epik -o pipe
    [ "$(echo t.*)" = 't.*' ]
}

@test "the ranks find the lengths of EPIK's messages in any memory" {
    seq 40000 | awk -v OFS='\t' '{
        print 2 * $1, 1, "mpi_send", "receiver=0", "comm=w", "tag=1", "bytes=" $1
        print 2 * $1 + 1, 0, "mpi_recv", "sender=1", "comm=w", "tag=1", "bytes=" $1 }' |
        tconv -q -o epik_in
    same forks 2 t.otf2 tconv epik_in --memory 1M
}

@test "EPIK's recorded traces give the bytes of the plain command" {
    needs_shared
    for trace in "$TRACES"/recorded/epilog/{mpi-p2p,hybrid}/epik_*; do
        same forks 3 t.otf2 tconv "$trace"
    done
}

@test "all ranks have work in a trk file, however few its bands" {
    ring 8 3 | tconv -q -o in.trk
    same forks 7 t.otf2 tfilter in.trk --time 20%:70% --fix-clocks
    run ! grep 'has work for only' many.err
    ring 48 1 | tconv -q -o bands.trk
    same_report forks 7 tinfo bands.trk --messages
    run ! grep 'has work for only' many.err
}

@test "--fix-clocks corrects the events and the markers of every rank" {
    gen_otf2 skewed 8 300 1 10000
    tconv -q --ticks skewed | awk '/^#events/ { print "#marker_class id=0"
        print "#marker time=9000000 duration=0 class=#0 scope=location target=5 text=late" } 1' | tconv -q -o in/t.otf2
    same forks 3 t.otf2 tfilter in --fix-clocks
    grep -q ' 0 after' many.err
}

@test "--salvage keeps what one process keeps" {
    random_trace 4 1500 | tconv -q -o whole/t.trk
    for name in "${OUTPUTS[@]}"; do tconv -q whole/t.trk "whole/$name"; done
    ring 48 30 | tconv -q -o whole/t.trk --force
    seed=0
    for name in t.trk "${OUTPUTS[@]}" t.otf2; do
        rm -rf in
        cp -r whole in
        for file in $(find in -name '*.evt' -o -name '*.events' -o -path '*/ELG/*' | sort | awk 'NR % 3 == 2') in/t.trk; do
            size=$(wc -c <"$file")
            if ((seed++ % 2)); then
                truncate -s $((size * 2 / 3)) "$file"
            else
                head -c 40 /dev/zero | tr '\0' '\377' | dd of="$file" bs=1 seek=$((size / 2)) conv=notrunc status=none
            fi
        done
        same forks $((2 + seed % 3)) t.otf2 tconv "in/$name" --salvage
        grep -q damage many.err
        tcheck out
    done
}

@test "a rank that is killed takes the others with it, and leaves no output" {
    needs_mpi
    cp -r "$DATA/demo" in
    # shellcheck disable=SC2016 # the shell of each rank expands these
    run ! "$ROOT/tests/cluster/mpirun.sh" -n 3 sh -c '[ "$OMPI_COMM_WORLD_RANK" != 2 ] ||
        set -- strace -f -o calls -e trace=pwrite64 -e inject=pwrite64:signal=KILL "$@"
        exec "$@"' sh tconv-mpi -j 1 in out/t.otf2
    grep -q 'killed by SIGKILL' calls
    [ ! -e out/t.otf2 ]
}
