# OTF2 as the tools around Score-P expect it: Scalasca's definitions, location ids, metric classes.

load common

# The ids of an archive's locations, as otf2-print sees them.
ids() {
    otf2-print -G "$1" | awk '$1 == "LOCATION" { print $2 }' | xargs
}

# vite_draws ANCHOR: ViTE exports it with states and messages.
vite_draws() {
    command -v vite >/dev/null || lacks ViTE
    XDG_RUNTIME_DIR=$PWD HOME=$PWD QT_QPA_PLATFORM=offscreen vite "$1" -e drawn.svg >vite.log 2>&1
    grep '^0 errors' vite.log
    grep -q '<rect' drawn.svg
    grep -q '<line' drawn.svg
}

# Two ranks with two threads each, whose ids are in another order than Score-P's.
hybrid() {
    cat <<'END'
#location_group	id=0	name=A
#location_group	id=1	name=B
#location	id=10	name=a0	group=A
#location	id=11	name=a1	group=A
#location	id=20	name=b0	group=B
#location	id=21	name=b1	group=B
#group	id=0	name=all	type=comm_locations	paradigm=mpi	member=10	member=20
#group	id=1	name=world	type=comm_group	paradigm=mpi	member=0	member=1
#comm	id=0	name=MPI_COMM_WORLD	group=world
#attribute	id=0	name=helper	type=location
0 10 enter region=on_a0 @helper=11
0 11 enter region=on_a1
0 20 enter region=on_b0
0 21 enter region=on_b1
1 10 mpi_send receiver=1 bytes=8
2 20 mpi_recv sender=0 bytes=8
3 10 leave region=on_a0
3 11 leave region=on_a1
3 20 leave region=on_b0
3 21 leave region=on_b1
END
}

# Two counters at each call, with two calls that meet and one without a duration.
counted() {
    cat <<'END'
#metric_member	id=0	name=cycles	mode=accumulated_start
#metric_member	id=1	name=misses	mode=accumulated_start
#metric_class	id=0	occurrence=synchronous_strict	member=cycles	member=misses
END
    local n=0 call
    for call in '0 enter a' '1 leave a' '1 enter b' '2 enter c' '2 leave c' '3 leave b'; do
        n=$((n + 1))
        echo "${call%% *} 0 metric metric=#0 cycles=$n misses=${n}0"
        echo "${call%% *} 0 ${call#* }"
    done
}

@test "the check of every archive finds each fault that it looks for" {
    printf '%s\n' '0 0 program_begin name=/bin/a' '1 0 enter MPI_Send' '1 0 mpi_send receiver=0' |
        tconv -o t.otf2
    satisfies_scalasca t.otf2 -v ids=1
    for change in 's/File: "MPI"/File: ""/' '/ARTIFICIAL/d' 's/Class: "node"/Class: "x"/' \
        's/Class: "machine"/Class: "x"/'; do
        otf2-print --show-all t.otf2 | sed "$change" >listing
        run -1 awk -f "$ROOT/tests/cmd/scalasca.awk" listing
    done
    hybrid | tconv -o kept.otf2
    run -1 satisfies_scalasca kept.otf2 -v ids=1
}

@test "each program gets its region, once, whatever the threads" {
    echo '0 1 enter early' >in.txt
    printf '0 %s program_begin name=/bin/%s argument=-n argument=%s\n' 0 b 1 1 a 2 2 b 1 >>in.txt
    tconv in.txt one/t.otf2
    otf2-print -G one/t.otf2 | grep ARTIFICIAL | cut -d'"' -f2,4 >got
    printf '%s\n' 'a"/bin/a -n 2' 'b"/bin/b -n 1' | diff - got
    tfilter -q --prune -j1 one/t.otf2 -o pruned/t.otf2
    tfilter -q --prune -j3 one/t.otf2 -o again/t.otf2
    diff -r pruned again
    tfilter -q --anonymize one/t.otf2 -o anonymous/t.otf2
    tconv one/t.otf2 two/t.otf2
    for name in pruned anonymous two; do
        satisfies_scalasca $name/t.otf2
    done
    [ "$(otf2-print -G two/t.otf2 | grep -c ARTIFICIAL)" -eq 2 ]
}

@test "functions of MPI, OpenMP and POSIX threads get the file of their runtime" {
    tconv -o t.otf2 2>notes <<'END'
#region	id=0	name=MPI_Send
#region	id=1	name=MPI_Recv	file=wrap.c
#region	id=2	name=omp_set_lock	paradigm=openmp
#region	id=3	name=pthread_join	paradigm=pthread
#region	id=4	name=mpi_setup
#region	id=5	name=MPI_Wait	paradigm=sampling	file=wait.c
0 0 enter MPI_Send
END
    [ "$(otf2-print -G t.otf2 | sed -n 's/^REGION.*File: "\([^"]*\)".*/[\1]/p' | xargs)" = \
        '[MPI] [MPI] [OMP] [PTHREAD] [] [wait.c]' ]
    grep 'lost 1 source files' notes
}

@test "real traces satisfy Scalasca after --prune and --anonymize, and from other formats" {
    needs_shared
    tfilter -q "$TRACES/public/otf2/pingpong-papi" --prune -o pruned/t.otf2
    tfilter -q "$TRACES/public/otf2/pingpong-papi" --anonymize -o anonymous/t.otf2
    tconv -q "$TRACES/public/otf1/hello" hello/t.otf2
    tconv -q "$TRACES/recorded/otf1/vampirtrace-mpi-omp" otf1/t.otf2
    tconv -q "$TRACES/recorded/epilog/hybrid/hybrid.elg" epilog/t.otf2
    for anchor in */t.otf2; do
        satisfies_scalasca "$anchor" -v ids=1
    done
    [[ "$(ids epilog/t.otf2)" == *" $((1 << 32 | 1))"* ]]
}

@test "OTF2 from every other format has Score-P's ids, and from text and trk those of the input" {
    hybrid >in.txt
    for format in $(formats_with_messages); do
        name=$format/$(output_name "$format")
        tconv -q in.txt "$name"
        tconv -q "$name" "from-$format/t.otf2"
        case $format in
        otf2 | text | trk) want='10 11 20 21' ;;
        *) want="0 1 $((1 << 32)) $((1 << 32 | 1))" ;;
        esac
        [ "$(ids "from-$format/t.otf2")" = "$want" ]
        tcheck "from-$format/t.otf2"
    done
    tmerge -q otf1/t.otf otf1/t.otf -o merged/t.otf2
    satisfies_scalasca merged/t.otf2 -v ids=1
    tfilter -q --raw chrome/t.json -o raw/t.otf2
    [ "$(ids raw/t.otf2)" = '10 11 20 21' ]
}

@test "the way back restores the ids, and no other way does" {
    hybrid | tconv -q -o t.json
    tconv -q t.json t.otf2
    [ "$(otf2-print -G t.otf2 | grep -c 'PROPERTY.*"tracekit::chrome_id"')" -eq 4 ]
    tconv t.otf2 | tconv -q -o back.json
    [ "$(tconv -q back.json | grep -oP '^#location\tid=\K\d+' | xargs)" = '10 11 20 21' ]
    run -1 grep tracekit:: back.json
    tconv -q t.otf2 -t jsonl | grep -q 4294967297
    # Here the old ids are no longer distinct.
    tmerge -q t.otf2 t.otf2 -o twice.json
    [ "$(tconv -q twice.json | grep -cP '^#location\t')" -eq 8 ]
}

@test "OTF1 processes come back with their ids, also after a cut that is renumbered" {
    needs_shared
    tconv -q "$TRACES/recorded/otf1/vampirtrace-mpi-omp" t.otf2
    tfilter -q t.otf2 --ranks 1 --renumber -o cut.otf2
    tconv -q cut.otf2 back.otf
    [ "$(tconv -q back.otf | grep -oP '^#location\tid=\K\d+' | head -2 | xargs)" = '2 1048578' ]
}

@test "--renumber moves events and every reference along, in any output" {
    hybrid >in.txt
    tfilter -q in.txt --renumber -o out.txt
    tcheck --strict out.txt
    [ "$(awk '$3 == "enter" { print $2, $4, $5 }' out.txt | xargs)" = \
        "0 region=on_a0 @helper=4294967296 1 region=on_b0 4294967296 region=on_a1 4294967297 region=on_b1" ]
    tfilter -q out.txt --renumber | cmp - out.txt
    tfilter -q in.txt --ranks 1 --renumber -o cut/t.otf2
    [ "$(ids cut/t.otf2)" = "0 $((1 << 32))" ]
}

@test "the ranks of a cluster renumber as one process does" {
    hybrid | tconv -q -o t.otf
    tconv -q t.otf one/t.otf2
    RANKS=2 "$BUILD/tests/tconv-forks" -q t.otf two/t.otf2
    diff -r one two
    hybrid | tconv -q -o in.otf2
    tfilter -q in.otf2 --ranks 1 --renumber -o cut-one/t.otf2
    RANKS=3 "$BUILD/tests/tfilter-forks" -q in.otf2 --ranks 1 --renumber -o cut-three/t.otf2
    diff -r cut-one cut-three
}

@test "ViTE draws a message that came through OTF1" {
    tconv -q "$DATA/scorep/one-message.txt" t.otf
    tconv -q t.otf t.otf2
    vite_draws t.otf2
}

@test "ViTE draws a renumbered cut, and a real OTF1 trace" {
    needs_shared
    tfilter -q "$TRACES/public/otf2/stencil4d-64" --ranks 4-11 --renumber -o cut/t.otf2
    [ "$(ids cut/t.otf2)" = '0 1 2 3 4 5 6 7' ]
    vite_draws cut/t.otf2
    tfilter -q "$TRACES/public/otf1/wrf" --max-depth 3 --time :20% -o wrf/t.otf2
    vite_draws wrf/t.otf2
}

@test "counters come back from JSON and OTF1 in their class, each before its call" {
    counted | tconv -o in.otf2
    for name in t.json t.otf; do
        tconv -q in.otf2 $name
        tconv --force --memory 1M $name back.otf2
        diff <(otf2-print in.otf2) <(otf2-print back.otf2)
        diff <(otf2-print -G in.otf2 | grep ^METRIC_CLASS) <(otf2-print -G back.otf2 | grep ^METRIC_CLASS)
    done
}

@test "a class that lacks a value falls apart in JSON, and loses that event in OTF1" {
    counted | tconv -q -o t.json
    sed -i '0,/"ph":"C".*misses/{//d}' t.json
    [ "$(tconv t.json | grep -cP '\tmetric\t')" -eq 11 ]
    counted | tconv -q -o t.otf
    sed -i '0,/^CNT2/{//d}' t.1.events
    [ "$(tconv t.otf 2>notes | grep -cP '\tmetric\t')" -eq 5 ]
    grep 'lost 1 values of OTF1 counters' notes
    sed -i 's/\(metric class: . .\) 1 2/\1 1 9/' t.0.def
    [ "$(tconv t.otf 2>notes | grep -cP '\tmetric\t')" -eq 11 ]
    grep 'no valid metric class' notes
}

@test "the real counters of a ping-pong regain their one class" {
    needs_shared
    for name in t.json t.otf; do
        tconv -q "$TRACES/public/otf2/pingpong-papi" $name
        tconv -q --force $name back.otf2
        [ "$(otf2-print -G back.otf2 | grep ^METRIC_CLASS | grep -o 'SYNC.*Members')" = \
            'SYNCHRONOUS_STRICT, Kind: CPU, 3 Members' ]
        diff <(otf2-print "$TRACES/public/otf2/pingpong-papi/traces.otf2" | grep -o '3 Values.*' | sort) \
            <(otf2-print back.otf2 | grep -o '3 Values.*' | sort)
    done
}

@test "the rescue of a killed job passes otf2-print -Werror" {
    tconv "$DATA/scorep/killed.txt" run/t.otf2
    rm run/t.otf2 run/t.def run/t/1.*
    tconv --salvage run out/t.otf2
    otf2-print -Werror --show-all out/t.otf2 | grep '^COMM '
}
