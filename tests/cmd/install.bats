# make install, uninstall and dist, and what they put in place.

load common
load examples

project_make() {
    make -s -C "$ROOT" BUILD="$BUILD" "$@"
}

setup_file() {
    export STAGE="$BATS_FILE_TMPDIR/a stage"
    (umask 077 && project_make install DESTDIR="$STAGE" PREFIX=/opt/kit)
    export KIT=$STAGE/opt/kit
}

teardown() {
    [ -z "${home:-}" ] || rm -rf "$home"
}

@test "install puts every command, page and library under DESTDIR and PREFIX, for all to read" {
    for command in "$BUILD"/bin/*; do
        cmp "$command" "$KIT/bin/${command##*/}"
        [ -f "$KIT/share/bash-completion/completions/${command##*/}" ]
    done
    for page in "$ROOT"/man/*.[1-8]; do
        cmp "$page" "$KIT/share/man/man${page##*.}/${page##*/}"
    done
    cmp "$ROOT/lib/tracekit.h" "$KIT/include/tracekit.h"
    cmp "$BUILD/libtracekit.a" "$KIT/lib/libtracekit.a"
    [ "$(ls "$STAGE")" = opt ]
    [ -z "$(find "$KIT" ! -perm -444)" ]
    run ! grep -rlF "$STAGE" "$KIT"
}

@test "the shared library has a soname" {
    readelf -d "$KIT/lib/libtracekit.so" | grep -F 'soname: [libtracekit.so.0]'
    cmp "$KIT/lib/libtracekit.so" "$KIT/lib/libtracekit.so.0"
}

@test "pkg-config knows the version and the places" {
    export PKG_CONFIG_PATH=$KIT/lib/pkgconfig
    [ "tconv (tracekit) $(pkg-config --modversion tracekit)" = "$(tconv --version)" ]
    [ "$(pkg-config --cflags --libs tracekit | xargs)" = \
        "-I/opt/kit/include -L/opt/kit/lib -Wl,-rpath,/opt/kit/lib -ltracekit" ]
    pkg-config --static --libs tracekit | grep -e -lzstd
}

@test "uninstall removes what install made and nothing else" {
    mkdir -p "my kit/bin"
    touch "my kit/bin/other"
    project_make install PREFIX="$PWD/my kit" LIBDIR="$PWD/my kit/lib64"
    [ -f "my kit/lib64/pkgconfig/tracekit.pc" ]
    project_make uninstall PREFIX="$PWD/my kit" LIBDIR="$PWD/my kit/lib64"
    [ "$(find "my kit" ! -type d)" = "my kit/bin/other" ]
}

@test "a prefix that is no absolute path is refused" {
    run ! project_make install DESTDIR="$PWD/" PREFIX=kit
    [[ $output == *"PREFIX must be an absolute path"* ]]
    [ ! -e kit ]
}

# own_make ARGUMENT...: make as a user calls it, with a build of its own.
own_make() {
    make --no-print-directory -C "$ROOT" BUILD="$PWD/b" CFLAGS=-O0 "$@"
}

@test "make prints a line for each file, the commands with V=1, and its targets for help" {
    [ "$(own_make "$PWD/b/obj/lib/base/map.o" | grep -v EMBED)" = "  CC     lib/base/map.c" ]
    own_make V=1 "$PWD/b/obj/lib/base/buf.o" | grep -e '-std=c11 .* -c lib/base/buf.c'
    own_make help >listed
    sed -n 's/^.PHONY: //p' "$ROOT"/{Makefile,*/*.mk} | grep -oE '[a-z-]+' | while read -r target; do
        [[ $target =~ help|test-programs ]] || grep -qw "$target" listed
    done
}

@test "make remembers what to leave out, and says so at its end" {
    ending() { own_make all COMMANDS= PARALLEL= DYNAMIC= "$@" | grep '^Left out' || true; }
    own_make "$PWD/b/libraries.ok" WITH_YAJL=0
    [ "$(ending)" = "Left out: reading Chrome JSON. WITH_YAJL=auto would look for its library again." ]
    [ "$(ending WITH_YAJL=auto MPICC=false)" = \
        "Left out: the -mpi commands. The package is libopenmpi-dev at Debian, and openmpi at conda-forge." ]
    [ -z "$(ending)" ]
    run ! own_make WITH_MPI=yes
    [[ $output == *"WITH_MPI must be 0, 1 or auto"* ]]
}

@test "make names a missing library before it compiles" {
    mkdir include
    echo '#error' >include/zstd.h
    run ! own_make CPPFLAGS="-I$PWD/include"
    [[ $output == *"libzstd is missing. The package is libzstd-dev"* && $output != *" CC "* ]]
}

# completed SHELL LINE: the line as that shell has it after a Tab.
completed() {
    local setup=". '$KIT/share/bash-completion/completions/tconv'" options=--norc
    if [ "$1" = zsh ]; then
        setup="fpath=('$KIT/share/zsh/site-functions' \$fpath); autoload compinit; compinit -u -d ./dump; bindkey -e"
        options=-f
    fi
    rm -f line
    zsh -f "$ROOT/tests/cmd/press_tab.zsh" "$1 $options" "$setup" "$2"
    cat line
}

@test "bash and zsh complete options, formats, choices and files" {
    touch sample.trk
    for shell in bash zsh; do
        while IFS='>' read -r typed wanted; do
            [ "$(completed "$shell" "$typed")" = "$wanted" ] || { echo "$shell: $typed: $(cat line)" && false; }
        done <<'END'
tfilter run --anon>tfilter run --anonymize
tconv --anon>tconv --anon
tconv -t fol>tconv -t folded
tconv --to=fol>tconv --to=folded
tconv -f fol>tconv -f fol
tconv --from chr>tconv --from chrome
tmerge --align cl>tmerge --align clock
tmerge --joi>tmerge --join
tsplit run --b>tsplit run --by
tinfo sam>tinfo sample.trk
tconv -o sam>tconv -o sample.trk
tconv --jobs sam>tconv --jobs sam
END
    done
}

# bats test_tags=own-build
@test "a user builds the tarball with zstd from a prefix and no optional library, deletes it, and follows the README" {
    project_make dist BUILD="$PWD/dist"
    home=$(mktemp -d /tmp/tracekit.XXXXXX)
    chmod 777 "$home"
    cp dist/tracekit-*.tar.gz "$home"
    mkdir -p "$home"/module/lib/pkgconfig
    cp -P "$(gcc -print-file-name=libzstd.so)"* "$home/module/lib"
    printf '%s\n' Name:zstd Description:zstd Version:1 "Libs: -L$home/module/lib -lzstd" \
        >"$home/module/lib/pkgconfig/libzstd.pc"
    chmod -R a+rX "$home"/*
    user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    "${user[@]}" true 2>/dev/null || user=()

    # shellcheck disable=SC2016 # for the inner shell
    "${user[@]}" env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin sh -ec '
        cd && tar -xzf tracekit-*.tar.gz && cd tracekit-*/
        PKG_CONFIG_PATH=$HOME/module/lib/pkgconfig make -s -j2 CC=gcc CFLAGS=-O0 \
            LDFLAGS=-Wl,-rpath,/from/ldflags WITH_YAJL=0 WITH_SQLITE=0 WITH_MICROHTTPD=0 WITH_MPI=0
        make -s install PREFIX="$HOME/kit"
        cd && rm -r tracekit-*/'

    make_example_traces traces
    PATH=$home/kit/bin:$PATH
    readelf -d "$home"/kit/bin/* "$home/kit/lib/libtracekit.so" >needed 2>/dev/null || true
    grep -qF /from/ldflags needed
    ldd "$home/kit/bin/tconv" | grep -F "$home/module/lib/libzstd"
    ldd "$home/kit/lib/libtracekit.so" | grep -F "$home/module/lib/libzstd"
    run ! grep -E 'NEEDED.*(tracekit|yajl|sqlite|microhttpd|mpi)' needed
    readme_examples | awk '!/-mpi/ && (!/tview/ || / -o /)' | run_examples traces

    fails_with "install yajl" tconv traces/rank-0.pt.trace.json.gz
    printf 'SQLite format 3\0' >t.sqlite
    fails_with "install libsqlite3" tconv t.sqlite
    fails_with "libmicrohttpd" tview traces/run
    tview traces/run -o - | grep -c "</svg>"
    fails_with "built without MPI" tfilter-mpi traces/run out.otf
}
