# The tutorial and the README's first screen print what they show. manual.bats runs the recipes.

load common
load examples

# Leaves the folder that `make demo` does in build/demo.
make_demo() {
    mkdir build
    ln -s "$BUILD/bin" build/bin
    BUILD=$PWD/build "$ROOT/tests/demo.sh" >/dev/null
}

@test "the tutorial prints what it shows" {
    make_demo
    run_sessions build/demo "$ROOT/man/tracekit.7"
    cd sessions.*/traces
    tdiff ring ring.trk
}

@test "the cut and the report on the README's first screen are what the commands print" {
    make_demo
    awk '/^```/ { $0 = /console$/ ? ".Bd -literal" : ".Ed" } 1' "$ROOT/README.md" >README
    grep -q '^\$ tanalyze' README
    run_sessions build/demo README
}
