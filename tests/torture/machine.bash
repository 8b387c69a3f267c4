# The parts of the campaign in which the machine fails. faults.c describes the faults.

# with_fault KIND N COMMAND ARGUMENT...: sets status, and leaves the files "stdout" and "stderr".
with_fault() {
    status=0
    { FAULT="$1 $2" timeout -s KILL 120 prlimit --cpu=10 "$BUILD/faulty/$3" -q -j 1 "${@:4}" \
        >stdout 2>stderr; } 2>/dev/null || status=$?
}

# Makes the folder "out" like the folder "old".
reset_output() {
    rm -rf out
    cp -r old out
}

# The command has failed with one line, and left all as it was.
failed_cleanly() {
    local lines left=("$TMPDIR"/* out/*) before=(old/*)
    mapfile -t lines <stderr
    [[ $status -eq 2 && ${#lines[@]} -eq 1 && ${#left[@]} -eq ${#before[@]} ]] &&
        { [ ${#before[@]} -eq 0 ] || diff -r old out >/dev/null; }
}

# sweep KIND COMMAND ARGUMENT...: fails each call in turn. It is no miss if the result is right.
sweep() {
    local kind=$1 calls n runs=0 harmless=0 wrong=0 normal
    shift
    reset_output
    with_fault "$kind" 0 "$@"
    calls=$(tail -n 1 stderr) normal=$status
    rm -rf new
    mv out new
    mv stdout stdout.whole
    reset_output
    for ((n = 1 + SEED % (SHARE < calls ? SHARE : 1); n <= calls; n += SHARE, runs++)); do
        with_fault "$kind" "$n" "$@"
        failed_cleanly && continue
        if [ "$status" -eq "$normal" ] && diff -r new out >/dev/null && cmp -s stdout{,.whole}; then
            harmless=$((harmless + 1))
        elif [ $((wrong += 1)) -le 5 ]; then
            echo "      call $n: exit $status, $(head -c 200 stderr), left:" out/* "$TMPDIR"/* >&2
        fi
        rm -rf "${TMPDIR:?}"/*
        reset_output
    done
    row $((wrong || normal > 1)) "$kind, $*: $runs calls failed, $harmless harmless, $wrong wrong"
}

part_failures() {
    local name output kind
    mkdir old
    cp "$DATA/filter/mpi.txt" whole.txt
    for name in $NAMES; do
        make_input "$name"
        # These two formats have no writer.
        [[ $name == *.prv || $name == *.sqlite ]] && output=t.trk || output=$name
        for kind in memory disk; do
            sweep $kind tconv "in-$name/$name" "out/$output"
        done
    done
}

part_commands() {
    local name
    mkdir old
    for name in t.otf2 t.elg t.trk t.txt; do
        tconv -q "$DATA/filter/mpi.txt" "$name"
    done
    sweep memory tfilter t.otf2 --time 20%:70% --ranks 0-1 --prune --anonymize -o out/t.otf2
    sweep memory tfilter t.trk --min-duration 1ns --drop p2p --max-depth 2 --rebase -o out/t.txt
    sweep memory tmerge t.otf2 t.trk -o out/t.trk
    tsplit -q t.trk --by rank:2 -o piece-%d.trk
    sweep memory tmerge --join piece-0.trk piece-1.trk -o out/t.trk
    sweep memory tsplit t.trk --by time:7s -o out/%d.txt
    sweep memory tcheck t.otf2
    sweep memory tinfo t.otf2
    sweep memory tanalyze t.otf2
    sweep memory tdiff t.otf2 t.elg
    sed '0,/op=[a-z_]*/s//op=scan/; /^#eof/d' t.txt >damaged.txt
    sweep memory tconv --salvage damaged.txt out/t.txt
    sweep disk tfilter t.txt --min-duration 1ns --time 20%:70% -o out/t.otf2
}

part_replacing() {
    local name kind
    tconv -q "$DATA/filter/mpi.txt" t.trk
    for name in t.otf2 epik_t t.trk; do
        rm -rf old
        tconv -q "$DATA/demo" "old/$name"
        for kind in memory disk full; do
            sweep $kind tconv t.trk --force "out/$name"
        done
    done
    for name in %d.otf2 %d.trk; do
        rm -rf old
        tsplit -q "$DATA/demo" --by rank:2 -o "old/$name"
        sweep disk tsplit t.trk --by rank --force -o "out/$name"
    done
}

# holds FOLDER WHICH: the folder has all files of the old or the new trace, and no others of note.
holds() {
    diff -r -x '*.partial-*' -x '*.replaced-*' "$2" "$1" &>/dev/null
}

is_set_aside() {
    holds "$(echo out/*.replaced-*)" old || holds "$(echo out/*.partial-??????)" new
}

# kill_often SIGNAL NAME KEY: replaces a trace, and is ended at 100 of its calls to the disk.
kill_often() {
    local signal=$1 name=$2 key=$3 calls run old=0 new=0 saved=0 wrong=0 litter
    rm -rf old new
    tconv -q "$DATA/demo" "old/$name"
    tconv -q "$DATA/filter/threads.txt" "new/$name"
    reset_output
    with_fault disk 0 tconv "$DATA/filter/threads.txt" --force "out/$name"
    calls=$(tail -n 1 stderr)
    for ((run = $(share_of 100); run > 0; run--)); do
        reset_output
        with_fault "$(kill -l "$signal")" $((1 + RANDOM % calls)) \
            tconv "$DATA/filter/threads.txt" --force "out/$name"
        litter=(out/*.partial-* out/*.replaced-*)
        if [[ $signal != KILL && ${#litter[@]} -gt 0 ]]; then
            wrong=$((wrong + 1))
        elif holds out old; then
            old=$((old + 1))
        elif holds out new; then
            new=$((new + 1))
        elif [[ $signal == KILL && ! -e out/$key ]] && is_set_aside; then
            saved=$((saved + 1))
        else
            wrong=$((wrong + 1))
        fi
    done
    row "$wrong" "SIG$signal, --force $name: $old old, $new new, $saved whole in a folder, $wrong wrong"
}

part_kills() {
    RANDOM=$SEED
    kill_often KILL t.otf2 t.otf2
    kill_often KILL t.otf t.otf
    kill_often KILL epik_t epik_t/epik.esd
    kill_often KILL t.trk t.trk
    kill_often INT t.otf2 t.otf2
    kill_often TERM t.otf2 t.otf2
}
