# For the tests of tanalyze.

# same_cells WANT GOT: two tables agree within 1 µs in every cell, and a missing row is 0.
same_cells() {
    awk -F'\t' '
        /^#|^property/ { next }
        FNR == NR { rows++ }
        { gap[$1 FS $2 FS $3 FS $4] += FNR == NR ? $5 : -$5 }
        END {
            for (cell in gap)
                if (gap[cell] > 1e-6 || gap[cell] < -1e-6)
                    if (wrong++ < 20)
                        print cell, "lacks", gap[cell]
            exit wrong || !rows
        }' "$1" "$2"
}

# cube_cells: turns the CUBE 3 report on the standard input into such a table.
cube_cells() {
    awk '
        function attribute(name) {
            match($0, name "=\"[0-9]*")
            return substr($0, RSTART + length(name) + 2, RLENGTH - length(name) - 2)
        }
        function content(text) {
            text = $0
            gsub(/^ *<[a-z_]*>|<\/[a-z_]*> *$/, "", text)
            gsub(/&lt;/, "<", text); gsub(/&gt;/, ">", text); gsub(/&amp;/, "\\&", text)
            return text
        }
        /^[0-9-]/ { if ($1 != 0) print metric[m] "\t" path[c] "\t" place[t] "\t" $1; t++; next }
        /<metric /   { m = attribute("id") }
        /<uniq_name>/ { metric[m] = content() }
        /<region /   { r = attribute("id"); inside = "region" }
        /<name>/ && inside == "region" { region[r] = content(); inside = "" }
        /<cnode /    { above[depth + 1] = (depth ? above[depth] "/" : "") region[attribute("calleeId")]
                       path[attribute("id")] = above[++depth] }
        /<\/cnode>/  { depth-- }
        /<process /  { inside = "process" }
        /<thread /   { t = attribute("Id"); inside = "thread" }
        /<rank>/     { if (inside == "process") rank = content(); else place[t] = rank "\t" content() }
        /<matrix /   { m = attribute("metricId") }
        /<row /      { c = attribute("cnodeId"); t = 0 }'
}
