#!/usr/bin/env bats
# The source can be read from the bottom up, and a name has one meaning in all of it.

load common

# plant FILE CODE: writes a source file below the current folder, and builds it in build/.
plant() {
    mkdir -p lib formats cmd "${1%/*}" "build/obj/${1%/*}"
    echo "$2" >"$1"
    cc -c "$1" -o "build/obj/${1%.c}.o"
}

# compile_headers: compiles all headers below the current folder as one translation unit.
compile_headers() {
    find lib formats cmd -name '*.h' | LC_ALL=C sort | sed 's/.*/#include "&"/' |
        cc -std=c11 -pedantic-errors -Werror -I. -D_XOPEN_SOURCE=700 -fsyntax-only -x c -
}

@test "no files call each other in a circle" {
    cd "$ROOT"
    tests/circles.sh "$BUILD"
}

@test "a circle of calls is found, without the files that only use it or share data" {
    plant lib/a.c 'void b(void); void a(void) { b(); }'
    plant lib/x/b.c 'void c(void), d(void); int shared; void b(void) { c(); d(); }'
    plant formats/c.c 'void a(void); void c(void) { a(); }'
    plant lib/d.c 'extern int shared; void d(void) { shared++; }'
    plant cmd/e.c 'void a(void); int main(void) { a(); }'
    run -1 "$ROOT/tests/circles.sh" build
    diff -u - <(echo "$output") <<'END'
circle 1
  formats/c.c -> lib/a.c: a
  lib/a.c -> lib/x/b.c: b
  lib/x/b.c -> formats/c.c: c
END
    rm formats/c.c
    run -0 "$ROOT/tests/circles.sh" build
    [ -z "$output" ]
}

@test "all headers compile together" {
    cd "$ROOT"
    compile_headers
}

@test "a name that two headers define is found" {
    mkdir lib formats cmd
    echo 'struct place { int line; };' >lib/a.h
    compile_headers
    echo 'struct place { int rank; };' >cmd/b.h
    run -1 compile_headers
    [[ $output == *redefinition*place* ]]
}
