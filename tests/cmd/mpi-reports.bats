#!/usr/bin/env bats
# Several ranks write the report that one process writes.

load common
load mpi

RANK_COUNTS=(2 3 7)
REAL=("$TRACES"/{public/otf2/{sst-mpi-calls,mpi-pthreads,pingpong-papi,cuda-openmp},recorded/otf2/every-record}
    "$TRACES"/recorded/{otf1/vampirtrace-{io,mpi-omp},epilog/{hybrid-metrics,mpi-rma}/epik_*})

# shared COMMAND ARGUMENT...: same_report on 2, 3 and 7 ranks in turn.
shared() {
    same_report forks "${RANK_COUNTS[turn++ % 3]}" "$@"
}

# Removes, doubles and changes some lines of a trace in text.
spoil() {
    awk -v seed="$1" 'BEGIN { srand(seed) } /^#/ { print; next } { dice = rand() }
        dice < .02 { next } dice < .04 { print } dice > .95 { sub(/bytes=/, "bytes=1"); sub(/op=barrier/, "op=scan"); sub(/root=0/, "root=1") } 1'
}

# Starts each location of a trace in text with calls of its own, so that each rank numbers the call
# paths in another way.
add_first_calls() {
    awk -F '\t' -v OFS='\t' '!/^#/ && !seen[$2]++ {
        for (i = ++locations; i > 0; i--) print $1, $2, "enter", "region=first" i "\n" $1, $2, "leave", "region=first" i } 1'
}

@test "one program has all the commands" {
    needs_mpi
    tinfo "$DATA/demo" >expected
    "$ROOT/tests/cluster/mpirun.sh" -n 2 "$(realpath "$BUILD/bin/tconv-mpi")" tinfo "$DATA/demo" | diff expected -
    fails_with 'as the first argument: tconv tfilter' "$(realpath "$BUILD/bin/tcheck-mpi")" tdiff
}

@test "tcheck-mpi finds the faults that tcheck finds" {
    for seed in $(seq 6); do
        rm -rf in
        random_trace "$seed" 400 | tconv -q --ticks | spoil "$seed" | tconv -q -o in/t.otf2
        shared tcheck in --places $((seed % 2 ? 1000 : 2))
        cat many.out >>all
    done
    for kind in unmatched-send unmatched-collective collective-mismatch message-length open-call; do
        grep -m1 "^[a-z]*: $kind:" all
    done
    needs_mpi
    same_report mpi 3 tcheck in --json
}

@test "the same messages have numbers on a trace with many channels" {
    seq 5000 | awk -v OFS='\t' '{ print $1, $1 % 4, "mpi_send", "receiver=" $1 % 3, "comm=w", "tag=" $1, "bytes=1" }' |
        tconv -q -o in/t.otf2
    shared tcheck in --places 5000
    shared tcheck in --places 5000
    [ "$(grep -c 'a message from' many.out)" -eq 904 ]
}

@test "a thread may begin in another process than the one that creates it" {
    printf '%s\t%s\tthread_%s\tcontingent=c\tsequence=%s\n' 1 0 create 1 2 1 begin 1 3 2 begin 2 4 1 end 1 5 0 wait 1 |
        tconv -q -o in/t.otf2
    shared tcheck in
    [ "$(grep -c 'thread_begin has no thread_create' many.out)" -eq 1 ]
}

@test "far times, and faults of the definitions, count once" {
    { ring 4 2 && printf '999999999\t2\tenter\tregion=late\n'; } | tconv -q -o in/t.otf
    sed -i 's/^E1$/E7/; s/^L1$/L7/' in/t.4.events
    shared tcheck in
    grep -q far-time many.out
    grep -q 'missing region' many.out
    shared tinfo in
}

@test "each report of tinfo" {
    random_trace 5 2000 | tconv -q -o in/t.otf2
    ring 8 20 | tconv -q -o ring/t.otf2
    shared tinfo in --json
    shared tinfo in --profile
    shared tinfo in --by path,rank,thread,time:3 -t csv
    shared tinfo in --by class --time 20%:80%
    shared tinfo in --messages --by sender,comm,size,time:2
    shared tinfo in --io --by file,mode,paradigm
    shared tinfo ring --suggest-filter --shorter-than 10s
    grep -q 'EXCLUDE work' many.out
    tinfo in --by region -o one.parquet
    on forks 3 tinfo in --by region -o many.parquet
    cmp one.parquet many.parquet
}

@test "checks and profiles of real traces" {
    needs_shared
    for trace in "${REAL[@]}"; do
        shared tcheck "$trace" --strict
        shared tinfo "$trace"
        shared tinfo "$trace" --by path
        shared tinfo "$trace" --messages
    done
    shared tinfo "$TRACES/recorded/otf1/vampirtrace-io" --io
}

@test "a damaged file on one rank leaves no report" {
    cp -r "$DATA/demo" in
    truncate -s 2000 in/traces/2.evt
    for command in tcheck tinfo tanalyze; do
        fails_with "$command-mpi: in/traces/2.evt: byte" on forks 3 "$command" in -o report.json
        [ "$(echo report*)" = 'report*' ]
    done
}

@test "tanalyze-mpi on random traces, whose ranks each meet the call paths in another order" {
    for seed in $(seq 9); do
        rm -rf in
        random_trace "$seed" 1500 | tconv -q -o in/t.otf2
        shared tanalyze in -t json --threshold 0 --patterns "$([ $((seed % 4)) -eq 0 ] && echo scalasca || echo all)"
    done
    grep -q '"critical_path": *\[ *{' <(tr -d '\n' <many.out)
}

@test "each report of tanalyze" {
    for format in text tsv cube html gcc; do
        shared tanalyze "$DATA/demo" -t "$format"
    done
    shared tanalyze "$DATA/demo" -t tsv --counts
    shared tanalyze "$DATA/demo" -t json --time 20%:70% --ranks 1-2 --category 'sends=MPI_*end' --fix-clocks
}

@test "waits, causes and the critical path of real traces" {
    needs_shared
    for trace in "${REAL[@]}"; do
        shared tanalyze "$trace" -t json --threshold 0
    done
    for trace in "$TRACES"/recorded/epilog/{mpi-p2p,mpi-coll,mpi-rma,hybrid}/epik_* "${REAL[0]}"; do
        tconv -q --ticks "$trace" | add_first_calls | tconv -q --force -o in/t.otf2
        shared tanalyze in -t json --threshold 0
        shared tanalyze in -t json --patterns scalasca
    done
    needs_mpi
    same_report mpi 7 tanalyze "${REAL[0]}" -t json
}

@test "a thousand processes that exchange halos" {
    gen_mix in halo 2
    shared tcheck in --json
    shared tinfo in --by path,rank
    shared tanalyze in -t json
}

@test "the root rank needs no room for all cells" {
    ring 4 100 | awk '/work/ { sub(/work/, "work" int(0.5 * calls++) % 499) } 1' | tconv -q -o in/t.otf2
    same_report forks 3 tanalyze in -t json --memory 1M
}

@test "a full disk ends all ranks with one message" {
    ring 4 1000 | tconv -q -o in/t.otf2
    fails_with 'No space left' on forks 3 tanalyze in -t json -o /dev/full
    small_files() (
        ulimit -f 16
        "$@"
    )
    fails_with 'File too large' small_files on forks 3 tanalyze in -o report.txt --memory 1M
    [ "$(echo report*)" = 'report*' ]
}

@test "tindex-mpi writes the index of tindex" {
    random_trace 6 3000 | tconv -q -o whole.trk
    for name in t.otf2 t.otf epik_t; do
        tconv -q whole.trk "in/$name"
        tindex "in/$name" --every 4K --index t.tix 2>one.err
        mv t.tix one.tix
        on forks "${RANK_COUNTS[runs++ % 3]}" tindex "in/$name" --every 4K --index t.tix 2>many.err
        diff <(common_part one.err) <(common_part many.err)
        cmp one.tix t.tix
    done
}

@test "three hosts convert and analyse a trace over TCP, each with a TMPDIR of its own" {
    needs_mpi
    "$ROOT/tests/cluster/mpirun.sh" --hosts . -n 3 hostname >names || lacks "a bridge between network namespaces"
    sort names | diff - <(printf 'host%s\n' 1 2 3)
    hosts() { "$ROOT/tests/cluster/mpirun.sh" --hosts . -n 3 "$@"; }
    mkdir 1 2 3
    gen_otf2 in 12 150
    tconv -q in one/t.otf
    hosts tconv-mpi -q in many/t.otf
    diff -r one many
    tanalyze many -t json >expected
    hosts tanalyze-mpi many -t json --memory 1M | cmp expected -
    [ "$(awk '$1 > 50000' traffic | wc -l)" -eq 3 ]
    rmdir 3
    fails_with "$PWD/3" hosts tanalyze-mpi many -o report.json --memory 1M
    [ ! -e report.json ]
}
