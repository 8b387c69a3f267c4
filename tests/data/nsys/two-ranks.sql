-- A made-up export of Nsight Systems: two ranks, each with a GPU. Only the columns that are read
-- are here. The processes are 100 and 200, and their main threads have the same numbers.
PRAGMA page_size = 512;
BEGIN;
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'cudaStreamSynchronize_v3020'),
    (3, 'step(float *)'), (4, 'cuMemcpyDtoH_v2'), (5, 'MPI_Isend'), (6, 'MPI_Irecv'),
    (7, 'MPI_Waitall'), (8, 'MPI_Bcast'), (9, 'MPI_Sendrecv'), (10, 'write'), (11, 'main thread'),
    (12, 'TOKEN=secret');
CREATE TABLE TARGET_INFO_SYSTEM_ENV (name TEXT, value TEXT);
INSERT INTO TARGET_INFO_SYSTEM_ENV VALUES ('DeviceEnvironment', 'TOKEN=secret'), ('Hostname', 'n1');
CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs INTEGER);
INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1700000000000000000);

CREATE TEMP TABLE ranks AS SELECT 0 AS rank, 1 << 48 | 200 << 24 AS pid, 1 << 48 | 200 << 24 | 200 AS tid
    UNION SELECT 1, 1 << 48 | 100 << 24, 1 << 48 | 100 << 24 | 100;
CREATE TABLE MPI_RANKS AS SELECT tid AS globalTid, rank FROM ranks;
CREATE TABLE ThreadNames AS SELECT 11 AS nameId, tid AS globalTid FROM ranks;

CREATE TABLE NVTX_EVENTS AS
    SELECT 1000 AS start, 20000 AS end, 59 AS eventType, 'solve' AS text, tid AS globalTid FROM ranks;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS
    SELECT column1 AS start, column2 AS end, column3 AS eventClass, tid AS globalTid,
           column4 AS correlationId, column5 AS nameId
    FROM ranks, (VALUES (1000, 1100, 0, 1, 1), (990, 1110, 67, 1, 1), (1200, 9100, 0, 2, 2),
                        (9200, 9900, 1, 3, 4));
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS
    SELECT 1500 AS start, 9000 AS end, rank AS deviceId, 7 AS streamId, 1 AS correlationId,
           pid AS globalPid, 3 AS demangledName, 64 AS gridX FROM ranks;
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY AS
    SELECT 9300 AS start, 9800 AS end, rank AS deviceId, 7 AS streamId, 3 AS correlationId,
           pid AS globalPid, 4096 AS bytes, 2 AS copyKind FROM ranks;
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION AS
    SELECT 1210 AS start, 9090 AS end, rank AS deviceId, 7 AS streamId, 2 AS correlationId,
           pid AS globalPid, 3 AS syncType, 4294967295 AS eventId FROM ranks;
CREATE TABLE OSRT_API AS
    SELECT 15000 AS start, 15500 AS end, 27 AS eventClass, tid AS globalTid, 10 AS nameId FROM ranks;

CREATE TABLE MPI_P2P_EVENTS AS
    SELECT column1 AS start, column2 AS end, tid AS globalTid, column3 AS textId,
           5000 + rank AS commHandle, column4 AS tag, 1 - rank AS remoteRank, 4096 AS size,
           column5 AS requestHandle
    FROM ranks, (VALUES (10000, 10100, 6, 1, 71), (10100, 10200, 5, 1, 72),
                        (12000, 13000, 9, 2, NULL), (12000, 13000, 9, 2, NULL));
CREATE TABLE MPI_START_WAIT_EVENTS AS
    SELECT 10200 AS start, 11000 AS end, tid AS globalTid, 7 AS textId, column1 AS requestHandle
    FROM ranks, (VALUES (71), (72));
CREATE TABLE MPI_COLLECTIVES_EVENTS AS
    SELECT 13000 AS start, 14000 AS end, tid AS globalTid, 8 AS textId, 5000 + rank AS commHandle,
           1 AS rootRank, 8 * rank AS size, 8 AS recvSize FROM ranks;
COMMIT;
