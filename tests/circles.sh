#!/usr/bin/env bash
# circles.sh BUILD: prints each set of files in lib/, formats/ and cmd/ that call each other in a
# circle, with the calls between them, and exits with 1 if there is one. Taking a function's address
# counts as a call. Run it at the top of the tree, after make.
set -euo pipefail
build=${1:?usage: tests/circles.sh BUILD}

# The sources select the objects, because a build keeps the objects of files that were renamed.
objects=()
while read -r source; do
    [ ! -e "$build/obj/${source%.c}.o" ] || objects+=("${source%.c}.o")
done < <(find lib formats cmd -name '*.c' | LC_ALL=C sort)
if [ ${#objects[@]} -eq 0 ]; then
    echo "circles.sh: $build has no objects of this tree" >&2
    exit 2
fi

(cd "$build/obj" && nm -A -P -g "${objects[@]}") | awk '
    function reach(from, file, callees, i) {
        for (i = split(calls[file], callees, " "); i > 0; i--)
            if (!((from, callees[i]) in reaches)) {
                reaches[from, callees[i]]
                reach(from, callees[i])
            }
    }
    function in_circle(a, b) {
        return (a, b) in reaches && (b, a) in reaches
    }
    { sub(/\.o:$/, ".c", $1) }
    $1 != files[count] { files[++count] = $1 }
    $3 == "T" { home[$2] = $1 }
    $3 == "U" { caller[++uses] = $1; symbol[uses] = $2 }
    END {
        for (i = 1; i <= uses; i++) {
            if (!(symbol[i] in home))
                continue
            if (!((caller[i], home[symbol[i]]) in names))
                calls[caller[i]] = calls[caller[i]] " " home[symbol[i]]
            names[caller[i], home[symbol[i]]] = names[caller[i], home[symbol[i]]] " " symbol[i]
        }
        for (i = 1; i <= count; i++)
            reach(files[i], files[i])
        for (i = 1; i <= count; i++) {
            if (files[i] in printed || !in_circle(files[i], files[i]))
                continue
            print "circle " ++circles
            for (j = i; j <= count; j++) {
                if (!in_circle(files[i], files[j]))
                    continue
                printed[files[j]]
                for (k = i; k <= count; k++)
                    if ((files[j], files[k]) in names && in_circle(files[i], files[k]))
                        print "  " files[j] " -> " files[k] ":" names[files[j], files[k]]
            }
        }
        exit circles > 0
    }'
