#!/usr/bin/env bats
# The SQLite export of Nsight Systems, with sqlite3 as the judge.

load common
load sums

# export_with [SQL]...: t.sqlite, which is the made-up export after these changes.
export_with() {
    rm -f t.sqlite
    { cat "$DATA/nsys/two-ranks.sql" && printf '%s;\n' "$@"; } | sqlite3 -bail t.sqlite
}

sums_in_sqlite() {
    local table rows='' name='(SELECT value FROM StringIds WHERE id = '
    local -A names=(
        [CUPTI_ACTIVITY_KIND_RUNTIME]="${name}nameId)" [OSRT_API]="${name}nameId)"
        [CUPTI_ACTIVITY_KIND_KERNEL]="${name}demangledName)" [CUPTI_ACTIVITY_KIND_MEMSET]="'Memset'"
        [CUPTI_ACTIVITY_KIND_MEMCPY]="'Memcpy ' || iif(copyKind = 1, 'HtoD', iif(copyKind = 2, 'DtoH', 'DtoD'))"
        [NVTX_EVENTS]="coalesce(text, ${name}textId))")
    for table in $(sqlite3 "$1" 'SELECT name FROM sqlite_master'); do
        [ -n "${names[$table]:-}" ] || continue
        rows+="${rows:+ UNION ALL }SELECT ${names[$table]} AS n, end - start AS t FROM $table WHERE t >= 0"
        [[ $table != *RUNTIME ]] || rows+=' AND eventClass != 67'
    done
    sqlite3 "$1" "SELECT n, count(*), sum(t) FROM ($rows) GROUP BY n" |
        sed -E 's/^(cuda[A-Za-z]*)_v[0-9]+/\1/' | sort
}

@test "each real export has the counts and times of sqlite3, and no environment" {
    needs_shared
    for name in saxpy-mpi cloverleaf h100-2gpu; do
        gzip -dc "$TRACES/public/nsys/$name.sqlite.gz" >t.sqlite
        tconv -q "$TRACES/public/nsys/$name.sqlite.gz" "$name/t.otf2"
        sums_in_sqlite t.sqlite >want
        [ "$(wc -l <want)" -gt 10 ]
        sums_in_otf2 "$name/t.otf2" | diff want -
        tcheck --strict "$name/t.otf2"
        grep -q PRIVATE_SETTING t.sqlite
        run -1 grep -r PRIVATE_ "$name"
    done
}

@test "launches pair within a process" {
    needs_shared
    gzip -dc "$TRACES/public/nsys/h100-2gpu.sqlite.gz" >t.sqlite
    for table in KERNEL MEMCPY MEMSET; do
        sqlite3 t.sqlite "SELECT 1 FROM CUPTI_ACTIVITY_KIND_$table w JOIN CUPTI_ACTIVITY_KIND_RUNTIME c
            ON w.correlationId = c.correlationId AND w.globalPid >> 24 = c.globalTid >> 24"
    done >want
    [ "$(wc -l <want)" -gt 1632 ]
    [ "$(tconv -q t.sqlite -t chrome | grep -c '"ph":"s"')" -eq "$(wc -l <want)" ]
}

@test "ranks, devices, streams and the stream of a wait are as Score-P has them" {
    export_with
    tconv --strict t.sqlite t.txt
    grep -P '^#(clock|location)' t.txt | grep -v property | cut -f 2- | tr '\t' ' ' | diff -u - <(cat <<'END'
resolution=1000000000 offset=1000 date=1700000000000001000
id=0 name=MPI Rank 0 type=process node=n1
id=1 name=GPU 0 type=accelerator node=n1 creator=MPI Rank 0
id=2 name=MPI Rank 1 type=process node=n1
id=3 name=GPU 1 type=accelerator node=n1 creator=MPI Rank 1
id=0 name=main thread type=cpu_thread group=MPI Rank 0
id=1 name=stream 7 type=accelerator_stream group=GPU 0
id=2 name=main thread type=cpu_thread group=MPI Rank 1
id=3 name=stream 7 type=accelerator_stream group=GPU 1
END
    )
    grep -P 'name=cudaLaunchKernel\trole=task_create\tparadigm=cuda' t.txt
    grep -P 'name=cuMemcpyDtoH_v2\trole=data_transfer' t.txt
    grep -P 'name=write\trole=file_io' t.txt
    grep -P '^0.000000200\t2\tenter\tregion=cudaStreamSynchronize\t@correlation=2\t@CUDA_STREAM_REF=3$' t.txt
    grep -P '\t1\tenter\tregion=step.*\t@correlation=1\t@gridX=64$' t.txt
    run -1 grep secret t.txt
}

@test "the tables of MPI give messages and collectives, and a call with several rows is one" {
    export_with
    tconv t.sqlite out/t.otf2
    tcheck --strict out/t.otf2
    otf2-print -Werror -L 0 out/t.otf2 | awk '$1 ~ /^MPI/ || $5 ~ /MPI/ { print $1, $3, $5 }' | diff -u - <(cat <<'END'
ENTER 10000 "MPI_Irecv"
MPI_IRECV_REQUEST 10000 1
LEAVE 10100 "MPI_Irecv"
ENTER 10100 "MPI_Isend"
MPI_ISEND 10100 1
LEAVE 10200 "MPI_Isend"
ENTER 10200 "MPI_Waitall"
MPI_IRECV 11000 1
MPI_ISEND_COMPLETE 11000 2
LEAVE 11000 "MPI_Waitall"
ENTER 12000 "MPI_Sendrecv"
MPI_SEND 12000 1
MPI_RECV 13000 1
LEAVE 13000 "MPI_Sendrecv"
ENTER 13000 "MPI_Bcast"
MPI_COLLECTIVE_BEGIN 13000
MPI_COLLECTIVE_END 14000 BCAST,
LEAVE 14000 "MPI_Bcast"
END
    ) -b
}

@test "messages with uncertain partners are lost aloud, and their calls keep the values" {
    for change in 'UPDATE MPI_P2P_EVENTS SET remoteRank = -1 WHERE rowid = 1' \
        'UPDATE MPI_P2P_EVENTS SET remoteRank = 2' 'UPDATE MPI_COLLECTIVES_EVENTS SET commHandle = 9' \
        'UPDATE MPI_RANKS SET rank = rank + 5' "UPDATE StringIds SET value = 'MPI_Testall' WHERE id = 7"; do
        export_with "$change"
        tconv t.sqlite >t.txt 2>err
        grep -F 'lost 10 messages and collectives' err
        run -1 grep mpi_ t.txt
        grep -qP 'region=MPI_Isend\t@remoteRank=\d\t@tag=1\t@size=4096' t.txt
        tcheck -q --strict t.txt
    done
}

@test "the files of single ranks join as one run, on their clock" {
    for rank in 0 1; do
        other="(SELECT globalTid >> 24 FROM MPI_RANKS WHERE rank != $rank)"
        export_with "UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = utcEpochNs + $rank * 2000000000"
        sqlite3 t.sqlite "SELECT 'DELETE FROM ' || t.name || ' WHERE ' || c.name || ' >> 24 = $other;'
            FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name LIKE 'global_id' AND t.name != 'MPI_RANKS'" >delete.sql
        sqlite3 t.sqlite <delete.sql
        mv t.sqlite $rank.sqlite
    done
    tmerge -q 1.sqlite 0.sqlite -o out/t.otf2
    satisfies_scalasca out/t.otf2
    tfilter -q --ranks 1 out/t.otf2 >one.txt
    grep -P '^#location_group.*name=GPU 1\t' one.txt
    [ "$(grep -v '^#' one.txt | cut -c 1-5 | uniq)" = 2.000 ]
}

@test "what does not nest gets a location of its own, and odd times are kept" {
    export_with 'INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT 2000, 3000, 0, 7, 0, globalPid, 3, 1
                     FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE deviceId = 0' \
        "INSERT INTO NVTX_EVENTS SELECT column1, column2, column3, column4, globalTid
             FROM MPI_RANKS, (VALUES (19000, 21000, 59, 'crosses'), (-500, 1050, 60, 'free'),
                 (5000, NULL, 34, 'mark'), (22000, NULL, 59, 'open'), (23000, 24000, 59, 'last'),
                 (1, NULL, 70, 'other')) WHERE rank = 0"
    tconv t.sqlite out/t.otf2 2>err
    grep -F 'lost 1 NVTX events' err
    tcheck --strict out/t.otf2
    sums_in_otf2 out/t.otf2 >sums
    for line in 'crosses|1|2000' 'free|1|1550' 'mark|1|0' 'open|1|2000' 'step(float *)|3|16000'; do
        grep -Fx "$line" sums
    done
    tconv -q t.sqlite t.txt
    grep -F 'date=1699999999999999500' t.txt
    grep -P 'name=main thread \(overlap 1\)\ttype=cpu_thread' t.txt
    grep -P 'name=ranges of thread 200\t' t.txt
    grep -P 'name=stream 7 \(overlap 1\)\ttype=accelerator_stream\tgroup=GPU 0' t.txt
}

@test "any number of calls may cross each other" {
    export_with 'DELETE FROM OSRT_API' \
        'INSERT INTO OSRT_API SELECT value, value + 5000, 27, 1, 10 FROM generate_series(1, 12000)'
    tconv t.sqlite t.trk
    tcheck --strict t.trk
    [ "$(tconv t.trk | grep -c '^#location.*(overlap')" -eq 4999 ]
}

@test "events, graphs and libraries are read, and other tables are counted" {
    export_with 'UPDATE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION SET syncType = 1, eventId = 44' \
        'CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT AS SELECT deviceId, streamId, correlationId,
             globalPid, 44 AS eventId FROM CUPTI_ACTIVITY_KIND_KERNEL' \
        'ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME TO CUPTI_ACTIVITY_KIND_GRAPH_TRACE' \
        'ALTER TABLE OSRT_API RENAME TO CUBLAS_EVENTS' \
        'CREATE TABLE SCHED_EVENTS AS SELECT 5 AS start FROM MPI_RANKS'
    tconv t.sqlite t.txt 2>err
    [ "$(cat err)" = 'tconv: lost 2 rows of the table SCHED_EVENTS' ]
    grep -P '\t0\tenter\tregion=cudaLaunchKernel\t.*STREAM_REF=1\t@CUDA_EVENT_REF=44$' t.txt
    grep -P 'region=cudaStreamSynchronize\t@correlation=2\t@CUDA_EVENT_REF=44$' t.txt
    grep -P 'name=CUDA graph\trole=kernel' t.txt
    grep -P 'name=write\trole=wrapper\tparadigm=cuda' t.txt
}

@test "a pipe, a compressed file, an odd name and little memory give the same, and leave no file" {
    export_with 'PRAGMA journal_mode = WAL' >/dev/null
    mkdir in tmp
    tconv t.sqlite >want
    cp t.sqlite 'in/file:a?b#%41 c'
    gzip -k t.sqlite
    (cd in && tconv 'file:a?b#%41 c') | cmp want -
    TMPDIR=tmp tconv <t.sqlite | cmp want -
    gzip -dc t.sqlite.gz | TMPDIR=tmp tconv | cmp want -
    TMPDIR=tmp tconv --memory 1M -j3 t.sqlite.gz | cmp want -
    [ "$(find in tmp -mindepth 1 | wc -l)" -eq 1 ]
}

@test "bad input is refused with its place, and salvage keeps the rest" {
    sqlite3 other.db 'CREATE TABLE rocpd_metadata (tag)'
    fails_with 'other.db: this database has no table StringIds' tconv other.db
    fails_with 'byte 0: this is no SQLite file' tconv -f nsys "$DATA/nsys/two-ranks.sql"
    export_with "UPDATE OSRT_API SET start = 'soon' WHERE rowid = 2"
    fails_with 't.sqlite: table OSRT_API, row 2: its start is no integer' tconv t.sqlite
    [ "$(tconv -q --salvage t.sqlite | grep -c 'enter.region=write')" -eq 1 ]
    export_with 'DELETE FROM StringIds WHERE id = 3'
    fails_with 'KERNEL, row 1: its name is not in the table StringIds' tconv t.sqlite
    tconv -q --salvage t.sqlite | grep -F '<missing name>'
}

@test "the limits hold, and a view is not run" {
    export_with "UPDATE NVTX_EVENTS SET text = printf('%.*c', 17000000, 'x') WHERE rowid = 1"
    fails_with 'table NVTX_EVENTS: string or blob too big' tconv t.sqlite
    export_with 'DROP TABLE OSRT_API' 'CREATE VIEW OSRT_API AS WITH RECURSIVE
        n(start) AS (SELECT 1 UNION ALL SELECT start FROM n) SELECT start FROM n WHERE start = 2'
    tconv t.sqlite >t.txt
    run -1 grep write t.txt
}

@test "every cut is an error, and salvage gives a sound trace or none" {
    export_with
    size=$(wc -c <t.sqlite) salvaged=0
    for length in 16 99 $(seq 512 1237 "$size") $((size - 1)); do
        head -c "$length" t.sqlite >cut.sqlite
        fails_with "cut.sqlite: byte $length: the file ends" tconv cut.sqlite
        run tconv -q --force --salvage cut.sqlite out.trk
        [ "$status" -eq 2 ] || { [ "$status" -eq 0 ] && tcheck out.trk && salvaged=$((salvaged + 1)); }
    done
    [ "$salvaged" -gt 0 ]
}
