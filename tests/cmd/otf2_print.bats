#!/usr/bin/env bats
# The output format otf2-print, against that tool.

load common

same_listing() {
    otf2-print --no-snapshots "$1" >want 2>/dev/null
    tconv -q -t otf2-print "$1" >got
    [ "$(wc -l <want)" -gt 10 ]
    cmp want got
}

@test "the listing of real archives is otf2-print's" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls partdiff-hybrid mpi-thread-multiple mpi-pthreads \
        cuda-openmp xeonphi-tasks cloverleaf-openacc hip-mi300 stencil4d-64 apex-phylanx \
        casita-opencl; do
        same_listing "$TRACES/public/otf2/$name"/*.otf2
    done
    same_listing "$TRACES/recorded/otf2/eztrace-halo/eztrace_log.otf2"
}

@test "every kind of event and attribute is worded as otf2-print has it" {
    needs_shared
    # The copy has no two equal strings. otf2-print cuts a digit off the lowest line numbers, and
    # does not place a worker thread on its process's side of an inter-communicator.
    tconv -q "$TRACES/recorded/otf2/every-record" copy/t.otf2
    even_out() {
        LC_ALL=C sed -E 's/(:-[0-9]{9})[0-9]"/\1"/g
            / 4294967297 .*Team: "[a-z]+" <7>/s/\("Thread .*>\), Gen/Gen/'
    }
    otf2-print copy/t.otf2 2>/dev/null | even_out >want
    tconv -t otf2-print copy/t.otf2 -q | even_out | cmp want -
    [ "$(grep -aoE '^[A-Z_0-9]+ +[0-9]+ ' want | cut -d' ' -f1 | sort -u | wc -l)" -eq 79 ]
}

@test "odd names, wide ids and NaN appear as they do there" {
    tconv "$DATA/exports/awkward.txt" out/t.otf2
    same_listing out/t.otf2
    grep -aE '^ENTER +4294967296 +7000000000004000  Region: "=1\+2" <2>$' got
}

@test "nameless definitions and unknown values appear as they do there" {
    tr ' ' '\t' >odd.txt <<'EOF'
#io_paradigm id=0 identification=POSIX name=posix class=serial
#io_regular_file id=0 name=/tmp/x
#io_handle id=0 name= file=/tmp/x paradigm=posix
#region id=0 name=-
0 0 io_destroy_handle handle=#0
0 0 enter region=#0
0 0 thread_join model=77
0 0 io_change_status_flags handle=#0 status=65538
0 0 io_change_status_flags handle=#0 status=65536
0 0 buffer_flush stop=-
EOF
    tconv odd.txt out/t.otf2
    same_listing out/t.otf2
    grep -F 'Handle: "[posix]file:///tmp/x" <0>' got
}
