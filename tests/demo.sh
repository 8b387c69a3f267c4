#!/usr/bin/env bash
# Puts the two traces of the tutorial into $BUILD/demo, and cuts one. `make demo` calls it.
set -euo pipefail
PATH=$BUILD/bin:$PATH

# show COMMENT COMMAND
show() {
    printf '\n# %s\n$ %s\n' "$1" "$2"
    eval "$2"
}

rm -rf "$BUILD/demo"
mkdir -p "$BUILD/demo"
cp -R "$(dirname "$0")/data/demo" "$BUILD/demo/ring"
awk -v skew=0.005 -f "$(dirname "$0")/cmd/examples.awk" | tconv -o "$BUILD/demo/run/traces.otf2"
cd "$BUILD/demo"

show "An OTF2 trace of four MPI ranks in a ring. As text it has one event a line:" \
    "tconv --no-header ring | wc -l"
show "Cut one exchange of two ranks out of it, into a new OTF2 archive:" \
    "tfilter --ranks 0-1 --time 4.238ms:5.01ms ring -o cut/traces.otf2"
show "The result:" "tconv --no-header cut"
printf '\nThese files are in %s, and the commands in %s.\n' "$PWD" "$BUILD/bin"
