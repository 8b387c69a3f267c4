-- Adds launches and their kernels to tests/data/nsys/two-ranks.sql.
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME
    SELECT value * 10000, value * 10000 + 3000, 0, globalTid, value, 1
    FROM generate_series(10, 250009), MPI_RANKS;
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
    SELECT value * 10000 + 4000, value * 10000 + 12000, rank, 7, value, globalTid >> 24 << 24, 3, 64
    FROM generate_series(10, 250009), MPI_RANKS;
PRAGMA page_size = 4096;
VACUUM;
