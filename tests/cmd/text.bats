#!/usr/bin/env bats
# The text format: lossless, open to grep, and forgiving of what people type.

load common

SAMPLE=$DATA/text/version-1.txt

# What otf2-print shows of an archive, without the ids of definitions and strings.
listing() {
    otf2-print -G "$1" 2>&1 | sed 's/ <[0-9]*>//g; s/^STRING *[0-9]*//' | sort
    otf2-print "$1" 2>&1 | sed 's/ <[0-9]*>//g'
}

# The header of a trace, and its first events.
excerpt() {
    tconv -q "$1" | awk '/^#/ || n++ < 400'
}

# Converts the standard input to out/traces.otf2, which the strictest readers have to accept.
makes_valid_otf2() {
    tconv -q --force -o out/traces.otf2
    otf2-print -Werror out/traces.otf2 >printed
    /usr/bin/python3 -c 'import otf2
with otf2.reader.open("out/traces.otf2") as trace:
    assert sum(1 for event in trace.events)'
}

# reads_as INPUT EVENTS: both have backslash escapes, and EVENTS has | for a tab.
reads_as() {
    diff <(printf '%b\n' "$2") <(printf '%b' "$1" | tconv --no-header | tr '\t' '|')
}

# refuses INPUT MESSAGE
refuses() {
    printf '%b' "$1" >bad.txt
    fails_with "$2" tconv bad.txt -o out.txt
    [ ! -e out.txt ]
}

@test "a text of version 1 is written back byte for byte" {
    tconv "$SAMPLE" | cmp - "$SAMPLE"
    gzip -c "$SAMPLE" | tconv -j3 | cmp - "$SAMPLE"
    tconv --ticks "$SAMPLE" | tconv | cmp - "$SAMPLE"
}

@test "a text of version 1 keeps its meaning, as otf2-print sees it" {
    tconv "$SAMPLE" out/traces.otf2
    otf2-print out/traces.otf2 | sed 's/ <[0-9]*>//g' | tr -s ' ' >got
    grep -Fx 'MPI_SEND 0 7000000000003000 Receiver: 1 ("Master thread"), Communicator: "MPI_COMM_WORLD", Tag: 7, Length: 8192' got
    grep -F '("PAPI_TOT_CYC"; UINT64; 98850), ("power"; DOUBLE; 1.5)' got
    grep -F '("depth"; UINT32; 1), ("a=b:float"; FLOAT; 0.1)' got
    grep -Fx 'BUFFER_FLUSH 4294967296 7000005000000000 Stop Time: 7000005625000000' got
}

@test "--no-header leaves the events, and --ticks gives their raw times" {
    tconv --no-header "$SAMPLE" | cmp - <(grep -v '^#' "$SAMPLE")
    [ "$(tconv --no-header --ticks "$SAMPLE" | sed -n 2p | cut -f1-3)" = $'7000000000000001\t0\tenter' ]
}

@test "every archive comes back from text unchanged" {
    needs_shared
    for anchor in "$TRACES"/{public,recorded}/otf2/*/*.otf2; do
        echo "$anchor"
        tconv -q --force "$anchor" a.txt
        tconv a.txt | cmp - a.txt
        # otf2-print takes seconds for the largest.
        [ "$(wc -l <a.txt)" -lt 50000 ] || continue
        tconv -q --force "$anchor" direct/traces.otf2
        tconv -q --force a.txt via/traces.otf2
        listing direct/traces.otf2 >want
        grep -aq '^LOCATION' want
        listing via/traces.otf2 | cmp - want
    done
}

@test "grep -v takes a region out of a trace" {
    needs_shared
    anchor=$TRACES/public/otf2/pingpong-papi/traces.otf2
    tconv "$anchor" | grep -v MPI_Comm_rank | makes_valid_otf2
    otf2-print "$anchor" | sed 's/ <[0-9]*>//g' >all
    grep -q MPI_Comm_rank all
    diff <(grep -v MPI_Comm_rank all) <(sed 's/ <[0-9]*>//g' printed)
}

@test "grep -v leaves a readable trace, whatever else the name occurs in" {
    needs_shared
    for trace in mpi-thread-multiple pingpong-papi cuda-openmp; do
        excerpt "$TRACES/public/otf2/$trace" >whole.txt
        for name in main thread Rank MPI time clock trace location group metric_; do
            echo "$trace $name"
            grep -v "$name" whole.txt >part.txt
            tconv -q --force part.txt out/traces.otf2
            [ "$(otf2-print out/traces.otf2 | grep -c '^[A-Z_]* *[0-9]\+ \+[0-9]')" -eq \
                "$(grep -c '^[0-9]' part.txt)" ]
        done
    done
}

@test "a name that the header lacks gets a placeholder and a note" {
    grep -v 'file=a.c\|file=ring.c\|name=Worker\|^#calling' "$SAMPLE" | tconv >got 2>notes
    grep -F "the header lacks the region 'int main(int, char **)'" notes
    grep -Fx $'3.0000000000\t0\tleave\tregion=int main(int, char **)' got
    grep $'^#location\tid=4294967296\t.*placeholder=true' got
    tconv -q got | cmp - got
}

@test "three lines typed by hand make a valid trace" {
    printf '0 0 enter main\n0.5 0 mpi_send receiver=1 tag=3 bytes=8\n1 0 leave main' | makes_valid_otf2
    tr -s ' ' <printed >got
    grep '^MPI_SEND 0 500000000 Receiver: 1 ("Thread 0" <1>), Communicator: "MPI_COMM_WORLD"' got
    grep '^LEAVE 0 1000000000 Region: "main"' got
}

@test "events without a header, or what grep leaves of one, make a valid trace" {
    needs_shared
    for trace in pingpong-papi mpi-thread-multiple mpi-pthreads cuda-openmp xeonphi-tasks; do
        excerpt "$TRACES/public/otf2/$trace" | grep -v '^#' >events.txt
        makes_valid_otf2 <events.txt
        run ! grep INVALID printed
        diff <(cut -f2,3 events.txt) <(tconv --no-header out | cut -f2,3)
    done
    for name in MPI_Send MPI_COMM_WORLD metric; do
        tconv "$TRACES/public/otf2/pingpong-papi" | grep "$name" | makes_valid_otf2
    done
}

@test "without a header, ids tell ranks and threads, and use tells members" {
    tconv >got <<END
1 4294967297 enter MPI_Allreduce
2 1 mpi_send receiver=1 comm=odd
3 3 mpi_recv sender=0 comm=odd
END
    grep -Fx $'#location\tid=4294967297\tname=Thread 1\ttype=cpu_thread\tgroup=Process 1' got
    grep -F $'name=MPI_Allreduce\trole=coll_all2all\tparadigm=mpi' got
    grep $'comm_locations\tparadigm=mpi\tmember=0\tmember=1\tmember=2\tmember=3$' got
    grep $'comm_group\tparadigm=mpi\tmember=1\tmember=3$' got

    printf '1 70001 mpi_send receiver=1\n2 70002 mpi_recv sender=0\n' | tconv >got
    grep $'comm_locations\tparadigm=mpi\tmember=70001\tmember=70002$' got
}

@test "without a header, values tell types" {
    tconv >got <<END
1 0 metric a=1 b=1 c=1 d=18446744073709551615 @note=7
2 0 metric a=2 b=-2 c=0.5 d=-1 @note=seven
END
    [ "$(grep -o 'value_type=[a-z0-9]*' got | cut -d= -f2 | xargs)" = 'uint64 int64 double double' ]
    grep -Fx $'#attribute\tid=0\tname=note\ttype=string' got
    grep -Fx $'#string\tvalue=7' got
}

@test "without a header, thousands of types that change take one more pass, not one each" {
    awk 'BEGIN { for (i = 0; i < 20000; i++) print i, "0 enter f @a" i "=1\n" i, "0 leave f @a" i "=-1" }' >in
    timeout 60 tconv in >got
    [ "$(grep -c '^#attribute.*type=int64$' got)" -eq 20000 ]
}

@test "without a clock, the times choose one" {
    reads_as '0.0000000004 0 enter a' '0.0000000004|0|enter|region=a'
    reads_as '0.30000000000000004 0 enter a' '0.300000000000|0|enter|region=a'
    reads_as '0.0000000014 0 enter a\n4400000000.5 0 leave a' \
        '0.000000001|0|enter|region=a\n4400000000.500000000|0|leave|region=a'
    reads_as '-1 0 enter a\n1 0 leave a' '0.000000000|0|enter|region=a\n2.000000000|0|leave|region=a'
    reads_as '#clock resolution=1000\n#events unit=ticks\n70 0 enter a\n75 0 leave a' \
        '0.000|0|enter|region=a\n0.005|0|leave|region=a'
}

@test "a line reads the same however it was typed or saved" {
    for line in '0.5\t0\tenter\tregion=f(a, b)\n' '.5  0 ENTER  f(a, b)' '5e-1 0 Enter Region = f(a, b) ' \
        '500ms 0 enter f(a, b) # a comment' '\xef\xbb\xbf0.5\t0\tenter\tregion=f(a, b)\t\t\r\n\r\n' \
        '"0.5"\t"0"\t"enter"\t"region=f(a, b)"\t""\n' '# title\n\n 0.5 0 enter region="f(a, b)"\n#0.6 0 leave'; do
        reads_as "$line" '0.500000000|0|enter|region=f(a, b)'
    done
    reads_as '1\t0\tenter\t"region=say ""a"""' '1.000000000|0|enter|region=say "a"'
    reads_as '1 0 enter Loop #1\n2 0 enter C:\\\\dir' \
        '1.000000000|0|enter|region=Loop #1\n2.000000000|0|enter|region=C:\\\\dir'
    reads_as '1 0 mpi_send tag=2 receiver=0' \
        '1.000000000|0|mpi_send|receiver=0|comm=MPI_COMM_WORLD|tag=2|bytes=0'
    sed 's/$/\t\r/' "$SAMPLE" | tconv | cmp - "$SAMPLE"
}

@test "locations need not be interleaved, unless the header says that they are" {
    sort -s -t $'\t' -k2,2n <(grep -v '^#' "$SAMPLE") >events
    { grep '^#' "$SAMPLE" | grep -v '^#eof' && cat events && echo '#eof'; } >by-location.txt
    sed 's/order=time/order=location/' by-location.txt | tconv | cmp - "$SAMPLE"
    fails_with "line 44: this event is earlier than one above it" tconv by-location.txt
    tconv by-location.txt out/traces.otf2
    reads_as '2 1 enter a\n1 0 enter a' '1.000000000|0|enter|region=a\n2.000000000|1|enter|region=a'
}

@test "a location whose time falls keeps its order, also before the start" {
    sed 's/^0.0000014000/-0.0000014000/' "$SAMPLE" >falling.txt
    tconv falling.txt | cmp - falling.txt
}

@test "a pipe with a header streams" {
    mkfifo in out
    tconv <in >out 3>&- &
    exec 5>in 6<out
    grep -v '^#eof' "$SAMPLE" >&5
    timeout 120 grep -q mpi_recv <&6
    echo '#eof' >&5
    exec 5>&-
    [ "$(tail -1 <&6)" = '#eof' ]
    wait $!
}

@test "a text that was cut short is an error, and leaves no output" {
    size=$(wc -c <"$SAMPLE")
    for keep in 12 100 1000 $((size - 200)) $((size - 6)) $((size - 5)) $((size - 2)); do
        head -c "$keep" "$SAMPLE" >cut.txt
        fails_with "cut.txt: byte $keep: the text ends without '#eof'" tconv cut.txt out.txt
        [ ! -e out.txt ]
    done
    head -c -1 "$SAMPLE" | tconv | cmp - "$SAMPLE"
}

@test "a mistake is named, with its line" {
    refuses '1 0 enter a\n2 0 exit a' "bad.txt: line 2: expected a kind of event in column 3"
    refuses '1 enter a' "line 1: expected a location id in column 2, found 'enter'"
    refuses '0,5 0 enter a' "a comma may mark decimals, thousands or columns"
    refuses '0.5;0;enter;region=a' "separate columns by tabs or spaces"
    refuses '1 0 metric a=1,5' "a: '1,5' is not a number; a comma"
    refuses '7000000000000000 0 enter a' "if these are ticks"
    refuses '1 0 enter a\n#VALUE!\t0\tleave\ta' "line 2: '#VALUE!' is not a time"
    refuses '1 0 enter a\r2 0 leave a\r' "carriage return"
    refuses '1 0 leave' "leave needs the field 'region'"
    refuses '1 0 mpi_send receiver=1 size=8' "mpi_send has the fields receiver comm tag bytes"
    refuses '1 0 mpi_send receiver=1 tag=4294967296' "tag: '4294967296' is not a whole number"
    refuses '1 0 mpi_collective_end op=wait' "op: 'wait' is neither a number nor one of barrier"
    refuses '1 0 enter "a' "does not close"
    refuses '1 0 enter a\\x00' "holds a zero byte"
    refuses '1 0 metric metric=#0 a=1 b=2\n2 0 metric metric=#0 b=2 a=1' "the member 'a' in this place"
    refuses '#region name=a\n#region name=a\n1 0 enter a' "line 3: region: more than one region is named 'a'"
    refuses '#region id=1\n#region id=1' "line 2: an earlier region has the id 1"
    refuses '#regoin name=a' "'#regoin' is no kind of definition"
    refuses '1 0 enter a\n#region name=b' "line 2: '#region' belongs before the first event"
    refuses '#clock resolution=0' "resolution: '0' is not a whole number from 1"
    refuses '#events locations=0-99999999999' "have no definition"
    refuses '# nothing\n' "the text ends without an event"
    refuses '#tracekit 2\n#eof\n' "this tracekit reads version 1"
    refuses '#tracekit 1\n1 0 enter a\n#eof\n2 0 leave a\n' "line 4: the text goes on after '#eof'"
    refuses '#tracekit 1\n#clock\n#events locations=0\n1 1 enter a\n#eof' "the header has no location 1"
}

@test "the manual lists every kind with its fields" {
    needs_shared
    tconv -q "$TRACES/recorded/otf2/every-record" | awk -F '\t' '
        /^#(tracekit|eof)/ { next }
        { first = /^#/ ? 2 : 4; kind = $(first - 1); print kind }
        kind != "metric" { for (i = first; i <= NF; i++) if ($i !~ /^(@|id=)/) print kind, $i }
    ' | sed 's/[:=].*//' | sort -u >used
    [ "$(grep -cv ' ' used)" -gt 115 ]
    awk '$1 == ".It" && $2 == "Cm" { print $3; for (i = 5; i <= NF; i++) print $3, $i }' \
        "$ROOT/man/tracekit-text.5" | sed 's/\\&//' | sort -u | comm -13 - used | diff - /dev/null
}
