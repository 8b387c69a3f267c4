load common
load calls

MPI=$DATA/filter/mpi.txt

# lengths EXPRESSION: those of the messages that stay, which has to leave a valid trace.
lengths() {
    tfilter -q "$MPI" --where "$1" --force -o out.txt && tcheck out.txt >&2 &&
        sed -n 's/.*mpi_i\?send\t.*bytes=\([0-9]*\).*/\1/p' out.txt | sort | paste -sd' '
}

calls() {
    trace >in.txt <<'END'
0 0 enter region=main
1 0 enter region=kernel @stream=7
1 0 parameter_int parameter=n value=3
2 0 enter region=inner
2.002 0 leave region=inner @result=a~b
3 0 leave region=kernel
4 0 enter region=copy @stream=8
4 0 mpi_send receiver=0 comm=world tag=1 bytes=2048
4.001 0 leave region=copy
5 0 enter region=endless
END
}

@test "a message is judged whole, on any communicator, and other kinds are not touched" {
    [ "$(lengths 'bytes > 2 && bytes != 5')" = '3 4 6' ]
    diff <(grep -v 'mpi_[irs]\|^#' out.txt | grep -vc request) <(tconv "$MPI" | grep -v 'mpi_[irs]\|^#' | grep -vc request)
    [ "$(lengths 'bytes >= 1 && comm == "#1"')" = 4 ]
    [ "$(lengths 'bytes && (comm == "bridge" || comm == 2)')" = '5 6' ]
    [ "$(lengths 'sender.rank == 0 && receiver.rank == 2')" = '4 6' ]
    [ "$(lengths 'sender == 2 && receiver == 0')" = 4 ]
    [ "$(lengths 'receiver > sender')" = '1 2 3 5 6' ]
    [ "$(lengths '!bytes || kind == "metric" || 2 >= bytes')" = '1 2' ]
    [ "$(lengths 'kind == "enter" || bytes <= 2.5')" = '1 2' ]
}

@test "a call is judged whole, by its duration, its depth and the attributes of both its ends" {
    calls
    [ "$(regions in.txt --where 'duration > 2ms')" = 'endless kernel main' ]
    [ "$(regions in.txt --where 'duration >= 2ms && duration < 1h')" = 'inner kernel' ]
    [ "$(regions in.txt --where 'duration > 1.9999999999ms && region ~ "[i-k]*"')" = 'inner kernel' ]
    [ "$(regions in.txt --where 'depth <= 1 || @stream == 7')" = 'kernel main' ]
    [ "$(regions in.txt --where '@stream != 7')" = copy ]
    [ "$(regions in.txt --where '!(@stream == 7)')" = 'copy endless inner main' ]
    [ "$(regions in.txt --where '@stream' --where 'region !~ "k*"')" = copy ]
    [ "$(regions in.txt --where 'time >= 2s && seconds < 5')" = 'copy inner' ]
    gives in.txt --where '@result == "a b"' <<'END'
2 0 enter inner
2.002 0 leave inner @result=a b
4 0 mpi_send receiver=0 comm=world tag=1 bytes=2048
END
}

@test "&& binds more tightly than ||, and ! takes the comparison after it" {
    calls
    [ "$(regions in.txt --where 'depth == 1 || depth == 2 && @stream == 8')" = 'copy main' ]
    [ "$(regions in.txt --where '(depth == 1 || depth == 2) && @stream == 8')" = copy ]
    [ "$(regions in.txt --where '! depth == 2 && !!depth')" = 'inner main' ]
}

@test "a path leads into the definitions, and a member of a metric is a field" {
    trace >in.txt <<'END'
#tracekit 1
#location_group id=0 name=first
#location id=5 name=a group=first
#region id=0 name=f paradigm=mpi begin=12
#region id=1 name=g paradigm=user
#metric_member id=0 name=free~memory mode=absolute_point value_type=double
#metric_class id=0 occurrence=asynchronous member=#0
#events order=time
0 5 enter region=f
1 5 metric metric=#0 value=-0.5
2 5 metric metric=#0 value=3000
3 5 enter region=g
#eof
END
    [ "$(regions in.txt --where 'region.paradigm == "user"')" = g ]
    [ "$(regions in.txt --where 'region.begin == 12 && location == 5 && location.group.name ~ "f*"')" = f ]
    # shellcheck disable=SC2016 # the expression has backquotes
    for where in '`free memory` > 2K' 'value[0] > -0.25' 'metric.member[0].name && value != -5e-1'; do
        [ "$(events in.txt --where "$where" | cut -d' ' -f1 | paste -sd' ')" = '0 2 3' ]
    done
}

@test "a mistake gets its column and the nearest name" {
    calls
    while IFS=';' read -r expression message; do
        fails_with "column $message" tfilter in.txt --where "$expression"
    done <<'END'
tag == 1 && byts > 1;13: there is no field 'byts'
region == "é" || durration > 1;18: there is no field 'durration'
region.nme == "a";8: there is no field 'nme'
bytes.name;7: bytes has no fields of its own
bytes[1] > 0;1: 'bytes' does not repeat
bytes >;8: expected a field, a number or a text in quotes, but the expression ends
bytes = 1;7: expected one of == !=
bytes > 1 & tag;11: expected &&, || or the end, not '&'
(bytes > 1;11: expected &&, || or )
region == "a;11: this quote is never closed
bytes > 1X;10: expected a unit
bytes > 2ms;9: 2ms is a time, but bytes is not
duration > 1M;12: 1M is a size, but duration is not
time > 1.5;8: time counts in ticks
bytes == "1";10: bytes is a number
kind == 3;9: kind is a text
kind == "mpi_sned";9: the field is never "mpi_sned"
region ~ MPI;10: expected a pattern in quotes
1 < 2;1: one side has to be a field
;1: expected a field
END
    fails_with "the nearest is 'bytes'" tfilter in.txt --where 'byts > 1'
    fails_with 'the nearest is "barrier"' tfilter in.txt --where 'op == "Barier"'
    fails_with 'a text needs quotes' tfilter in.txt --where 'region == main'
    run -0 tfilter in.txt --where 'depth == 1 || @straem' -t null
    [[ $output == *"no attribute 'straem'; the nearest is 'stream'"* ]]
}

@test "the parser limits depth and length" {
    calls
    nested() {
        printf "%$1s" '' | tr ' ' '('
        echo -n depth==1
        printf "%$1s" '' | tr ' ' ')'
    }
    [ "$(regions in.txt --where "$(nested 64)")" = main ]
    fails_with 'column 65: the limit is 64 levels' tfilter in.txt --where "$(nested 50000)"
    [ "$(regions in.txt --where "$(printf '%100000s' '' | tr ' ' '!')depth==1")" = main ]
    [ "$(regions in.txt --where "$(seq -f 'depth==%g||' 3 4097)tag")" = inner ]
    fails_with 'the limit is 4096 comparisons' tfilter in.txt --where "$(seq -f 'depth==%g||' 4096)tag"
}

@test "random calls and calling contexts stay valid, from a file and from a pipe" {
    for seed in $(seq "${SEEDS:-4}"); do
        for style in plain contexts; do
            random_calls "$seed" "$style"
            for where in 'duration > 5s' 'depth != 2' 'region ~ "[ab]*" || duration < 3s'; do
                tfilter -q in.txt --where "$where" --force -o out.txt
                tcheck out.txt
                tconv in.txt | tfilter -q -j1 --memory 1M --where "$where" | cmp - out.txt
            done
        done
    done
}

@test "on real traces, random expressions keep what Python keeps, and the repair makes that valid" {
    needs_shared
    for name in ${WHERE_TRACES:-pingpong-papi cuda-openmp xeonphi-tasks mpi-pthreads mpi-thread-multiple}; do
        in=$TRACES/public/otf2/$name
        python3 "$ROOT/tests/cmd/where.py" "$in" "${SEED:-1}" "${EXPRESSIONS:-12}" >expressions
        [ "$(wc -l <expressions)" -ge 3 ]
        tcheck -q "$in" >/dev/null || continue
        while read -r where; do
            echo "$name: $where"
            if tfilter -q "$in" --where "$where" --force -o out/traces.otf2 2>errors; then
                valid out/traces.otf2
            else
                grep 'no events are left' errors
            fi
        done <expressions
    done
}

@test "the library takes the same options" {
    options=(where 'bytes > 2' ranks 1 with-partners '' rename s/main/top/ short-names '' during main per-location '')
    "$BUILD/tests/through_library" convert "$MPI" got.txt "${options[@]}"
    tfilter -q "$MPI" --where 'bytes > 2' --ranks 1 --with-partners --rename s/main/top/ --short-names \
        --during main --per-location | cmp - got.txt
    grep -q 'enter.*top' got.txt
}
