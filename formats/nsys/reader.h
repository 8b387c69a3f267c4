/* The reader turns the rows of all tables into records, and sorts them by track and time. It lays
 * each track out twice: first to count the locations that its calls need to nest, and then for the
 * events. */
#ifndef TRK_NSYS_READER_H
#define TRK_NSYS_READER_H

#include "formats/nsys/database.h"
#include "lib/io/spill.h"
#include "lib/model/gpu.h"
#include "lib/order/sort.h"

/* Records have a track for a location, also in an attribute. Their times are nanoseconds plus
 * NSYS_TIME_ZERO, since a call may start before the recording does. */
#define NSYS_TIME_ZERO ((uint64_t)1 << 63)

/* The kinds of record. */
#define NSYS_CALL TRK_EV_COUNT
#define NSYS_MPI ((trk_event_kind)(TRK_EV_COUNT + 1))
enum { NSYS_CALL_END, NSYS_CALL_REGION }; /* a range without an end has UINT64_MAX */

/* What happens inside a call of MPI. The first word says whether it is at the end of a call that
 * takes time. The fields of the event follow, without its request. */
enum { NSYS_MPI_AT_END, NSYS_MPI_KIND, NSYS_MPI_HANDLE, NSYS_MPI_FIELDS };

/* The kind for the end of whichever request has the handle. */
#define NSYS_COMPLETION TRK_EV_COUNT

/* A range that NVTX started and ended need not nest with the calls of its thread. */
typedef enum { NSYS_THREAD, NSYS_RANGES, NSYS_STREAM } nsys_track_kind;

typedef struct {
    uint64_t process;          /* a globalPid without its low bits */
    uint64_t kind, device, id; /* of a thread or a stream */
} nsys_track_key;

typedef struct {
    nsys_track_key key;
    const char *name;          /* or NULL */
    uint32_t levels, location; /* the locations that it needs, and the first of them */
    uint64_t last_call[3];     /* of MPI, which has a row for each of its requests */
} nsys_track;

typedef struct {
    const char *name; /* or NULL */
    uint32_t rank;    /* or TRK_NONE */
    uint32_t master;  /* the track that calls MPI, or TRK_NONE */
    bool has_comm;
    int64_t comm;
} nsys_process;

/* What the GPU's tables say about a call. */
typedef struct {
    nsys_track_key stream; /* with another kind if there is none */
    uint64_t event;        /* or UINT64_MAX */
} nsys_subject;

typedef struct {
    trk_input input;
    const char *file;
    nsys_database *db;
    trk_builder build;
    trk_sorter records;
    uint64_t first, last; /* of all times */
    uint64_t base;        /* the time of tick 0 */
    int64_t epoch;        /* the date of NSYS_TIME_ZERO, or 0 */
    const char *host;     /* or NULL */

    trk_intern track_keys, process_keys;
    TRK_VEC(nsys_track) tracks;
    TRK_VEC(nsys_process) processes;
    trk_arena names;

    trk_intern region_keys, attribute_names; /* the number of each is that of its definition */
    trk_map regions;                         /* by the id of a string and a kind of region */
    trk_buf text;                            /* scratch */

    trk_spill spill;
    trk_spill_map subject_of; /* by process and correlation */
    trk_pool subjects;

    trk_map mpi_domains;   /* of NVTX, by process and id */
    uint64_t mpi_rows;     /* that name a peer or a communicator */
    uint64_t highest_peer; /* that they name */
    bool mpi_unclear;      /* the rows do not tell the partners of every call */
    uint64_t backward, unknown_nvtx;
} nsys_reader;

enum { NSYS_ID_BITS = 24, NSYS_ID_MASK = (1 << NSYS_ID_BITS) - 1 };

#define trk_nsys_fail(r, row, err, cause)                                                   \
    trk_fail(err, TRK_E_CORRUPT, "%s: table %s, row %llu: " cause, (r)->file, (row)->table, \
             (unsigned long long)(row)->number)

/* tracks.c */
nsys_track_key trk_nsys_thread_key(int64_t global_tid);
trk_status trk_nsys_find_track(nsys_reader *r, nsys_track_key key, uint32_t *track, trk_error *err);
/* These two give NULL for one without events. */
nsys_track *trk_nsys_track(const nsys_reader *r, nsys_track_key key);
nsys_process *trk_nsys_process(const nsys_reader *r, uint64_t process);
/* Reads the names and ranks of what has events, the host and the date. */
trk_status trk_nsys_read_names(nsys_reader *r, trk_error *err);
/* Also gives r->mpi_unclear its final value. */
trk_status trk_nsys_define_locations(nsys_reader *r, trk_error *err);

/* tables.c */
trk_status trk_nsys_read_events(nsys_reader *r, trk_error *err);

/* mpi.c. The columns of each MPI table. */
enum { NSYS_PEER, NSYS_TAG, NSYS_SIZE, NSYS_RECEIVED, NSYS_ROOT, NSYS_COMM, NSYS_REQUEST };

typedef struct {
    uint32_t track;
    uint64_t start, end;
    const char *name;
    bool repeated; /* the row before was of the same call */
    const int64_t *values;
    uint32_t present;
} nsys_mpi_row;

trk_status trk_nsys_add_mpi(nsys_reader *r, const nsys_mpi_row *row, trk_error *err);

/* layout.c */
trk_sort_tie trk_nsys_record_tie;
trk_status trk_nsys_count_levels(nsys_reader *r, trk_error *err);
trk_status trk_nsys_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                                trk_error *err);

#endif
