# shellcheck shell=bash
# Runs the examples of the manual, of --help and of the README, with the commands that are in PATH.
# A list of examples is shell text, in which a line that holds only NEXT starts over in a new folder.

# make_example_traces FOLDER: the traces that examples may take for granted.
make_example_traces() (
    mkdir "$1" && cd "$1" || return
    awk -v skew=0.005 -f "$ROOT/tests/cmd/examples.awk" | tconv -o run/traces.otf2
    awk -v skew=0.001 -f "$ROOT/tests/cmd/examples.awk" | tconv -o after/traces.otf2
    for name in before ocean killed-job; do cp -R run "$name"; done
    rm killed-job/traces.otf2 killed-job/traces.def killed-job/traces/*.def
    cp "$ROOT"/tests/data/paraver/hybrid.* .
    sqlite3 report.sqlite <"$ROOT/tests/data/nsys/two-ranks.sql"
    python3 -B "$ROOT/tests/cmd/perfetto.py" make amd >results.pftrace
    for name in run.otf ice.otf epik_run rank-0.pt.trace.json.gz measured.csv; do
        tconv -q run "$name"
    done
)

# The displays under EXAMPLES, or under Examples in a command's DESCRIPTION, as a reader sees them,
# since roff takes quotes and backslashes away.
page_examples() {
    awk '/^\.Sh / { elsewhere = $2 != "EXAMPLES" }
        $0 == ".Ss Examples" { elsewhere = 0 }
        elsewhere { next }
        /^\.(Pp|Ss)/ { print ".Dl NEXT" }
        { print }' "$1" | mandoc -mdoc -T markdown | sed -n 's/^\t//p'
}

help_examples() {
    "$1" --help | sed -n '/^Examples:/,/^$/s/^  \(.*\)/NEXT\n\1/p'
}

# The lines of the shell blocks that start with a command of tracekit; the others build it.
readme_examples() {
    local names
    names=$(cd "$BUILD/bin" && printf '%s|' *)
    awk '/^```/ { shell = /sh$/ } shell' "$ROOT/README.md" | grep -E "^(${names}mpirun) "
}

# What an example needs in order to run unattended.
# shellcheck disable=SC2317 # the examples call these
example_stand_ins() {
    less() { cat; }
    python3() { /usr/bin/python3 "$@"; }
    flamegraph.pl() { perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl "$@"; }
    tcheck() { command tcheck "$@" || [ $? -eq 1 ]; }
    tdiff() { command tdiff "$@" || [ $? -eq 1 ]; }
    srun() { mpirun "$@"; }
    mpirun() {
        until [[ $1 == t*-mpi ]]; do shift || return; done
        "$ROOT/tests/cluster/mpirun.sh" -n 2 "$@"
    }
    # A server has done its part once it prints its address.
    tview() {
        local line
        exec 4< <(exec tview "$@" <&0)
        while IFS= read -r line <&4; do
            echo "$line"
            if [[ $line == http://* ]]; then
                kill $!
                wait $! || return 0
            fi
        done
        wait $!
    }
}

# run_examples TRACES: runs the list on the standard input, in which every command has to succeed.
run_examples() {
    local traces=$1 work script
    work=$(mktemp -d "$BATS_TEST_TMPDIR/examples.XXXXXX")
    awk -v work="$work" '$0 == "NEXT" { n++; next } { print >(work "/" n + 0 ".sh") }'
    for script in "$work"/*.sh; do
        cp -R "$traces" "${script%.sh}"
        if ! (cd "${script%.sh}" &&
            ROOT=$ROOT bash -e -o pipefail -c "$(declare -f example_stand_ins); example_stand_ins; . $script") \
            </dev/null >"$script.out"; then
            echo "this example fails:" && cat "$script" && return 1
        fi
    done
}

# page_sessions PAGE FOLDER: splits the displays that start with a prompt into commands, FOLDER/N.sh,
# and what each is shown to print, FOLDER/N.shown.
page_sessions() {
    sed 's/\\&//g; s/\\e/\\/g' "$1" | awk -v folder="$2" '
        /^\.Bd -literal/ { display = 1; next }
        /^\.Ed/ { display = session = 0 }
        display && !goes_on && sub(/^\$ /, "") {
            name = sprintf("%s/%03d", folder, ++count)
            session = goes_on = 1
        }
        !session { next }
        !goes_on { print >(name ".shown"); next }
        { print >(name ".sh") }
        /<<END/ { document = 1 }
        $0 == "END" { document = 0 }
        { goes_on = document || /[|\\]$/ }'
}

# prints_as_shown SHOWN PRINTED: the width of blanks does not count, and "..." stands for any text.
prints_as_shown() {
    perl -0777 -e 'my ($shown, $printed) = map { s/^\h+|\h+$//mgr =~ s/\h+/ /gr } <>;
        my $pattern = join ".*", map { quotemeta } split /\.\.\./, $shown, -1;
        exit($printed !~ /\A$pattern\z/s)' "$1" "$2"
}

# run_sessions TRACES PAGE: runs the page's commands with a prompt in one folder. Each has to print
# what is shown, its notes after its data, and has to succeed unless it is shown to print a message.
run_sessions() {
    local work script shown status
    work=$(mktemp -d "$BATS_TEST_TMPDIR/sessions.XXXXXX")
    page_sessions "$2" "$work"
    cp -R "$1" "$work/traces"
    for script in "$work"/*.sh; do
        shown=${script%.sh}.shown status=0
        (cd "$work/traces" &&
            ROOT=$ROOT bash -e -o pipefail -c "$(declare -f example_stand_ins); example_stand_ins; . $script") \
            </dev/null >"$work/printed" 2>"$work/notes" || status=$?
        cat "$work/notes" >>"$work/printed"
        if [ $status -eq 2 ] && grep -qsE '^t[a-z-]+: ' "$shown"; then status=0; fi
        if [ $status -ne 0 ] || { [ -e "$shown" ] && ! prints_as_shown "$shown" "$work/printed"; }; then
            echo "this example does not do what ${2##*/} shows:" && cat "$script"
            echo "it prints:" && head -n 40 "$work/printed" && return 1
        fi
    done
}
