# What all commands share: names, options, the safety of outputs, and pipes.

load common

DEMO=$BATS_TEST_DIRNAME/../data/demo

@test "every command has --help with examples, and --version" {
    for command in "$BUILD"/bin/*; do
        "$command" --help >help
        grep -q "^Usage: ${command##*/} " help
        grep -q '^Examples:' help
        "$command" --version | grep -Ex "${command##*/} \(tracekit\) [0-9.]+"
    done
}

@test "--list-formats says what each format can do" {
    tconv --list-formats >list
    grep -qE '^otf2 +yes +yes +\.otf2 ' list
    grep -qE '^null +no +yes ' list
}

@test "mistakes on the command line name themselves" {
    fails_with "unknown option --frobnicate" tconv --frobnicate
    fails_with "unknown option --forc" tconv --forc "$DEMO"
    fails_with "unknown option -Z" tconv -Z
    fails_with "-o needs a value" tconv "$DEMO" -o
    fails_with "takes no value" tconv --force=yes "$DEMO"
    fails_with "there are 3 names" tconv a b c
    fails_with "two outputs" tconv "$DEMO" a.txt -o b.txt
    fails_with "--jobs '0'" tconv -j0 "$DEMO"
    fails_with "--memory 'lots'" tconv --memory lots "$DEMO"
    fails_with "choose from otf2" tconv -t pdf "$DEMO"
    fails_with "not an input format" tconv -f null "$DEMO"
    fails_with "the name tells no format" tconv "$DEMO" out.pdf
    fails_with "--ticks is for text output" tconv --ticks "$DEMO" out/t.otf2
    fails_with "cannot go to a pipe" tconv -t otf2 "$DEMO"
    fails_with "has the form NAME.otf2" tconv -t otf2 "$DEMO" out/
    [ -z "$(ls)" ]
}

@test "input is known by its content, and a folder by the one trace in it" {
    tconv "$DEMO/traces.otf2" >want
    cp want misnamed.otf2
    tconv misnamed.otf2 | cmp want -
    mkdir -p run/deep
    cp -r "$DEMO" run/deep/first
    tconv run | cmp want -
    cp -r "$DEMO" run/second
    fails_with "holds 2 traces; name one of run/deep/first/traces.otf2, run/second/traces.otf2" tconv run
    mkdir nothing
    fails_with "holds no trace" tconv nothing
}

@test "input that is empty or no trace is refused" {
    : >empty
    fails_with "empty: byte 0: the input is empty" tconv empty
    fails_with "standard input: byte 0: the input is empty" tconv <empty
    fails_with "not the start of a trace" tconv "$BUILD/bin/tconv"
    fails_with "cannot come from a pipe" tconv <"$DEMO/traces.otf2"
}

@test "an existing output needs --force, which replaces that trace's files and nothing else" {
    "$BUILD/tests/gen_otf2" out 6 1 >/dev/null
    touch out/traces.marker out/traces.0.thumb out/traces/5.snap
    touch out/scorep.cfg out/traces.txt out/traces/notes
    fails_with "--force replaces it" tconv "$DEMO" out/traces.otf2
    [ -e out/traces/5.evt ]
    tconv --force "$DEMO" out/traces.otf2
    [ "$(cd out && echo * traces/*)" = "scorep.cfg traces traces.def traces.otf2 traces.txt $(echo traces/{0..3}.{def,evt}) traces/notes" ]
    tconv out/traces.otf2 | cmp - <(tconv "$DEMO")

    echo precious >old.txt
    fails_with "the output exists" tconv "$DEMO" old.txt
    fails_with "line 1" tconv -f text --force - old.txt <<<"not an event"
    [ "$(cat old.txt)" = precious ]
    tconv --force "$DEMO" old.txt
    grep -q MPI_Send old.txt
}

@test "the input is never the output, under any name" {
    tconv "$DEMO" in/t.otf2
    tconv "$DEMO" in.txt
    ln -s in alias
    ln -s in.txt alias.txt
    fails_with "this is the input" tconv --force in alias/t.otf2
    fails_with "this is the input" tconv --force in.txt alias.txt
    # shellcheck disable=SC2094 # the mistake under test
    fails_with "this is the input" tconv --force -o in.txt <in.txt
    tconv in | cmp in.txt -
}

@test "devices and named pipes are written directly" {
    tconv "$DEMO" >want
    tconv "$DEMO" /dev/stdout >got
    cmp want got
    tconv "$DEMO" /dev/null
    tconv <(cat want) | cmp want -
}

@test "a full disk or a size limit is an error and leaves no output" {
    fails_with "No space left" tconv "$DEMO" /dev/full
    "$BUILD/tests/gen_otf2" in 2 100 >/dev/null
    (
        ulimit -f 50
        fails_with "out/t/0.evt: cannot write: File too large" tconv in out/t.otf2
    )
    [ ! -e out ]
}

@test "a closed pipe ends the command quietly" {
    "$BUILD/tests/gen_otf2" in 2 500 >/dev/null
    tconv in 2>errors | head -n 1 >first
    [ "$(cat first)" = "#tracekit 1" ]
    [ ! -s errors ]
}

# await COMMAND...: waits up to 2 minutes for the command to succeed.
await() {
    for _ in $(seq 2400); do
        "$@" && return
        sleep 0.05
    done
    false
}

@test "output starts before a pipe ends, without a temporary file" {
    tconv "$DEMO" >whole
    mkfifo pipe
    TMPDIR=/nonexistent tconv <pipe >got 3>&- &
    exec 5>pipe
    sed '$d' whole >&5
    await grep -q 'mpi_send' got
    tail -n 1 whole >&5
    exec 5>&-
    wait $!
    cmp whole got
}

@test "a signal leaves nothing behind" {
    mkfifo pipe
    tconv -o made/out/t.otf2 <pipe 3>&- &
    exec 5>pipe
    tconv "$DEMO" | sed '$d' >&5
    await compgen -G 'made/out/t.otf2.partial-*/t/0.evt'
    kill -TERM $!
    wait $! || ended=$?
    exec 5>&-
    [ "$ended" -eq 143 ]
    [ ! -e made ]
}

@test "the error for an option that a command lacks names all that have it" {
    for name in $(cd "$BUILD/bin" && printf '%s\n' * | grep -v -e -mpi); do
        "$name" --help | sed -nE "s/^  (-., |    )(--[a-z0-9-]+).*/\2 $name/p"
    done | sort -u | awk '{ owners[$1] = owners[$1] " " $2 } END { for (o in owners) print o owners[o] }' >all
    grep -qx -- '--by tdiff tinfo tsplit' all
    while read -r option owners; do
        for name in tconv tcheck tview; do
            [[ " $owners " != *" $name "* ]] || continue
            run -2 "$name" "$option=1"
            output=${output//,/}
            [ "${output/ and / }" = "$name: unknown option $option=1; it belongs to $owners; see $name --help" ]
            break
        done
    done <all
    fails_with 'unknown option -t; it belongs to tanalyze, tcheck' tview -t text
    fails_with 'unknown option --frobnicate; see' tinfo --frobnicate
}

@test "the progress line is shown only if the trace does not go to the terminal" {
    # The input stays open until the last of the three has shown its progress.
    echo "echo 0 0 enter a; until grep -qs 'MB read' 'shown-o t.txt'; do sleep 0.2; done" >feed
    for output in - '-o -' '-o t.txt'; do
        script -qec "timeout --foreground 60 sh feed | tconv - $output" /dev/null </dev/null >"shown$output" &
        shells+=($!)
    done
    wait "${shells[@]}"
    grep -q 'MB read' 'shown-o t.txt'
    [ "$(cat shown- 'shown-o -' | grep -c '^#tracekit')" = 2 ]
    run ! grep 'MB read' shown- 'shown-o -'
}
