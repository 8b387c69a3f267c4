#!/usr/bin/env bats
# What --force may replace, and how.

load common

NAMES=(t.otf2 t.otf epik_t t.trk t.otf2.zip)
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 # which cannot run under strace

traced() {
    strace -f -y -o calls -e trace=/sync,/^rename,/^unlink,rmdir "$@"
}

@test "every new file is synced before an old one moves, and the names before it is deleted" {
    for name in "${NAMES[@]}"; do
        rm -rf out
        tconv -q "$DATA/filter/mpi.txt" "out/$name"
        traced tconv -q "$DATA/demo" --force "out/$name"
        sed '/rename.*"out\//q' calls >before
        while read -r member; do
            grep -qE "fsync\(.*\.partial-....../$member>" before
        done < <(find out -mindepth 1 -printf '%P\n')
        [[ $name == *.trk || $name == *.zip ]] ||
            sed '/unlink.*replaced-/q' calls | tac | sed '/rename/q' | grep 'fsync(.*/out>'
    done
}

@test "a run that replaces nothing syncs nothing" {
    for name in "${NAMES[@]}"; do
        traced tconv -q "$DATA/demo" --force "out/$name"
        grep -q rename calls
        run -1 grep 'sync(' calls
    done
}

@test "a sync that fails leaves the old trace" {
    tconv "$DATA/filter/mpi.txt" old/t.otf2
    cp -r old out
    cp -r old counted
    traced tconv "$DATA/demo" --force counted/t.otf2
    for call in 1 "$(grep -c 'fsync(' calls)"; do
        fails_with 'Input/output error' strace -o calls -e "inject=fsync:error=EIO:when=$call" \
            tconv "$DATA/demo" --force out/t.otf2
        diff -r old out
    done
}

@test "if one piece of tsplit cannot get its name, all old pieces stay" {
    for name in %d.trk %d/t.otf2 %d.otf2.zip; do
        rm -rf old out counted
        tsplit -q "$DATA/demo" --by rank:2 -o "old/$name"
        cp -r old out
        cp -r old counted
        traced tsplit -q "$DATA/filter/mpi.txt" --by rank --force -o "counted/$name"
        [ -z "$(find counted -name '*.replaced-*')" ]
        fails_with 'Input/output error' \
            strace -o calls -e "inject=/^rename:error=EIO:when=$(grep -c ' rename' calls)" \
            tsplit "$DATA/filter/mpi.txt" --by rank --force -o "out/$name"
        diff -r old out
    done
}

@test "permissions stay, and further files get those of the main file" {
    for name in "${NAMES[@]}"; do
        rm -rf out
        (umask 077 && tfilter -q "$DATA/demo" --ranks 0 "out/$name")
        (umask 022 && tconv -q "$DATA/demo" --force "out/$name")
        [ -z "$(find out -perm /077)" ]
    done
    tconv "$DATA/demo" t.otf2
    chmod 664 t.def
    chmod 2750 t
    [ "$(id -u)" -ne 0 ] || chown 12:34 t.def t
    stat -c '%n %a %u %g' t t.* t/* >want
    (umask 077 && tconv "$DATA/demo" --force t.otf2)
    stat -c '%n %a %u %g' t t.* t/* | diff want -
}

@test "an access control list stays" {
    tconv "$DATA/demo" t.txt
    setfacl -m u:12:rw,g::-,o::- t.txt || skip 'needs a file system with access control lists'
    getfacl t.txt >want
    tconv "$DATA/demo" --force t.txt
    getfacl t.txt | diff want -
}

@test "no file of the input can be an output, under any name" {
    for name in t.otf2 t.otf epik_t; do
        rm -rf in copy
        tconv -q "$DATA/demo" "in/$name"
        cp -r in copy
        for file in $(find in -type f | sort | sed -n '1,3p;$p'); do
            ln -f "$file" hard
            ln -sf "$file" soft
            for output in "$file" hard soft; do
                fails_with 'this is the input' tconv in --force -t text -o "$output"
            done
            fails_with 'this is the input' tfilter "in/$name" --ranks 1 --force -t text -o hard
            fails_with 'this is the input' tmerge "$DATA/demo" in --force -t text -o hard
            fails_with 'this is the input' tanalyze in --force -t json -o hard
            fails_with 'this is the input' bash -c 'tconv in >>hard'
        done
        diff -r in copy
    done
    cd in/epik_t
    fails_with 'this is the input' tconv epik.esd --force -t text -o ELG/00000
}

@test "nor can files that the input only links to, or shares with another trace" {
    tconv "$DATA/demo" out/t.otf2
    mkdir in
    cp out/t.* in
    ln -s ../out/t in/t
    fails_with 'this is the input' tconv in/t.otf2 --force out/t.otf2
    rm out/t.*
    fails_with 'this is the input' tconv out/t.otf2 --salvage --force -t text -o out/t/1.evt
}

@test "nor can the names of a Paraver trace" {
    printf '#Paraver (01/01/2020 at 00:00):9_ns:1(1):1:1(1:1)\n1:1:1:1:1:0:9:1\n' >t.prv
    printf 'STATES\n1 Running\n' >t.pcf
    fails_with 'that the run reads' tconv t.prv --force -t text -o t.pcf
}

@test "nor can a filter file" {
    printf 'SCOREP_REGION_NAMES_BEGIN EXCLUDE main SCOREP_REGION_NAMES_END\n' | tee copy >f.filt
    fails_with 'that the run reads' tfilter "$DATA/demo" --filter-file f.filt --force -t text -o f.filt
    cmp f.filt copy
}

@test "of two runs into one name, the first to finish wins" {
    tconv "$DATA/demo" >demo.txt
    mkfifo pipe
    for name in t.otf2 t.trk t.otf2 t.trk; do
        tconv pipe --force "out/$name" 2>stderr 3>&- &
        {
            head -n -1 demo.txt
            until compgen -G "out/$name.partial-*" >/dev/null; do sleep 0.01; done
            tconv "$DATA/filter/mpi.txt" --force "out/$name"
            tail -n 1 demo.txt
        } >pipe
        wait $! || [ $? -eq 2 ]
        grep 'another run has written this output' stderr
        tdiff "$DATA/filter/mpi.txt" "out/$name"
    done
    [ "$(echo out/*)" = 'out/t out/t.def out/t.otf2 out/t.trk' ]
}

@test "a run stays out while another moves its files, and a killed one holds nothing" {
    tconv "$DATA/filter/mpi.txt" t.otf2
    strace -o calls -e inject=/^rename:delay_exit=1s:when=2 tconv "$DATA/demo" --force t.otf2 3>&- &
    while [ -e t.otf2 ]; do sleep 0.01; done
    fails_with 'another run' tconv "$DATA/filter/mpi.txt" --force t.otf2
    wait $!
    tdiff "$DATA/demo" t.otf2

    touch t.otf2.partial-lock
    tconv "$DATA/filter/mpi.txt" --force t.otf2
    [ ! -e t.otf2.partial-lock ]
}
