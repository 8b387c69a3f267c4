load common
load filter

calls() {
    cat >calls.txt <<'END'
0 0 enter main
2 0 enter solve
4 0 leave solve
4 0 enter write
6 0 leave write
8 1 enter late
9 1 leave late
10 0 leave main
END
}

# The events as TIME LOCATION KIND NAME, in one line.
brief() {
    events "$@" | awk '{ sub(/.*=/, "", $4); printf "%s%g %s %s %s", (NR > 1 ? ", " : ""), $1, $2, $3, $4 }'
}

@test "calls that are open at an edge are entered and left there" {
    calls
    [ "$(brief calls.txt --time 3:5)" = '3 0 enter main, 3 0 enter solve, 4 0 leave solve, 4 0 enter write, 5 0 leave write, 5 0 leave main' ]
    [ "$(brief calls.txt --time 6.5:7)" = '6.5 0 enter main, 7 0 leave main' ]
}

@test "the window holds its start and not its end" {
    calls
    [ "$(brief calls.txt --time 2:4)" = '2 0 enter main, 2 0 enter solve, 4 0 leave solve, 4 0 leave main' ]
}

@test "all forms of time name the same window" {
    calls
    want=$(events calls.txt --time 3:8.5)
    for window in 3s:8500ms 3e6us:8.5s 30%:85% -7s:-1.5s -70%:-15% @3000000000:@8500000000 ' 3 s : 8.5 s'; do
        [ "$(events calls.txt --time "$window")" = "$want" ]
    done
    [ "$(events calls.txt --time 3: --time :8.5)" = "$want" ]
}

@test "open ends and 100% hold the last event" {
    for window in : 0: :100% 0%:100% -1h:; do
        diff <(tconv "$SMALL/mpi.txt") <(tfilter -q "$SMALL/mpi.txt" --time "$window")
    done
    diff <(tconv --no-header "$SMALL/mpi.txt") <(tfilter -q --no-header "$SMALL/mpi.txt" --time :1h)
}

@test "times count from the clock's offset, also after an earlier window" {
    diff <(events "$SMALL/mpi.txt" --time 5:12) <(events "$SMALL/mpi.txt" --time @1050:@1120)
    diff <(events "$SMALL/mpi.txt" --time 5:12) <(tfilter -q "$SMALL/mpi.txt" --time 3:15 | events --time 5:12)
}

@test "the end of the trace does not depend on the locations selected" {
    calls
    [ "$(brief calls.txt --locations 1 --time 85%:)" = '8.5 1 enter late, 9 1 leave late' ]
}

@test "a window without events is an error that says what there is" {
    calls
    fails_with 'ends before it starts; calls.txt runs from 0s to 10s' tfilter calls.txt --time 5:3 -o out.txt
    fails_with 'the window is empty' tfilter calls.txt --time 5:5 -o out.txt
    fails_with 'starts at 11s, but calls.txt runs from 0s to 10s' tfilter calls.txt --time 11: -o out.txt
    fails_with 'nothing in common' tfilter calls.txt --time :2 --time 3: -o out.txt
    fails_with 'its first event is at 8s' tfilter calls.txt --locations 1 --time 1:2 -o out.txt
    [ ! -e out.txt ]
    for window in 5 1:2:3 1x:2 1,5:2 @1.5: ''; do
        fails_with 'expected FROM:TO' tfilter calls.txt --time "$window"
    done
}

@test "synthetic calls have their strictly synchronous metrics" {
    events "$SMALL/threads.txt" --time 1:2 --keep region,metric | diff - <(
        cat <<'END'
1.0 0 metric metric=#0 cycles=13
1.0 0 enter region=main
2.0 0 metric metric=#0 cycles=16
2.0 0 leave region=main
END
    )
}

@test "forks and teams are opened and closed like calls" {
    [ "$(events "$SMALL/threads.txt" --time 13.5:13.8 --drop metric | awk '$2 == 0 { print $3 }' | paste -s -d ' ')" = \
        'enter thread_fork thread_team_begin enter leave thread_team_end thread_join leave' ]
}

@test "a task inside the window stays, and one across an edge leaves its calls" {
    events "$SMALL/threads.txt" --time 8:11 >out
    [ "$(grep -c 'task.*team=inner creator=1' out)" -eq 3 ]
    [ "$(grep -c 'task.*team=outer.*generation=[1-9]' out)" -eq 0 ]
    grep -qx '9.0 0 leave region=a' out
}

@test "calling contexts are entered again, with distances from the new start" {
    events "$SMALL/contexts.txt" --time 3:7 --ranks 0 --drop metric | cut -d ' ' -f 1,3-5 | diff - <(
        cat <<'END'
3.0 calling_context_enter context=main#1 unwind=3
4.0 calling_context_sample context=kernel#3 unwind=3
6.0 calling_context_enter context=write#4 unwind=2
7.0 calling_context_leave context=write#4
7.0 calling_context_leave context=main#1
END
    )
}

@test "markers are cut to the window" {
    text "$SMALL/contexts.txt" --time 5:7 | grep '^#marker ' >markers
    [ "$(wc -l <markers)" -eq 1 ]
    grep -q 'time=5.0 duration=20 .*text=long' markers

    printf '%s\n' '#marker_class id=0 group=g' '#marker time=1 duration=- class=#0 text=m' \
        '0 0 enter f' '5 0 leave f' >open.txt
    text open.txt --time 1:3 | grep '^#marker .* duration=- '
    [ "$(text open.txt --time 2:3 | grep -c '^#marker ')" -eq 0 ]
}

@test "with broken nesting, a leave closes all calls inside its own" {
    printf '%s\n' '0 0 enter a' '1 0 enter b' '2 0 enter c' '3 0 leave b' '4 0 leave z' '6 0 leave y' '9 0 leave a' >broken.txt
    [ "$(brief broken.txt --time 5:7)" = '5 0 enter a, 6 0 leave y, 7 0 leave a' ]
}

@test "reading stops at the end of the window if nothing needs the rest" {
    "$BUILD/tests/gen_otf2" ring 2 400
    truncate -s -100 ring/traces/1.evt
    fails_with 1.evt tconv -t null ring
    tfilter ring --time :5ms --raw -t null
    tfilter ring --time :5ms --keep region -t null
}

@test "the end of an archive is found in the last chunks of its files" {
    "$BUILD/tests/gen_otf2" ring 2 2000
    tconv ring | events --time -1%: --ranks 0 >want
    grep -q mpi_collective_end want
    poke ring/traces/1.evt $((1 << 20)) ff
    fails_with 1.evt tconv -t null ring
    events ring --time -1%: --ranks 0 | cmp want -
}
