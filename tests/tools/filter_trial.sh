#!/usr/bin/env bash
# filter_trial.sh SEED: filters a random trace with random options, in the current folder, and fails
# if tfilter breaks a promise. The commands and random_trace have to be in PATH.
set -euo pipefail
seed=$1
tools=$(dirname "$0")
filters=() sizes=() changes=() formats=(text trk)
trap '[ $? -eq 0 ] || echo "seed $seed: $doing: tfilter ${filters[*]} ${changes[*]}" >&2' EXIT

# The names of the kinds of fault that a trace has.
faults() {
    { tcheck --strict "$1" || [ $? -eq 1 ]; } | awk '/^[a-z]/ { print $2 }'
}

keeps_the_promise() {
    [[ " ${filters[*]} " == *" --raw "* ]] && return
    faults "$1" >found
    [ ! -s found ] || cmp -s found given || { tcheck --strict "$1"; }
}

# The time since `zero`, the location, the kind and the numbers of each event.
outline() {
    awk -F '\t' -v OFS='\t' -v zero="$1" '/^#/ { next }
        { zero = zero == "first" ? $1 : zero; $1 -= zero }
        { gsub(/\t[^\t=]*=([^0-9\t][^\t]*)?/, "\t"); print }' "$2" | cut -f "$columns"
}

doing="drawing"
rm -rf first in by-file by-pipe
random_trace "$seed" $((20 + seed % 7 * 60)) | tconv -q --ticks >in.txt
# The OTF2 writer adds definitions. A second round puts their strings into the order of text.
tconv -q in.txt first/traces.otf2
tconv -q first | tconv -q -o in/traces.otf2
faults in >given
[ ! -s given ] || [ "$((seed % 8)) $(<given)" = "0 unmatched-send:" ]
awk -v seed="$seed" -f "$tools/random_filters.awk" in.txt >options
shift_by=0 zero=0 columns=1-
while read -r option; do
    case $option in
    --shift=*) changes+=("$option") shift_by=${option//[^0-9]/} ;;
    --rebase) changes+=("$option") zero=first ;;
    --prune | --anonymize) changes+=("$option") ;;
    --min-duration=* | --max-depth=*) sizes+=("$option") ;;
    *) filters+=("$option") ;;
    esac
done <options

# agrees OPTIONS INPUT OUTPUT ARGUMENT...: tfilter with those arguments does what the model does.
# If both leave nothing, the trial is over.
agrees() {
    local status=0
    tfilter -q --ticks "${@:4}" >"$3" 2>error || status=$?
    if [ "$status" -eq 2 ] && awk -f "$tools/filter_model.awk" "$1" "$2" /dev/null; then
        exit 0
    fi
    [ "$status" -eq 0 ] || { cat error && exit 1; }
    awk -f "$tools/filter_model.awk" "$1" "$2" "$3"
    keeps_the_promise "$3"
}

doing="comparing with the model"
grep -vE '^--(min-duration|max-depth)' options >others || true
agrees others in.txt cut.txt in "${filters[@]}"

doing="filtering by size in a second run"
raw=()
[[ " ${filters[*]} " != *" --raw "* ]] || raw=(--raw)
printf '%s\n' "${sizes[@]}" "${raw[@]}" >by-size
filters+=("${sizes[@]}")
agrees by-size cut.txt out.txt cut.txt "${sizes[@]}" "${raw[@]}"
tfilter -q --ticks in "${filters[@]}" | diff out.txt -

if ((seed % 4 == 1)); then
    doing="fitting a size"
    size=$(($(wc -c <out.txt) * 9 / 10))
    if tfilter --ticks in "${filters[@]}" --max-size "$size" >fitted.txt 2>notes; then
        [ "$(wc -c <fitted.txt)" -le "$size" ]
        # The model knows what a duration removes, and nothing that goes after the short calls.
        if ! grep -qE 'thinned|removed the messages|added --drop' notes; then
            { grep -v min-duration by-size || true; } >picked
            grep -o -- '--min-duration [0-9.]*[mun]*s' notes | tr ' ' = >>picked
            awk -f "$tools/filter_model.awk" picked cut.txt fitted.txt
        fi
        keeps_the_promise fitted.txt
        tfilter -q --ticks cut.txt "${sizes[@]}" "${raw[@]}" --max-size "$size" | diff fitted.txt -
    else
        grep -qE 'nothing fits|no events' notes
    fi
fi

doing="changing what stays"
if [[ " ${changes[*]} " == *" --anonymize "* ]]; then
    # That makes the trace's start tick 0, and changes ids and attributes.
    shift_by=0 columns=1,3
    [ "$zero" = first ] || zero=$(sed -n 's/^#clock.*\toffset=\([0-9]*\).*/\1/p' out.txt)
fi
all=(-q "${filters[@]}" "${changes[@]}")
tfilter --ticks in "${all[@]}" -j 3 >changed.txt
diff <(outline "$zero" out.txt) <(outline "$shift_by" changed.txt)
keeps_the_promise changed.txt

doing="reading a pipe"
tconv -q in | tfilter --ticks "${all[@]}" -j $((1 + seed % 4)) | diff changed.txt -
tconv -q in -t trk | tfilter --ticks "${all[@]}" -j $((1 + seed % 3)) --memory 1M |
    diff changed.txt -

doing="writing OTF2"
tfilter in "${all[@]}" -j $((1 + seed % 5)) -o by-file/traces.otf2
tconv -q in -t "${formats[seed % 2]}" | tfilter "${all[@]}" -j 2 -o by-pipe/traces.otf2
diff -r by-file by-pipe
tdiff -q by-file changed.txt
otf2-print -Werror --silent by-file/traces.otf2 >/dev/null
