#!/usr/bin/env bats

load common

KINDS=(tar tar.gz tar.zst tar.xz zip)

setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p deep/tmp
    export TMPDIR=$PWD/deep/tmp
    cp -r "$DATA/demo" scorep-1
    tconv scorep-1 >want
}

# After every test: success or failure, nothing stays behind.
teardown() {
    cd "$BATS_TEST_TMPDIR" || return
    check_written_otf2 . || return
    [ "$(find deep)" = $'deep\ndeep/tmp' ] && [ -z "$(find . -name '*.partial-*')" ]
}

# A tar file has the same bytes in every run, so a test damages the same place in it.
pack() {
    if [[ $1 == *.zip ]]; then zip -qry "$@"; else
        tar --sort=name --mtime=@0 --owner=:0 --group=:0 --mode=755 -caf "$@"
    fi
}

unpack() {
    mkdir "$2"
    if [[ $1 == *.zip ]]; then unzip -q "$1" -d "$2"; else tar -xf "$1" -C "$2"; fi 2>complaints
    [ ! -s complaints ]
}

# add_as NAME FILE: appends a file to b.tar under any name.
add_as() {
    tar -rPf b.tar --transform "s|^$2\$|$1|" "$2"
}

flip() {
    poke "$1" "$2" "$(printf %02x $(($(od -An -tu1 -j"$2" -N1 "$1") ^ 16)))"
}

@test "every kind reads from a file and from a pipe, among other files" {
    echo profile >scorep-1/profile.cubex
    echo notes >'scorep-1/Grüße.txt'
    ln -s profile.cubex scorep-1/latest
    for kind in "${KINDS[@]}"; do
        pack "b.$kind" scorep-1
        mv "b.$kind" nameless
        LC_ALL=C tconv nameless | cmp - want
        tconv -f otf2 <nameless | cmp - want
        tconv < <(cat nameless) | cmp - want
    done
    touch $'scorep-1/latin-1 \xe9'
    tar --format=pax -c scorep-1 | tconv | cmp - want
}

@test "every kind unpacks into a normal trace with the usual tools" {
    tconv scorep-1 plain/run.otf2
    for kind in "${KINDS[@]}"; do
        tconv scorep-1 -o "out/run.otf2.$kind"
        unpack "out/run.otf2.$kind" "$kind"
        diff -r plain "$kind"
        tconv "out/run.otf2.$kind" | cmp - want
    done
    otf2-print -Werror --silent zip/run.otf2
    gzip -t out/*.gz
    zstd -qt out/*.zst
    xz -t out/*.xz
}

@test "every format goes into a bundle and comes out again" {
    for format in $(formats_with_messages); do
        tconv -q scorep-1 -t "$format" -o "$format.tgz"
        unpack "$format.tgz" "$format"
        main=$(find "$format" -maxdepth 1 \( -name '*.otf*' -o -name '*.txt' -o -name '*.json' \))
        tconv -q "${main:-$format}" | tee got | grep -c mpi_send
        tconv -q "$format.tgz" | cmp - got
    done
}

@test "the bytes depend on nothing but the trace and the name" {
    for kind in "${KINDS[@]}"; do
        TZ=UTC0 LC_ALL=C tconv -j1 scorep-1 -o "a/größe.otf2.$kind"
        (umask 077 && TZ=XYZ-11 LC_ALL=C.UTF-8 tconv -j4 scorep-1 -o "b/größe.otf2.$kind")
        cmp {a,b}/"größe.otf2.$kind"
        tconv "a/größe.otf2.$kind" | cmp - want
    done
    [ "$(TZ=UTC0 tar -tvf a/*.tar | awk '{ print $2, $4 }' | sort -u)" = '0/0 1980-01-01' ]
    [ "$(unzip -ZT a/*.zip | grep -c ' 19800101.000000 ')" -eq 11 ]
}

@test "--level reaches each compressor" {
    for kind in tar.gz tar.zst tar.xz zip; do
        tconv want --level 1 -o "1/t.txt.$kind"
        tconv want --level 9 -o "9/t.txt.$kind"
        [ "$(wc -c <"9/t.txt.$kind")" -lt "$(wc -c <"1/t.txt.$kind")" ]
    done
    fails_with 'from 1 to 9' tconv want --level 10 -o t.txt.zip
}

@test "a text trace is found by its content, or as the only file" {
    pack among.tar want scorep-1/README.md
    tconv among.tar | cmp - want
    tconv --no-header want | gzip >bare
    pack alone.zip bare
    tconv alone.zip | tdiff - bare
}

@test "hard links and updated members read as tar would unpack them" {
    mkdir first
    ln scorep-1/traces/1.def first/copy
    mv scorep-1/traces/0.evt events
    echo stale >scorep-1/traces/0.evt
    tar -cf b.tar first ./scorep-1
    add_as scorep-1/traces/0.evt events
    tar -tvf b.tar | grep 'link to'
    tconv b.tar | cmp - want
}

@test "a sparse member keeps the hole at its end" {
    for kept in 0 100; do
        truncate -s $kept scorep-1/traces/2.evt
        truncate -s 1M scorep-1/traces/2.evt
        tar --sparse -cf b.tar scorep-1
        run -2 tconv scorep-1 -t null
        fails_with "${output#tconv: }" tconv b.tar -t null
    done
}

@test "a name with .. is refused" {
    echo x >x
    for name in ../x ../../x scorep-1/../../x; do
        pack b.tar scorep-1
        add_as $name x
        fails_with "b.tar: the name $name may lead out" tconv b.tar
    done
    (cd scorep-1 && zip -qr ../b.zip . ../x)
    fails_with 'b.zip: the name ../x may lead out' tconv b.zip
}

@test "absolute names, links and devices touch nothing outside" {
    mkdir outside
    echo kept >outside/file
    echo x >x
    ln -s "$PWD/outside" to-folder
    ln -s "$PWD/outside/file" to-file
    ln outside/file hard
    mkfifo fifo
    tar -cPf b.tar scorep-1 to-folder to-file fifo /dev/null "$PWD/outside/file" hard
    tar --delete -Pf b.tar "$PWD/outside/file"
    for name in "$PWD/outside/new" to-folder/new to-file hard fifo; do
        add_as "$name" x
    done
    tconv b.tar | cmp - want
    [ "$(ls outside)" = file ]
    [ "$(cat outside/file)" = kept ]
}

@test "a part of the trace that is a link is an error" {
    ln -sf "$DATA/demo/traces/1.def" scorep-1/traces/1.def
    for kind in tar zip; do
        pack b.$kind scorep-1
        fails_with "b.$kind:scorep-1/traces/1.def: this part of the trace is a link" tconv b.$kind
    done
}

@test "a changed byte is an error, also in the last checksum" {
    for kind in tar.gz tar.zst tar.xz; do
        pack "good.$kind" scorep-1
        size=$(wc -c <"good.$kind")
        for offset in $((size / 3)) $((size / 2)) $((size - 30)) $((size - 6)) $((size - 1)); do
            cp "good.$kind" bad
            flip bad $offset
            fails_with 'tconv: bad' tconv bad
        done
    done
    zip -qr0 b.zip scorep-1/traces/0.evt scorep-1
    flip b.zip 500
    fails_with 'b.zip:scorep-1/traces/0.evt: cannot unpack' tconv b.zip
}

@test "a bundle that is cut short is an error, also between two members" {
    for kind in "${KINDS[@]}"; do
        tconv scorep-1 -o "t.otf2.$kind"
        size=$(wc -c <"t.otf2.$kind")
        for length in 600 $((size / 2)) $((size - 1)); do
            fails_with 'standard input' tconv < <(head -c $length "t.otf2.$kind")
        done
    done
    head -c -1024 t.otf2.tar >cut.tar
    fails_with "ends without tar's end mark" tconv cut.tar
}

@test "messages name the bundle and the member" {
    truncate -s 100 scorep-1/traces/2.evt
    pack cut.tar.gz scorep-1
    fails_with 'tconv: cut.tar.gz:scorep-1/traces/2.evt: byte' tconv cut.tar.gz -t null

    cp -r scorep-1 scorep-2
    pack two.zip scorep-1 scorep-2
    fails_with 'two.zip: this bundle holds several traces, such as scorep-1/traces.otf2 and' \
        tconv two.zip
    pack none.tar scorep-?/README.md
    fails_with 'none.tar: this bundle holds no trace' tconv none.tar
}

@test "a bundle is an output like any other" {
    tconv scorep-1 -o t.otf2.tar
    fails_with 'the output exists' tconv scorep-1 -o t.otf2.tar
    fails_with 'this is the input' tconv --force t.otf2.tar -o t.otf2.tar
    tconv --force want -o t.otf2.tar
    fails_with 'end it in .otf2.tar.gz' tconv want -o t.tar.gz
    fails_with 'end the name in .tar.gz' tconv want -o t.otf2.gz
    fails_with 'needs a name' tconv want -t text -o .zip
    fails_with 'standard input' tconv -o cut.otf2.zip < <(sed '$d' want)
    [ ! -e cut.otf2.zip ]
    ln -s /dev/full full.otf2.zip
    fails_with 'No space left' tconv want -o full.otf2.zip
}

@test "temporary folders lie in TMPDIR, and go with any signal that can be caught" {
    pack b.tar scorep-1
    mkfifo pipe
    for signal in HUP TERM USR1 USR2 ALRM; do
        env --default-signal tconv pipe -o out/t.otf2 3>&- & # nohup would pass on an ignored HUP
        exec 4>pipe
        head -c 8192 b.tar >&4
        for _ in $(seq 6000); do
            compgen -G "$TMPDIR/*/scorep-1" && break
            sleep 0.02
        done
        ls "$TMPDIR"/tracekit-*/scorep-1
        kill -$signal $!
        wait $! || [ "$(kill -l $?)" = $signal ]
        exec 4>&-
        [ -z "$(ls "$TMPDIR")" ]
    done
    tconv b.tar | head -1
    TMPDIR=$PWD/want fails_with 'set TMPDIR' tconv b.tar
}

@test "a real big-endian trace reads from its bundle" {
    needs_shared
    unpack "$TRACES/recorded/otf2/every-record/big-endian.tar.zst" big
    tdiff big "$TRACES/recorded/otf2/every-record/big-endian.tar.zst"
}
