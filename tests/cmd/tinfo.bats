#!/usr/bin/env bats

load common

# The profile of the standard input as "name calls inclusive exclusive; ...", sorted by name.
profile() {
    tinfo --profile | awk 'NR > 1 { print $5, $1, $2 + 0, $3 + 0 }' | sort | paste -sd';'
}

# json EXPRESSION: evaluates it for the object j on the standard input.
json() {
    /usr/bin/python3 -c 'import json, sys; j = json.load(sys.stdin.buffer); print(eval(sys.argv[1]))' "$1"
}

@test "events by kind are those that otf2-print lists" {
    needs_shared
    local trace=$TRACES/public/otf2/xeonphi-tasks/traces.otf2
    otf2-print "$trace" | awk '/^[A-Z_]+ +[0-9]/ { n[tolower($1)]++ } END { for (k in n) print k, n[k] }' |
        sort >want
    tinfo --json "$trace" | json '"\n".join("%s %d" % kind for kind in j["kinds"].items())' | sort >got
    grep -q '^thread_task_switch 400$' want
    diff -u want got
}

@test "the summary and the JSON object" {
    needs_shared
    local trace=$TRACES/public/otf2/partdiff-hybrid
    tinfo "$trace" | tr -s ' ' >summary
    for line in 'format otf2' 'producer Score-P 7.0' 'ranks 4' 'locations 16' 'events 200198'; do
        grep -x "$line" summary
    done
    [ "$(sed '1,/ region$/d' summary | wc -l)" -eq 10 ]
    [ "$(tinfo --json "$trace" | json '[j[k] for k in ("format", "events", "locations")]')" = \
        "['otf2', 200198, 16]" ]
    [ "$(tabbed '2 0 enter region=a' '4.5 0 leave region=a' | tinfo --json |
        json 'j["first_event_s"], j["duration_s"]')" = '(2, 2.5)' ]
}

@test "the profile of WRF agrees with otfprofile" {
    needs_shared
    # With a current zlib, libotf reads these files only once they are decompressed.
    cp -r --no-preserve=mode "$TRACES/public/otf1/wrf" plain
    (cd plain && otfdecompress ./*.z && otfprofile -i wrf.otf -o profile --csv --notex) >/dev/null
    tinfo -q --profile "$TRACES/public/otf1/wrf" |
        sed -E '1d; s/^ *([0-9]+) +([0-9.]+) +([0-9.]+) +[0-9.]+%  (.*)/\4;\1;\3;\2/' >ours
    awk -F';' '
        function differs(a, b) { return (a - b) ^ 2 > (1e-8 + 1e-7 * a) ^ 2 }
        FILENAME == "ours" { calls[$1] += $2; exclusive[$1] += $3; inclusive[$1] += $4; rows++ }
        $1 == "FUNCTION" && $4 + 0 > 0 { calls[$3] -= $4; excl[$3] += $5; incl[$3] += $6 }
        END {
            for (name in calls)
                if (calls[name] || differs(excl[name], exclusive[name]) ||
                    differs(incl[name], inclusive[name])) {
                    print name, calls[name], excl[name], exclusive[name], incl[name], inclusive[name]
                    failed = 1
                }
            exit failed || rows < 100
        }' ours plain/profile.csv
}

@test "recursion counts once, and locations add up" {
    [ "$(tabbed '0 0 enter region=a' '1 0 enter region=b' '2 0 enter region=a' '2 1 enter region=a' \
        '3 1 leave region=a' '4 0 leave region=a' '8 0 leave region=b' '16 0 leave region=a' |
        profile)" = 'a 3 17 12;b 1 7 5' ]
}

@test "a suspended task takes no time" {
    local switch='0 thread_task_switch team=t creator=0' complete='0 thread_task_complete team=t creator=0'
    [ "$(tabbed '0 0 enter region=main' "1 $switch generation=1" '1 0 enter region=a' \
        "3 $switch generation=2" '3 0 enter region=b' '7 0 leave region=b' "7 $complete generation=2" \
        "7 $switch generation=1" '15 0 leave region=a' "15 $complete generation=1" \
        '31 0 leave region=main' | profile)" = 'a 1 10 10;b 1 4 4;main 1 31 17' ]
}

@test "a sampled stack holds until the next sample" {
    [ "$(tabbed '#region id=0 name=a' '#region id=1 name=b' '#calling_context id=0 region=a' \
        '#calling_context id=1 region=b parent=#0' '0 0 calling_context_sample context=#1 unwind=3' \
        '1 0 calling_context_sample context=#1 unwind=2' '3 0 calling_context_sample context=#0 unwind=1' \
        '7 0 calling_context_sample context=#0 unwind=0' | profile)" = 'a 1 7 4;b 2 3 3' ]
}

@test "broken nesting follows the rule, and open calls end with their location" {
    [ "$(tabbed '0 0 enter region=a' '1 0 enter region=b' '3 0 leave region=c' '7 0 leave region=a' \
        '8 0 enter region=c' '9 0 leave region=b' | profile)" = 'a 1 7 1;b 1 6 6;c 1 1 1' ]
}

@test "a region has its calls' events, their metrics and what is directly inside" {
    needs_shared
    # Each of 16 calls has an enter, a leave, a metric for each of those, and a send.
    [ "$(tinfo --json "$TRACES/public/otf2/pingpong-papi" |
        json '[r["events"] for r in j["regions"] if r["name"] == "MPI_Send"]')" = '[80]' ]
}

@test "regions of one name are one row" {
    needs_shared
    [ "$(tinfo --profile "$TRACES/recorded/otf2/eztrace-halo" | awk '/ MPI_Isend$/ { print $1 }')" = 800 ]
}

@test "the figures are the same for any -j and from a pipe" {
    needs_shared
    local trace=$TRACES/public/otf2/xeonphi-tasks
    tinfo --json -j1 "$trace" >want
    tinfo --json -j7 "$trace" | diff -u want -
    tconv "$trace" | tinfo --json | sed 's/"format": "text"/"format": "otf2"/' | diff -u want -
}

@test "names stay text" {
    tabbed '0 0 enter region=a"\\\x1b\xffé' >trace.txt
    [ "$(tinfo --json trace.txt | json 'ascii(j["regions"][0]["name"])')" = "'a\"\\\\\\x1b\\ufffd\\xe9'" ]
    tinfo trace.txt | grep -F 'a"\??é'
}

@test "--top limits the regions" {
    tabbed '0 0 enter region=a' '1 0 enter region=b' '9 0 leave region=b' '9 0 leave region=a' >trace.txt
    [ "$(tinfo --profile --top 1 trace.txt | awk 'NR > 1 { print $5 }')" = b ]
    fails_with "--top '-1'" tinfo --top -1 trace.txt
}

@test "the date is shown in UTC, or as unknown" {
    tabbed '#clock resolution=1 offset=0 date=1715938200999999999' '0 0 enter region=a' >t.txt
    TZ=JST-9 tinfo t.txt | grep -x 'date        2024-05-17T09:30:00Z'
    [ "$(tinfo --json t.txt | json 'j["date"]')" = 2024-05-17T09:30:00Z ]
    sed 1d t.txt | tinfo | grep -x 'date        unknown'
    [ "$(sed 1d t.txt | tinfo --json | json 'j["date"]')" = None ]
}

@test "regions without a name stay apart, as #ID" {
    tabbed '#region id=0' '#region id=1' '0 0 enter #0' '1 0 enter #1' '3 0 leave #1' '3 0 leave #0' >t.txt
    [ "$(profile <t.txt)" = '#0 1 3 1;#1 1 2 2' ]
    [ "$(tconv t.txt -t trk | profile)" = '#0 1 3 1;#1 1 2 2' ]
    tinfo --by path t.txt | grep ' #0/#1$'
}
