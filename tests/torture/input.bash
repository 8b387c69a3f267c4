# The parts of the campaign that damage the input. damage.c describes the lines that they count.

# damage KIND COUNT FOLDER PATTERN COMMAND...: leaves its lines in the file "cases".
damage() {
    local files
    mapfile -t files < <(find "$3" -type f -name "$4" | sort)
    "$BUILD/tests/damage" "$1" "$(share_of "$2")" "$SEED" "${files[@]}" -- "${@:5}" >cases
}

cases_with() {
    awk "$1 { n++ } END { print n + 0 }" cases
}

# Shows and counts the cases for which the awk condition holds.
misses_with() {
    awk "$1" cases | sed -n '1,5s/^/      /p' >&2
    cases_with "$1"
}

# shellcheck disable=SC2016 # these are for awk
ABNORMAL='!($3 == 0 || $3 == 2 && $5 == 1)' ACCEPTED='$3 == 0' FAULTY='$3 == 1' REFUSED='$3 == 2' \
    EVENTS='$4'

# make_input NAME [OPTION]...: the trace in-NAME/NAME. A format without a writer takes a sample.
make_input() {
    if [ "$1" = t.prv ]; then
        mkdir "in-$1"
        cp "$DATA/paraver/hybrid.prv" "in-$1/t.prv"
        cp "$DATA/paraver/hybrid.pcf" "in-$1/t.pcf"
    elif [ "$1" = t.sqlite ]; then
        mkdir "in-$1"
        sqlite3 "in-$1/$1" <"$DATA/nsys/two-ranks.sql"
    else
        tconv -q whole.txt "in-$1/$1" "${@:2}"
    fi
}

part_damage() {
    local name events kind abnormal silent
    "$BUILD/tests/random_trace" 1 >whole.txt
    for name in $NAMES; do
        make_input "$name"
        events=$(tconv -q "in-$name/$name" | grep -vc '^#')
        for kind in cut byte; do
            damage "$kind" 1000 "in-$name" '*' tconv -q -j 2 "in-$name/$name"
            abnormal=$(misses_with "$ABNORMAL")
            row "$abnormal" "$name, $kind: $(cases_with 1) cases, $(cases_with "$REFUSED") refused, \
$abnormal crashed or hung"
            # These formats have no mark at the end of a file.
            [[ $kind == cut && ! $name =~ ^(t.otf|epik_t|t.json|t.csv|t.prv|t.pftrace)$ ]] || continue
            silent=$(misses_with "$ACCEPTED && $EVENTS < $events")
            row "$silent" "$name, cut: $silent lost an event without an error"
        done
    done
}

# Exits with 2 if nothing can be salvaged, and with 1 if tcheck does not accept what was.
# shellcheck disable=SC2016
SALVAGE_AND_CHECK='tconv -q -j 2 --salvage --force "$0" out.otf2 || exit; tcheck -q out.otf2 || exit 1'

part_salvage() {
    local name options kind faulty abnormal
    "$BUILD/tests/random_trace" "$SEED" >whole.txt
    for name in $NAMES; do
        # A block of trk is intact or lost as a whole, and this trace would be a single one.
        [[ $name == *.trk ]] && options=(--slab 50) || options=()
        make_input "$name" "${options[@]}"
        for kind in cut byte; do
            damage "$kind" 300 "in-$name" '*' sh -c "$SALVAGE_AND_CHECK" "in-$name/$name"
            faulty=$(misses_with "$FAULTY") abnormal=$(misses_with "!($ACCEPTED || $FAULTY || $REFUSED)")
            row $((faulty + abnormal)) "$name, $kind, --salvage: $(cases_with 1) cases, \
$(cases_with "$REFUSED") refused, $faulty fail tcheck, $abnormal crashed or hung"
        done
    done
}

# A crash or a hang counts as a find for otf2-print, and as a miss for tcheck.
# shellcheck disable=SC2016
part_detection() {
    local ours theirs
    cp -r --no-preserve=mode "$SHARED/traces/public/otf2/pingpong-papi" in
    damage byte 200 in '*.evt' otf2-print --silent -Werror in/traces.otf2
    theirs=$(cases_with '$3 != 0')
    damage byte 200 in '*.evt' tcheck in/traces.otf2
    ours=$(cases_with '$3 == 1 || $3 == 2')
    row $((ours < 2 * theirs || $(misses_with '$3 !~ /^[012]$/'))) \
        "pingpong-papi, $(cases_with 1) changed bytes: tcheck flags $ours, otf2-print $theirs"
}

part_pages() {
    local events=300000 chunk lost
    awk -v n=$events 'BEGIN {
        for (i = 0; i < n; i++) printf "%d\t0\t%s\tregion=r\n", i, i % 2 ? "leave" : "enter"
    }' | tconv -q -o in/t.otf2
    damage page 100 in '*.evt' tconv -q in/t.otf2 -t null
    row "$(misses_with "!($REFUSED)")" \
        "OTF2, $(cases_with 1) zeroed pages: $(cases_with "$REFUSED") refused"

    chunk=$(($(od -A n -t u8 -j 10 -N 8 in/t/0.evt))) # the number of the first chunk's last event
    damage page 100 in '*.evt' tconv -q --salvage in/t.otf2
    lost=$((events - $(cut -d ' ' -f 4 cases | sort -n | sed -n 1p)))
    row $((lost > chunk || $(misses_with "!($ACCEPTED)"))) \
        "OTF2, $(cases_with 1) zeroed pages: --salvage loses at most $lost events; a chunk has $chunk"
}
