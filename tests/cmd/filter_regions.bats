load common
load calls

program() {
    trace <<'END'
0 0 enter region=main
1 0 enter region=solve
2 0 parameter_int parameter=n value=3
3 0 enter region=dot
4 0 leave region=dot
5 0 enter region=MPI_Send
6 0 mpi_send receiver=1 comm=world tag=1 bytes=4
6 1 enter region=MPI_Recv
7 0 leave region=MPI_Send
8 0 leave region=solve
8 1 mpi_recv sender=0 comm=world tag=1 bytes=4
9 0 leave region=main
9 1 leave region=MPI_Recv
END
}

# The regions of a C++ program, each called once.
named() {
    {
        trace <<'END'
#tracekit 1
#clock resolution=1 offset=0
#location id=0 name=thread type=cpu_thread
#region id=0 name=main paradigm=compiler file=/src/main.cc
#region id=1 name=int~f(int,~char) canonical=_Z1fic paradigm=compiler file=/src/f.cc
#region id=2 name=operator[] canonical=_Zix paradigm=compiler file=/usr/include/vector
#region id=3 name=step#2 paradigm=user file=/src/main.cc
#region id=4 name=MPI_Barrier paradigm=mpi file=MPI
#events order=time unit=seconds locations=0
END
        for id in 0 1 2 3 4; do
            printf '%d\t0\t%s\tregion=#%d\n' "$id" enter "$id" "$id" leave "$id"
        done
        echo '#eof'
    } >named.txt
}

# with_rules TEXT: the ids of the regions that are left with this filter file.
with_rules() {
    printf '%b' "$1" >rules
    events named.txt --filter-file rules | awk '$3 == "enter" { printf "%s", $1 }'
}

@test "--drop-region removes calls with their parameters, and leaves what is inside" {
    program >in.txt
    gives in.txt --drop-region 's?lve' --drop-region 'MPI_*' <<'END'
0 0 enter main
3 0 enter dot
4 0 leave dot
6 0 mpi_send receiver=1 comm=world tag=1 bytes=4
8 1 mpi_recv sender=0 comm=world tag=1 bytes=4
9 0 leave main
END
}

@test "--keep-region adds up, and --drop-region takes from it" {
    program >in.txt
    [ "$(regions in.txt --keep-region 'MPI_*' --keep-region main)" = 'MPI_Recv MPI_Send main' ]
    [ "$(regions in.txt --keep-region 'MPI_*' --drop-region MPI_Recv)" = MPI_Send ]
}

@test "--drop-subtree removes what is inside, and the other half of its messages" {
    program >in.txt
    gives in.txt --drop-subtree solve <<'END'
0 0 enter main
6 1 enter MPI_Recv
9 0 leave main
9 1 leave MPI_Recv
END
}

@test "a task that runs during a dropped subtree is not inside it" {
    trace >in.txt <<'END'
0 0 enter region=wait
1 0 omp_task_switch task=1
2 0 enter region=work
3 0 omp_task_switch task=0
4 0 enter region=poll
5 0 leave region=poll
6 0 leave region=wait
7 0 omp_task_switch task=1
8 0 leave region=work
END
    gives in.txt --drop-subtree wait <<'END'
1 0 omp_task_switch task=1
2 0 enter work
3 0 omp_task_switch task=0
7 0 omp_task_switch task=1
8 0 leave work
END
}

@test "with broken nesting a leave follows its frame, or else its region" {
    trace >in.txt <<'END'
0 0 leave region=x
1 0 enter region=main
2 0 enter region=x
3 0 enter region=unclosed
4 0 leave region=stray
5 0 leave region=main
6 0 enter region=after
7 0 leave region=after
END
    gives in.txt --drop-subtree x <<'END'
1 0 enter main
5 0 leave main
6 0 enter after
7 0 leave after
END
    [ "$(events in.txt --drop-region x)" = "$(events in.txt | grep -v ' x$')" ]
}

@test "a pattern that matches nothing gets a note, and a pasted name matches itself" {
    named
    run -0 tfilter named.txt --drop-region 'main,step*' -t null
    [[ $output == *"--drop-region 'main,step*' matches no region; give the option once for each"* ]]
    [ "$(regions named.txt --keep-region 'operator[]')" = 'operator[]' ]
}

@test "in a filter file the last rule decides, and either block can exclude" {
    named
    local b=SCOREP_REGION_NAMES_BEGIN e=SCOREP_REGION_NAMES_END
    local files='SCOREP_FILE_NAMES_BEGIN EXCLUDE /src/* INCLUDE */f.cc SCOREP_FILE_NAMES_END'
    [ "$(with_rules "$b\n EXCLUDE *\n INCLUDE main\n   step*\n EXCLUDE st*\n$e\n")" = 04 ]
    [ "$(with_rules "$files")" = 124 ]
    [ "$(with_rules "$files $b INCLUDE main EXCLUDE op* $e")" = 14 ]
}

@test "a filter file knows MANGLED, escapes and comments" {
    named
    local b=SCOREP_REGION_NAMES_BEGIN e=SCOREP_REGION_NAMES_END
    [ "$(with_rules "$b EXCLUDE MANGLED _Z1f* main DEMANGLED _Zix $e")" = 234 ]
    [ "$(with_rules "$b EXCLUDE MANGLED none EXCLUDE _Zix $e")" = 01234 ]
    [ "$(with_rules "$b EXCLUDE int\\\\ f(int,\\\\ char) operator\\\\[\\\\] $e")" = 034 ]
    [ "$(with_rules "# main\n$b EXCLUDE step\\\\#2 # main\n op*#main\n$e")" = 014 ]
}

@test "a filter file may come from Windows, or lack its last word" {
    named
    [ "$(with_rules '\xef\xbb\xbfSCOREP_REGION_NAMES_BEGIN\r\n\tEXCLUDE main\r\n')" = 1234 ]
    [ "$(with_rules '# mine\rSCOREP_REGION_NAMES_BEGIN\r\xc2\xa0EXCLUDE\xc2\xa0main\r')" = 1234 ]
}

@test "a filter file leaves MPI as Score-P does, and says so" {
    named
    [ "$(with_rules 'SCOREP_REGION_NAMES_BEGIN EXCLUDE MPI_*\n nothing')" = 01234 ]
    run -0 tfilter named.txt --filter-file rules -t null
    [[ $output == *'--drop-region removes them'* ]]
    [[ $output == *'no region matches 1 of the 2 patterns, the first in line 2'* ]]
}

@test "a filter file reaches what each adapter of Score-P lets it reach" {
    local b=SCOREP_REGION_NAMES_BEGIN e=SCOREP_REGION_NAMES_END
    while read -r name role paradigm rest; do
        echo "#region name=$name role=$role paradigm=$paradigm $rest" >>in.txt
        printf '0 0 enter %s\n0 0 leave %s\n' "$name" "$name" >>calls.txt
    done <<END
main function compiler file=a.c
dgemm wrapper none file=/usr/include/blas.h
write file_io none file=POSIX
fopen wrapper none file=ISOC
malloc allocate none file=MEMORY
acc_wait function openacc file=a.c
clFinish wrapper opencl file=OPENCL
sampled function sampling file=a.c
cuInit wrapper cuda file=CUDRV
SYNC implicit_barrier cuda file=CUDA_SYNC
init function cuda file=CUDA_KERNEL canonical=_Z4initPi
hipMemset wrapper hip file=HIP
hipLaunchKernel wrapper hip file=HIP
hipMalloc allocate hip file=HIP
heavy kernel hip file=HIP canonical=_Z5heavyv
axpy parallel kokkos file=KOKKOS
kokkos_deep_copy rma kokkos file=KOKKOS
END
    cat calls.txt >>in.txt
    removes() {
        echo "$1" >rules
        diff <(events in.txt) <(events in.txt --filter-file rules) | sed -n 's/.*enter //p' | xargs
    }
    [ "$(removes "$b EXCLUDE * $e")" = 'main dgemm cuInit init hipMemset axpy' ]
    [ "$(removes 'SCOREP_FILE_NAMES_BEGIN EXCLUDE * INCLUDE *.cu')" = 'main dgemm' ]
    [ "$(removes "$b EXCLUDE _Z4initPi _Z5heavyv $e")" = init ]
    [ "$(removes "$b EXCLUDE init $e")" = '' ]
}

@test "a faulty filter file is refused with its line" {
    named
    refuses() {
        printf '%b' "$1" >rules
        fails_with "rules: $2" tfilter named.txt --filter-file rules
    }
    refuses '\nEXCLUDE main' "line 2: found 'EXCLUDE', expected SCOREP_REGION_NAMES_BEGIN or"
    refuses 'SCOREP_REGION_NAMES_BEGIN\nmain' "line 2: found 'main', expected INCLUDE, EXCLUDE"
    refuses 'SCOREP_FILE_NAMES_BEGIN EXCLUDE MANGLED x' "line 1: found 'MANGLED'"
    refuses 'SCOREP_FILE_NAMES_BEGIN SCOREP_REGION_NAMES_END' "line 1: found 'SCOREP_REGION_NAMES_END'"
    refuses 'SCOREP_REGION_NAMES_BEGIN EXCLUDE a \\\n b' 'line 1: a backslash ends the line'
    refuses '\xff\xfeS\0C\0' 'line 1: found a zero byte'
    fails_with 'missing: cannot open' tfilter named.txt --filter-file missing
}

@test "a dropped region leaves the tree of calling contexts, and its samples go to its caller" {
    in_contexts >in.txt <<'END'
0 enter main unwind=2
1 sample c unwind=4
2 sample b unwind=1
3 enter x unwind=2
4 leave x
5 leave main
END
    tfilter -q in.txt --drop-region a --drop-region c -o out.txt
    tcheck out.txt
    grep -P '^#calling_context\t.*region=b\tparent=(main)?#0$' out.txt
    events out.txt | cut -d' ' -f1,4,5 | diff -u - <(printf '%s\n' '0 main unwind=2' \
        '1 b unwind=2' '2 b unwind=1' '3 x unwind=2' '4 x' '5 main')
}

@test "random calls and calling contexts agree with a naive model" {
    for seed in $(seq "${SEEDS:-6}"); do
        for style in plain contexts; do
            random_calls "$seed" "$style" drop=a
            agrees --drop-region 'a*'
            agrees --keep-region '[b-d]*'
            random_calls "$seed" "$style" drop=b subtree=c
            agrees --drop-region 'b*' --drop-subtree 'c*'
        done
    done
}

@test "real traces stay valid, as libotf2 sees it" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls mpi-thread-multiple mpi-pthreads cuda-openmp xeonphi-tasks; do
        in=$TRACES/public/otf2/$name/traces.otf2
        tfilter -q "$in" --keep-region 'MPI_*' -o "$name/kept.otf2"
        valid "$name/kept.otf2"
        diff <(otf2-print "$in" | awk '$1 ~ /^(ENTER|LEAVE)$/ && $5 ~ /^"MPI_/ { print $1, $2, $3, $5 }') \
            <(otf2-print "$name/kept.otf2" | awk '$1 ~ /^(ENTER|LEAVE)$/ { print $1, $2, $3, $5 }')
        [ "$(messages "$name/kept.otf2")" = "$(messages "$in")" ]
        tfilter -q "$in" --drop-subtree 'MPI_*[Ss]end' --drop-subtree '*omp parallel*' -o "$name/cut.otf2"
        valid "$name/cut.otf2"
    done
}

@test "the threads of a lo2s trace can be dropped" {
    needs_shared
    in=$TRACES/public/otf2/lo2s-rome
    calls() {
        tfilter -q --drop metric "$@" | grep -v '^#'
    }
    tfilter -q "$in" --drop metric --drop-region 'kworker*' -o out/traces.otf2
    tcheck out
    calls "$in" | grep -v context=kworker | cut -f1-3,5 >want
    calls out | cut -f1-3,5 | cmp - want
    [ "$(wc -l <want)" -lt "$(calls "$in" | wc -l)" ]
}

@test "real traces with broken nesting lose exactly the dropped region" {
    needs_shared
    for in in public/otf2/stencil4d-64 public/otf2/apex-phylanx recorded/otf2/eztrace-halo \
        public/otf1/philosophers; do
        tconv -q "$TRACES/$in" | grep -P '^[^#].*\t(enter|leave)\t' | cut -f1-4 >all
        name=$(grep -m1 -oP 'region=\K[A-Za-z_]+' all)
        tfilter -q "$TRACES/$in" --drop-region "$name*" | grep -P '^[^#].*\t(enter|leave)\t' |
            cut -f1-4 | cmp - <(grep -vF "region=$name" all)
        tfilter -q "$TRACES/$in" --drop-subtree 'MPI_*' --max-depth 2 --min-duration 1ms -t null
    done
}
