#!/usr/bin/env bats
# Parquet, as pyarrow and DuckDB read it. csv.bats and exports.bats judge the tables themselves.

load common

AWKWARD=$DATA/exports/awkward.txt
TABLES=(events calls messages metrics)
PYTHON=$ROOT/build/conda/bin/python

needs_readers() {
    [ -f "$ROOT/build/conda/packages" ] || lacks "pyarrow and DuckDB, which make deps installs"
}

# both NAME COMMAND...: writes NAME.csv and NAME.parquet.
both() {
    local suffix
    for suffix in csv parquet; do
        "${@:2}" -q -o "$1.$suffix" || [ $? -eq 1 ]
    done
}

# Compares every pair in the current folder, and leaves "NAME ROWS GROUPS" in the file "sizes".
judge() {
    local files=(*.parquet)
    "$PYTHON" "$BATS_TEST_DIRNAME/parquet.py" "${files[@]%.parquet}" >sizes
    cat sizes
}

# many_calls N: calls of 300 regions on three locations, some nested and some with attributes.
many_calls() {
    awk -v OFS='\t' -v n="$1" 'BEGIN {
        for (i = 0; i < n; i++) {
            time = 7 * i + i * i % 5; at = i % 3 == 2 ? "4294967296" : i % 3
            print time "e-6", at, "enter", "region=f" i * 7 % 300 (i % 11 ? "" : "\t@size=" i)
            if (i % 4)
                print time "e-6", at, "enter\tregion=g\n" time + 1 "e-6", at, "leave\tregion=g"
            print time + 2 "e-6", at, "leave", "region=f" i * 7 % 300
        }
    }'
}

@test "every value equals that of the CSV, with awkward names, extreme numbers and no rows" {
    needs_readers
    tr ' ' '\t' >extreme.txt <<EOF
#metric_member id=0 name=real value_type=double
#metric_member id=1 name=whole value_type=int64
#metric_class id=0 member=real member=whole
#comm id=0 name=world
0 18446744073709551614 enter region=$(printf 'long%.0s' {1..100})
0 0 enter region=é/\\\\ @a=-1 @b=\\x1b"
1 0 metric metric=#0 real=-0 whole=-9007199254740992
2 0 metric metric=#0 real=-inf whole=0
3 0 metric metric=#0 real=1e-300 whole=9007199254740992
9000000000 0 leave region=é/\\\\ @a=2
EOF
    printf '0\t0\tmeasurement_on_off\n' >none.txt
    for table in "${TABLES[@]}"; do
        both awkward-"$table" tconv "$AWKWARD" --table "$table"
        both extreme-"$table" tconv extreme.txt --table "$table"
        both none-"$table" tconv none.txt --table "$table"
    done
    both faults tcheck extreme.txt
    both kinds tcheck extreme.txt --places 0
    both sound tcheck none.txt
    judge
    grep -x 'awkward-calls 5 1' sizes
    grep -x 'extreme-metrics 6 1' sizes
    grep -x 'none-calls 0 0' sizes
    grep -x 'sound 0 0' sizes
}

@test "a table of several row groups is the same with any threads, memory and pipe" {
    many_calls 36000 >t.txt
    both calls tconv -j1 t.txt --table calls
    tconv -j3 --memory 1M -t parquet --table calls < <(cat t.txt) | cmp calls.parquet -
    tconv t.txt t/t.otf2
    tconv -j3 t/t.otf2 -t parquet --table calls | cmp calls.parquet -
    [ "$(tconv t.txt -t parquet --table calls --level 9 | wc -c)" -lt "$(wc -c <calls.parquet)" ]
    needs_readers
    judge
    grep -x 'calls 63000 2' sizes
}

@test "the tables of real traces equal their CSV" {
    needs_shared
    needs_readers
    for table in "${TABLES[@]}"; do
        both papi-"$table" tconv "$TRACES/public/otf2/pingpong-papi" --table "$table"
    done
    both cuda tconv "$TRACES/public/otf2/cuda-openmp" --table calls
    both every tconv "$TRACES/recorded/otf2/every-record" --table calls
    both profile tinfo "$TRACES/public/otf2/pingpong-papi" --profile --by path,time:3
    both traffic tinfo "$TRACES/public/otf2/cuda-openmp" --messages
    both changes tdiff --profile "$TRACES"/public/otf2/{pingpong-papi,cuda-openmp}
    judge
    grep -x 'papi-metrics 252 1' sizes
}

@test "a number that its column cannot hold exactly is reported" {
    printf '0\t0\tmetric\tcycles=%s\n' 9007199254740992 9007199254740993 >t.txt
    fails_with "1 numbers' last digits" tconv --strict t.txt --table metrics t.parquet
    [ ! -e t.parquet ]
    tconv --strict t.txt --table metrics -t csv | grep ,9007199254740993,
}
