#!/usr/bin/env bash
# repeat.sh TRACE COPIES OUTPUT: the events of a trace so many times, one copy after the other. Each
# copy is shifted by whole seconds, so that its times keep their digits.
set -euo pipefail

tconv -q "$1" | awk -v copies="$2" '
    /^#eof/ { next }
    /^#/ { print; next }
    { point = index($0, "."); seconds[++count] = substr($0, 1, point - 1); rest[count] = substr($0, point) }
    END {
        period = seconds[count] - seconds[1] + 1
        for (copy = 0; copy < copies; copy++)
            for (i = 1; i <= count; i++)
                print seconds[i] + copy * period rest[i]
        print "#eof"
    }' | tconv -q - "$3"
