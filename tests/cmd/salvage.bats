#!/usr/bin/env bats
# Damage, with and without --salvage.

load common

HINT='; --salvage keeps what is intact'

demo() {
    cp -r "$DATA/demo" run
    chmod -R u+w run
}

# zero FILE OFFSET COUNT
zero() {
    dd if=/dev/zero of="$1" bs="$3" seek="$2" oflag=seek_bytes count=1 conv=notrunc status=none
}

halve() {
    truncate -s $(($(wc -c <"$1") / 2 | 1)) "$1"
}

# rescued INPUT: it is an error, but can be salvaged into out.txt, with the report in notes.
rescued() {
    fails_with "$HINT" tconv "$1" -t null
    tconv --salvage --force "$1" out.txt 2>notes
    cat notes
    tcheck out.txt
    tconv -q --force out.txt rescue/t.otf2
    otf2-print -Werror --silent rescue/t.otf2
}

# count PATTERN FILE
count() {
    grep -v '^#' "$2" | grep -cP -- "$1" || true
}

# Location 0 sends 150,000 numbered messages to location 1, each in a call. That takes 5 chunks.
long_run() {
    awk 'BEGIN {
        print "0 0 enter region=main\n0 1 enter region=main"
        for (i = 1; i <= 150000; i++)
            printf "%d 0 enter region=f\n%d 0 mpi_send receiver=1 tag=0 bytes=%d\n" \
                "%d 1 mpi_recv sender=0 tag=0 bytes=%d\n%d.5 0 leave region=f\n", i, i, i, i, i, i
        print i, 0, "leave region=main\n" i, 1, "leave region=main"
    }' | tconv -o run/traces.otf2
}

@test "a sound trace comes through unchanged and without a note" {
    for trace in "$DATA/demo" "$DATA"/filter/{mpi,threads,storage,contexts}.txt; do
        tconv --salvage "$trace" 2>notes | tdiff - "$trace"
        [ ! -s notes ]
    done
}

@test "a truncated, zero-filled or missing OTF2 event file" {
    demo
    tconv run whole.txt
    halve run/traces/1.evt
    rescued run
    grep -q 'damage on location 1 from [0-9.]*[mun]*s to the end: run/traces/1.evt: byte' notes
    [ "$(count '\t1\tenter' out.txt)" -gt $(($(count '\t1\tenter' whole.txt) / 3)) ]
    [ "$(count 'mpi_i?recv\t' out.txt)" -gt 0 ]

    zero run/traces/1.evt 0 3000
    rescued run
    rm run/traces/1.evt
    rescued run
    grep -q 'damage on location 1 from the start to the end: run/traces/1.evt: cannot open' notes
    [ "$(count '\t[023]\tenter' out.txt)" -eq "$(count '\t[023]\tenter' whole.txt)" ]
    tconv -q --salvage run out/traces.otf2
    otf2-print --silent -Werror out/traces.otf2
    fails_with '--strict forbids' tconv --salvage --strict run -t null
}

@test "a zeroed page costs the rest of its chunk, and later messages keep their partners" {
    long_run
    zero run/traces/0.evt $((1048576 + 524288)) 4096
    rescued run
    tcheck --strict out.txt # it compares the lengths
    grep -q 'damage on location 0 from [0-9.]*s to [0-9.]*s: run/traces/0.evt' notes
    # A round takes more than 30 bytes, and half a chunk is gone.
    [ "$(count mpi_recv out.txt)" -gt $((150000 - 524288 / 30)) ]
    [ "$(count 'bytes=(1|150000)$' out.txt)" -eq 4 ]
    [ "$(count 'region=main' out.txt)" -eq 4 ]
    tconv --salvage -j 1 --memory 1M run 2>notes1 | cmp - out.txt
    cmp notes notes1

    rm run/traces.otf2 run/traces.def
    tconv --salvage run bare.txt
    [ "$(count . bare.txt)" -eq "$(count . out.txt)" ]
}

@test "a job killed before it wrote anchor and definitions" {
    demo
    tconv run whole.txt
    rm run/traces.otf2 run/traces.def run/traces/*.def
    for name in run run/traces/ run/traces.otf2; do
        rescued "$name"
        [ "$(count '\tenter' out.txt)" -eq "$(count '\tenter' whole.txt)" ]
    done
    grep -q 'region=<missing region' out.txt
    [ "$(count 'mpi_' out.txt)" -eq "$(count 'mpi_' whole.txt)" ]
    tconv -q --salvage run out/traces.otf2
    tcheck out
    otf2-print --silent -Werror out/traces.otf2
    fails_with 'this is the input' tconv --salvage --force run run/traces.otf2
}

@test "a bundle of a killed job, and a bundle that is cut short" {
    demo
    tar --sort=name -cf cut.tar run/traces.{otf2,def} run/traces
    rm run/traces.otf2 run/traces.def
    tconv --salvage run want.txt
    tar -czf run.tgz run
    rescued run.tgz
    cmp want.txt out.txt
    tconv --salvage <run.tgz | cmp want.txt -
    fails_with 'this is the input' tconv --salvage --force run.tgz -t text -o run.tgz

    truncate -s $(($(tar -tRf cut.tar | sed -n 's/^block \(.*\): .*3.evt/\1/p') * 512 + 700)) cut.tar
    rescued cut.tar
    [ "$(count '\t[012]\tenter' out.txt)" -eq "$(count '\t[012]\tenter' want.txt)" ]
}

@test "a window from the end counts from the last event that is salvaged" {
    long_run
    zero run/traces/0.evt $((1048576 + 524288)) 4096
    halve run/traces/0.evt
    halve run/traces/1.evt
    tconv -q --salvage run whole.trk
    for window in 99%: -20s:; do
        tfilter -q --salvage run --time $window >got
        tfilter -q whole.trk --time $window | cmp - got
        [ "$(count enter got)" -gt 0 ]
    done
}

@test "a cut OTF2 anchor, or cut global or local definitions" {
    tconv "$DATA/demo" whole.txt
    for file in traces.def traces/2.def traces.otf2; do
        rm -rf run
        demo
        truncate -s 41 "run/$file"
        rescued run
        [ "$(count '\tenter' out.txt)" -eq "$(count '\tenter' whole.txt)" ]
    done
}

@test "a wild timestamp loses its time, and no event is lost" {
    for times in '10 18446723372290448384 20 30/10 10 20 30' '10 20 0 30/10 20 20 30' \
        '10 20 30 18446723372290448384/10 20 30 30' '18446723372290448384 10 20 30/10 10 20 30'; do
        # shellcheck disable=SC2086
        printf '#clock resolution=1000000000 offset=0\n#events unit=ticks
%s 0 enter region=a\n%s 0 enter region=b\n%s 0 leave region=b\n%s 0 leave region=a\n' \
            ${times%/*} >wild.txt
        tconv --force wild.txt wild.otf2
        for trace in wild.txt wild.otf2; do
            tconv --salvage "$trace" 2>notes >out.txt
            [ "$(awk '!/^#/ { printf "%.0f\n", $1 * 1e9 }' out.txt | xargs)" = "${times#*/}" ]
            grep -q 'damage on location 0 .*: a wild timestamp' notes
        done
    done
}

@test "unbalanced calls" {
    printf '%s\n' '1 0 leave region=a' '2 0 enter region=b' '3 0 enter region=c' \
        '4 0 leave region=b' '5 0 enter region=d' | tconv --salvage >out.txt
    [ "$(awk '!/^#/ { print $1 + 0, $3, substr($4, 8) }' out.txt | xargs)" = \
        '2 enter b 3 enter c 4 leave c 4 leave b 5 enter d 5 leave d' ]
}

@test "a call whose leave lay in a gap ends where the gap begins" {
    printf '%s\n' '1 0 enter region=main' '2 0 enter region=a' '3 0 enter region=b' '4 0 lea' \
        '7 0 enter region=c' '8 0 leave region=c' '9 0 leave region=a' '10 0 leave region=main' >in.txt
    rescued in.txt
    [ "$(awk '$3 == "leave" { print $1 + 0, substr($4, 8) }' out.txt | xargs)" = '3 b 8 c 9 a 10 main' ]
}

@test "cut files of the other formats" {
    for name in t.txt t.txt.gz t.trk t.otf t.elg t.json; do
        # shellcheck disable=SC2046
        tconv -q "$DATA/demo" "$name" $([ "$name" != t.trk ] || echo --slab 100)
        if [ "$name" = t.otf ]; then halve t.2.events*; else
            truncate -s $(($(wc -c <"$name") * 3 / 4 | 1)) "$name"
        fi
        rescued "$name"
        [ "$(count enter out.txt)" -gt 20 ]
    done
    # shellcheck disable=SC2002
    cat t.trk | tconv --salvage | cmp - <(tconv --salvage t.trk)
    rm t.2.events*
    rescued t.otf
    tconv -q "$DATA/demo" -t epik epik_t
    halve epik_t/ELG/00001
    rm epik_t/ELG/00002
    rescued epik_t
    [ "$(grep -c 'damage on location [12] ' notes)" -eq 2 ]
}

@test "a bad row of a table is skipped" {
    tconv -q "$DATA/demo" t.csv
    awk 'NR == 30 { print "what,Enter,f,0,0" } 1' t.csv >bad.csv
    rescued bad.csv
    tconv t.csv | cmp - out.txt
}

@test "a trk file without its index loses nothing, and a bad frame only its block" {
    tconv "$DATA/demo" t.trk --slab 100
    tconv t.trk whole.txt
    head -c -40 t.trk >cut.trk
    rescued cut.trk
    cmp out.txt whole.txt
    for name in t.trk cut.trk; do
        zero "$name" $(($(wc -c <"$name") / 2)) 20
        rescued "$name"
        [ "$(count enter out.txt)" -gt $(($(count enter whole.txt) - 100)) ]
    done
}

@test "gaps in random traces leave them sound, with no message paired wrongly" {
    for seed in 1 2 3 4 5 6 7 9 10 11 12 13; do
        "$BUILD/tests/random_trace" "$seed" 1500 | tconv >whole.txt
        awk -v from=$((seed * 170)) -v size=$((seed * seed * 3)) -v cut=$((seed % 3 == 0)) '
            !/^#/ && ++n >= from && n < from + size { print "damage"; next }
            cut && n > from + size + 300 { exit }
            { print }' whole.txt >in.txt
        tconv -q --salvage in.txt >out.txt
        tcheck --strict out.txt
        count 'mpi_i?recv\t' out.txt >>kept
    done
    [ "$(awk '{ n += $1 } END { print n }' kept)" -gt 500 ]
}

@test "so do cuts on threads that communicate side by side" {
    for seed in 1 2 3 4 5 6 7 9 10 11; do
        "$BUILD/tests/random_trace" "$seed" 800 | tconv -o "$seed/t.otf2"
        files=("$seed"/t/*.evt)
        halve "${files[seed % ${#files[@]}]}"
        truncate -s 100 "${files[(seed + 3) % ${#files[@]}]}"
        tconv -q --salvage "$seed" | tcheck --strict
    done
}

@test "a worker thread that loses all its messages puts those of its master in doubt" {
    awk 'BEGIN { for (i = 1; i <= 6; i++)
        printf "%d %s mpi_send receiver=1 tag=0 bytes=%d\n%d 1 mpi_recv sender=0 tag=0 bytes=%d\n" \
            "%d 0 mpi_send receiver=1 tag=1 bytes=9\n%d 1 mpi_recv sender=0 tag=1 bytes=9\n",
            i, i % 2 ? "4294967296" : 0, i, i, i, i, i }' | tconv -o run/t.otf2
    tcheck --strict run
    rm run/t/4294967296.evt
    rescued run
    tcheck --strict out.txt
    [ "$(count tag=1 out.txt)" -eq 12 ]
}

@test "records that contradict each other go, and no others" {
    tconv "$DATA/demo" whole.txt
    awk '/mpi_collective_end/ && ++n == 6 { sub(/op=[a-z_]*/, "op=scan") } 1' whole.txt >in.txt
    run -1 tcheck in.txt
    tconv --salvage in.txt out.txt 2>notes
    grep 'events that contradict others' notes
    tcheck out.txt
    [ "$(count . out.txt)" -eq $(($(count . whole.txt) - 8)) ]
}

@test "a member of a group that names no location becomes the one that is lacking" {
    tconv "$DATA/demo" whole.txt
    sed '/^#group.*type=comm_group/s/member=2/member=77/' whole.txt >in.txt
    run -1 tcheck in.txt
    tconv --salvage in.txt | cmp - whole.txt
}

@test "with any one record lost, repeated or on the wrong location, the result passes tcheck" {
    "$BUILD/tests/random_trace" 3 600 | tconv >whole.txt
    # Each kind of record meets each kind of damage.
    mapfile -t kinds < <(grep -v '^#' whole.txt | cut -f 3 | sort -u)
    [ ${#kinds[@]} -gt 30 ]
    for kind in "${kinds[@]}"; do
        # shellcheck disable=SC2016 # for awk
        for change in next print '$2 = !$2'; do
            awk -F '\t' -v OFS='\t' "\$3 == \"$kind\" && ++n == 2 { $change } 1" whole.txt |
                tcheck -q -j 1 --salvage
        done
    done
}

@test "so does a trace whose records are all drawn at random" {
    needs_shared
    tconv -q --salvage "$TRACES/recorded/otf2/every-record" out/t.otf2
    tcheck out

    cp -r --no-preserve=mode "$TRACES/recorded/otf2/every-record" run
    truncate -s 100 run/traces.def
    rescued run
}

@test "the report is bounded, and surveys do not repeat it" {
    awk 'BEGIN { for (i = 1; i <= 50; i++) print i " 0 enter region=a\nx\n" i " 0 leave region=a" }' >in.txt
    tfilter --salvage --time 10%:90% in.txt -t null 2>notes
    [ "$(grep -c 'damage on' notes)" -eq 20 ]
    grep -q 'more damage than is listed' notes
    grep -q 'lost 50 damaged stretches' notes
}

@test "there is no suggestion where salvage cannot help" {
    printf '\1\2\3\4' >noise
    tconv "$DATA/demo" -t trk | head -c 30 >stub.trk || true
    for name in noise stub.trk absent.otf2; do
        fails_with "$name" tconv "$name" -t null
        run ! grep -q salvage "$BATS_TEST_TMPDIR/.stderr"
    done
    demo
    truncate -s 0 run/traces/*.evt
    fails_with 'no intact event' tconv --salvage run -t null
}
