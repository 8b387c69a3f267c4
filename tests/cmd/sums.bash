# shellcheck shell=bash

# sums_in_otf2 ANCHOR: NAME|CALLS|TICKS for each region, and NAME|VALUES for each metric of one
# member, as otf2-print sees them.
sums_in_otf2() {
    otf2-print -Werror "$1" | awk '
        function name(text) {
            sub(/^[^"]*"/, "", text)
            sub(/" <[0-9]+>(;.*)?$/, "", text)
            return text
        }
        # A date in nanoseconds has more digits than a number of awk.
        { now = length($3) > 15 ? substr($3, length($3) - 14) : $3 }
        $1 == "ENTER" { start[$2, ++depth[$2]] = now }
        $1 == "LEAVE" {
            calls[name($0)]++
            time[name($0)] += now - start[$2, depth[$2]--]
        }
        $1 == "METRIC" { values[name($0)]++ }
        END {
            for (key in calls) printf "%s|%d|%.0f\n", key, calls[key], time[key]
            for (key in values) print key "|" values[key]
        }' | sort
}
