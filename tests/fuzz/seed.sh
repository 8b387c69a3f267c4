#!/usr/bin/env bash
# seed.sh FOLDER: makes a folder of first cases in it for each target. driver.c describes a case.
set -euo pipefail
data=$(cd "$(dirname "$0")/../data" && pwd)
mkdir -p "$1"
corpus=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
PATH=$BUILD/bin:$PATH

declare -A main_files=([otf2]=t.otf2 [otf1]=t.otf [epilog]=t.elg [epik]=epik_t [text]=t.txt
    [trk]=t.trk [chrome]=t.json [csv]=t.csv [perfetto]=t.pftrace)
plans=(to=check to=profile to=otf2 to=otf1 to=epilog to=epik to=trk to=chrome to=text
    to=csv 'to=parquet table=calls' to=jsonl to=paje to=folded to=otf2-print
    'to=otf2 time=20%:70% prune' 'to=text locations=0 anonymize' 'to=trk drop=p2p,metric rebase'
    'to=text max-depth=1 drop-subtree=s*' 'to=null min-duration=1us shift=1s' 'to=text salvage'
    to=perfetto)
count=0

# add TARGET SETTINGS [FILE]...
add() {
    mkdir -p "$corpus/$1"
    {
        echo "$2"
        [ $# -eq 2 ] || tail -v -n +1 "${@:3}"
    } >"$corpus/$1/seed-$((count += 1))"
}

# add_trace FORMAT MAIN_FILE: the trace in the current folder, to be salvaged, and with the next
# few plans.
add_trace() {
    local others
    mapfile -t others < <(find . -type f ! -name "$2" ! -name '*.md' -printf '%P\n' | sort)
    add salvage "from=$1 salvage" "$2" "${others[@]}"
    for _ in 1 2 3; do
        add "$1" "from=$1 ${plans[count % ${#plans[@]}]}" "$2" "${others[@]}"
    done
}

for format in "${!main_files[@]}"; do
    for trace in "$data"/filter/*.txt "$data/text/version-1.txt" "$data/otf1/every-record-multi"; do
        cd "$(mktemp -d -p "$work")"
        main=${main_files[$format]}
        tconv -q "$trace" "$main"
        if [ -d "$main" ]; then
            cd "$main"
            main=$(echo ./*.esd)
        fi
        add_trace "$format" "${main#./}"
    done
done
for folder in "$data"/otf1/*/; do
    cd "$folder"
    add_trace otf1 trace.otf
done
cd "$data/paraver"
add_trace paraver hybrid.prv
add analysis 'from=paraver to=waits' hybrid.prv hybrid.pcf
cd "$(mktemp -d -p "$work")"
sqlite3 t.sqlite <"$data/nsys/two-ranks.sql"
add_trace nsys t.sqlite
add analysis 'from=nsys to=waits' t.sqlite
cd "$(mktemp -d -p "$work")"
for name in clocks annotations flows counters compressed amd; do
    python3 -B "$data/../cmd/perfetto.py" make "$name" >t.pftrace
    add_trace perfetto t.pftrace
done
cd "$data/demo"
add_trace otf2 traces.otf2

cd "$(mktemp -d -p "$work")"
grep -v '^#' "$data/filter/mpi.txt" >t.txt
add_trace text t.txt

for trace in "$data"/filter/*.txt "$data/text/version-1.txt"; do
    tconv -q --force "$trace" t.txt
    add analysis 'from=text to=waits' t.txt
    tconv -q --force --slab 20 "$trace" t.trk
    add analysis 'from=trk to=view' t.trk
done

printf '%s\n' '# comment' SCOREP_FILE_NAMES_BEGIN 'EXCLUDE *.c INCLUDE m?in.c' \
    SCOREP_FILE_NAMES_END SCOREP_REGION_NAMES_BEGIN 'EXCLUDE * a\ b\#c' \
    'INCLUDE MANGLED [a-m]* DEMANGLED main' SCOREP_REGION_NAMES_END >rules
add filter-file 'to=null filter-file' rules

for options in time=1.5us:2e-3s time=10%:+50% time=-2ms: 'ranks=0-1,2 threads=0' drop-ranks=1- \
    'locations=0,M*,cpu_thread' drop-locations=1-2 'during=*:1-2' keep=p2p,enter drop=collective \
    shift=-1ns min-duration=0.5min max-depth=2 max-size=1.5KiB 'keep-region=[a-m]*' level=3; do
    add options "to=text $options"
done
for options in 'ranks=1 with-partners' 'during=*:1 per-location' short-names max-size=900; do
    add options "to=text $options"
done
for expression in 'bytes > 1.5K && comm == "#0"' '!(region ~ "MPI_*" || duration <= 2ms)' \
    'depth < 3 || @"a b".name != -7e2' "kind == 'metric' && value[1] >= sender.rank" \
    'location.group.name !~ "a\"" && time > 1us && op'; do
    add where "to=null where=$expression"
done
for options in precision=1.5us slab=10; do
    add options "to=trk $options"
done
