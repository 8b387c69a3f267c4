#!/usr/bin/env bats
# Perfetto's protobuf in both directions. perfetto.py judges, on what protoc decodes.

load common
load sums

perfetto() {
    python3 -B "$ROOT/tests/cmd/perfetto.py" "$@"
}

# shows NAME: what tconv makes of a trace of perfetto.py is the standard input. That has the losses
# and notes, and then the events.
shows() {
    perfetto make "$1" >t.pftrace
    tconv t.pftrace t.txt 2>err
    diff -u - <(sed 's/^tconv: //' err && grep -v '^#' t.txt | tr '\t' ' ')
    tcheck -q --strict t.txt
}

@test "each real trace has the counts and times that protoc finds" {
    needs_shared
    for path in "$TRACES"/public/perfetto/*.pftrace*; do
        gzip -dcf "$path" >t.pftrace
        tconv --strict --force "$path" out/t.otf2
        perfetto sums t.pftrace | sort >want
        [ "$(wc -l <want)" -gt 3 ]
        sums_in_otf2 out/t.otf2 | diff want -
        tcheck --strict out/t.otf2
    done
}

@test "the kernel and the three copies of AMD's real traces are on one device, each with its launch" {
    needs_shared
    for name in rocprofv3 rocprof-sys; do
        tconv --force "$TRACES/public/perfetto/$name.pftrace" t.txt
        [ "$(grep -cP '\ttype=accelerator\t' t.txt)" -eq 1 ]
        [ "$(grep -c 'type=accelerator_stream' t.txt)" -eq 3 ]
        tconv --force t.txt t.pftrace
        [ "$(perfetto check t.pftrace | grep -c '^arrow .* launch$')" -eq 4 ]
    done
}

@test "a track with the copies of two GPUs becomes a stream of each" {
    perfetto make amd | tconv --strict -o t.txt
    grep -P '^#location\t' t.txt | cut -f 3- | tr '\t' ' ' | diff -u - <(cat <<'END'
name=main type=cpu_thread group=app
name=COMPUTE type=accelerator_stream group=GPU agent 1
name=COPY type=accelerator_stream group=GPU agent 1
name=COPY type=accelerator_stream group=GPU agent 2
END
    )
    grep -P 'name=hipDeviceSynchronize\trole=task_wait\tparadigm=hip' t.txt
    grep -P '\t3\tenter\tregion=MEMORY_COPY.*@correlation=4$' t.txt
}

@test "clocks, defaults and interned names belong to a sequence" {
    shows clocks <<'END'
1 slices have no end, and last until that of the trace
lost 1 ends of slices that have no begin
lost 1 events that are no slices, instants or counters
lost 1 events that rely on packets which the recorder dropped
lost 1 events without a time on a known clock
lost 1 fields of events that have no place in a trace
lost 1 names whose ids are not defined
lost 1 packets with other data than track events
0.000000000 0 enter region=early
0.000000000 0 leave region=early
0.000001500 0 enter region=stepped
0.000006500 0 leave region=stepped
0.000007500 0 enter region=<missing name>
0.000007500 0 leave region=<missing name>
0.000008100 0 enter region=open
0.000008400 0 enter region=last
0.000008400 0 leave region=last
0.000008400 0 leave region=open
END
    grep -F 'date=1700000000000000500' t.txt
}

@test "annotations keep their types and nesting, and flows their points" {
    shows annotations <<'END'
lost 1 annotations that are repeated, too many or too large
0.000000000 0 enter region=f @on=true @n=-2 @r=0.5 @s=kept @nested={"a\\"":[-1,{"b":false}],"c":"d"}
0.000000000 0 parameter_unsigned_int parameter=flow start value=8
0.000000000 0 parameter_unsigned_int parameter=flow start value=9
0.000000010 0 leave region=f
0.000000020 1 enter region=g @source=g.c:7
0.000000020 1 parameter_unsigned_int parameter=flow end value=8
0.000000030 1 leave region=g
END
    tconv t.pftrace -t chrome 2>/dev/null | grep -F 'x,y'
    tconv -q t.pftrace again.pftrace
    perfetto check again.pftrace >list
    grep -Fx 'slice 1 0 10 f on=1 n=18446744073709551614 r=0.5 s=kept nested={"a\"":[-1,{"b":false}],"c":"d"}' list
    [ "$(grep '^arrow' list)" = 'arrow 1 0 2 20 flow' ]
}

@test "a flow starts at its first point in time, and again after its end" {
    [ "$(perfetto make flows | tconv -t chrome | grep -o '"ph":"[stf]"' | cut -c 7 | paste -sd ' ')" = 's t f s f' ]
}

@test "kernels that overlap on a stream keep their lengths, and those that nest their order" {
    printf '%s\n' '#location id=0 name=s type=accelerator_stream' '0ns 0 enter k1' '2ns 0 enter k2 @n=2' '3ns 0 leave k1' \
        '4ns 0 leave k2' '5ns 0 enter a' '6ns 0 enter b' '6ns 0 enter c' '7ns 0 leave c' '8ns 0 leave b' '8ns 0 leave a' >in.txt
    tconv --strict in.txt t.pftrace
    perfetto check t.pftrace | diff -u - <(printf 'slice %s\n' '1 0 3 k1' '3 2 4 k2 n=2' '1 6 7 c' '1 6 8 b' '1 5 8 a')
}

@test "counters are scaled and summed, and one double makes all values doubles" {
    shows counters <<'END'
0.000000000 0 enter region=f
0.000000000 2 metric metric=#0 thread time=2000
0.000000002 1 metric metric=#1 load=7
0.000000005 1 metric metric=#1 load=1.5
0.000000010 0 leave region=f
0.000000010 2 metric metric=#0 thread time=5000
END
    grep -P 'name=thread time\t.*unit=ns' t.txt
}

@test "compressed packets are read, up to a limit" {
    shows compressed <<'END'
0.000000000 0 enter region=f
0.000000010 0 leave region=f
0.000000020 0 enter region=g
0.000000030 0 leave region=g
END
    poke t.pftrace 20 ff ff
    fails_with 't.pftrace: byte 0: the compressed packets are damaged' tconv -f perfetto t.pftrace
    perfetto make bomb >t.pftrace
    fails_with 'expand to over 64 MiB' tconv t.pftrace
    printf '\n\x81\x80\x80\x20' >t.pftrace
    fails_with 'byte 0: the packet is longer than the limit of 64 MiB' tconv t.pftrace
}

@test "a cut inside a packet is an error, and salvage keeps what is sound" {
    perfetto make amd >t.pftrace
    whole=0
    for length in $(seq 60 19 "$(wc -c <t.pftrace)"); do
        head -c "$length" t.pftrace >cut.pftrace
        if protoc --decode_raw <cut.pftrace &>/dev/null; then
            tconv -q -t null cut.pftrace
            whole=$((whole + 1))
        else
            fails_with 'the file ends inside this packet' tconv cut.pftrace
        fi
    done
    [ "$whole" -lt 5 ]
    head -c -1 t.pftrace | tconv -q --salvage -o cut.txt
    [ "$(grep -c $'\tenter' cut.txt)" -eq 7 ]

    { cat t.pftrace && printf '\n\x02\x5a\x7f' && perfetto make compressed; } >bad.pftrace
    fails_with "byte $(wc -c <t.pftrace): a field of this packet" tconv bad.pftrace
    tconv -q --salvage bad.pftrace | grep -P 'enter\tregion=g'
    { cat t.pftrace && echo text; } >bad.pftrace
    fails_with 'starts with the byte 0x0a, but here is 0x74' tconv bad.pftrace
}

@test "a text that starts with a line feed is not taken for Perfetto" {
    { echo && tconv "$DATA/demo" -t chrome; } | tinfo | grep -E '^format +chrome'
}

@test "what we write obeys the rules, and has the calls and messages that otf2-print lists" {
    tconv "$DATA/demo" t.pftrace
    perfetto check t.pftrace >list
    otf2-print "$DATA/demo/traces.otf2" >events
    sums_in_otf2 "$DATA/demo/traces.otf2" | cut -d '|' -f 1,2 >want
    sed -n 's/^slice [0-9]* [0-9]* [0-9]* //p' list | sort | uniq -c |
        sed -E 's/^ *([0-9]+) (.*)/\2|\1/' | sort | diff <(sort want) -
    [ "$(grep -c '^arrow .* message$' list)" -eq "$(grep -cE '^MPI_I?RECV ' events)" ]
    [ "$(grep -c '^instant .* mpi_collective_end op=' list)" -eq "$(grep -c ^MPI_COLLECTIVE_END events)" ]
    for options in -j1 '-j3 --memory 1M'; do
        # shellcheck disable=SC2086
        tconv "$DATA/demo" -t trk | tconv $options -t perfetto | cmp t.pftrace -
    done
}

@test "times, arrows and values are exact" {
    sqlite3 t.sqlite <"$DATA/nsys/two-ranks.sql"
    tconv --strict t.sqlite t.pftrace
    perfetto check t.pftrace >list
    grep -Fx 'slice 2 500 8000 step(float *) correlation=1 gridX=64' list
    grep -Fx 'instant 1 11000 11000 mpi_send receiver=1 comm=MPI_COMM_WORLD tag=2 bytes=4096' list
    grep -E '^arrow 1 ' list | diff -u - <(cat <<'END'
arrow 1 0 2 500 launch
arrow 1 8200 2 8300 launch
arrow 1 9100 3 10000 message
arrow 1 11000 3 12000 message
END
    )
    perfetto make counters | tconv -o counters.pftrace
    perfetto check counters.pftrace | grep ^counter | diff -u - <(cat <<'END'
counter 0 thread time 2000
counter 2 load 7.0
counter 5 load 1.5
counter 10 thread time 5000
END
    )
}

@test "a GPU run comes back with its date, devices and launches" {
    sqlite3 t.sqlite <"$DATA/nsys/two-ranks.sql"
    tfilter -q t.sqlite --drop p2p,collective -o t.pftrace
    tconv --strict t.pftrace t.txt
    grep -F date=1700000000000001000 t.txt
    grep -P 'name=stream 7\ttype=accelerator_stream\tgroup=GPU 1' t.txt
    tconv t.txt again.pftrace
    perfetto check t.pftrace >want
    [ "$(grep -c '^arrow .* launch$' want)" -eq 4 ]
    perfetto check again.pftrace | diff want -
}

@test "every kind of event, odd names and random traces obey the rules" {
    "$BUILD/tests/random_trace" 1 >random.txt
    for trace in "$DATA/text/version-1.txt" "$DATA/exports/awkward.txt" random.txt; do
        tconv -q --force "$trace" t.pftrace
        perfetto check t.pftrace | grep -ac ^slice
        tconv -q --force t.pftrace back.trk
        tcheck -q back.trk
    done
}

@test "calls that are too deep and arrows that point back are counted" {
    awk 'BEGIN { for (i = 0; i < 1030; i++) printf "%d\t0\t%s\tregion=f\n", i, i < 515 ? "enter" : "leave" }' >t.txt
    printf '%s\t%s\t%s\t%s\tcomm=0\ttag=0\tbytes=1\n' 2000 0 mpi_recv sender=1 2001 1 mpi_send receiver=0 >>t.txt
    tconv t.txt t.pftrace 2>err
    grep -F 'lost 3 calls below the 512 levels' err
    grep -F 'lost 1 arrows that would end before they start' err
    [ "$(perfetto check t.pftrace | grep -c ^slice)" -eq 512 ]
    run -2 tconv --strict t.txt strict.pftrace
}
