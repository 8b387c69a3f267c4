#!/usr/bin/env bats
# The tables of the CSV writer, and the reader. exports.bats compares them with real traces.

load common

AWKWARD=$DATA/exports/awkward.txt
HEADER='Timestamp (ns),Event Type,Name,Thread,Process'

# reads_as_usual TEXT: the text, with printf's escapes, holds the one call that these tests spell.
reads_as_usual() {
    printf '%b' "$1" >in.csv
    printf '%s\n' "$HEADER,Location Type" '1250000000,Enter,"f, g",0,3,cpu_thread' \
        '1234500000000,Leave,"f, g",0,3,cpu_thread' >want
    tconv in.csv -t csv | diff want -
    tconv -t csv < <(cat in.csv) | diff want -
}

# refuses MESSAGE ROW...
refuses() {
    printf '%b\n' "${@:2}" >bad.csv
    fails_with "bad.csv: $1" tconv bad.csv
}

@test "pandas reads each table without an option" {
    for table in events calls messages metrics; do
        tconv -q "$AWKWARD" --table $table $table.csv
    done
    /usr/bin/python3 - <<'EOF'
from pandas import read_csv

odd = 'f(int, "x")\t;\n\ufffd'
events = read_csv("events.csv")
assert list(events) == ["Timestamp (ns)", "Event Type", "Name", "Thread", "Process",
                        "Location Type"]
assert len(events) == 17 and events.values[3].tolist() == [1000, "Enter", odd, 0, 0, "cpu_thread"]
assert events.values[5].tolist() == [2000, "Instant", "MpiSend", 0, 0, "cpu_thread"]
assert set(zip(events.Process, events.Thread)) == {(0, 0), (0, 1), (1, 0), (1, 1), (2, 0)}
calls = read_csv("calls.csv")
assert calls.iloc[:, :8].values.tolist() == [
    [1000, 200, 200, 1, odd, 0, 0, 0],
    [4000, 1000, 1000, 0, "'=1+2", 1, 0, 2**32],
    [6000, 500, 500, 0, "step 12", 1, 1, 129],
    [0, 9000, 8800, 0, "main", 0, 0, 0],
    [0, 9000, 9000, 0, "main", 0, 1, 128],
]
assert calls.iloc[:, 8:].fillna("").values.tolist() == [
    ["cpu_thread", 1, 0, "main/" + odd, r'{"note":"a\"b"}'],
    ["cpu_thread", 0, "", "'=1+2", ""],
    ["accelerator_stream", 0, "", "step 12", ""],
    ["cpu_thread", 0, "", "main", ""],
    ["cpu_thread", 0, "", "main", ""],
]
assert read_csv("messages.csv").values.tolist() == [
    [2000, 3000, 0, 1, 7, 8, "reversed", 0, 0, "cpu_thread", "cpu_thread"],
    [2100, 3100, 0, 1, 7, 16, "reversed", 0, 0, "cpu_thread", "cpu_thread"],
]
metrics = read_csv("metrics.csv")
assert (metrics.Value * metrics.Scale).fillna(-1).tolist() == [1.5, -1, 0.25]
assert set(metrics["Location Type"]) == {"metric"}

events.to_csv("saved.csv")
events.sort_values("Name", kind="stable").iloc[:, ::-1].to_csv("shuffled.csv", sep=";")
EOF
    tconv saved.csv -t csv | cmp events.csv -
    tconv shuffled.csv -t csv | cmp events.csv -
}

@test "the events table says what it leaves out, and an unknown table is refused" {
    tconv "$AWKWARD" t.csv 2>&1 | grep -x "tconv: lost 2 mpi_send events' fields"
    fails_with 'expected events, calls' tconv "$AWKWARD" u.csv --table regions
    [ ! -e u.csv ]
    fails_with 'is for csv or parquet output' tconv "$AWKWARD" --table calls
}

@test "communicators without a name go by their ids" {
    tconv --strict "$DATA/exports/unnamed-comms.txt" -t csv --table messages >t.csv
    [ "$(cut -d, -f7 t.csv | xargs)" = 'Communicator #1 #2' ]
}

@test "a path tells a slash in a name from its own, and keeps the innermost of very many calls" {
    printf '0\t0\tenter\tregion=%s\n' a/b 'c\\d' {3..130} >t.txt
    tconv -q t.txt -t csv --table calls | cut -d, -f4,10-12 | sort -n >got
    grep -xF '1,1,0,a\/b/c\\d' got
    grep -xF "127,127,126,a\/b/c\\\\d/$(seq -s/ 3 128)" got
    grep -xF "129,129,128,.../$(seq -s/ 4 130)" got
}

@test "a location's type comes back from a table of events" {
    tconv -q "$AWKWARD" -t csv | tconv | grep -P '^#location\tid=4294967297\t.*type=accelerator_stream'
    refuses "line 2: the location type is 'gpu'" "$HEADER,Location Type" 0,Enter,f,0,0,gpu
}

@test "a formula stays text, and every name comes back" {
    for name in =a +a -a @a "'=a" "''-a" "'a" '\ta' '\x20a\x20' 'a\rb' '\x22' '\x23a' 'a;b'; do
        printf '0\t0\tenter\tregion=%s\n' "$name"
    done >t.txt
    tconv t.txt t.csv
    [ "$(cut -d, -f3 t.csv | sed -n 2,8p | paste -sd' ')" = "'=a '+a '-a '@a ''=a '''-a 'a" ]
    diff <(tconv t.txt --no-header) <(tconv t.csv --no-header)
}

@test "a table becomes an archive that otf2-print accepts, and the same table again" {
    tconv -q "$DATA/demo" t.csv
    tconv --strict t.csv out/t.otf2
    otf2-print -Werror out/t.otf2 >listing
    [ "$(grep -c ^ENTER listing)" -eq "$(otf2-print "$DATA/demo/traces.otf2" | grep -c ^ENTER)" ]
    tcheck out/t.otf2
    tconv --strict out/t.otf2 -t csv | cmp t.csv -
}

@test "tables are read as Pipit and spreadsheets save them" {
    local top='Timestamp (s);Event Type;Name;Process'
    reads_as_usual 'Timestamp (s), Event Type, Name, Process\n1.25, Enter, "f, g", 3\n1234.5, Leave, "f, g", 3'
    reads_as_usual "\xef\xbb\xbf$top\r\n1,25;Enter;f, g;3\r\n1.234,5;Leave;f, g;3\r\n;;;\r\n"
    reads_as_usual "sep=;\rMy run\r\r$top\r1,250;Enter;f, g;3\r1 234,500;Leave;f, g;3\r"
    reads_as_usual "$top\n1234.5;Leave;f, g;3\n# more\n# ranks 3; 4\n$top\n1.25;Enter;f, g;3\n"
    refuses "line 2: the time is '#NUM!'" "$top" '#NUM!;Enter;f;3'
    reads_as_usual 'process\tname\tevent_type\tthread\ttimestamp [ms]\n3.0\tf, g\tENTER\t\t1250,0\n3\tf, g\tleave\t0\t1234500\n'
    reads_as_usual '"","Timestamp (ns)","Event Type","Name","Process"\n"0","1.25e9","Enter","f, g","3"\n"1","1234500000000.0","Leave","f, g","3"\n'
}

# read_times TIME...: the nanoseconds that these microseconds become in a table with semicolons.
read_times() {
    { echo 'Timestamp (us);Event Type;Name;Process' && printf '%s;Instant;f;0\n' "$@"; } |
        tconv -q -t csv | tail -n +2 | cut -d, -f1 | paste -sd' '
}

@test "groups of thousands are read where they can be nothing else" {
    [ "$(read_times 1,234,567 2,345)" = '2345000 1234567000' ]
    [ "$(read_times 0,5 1,234 1.234 1.234.567,5)" = '500 1234 1234000 1234567500' ]
    [ "$(read_times '1 234' "2'345.5" $'3\xc2\xa0456' $'4\xe2\x80\xaf567' $'5\xe2\x80\x99678')" = \
        '1234000 2345500 3456000 4567000 5678000' ]
    [ "$(read_times 1,234 12,5)" = '1234 12500' ]
    [ "$(read_times 1.234 5000)" = '1234 5000000' ]
}

@test "a number whose mark may set off decimals or thousands is refused" {
    local way_out='may mark decimals or thousands; save the column without separators of thousands'
    refuses "line 2: the ',' in the time '1,234' $way_out" "$HEADER" '"1,234",Enter,f,0,0'
    refuses "line 3: the ',' in the time '1,234' $way_out" "$HEADER" 999,Enter,f,0,0 \
        '"1,234",Leave,f,0,0' '"1,234,567",Enter,f,0,0'
    refuses "line 2: the '.' in the time '1.234' $way_out" "$HEADER" 1.234,Enter,f,0,0 \
        1.234.567,Leave,f,0,0
    refuses "line 2: the '.' in the time '1.234' $way_out" "${HEADER//,/;}" '1.234;Enter;f;0;0'
    fails_with "$way_out" tconv --salvage bad.csv
    refuses "line 2: the thread is '1,234'; expected a whole number, without separators" \
        "$HEADER" '1,Enter,f,"1,234",0'
    refuses "line 2: the time is '12 34'" "$HEADER" '12 34,Enter,f,0,0'
    printf '%s\n' "${HEADER/ns/us}" 1.234,Enter,f,0,0 | tconv -t csv | grep -x 1234,Enter,f,0,0,cpu_thread
}

@test "what the reader cannot keep is reported" {
    printf '%s\n' "$HEADER,Attributes" "2.5,Enter,f,0,0,{}" 1.23457E+11,Leave,f,0,0, >t.csv
    tconv t.csv -t null 2>notes
    grep "lost 1 column 'Attributes'" notes
    grep 'lost 1 .*fractions of a nanosecond' notes
    grep 'line 3: the time 1.23457E+11 may have lost digits' notes
}

@test "large times and ids lose no digit" {
    printf '%s\n' "$HEADER" 1700000000123456789,Enter,f,{140230000000001,140230000000002},4711 >t.csv
    tconv t.csv >t.txt
    [ "$(grep -c '^1700000000.123456789' t.txt)" -eq 2 ]
    grep 'name=Thread 140230000000002' t.txt
    tconv t.txt -t csv | grep -x 1700000000123456789,Enter,f,1,4711,cpu_thread
}

@test "more rows than fit into memory are sorted" {
    awk -v header="$HEADER" 'BEGIN {
        print header
        for (i = 40000; i-- > 0;) print i "," (i % 2 ? "Leave" : "Enter") ",\"f\r\",0," int(i / 2) % 3
    }' >t.csv
    tconv --memory 1M t.csv -t csv 2>notes | tail -n +2 | cut -d, -f1-5 |
        cmp - <(tail -n +2 t.csv | tac)
    grep 'sorted the rows by time' notes
}

@test "a bad table is refused with its line and cause" {
    refuses "line 1: no column is named 'Timestamp (ns)'" 'Timestamp,Event Type,Name,Process'
    refuses "line 1: no column is named 'Process'" 'Timestamp (s),Event Type,Name,Rank'
    refuses "line 1: two columns are named 'Name'" "$HEADER,Name"
    refuses "line 4: the event type is 'Exit'" "$HEADER" '0,Enter,"a\nb",0,0' 1,Exit,f,0,0
    refuses "line 2: the time is '-1'" "$HEADER" -1,Enter,f,0,0
    refuses "line 2: the time '1e30' does not fit" "$HEADER" 1e30,Enter,f,0,0
    refuses "line 2: the process is '1.5'" "$HEADER" 1,Enter,f,0,1.5
    refuses "line 2: the process is ''" "$HEADER" 1,Enter,f
    refuses 'line 2: this row has 6 cells' "$HEADER" '1,Enter,f(a,1),0,0'
    refuses 'line 2: a quote in this row is never closed' "$HEADER" '1,Enter,"f,0,0' 2,Leave,f,0,0
    refuses 'line 2: text follows a closing quote' "$HEADER" '1,Enter,"f("x")",0,0'
    refuses 'line 2: this row has a zero byte' "$HEADER" '1,Enter,f\0,0,0'
    tconv -q "$AWKWARD" --table calls calls.csv
    fails_with 'only a table of events can be read' tconv calls.csv
}
