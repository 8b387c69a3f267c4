# The manual agrees with the commands, and its examples work.

load common
load examples

setup_file() {
    make_example_traces "$BATS_FILE_TMPDIR/traces"
}

commands() {
    (cd "$BUILD/bin" && printf '%s\n' *)
}

# Both print an option a line, as "-o --output VALUE".
help_options() {
    "$1" --help | sed -nE 's/^ +((-.), )?(--[a-z0-9-]+)( [^ ]+)?(  .*)?$/\2 \3\4/p' |
        awk '{ if ($NF !~ /^--/) $NF = "VALUE"; $1 = $1; print }' | sort -u
}

page_options() {
    awk '/^\.Sh / { elsewhere = $2 != "DESCRIPTION" && $2 != "OPTIONS" }
        /^\.It Fl / && !elsewhere {
            sub(/^\.It Fl /, "")
            count = split($0, options, / , Fl /)
            for (i = 1; i <= count; i++) {
                words = split(options[i], word, " ")
                if (word[1] !~ /^-/) {
                    letter = "-" word[1] " "
                    continue
                }
                print letter "-" word[1] (words > 1 ? " VALUE" : "")
                letter = ""
            }
        }' "$@" | sort -u
}

@test "a command's page opens with three examples and the options, and has corner cases with examples" {
    order='^NAME,SYNOPSIS,DESCRIPTION,OPTIONS,.*CORNER CASES,(ENVIRONMENT,)?(FILES,)?EXIT STATUS,SEE ALSO,$'
    for name in $(commands); do
        page=$ROOT/man/$name.1
        echo "$name"
        sed -n 's/^\.Sh //p' "$page" | tr '\n' , | grep -E "$order"
        [ "$(sed -n '/^\.Sh DESCRIPTION/,/^\.Sh OPTIONS/s/^\.Ss //p' "$page")" = Examples ]
        [ "$(page_examples "$page" | grep -cx NEXT)" -eq 3 ]
        sed -n '/^\.Sh CORNER CASES/,$p' "$page" | grep '^\$ '
    done
}

@test "the manual has at most 28,000 words" {
    for page in "$ROOT"/man/*.[1-8]; do
        [ -L "$page" ] || mandoc -T ascii "$page" | col -b
    done >rendered
    grep -q 'CORNER CASES' rendered
    wc -w rendered
    [ "$(wc -w <rendered)" -le 28000 ]
}

@test "tracekit(7) names every page" {
    for page in "$ROOT"/man/*.[1-8]; do
        name=${page##*/}
        [ "$name" = tracekit.7 ] || [ -L "$ROOT/man/$name" ] || grep -qE "Xr ${name%.*} ${name##*.}( |$)" "$ROOT/man/tracekit.7" ||
            { echo "tracekit.7 lacks $name" && false; }
    done
}

@test "a command's help and its page have the same options, letters and values" {
    page_options "$ROOT/man/tconv.1" >shared
    grep -qx -- '-o --output VALUE' shared
    for name in $(commands); do
        help_options "$name" >help
        page_options "$ROOT/man/$name.1" "$ROOT/man/${name%-mpi}.1" >page
        grep -qx -- '-h --help' help
        : >selections
        if grep -q '^that select events' "$ROOT/man/${name%-mpi}.1"; then
            page_options "$ROOT/man/tfilter.1" >selections
        fi
        {
            sort -u page shared selections | comm -23 help - | sed "s/^/only in $name --help: /"
            comm -13 help page | sed "s/^/only in $name.1: /"
        } >>differences
    done
    diff /dev/null differences
}

@test "an option has the same letter in all commands, and a value in all or in none" {
    for name in $(commands); do help_options "$name"; done | sort -u >all
    grep -oE -- '(^| )--?[a-z0-9-]+' all | tr -d ' ' | sort | uniq -d | diff /dev/null -
}

@test "the examples of each page work" {
    for page in "$ROOT"/man/*.[157]; do
        if [[ $page == *-mpi.1 ]] || ! grep -qix '.S[hs] EXAMPLES' "$page"; then continue; fi
        echo "${page##*/}"
        page_examples "$page" | run_examples "$BATS_FILE_TMPDIR/traces"
    done
}

@test "the examples of the corner cases print what each page shows" {
    for page in "$ROOT"/man/*.1; do
        if [[ $page == *-mpi.1 ]] || ! grep -q '^\$ ' "$page"; then continue; fi
        run_sessions "$BATS_FILE_TMPDIR/traces" "$page"
    done
}

@test "an example that prints something else than is shown is noticed" {
    session() {
        printf '%s\n' '.Bd -literal' "$@" .Ed >page
        run_sessions "$BATS_FILE_TMPDIR/traces" page
    }
    session '$ seq 4' 1 ... 4
    run ! session '$ seq 4' 1 ... 3
    run ! session '$ seq 2' 1
    run ! session '$ true' 1
    run ! session '$ tconv absent'
}

@test "the examples of each help work" {
    for name in $(commands | grep -v -e -mpi); do
        help_examples "$name" | run_examples "$BATS_FILE_TMPDIR/traces"
    done
}

@test "the examples of the README work" {
    readme_examples | grep -v -e -mpi | run_examples "$BATS_FILE_TMPDIR/traces"
}

@test "the examples for MPI work" {
    [ -x "$BUILD/bin/tconv-mpi" ] || lacks "MPI"
    "$ROOT/tests/cluster/mpirun.sh" || lacks "a network namespace for mpirun"
    {
        page_examples "$ROOT/man/tracekit-mpi.1"
        for name in $(commands | grep -e -mpi); do help_examples "$name"; done
        readme_examples | sed -n '/-mpi/s/^/NEXT\n/p'
    } | run_examples "$BATS_FILE_TMPDIR/traces"
    run_sessions "$BATS_FILE_TMPDIR/traces" "$ROOT/man/tracekit-mpi.1"
}

@test "an example that fails, or a list without one, is noticed" {
    run ! run_examples "$BATS_FILE_TMPDIR/traces" <<<$'tconv absent | cat\ntinfo run'
    run ! run_examples "$BATS_FILE_TMPDIR/traces" <<<'tcheck absent'
    run ! run_examples "$BATS_FILE_TMPDIR/traces" <<<'NEXT'
}

@test "the equivalents of otf2-print list the same events" {
    cd "$BATS_FILE_TMPDIR/traces"
    events() { awk '$3 ~ /^[0-9]+$/ { print $1, $2, $3 }' | sort; }
    cmp <(otf2-print run/traces.otf2) <(tconv run -t otf2-print)
    diff <(otf2-print -L 3 run/traces.otf2 | events) \
        <(tfilter -q --raw --locations 3 run -t otf2-print | events)
    # otf2-print includes MAX, and opens and closes no calls at the edges.
    diff <(otf2-print --time 1000000000 2000000000 run/traces.otf2 | events | grep MPI_) \
        <(tfilter -q --raw --time @1000000000:@2000000001 run -t otf2-print | events | grep MPI_)
}

@test "the equivalents of otfshrink, otfmerge and otfinfo agree with those" {
    cp "$BATS_FILE_TMPDIR"/traces/run.* .
    events() { otfprint --nodef "$1" | grep -E 'Enter|Leave|Message' | cut -f 2- | sort; }
    otfshrink -i run.otf -l 1-4 -o four
    tfilter run.otf --raw --locations 1-4 our-four.otf
    otfshrink -i run.otf -v -l 1-4 -o rest
    tfilter run.otf --raw --drop-locations 1-4 our-rest.otf
    otfmerge -n 1 -o merged run.otf
    otfmerge -n 0 -o split merged.otf
    tconv merged.otf our-split.otf
    for name in four rest split; do
        events $name.otf >want
        events our-$name.otf | diff want -
    done
    [ "$(otfinfo-trace -l 3 run.otf | awk '$2 == "sends" { print $4 }')" -eq \
        "$(tinfo --json run.otf | jq .kinds.mpi_send)" ]
}
