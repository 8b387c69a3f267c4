/* Reading either shape: a merged file is one stream, and a directory has one for each rank.
 * Each location group has locations, so its index is also that of its process and its stream. */
#ifndef TRK_EPILOG_READER_H
#define TRK_EPILOG_READER_H

#include "formats/epilog/conventions.h"
#include "formats/epilog/records.h"
#include "lib/model/link.h"
#include "lib/pipeline/pipeline.h"

/* The ids of the file have 32 bits, so what the reader makes up has ids from here on. Groups of
 * all participants have to come first, so the file's groups move up instead. */
#define ELG_FIRST_ADDED_ID ((uint64_t)1 << 32)
enum { ELG_MPI_WORLD, ELG_OPENMP_WORLD, ELG_WHOLE_WORLD, ELG_FIRST_GROUP };

/* The communicator of all locations, and that of each process's threads, by its position. */
#define ELG_WHOLE_COMM ELG_FIRST_ADDED_ID
#define ELG_TEAM_COMM(process) (ELG_FIRST_ADDED_ID + 1 + (process))

/* The kinds of id that events have. */
typedef enum {
    ELG_LOCATION_IDS,
    ELG_REGION_IDS,
    ELG_CALL_SITE_IDS,
    ELG_COMM_IDS,
    ELG_GROUP_IDS,
    ELG_WINDOW_IDS,
    ELG_ID_KINDS
} trk_elg_id_kind;

/* From a rank's ids to global ones. A zeroed map is the identity. */
typedef struct {
    const uint32_t *dense;
    const uint64_t *sparse; /* local << 32 | global, ascending */
    uint32_t count;
} trk_elg_id_map;

/* A file of events. */
typedef struct {
    trk_elg_id_map maps[ELG_ID_KINDS];
    double sync_time, offset, drift; /* of its clock */
    bool counted;                    /* the trace says how many events it has: */
    uint32_t events;                 /* so many, modulo 2^32 */
    bool has_section;                /* in epik.map */
    bool reported;                   /* its losses are in the ledger */
} trk_elg_part;

/* What a call of a region is besides a call. */
typedef enum { ELG_PLAIN, ELG_MPI_CALL, ELG_WINDOW_CALL, ELG_TEAM_CALL } trk_elg_call;

typedef struct {
    trk_input input;
    bool directory;
    char *path; /* of the merged file; or of the directory, ending in a slash unless it is empty */
    trk_elg_file main;     /* open only while it is being read, or if it is a pipe */
    uint64_t first_event;  /* its offset in a merged file */
    uint32_t declared;     /* what its NUM_EVENTS says, or 0 */
    bool needs_map;        /* epik.esd points into epik.map */
    bool local;            /* epik.map has id maps or clock offsets */
    bool skimming;         /* a pass wants only the messages, and the calls may be wrong */
    double origin;         /* the time of tick 0 */
    trk_elg_part *parts;   /* by stream */
    trk_intern map_values; /* most ranks have equal maps */

    trk_ids ids;
    uint32_t dense_ids[ELG_ID_KINDS]; /* below this, an id is its index */
    struct {
        uint8_t call; /* a trk_elg_call */
        uint8_t op;   /* of a collective exit */
    } * regions;
    uint32_t pausing, tracing; /* the regions for records that have none, or TRK_NONE */
    unsigned metric_count;
    uint8_t metric_types[ELG_MAX_METRICS];
    uint16_t event_sizes[ELG_TYPES];
} trk_elg_reader;

/* For trk_format.read. */
trk_status trk_elg_read(trk_context *ctx, const char *path, trk_source *source, bool directory,
                        trk_input **out, trk_error *err);

/* Reads the main file up to its events, and links and seals the definitions. */
trk_status trk_elg_read_definitions(trk_elg_reader *r, trk_error *err);

/* Fills in the parts of a directory from epik.map. */
trk_status trk_elg_read_map(trk_elg_reader *r, trk_error *err);

/* The global id, or ELG_NO_ID if the map lacks this one. */
uint32_t trk_elg_map_sparse(const trk_elg_id_map *map, uint32_t local);

static inline uint32_t trk_elg_map_id(const trk_elg_id_map *map, uint32_t local)
{
    if (map->dense)
        return local < map->count ? map->dense[local] : ELG_NO_ID;
    return map->sparse ? trk_elg_map_sparse(map, local) : local;
}

/* The order of operations is that of elg_merge, so both shapes of a trace give the same ticks. */
static inline double trk_elg_common_time(const trk_elg_part *part, double local)
{
    return local + part->drift * (local - part->sync_time) + part->offset;
}

/* Opens the file of a stream at its first event. Close its source whatever the result. */
trk_status trk_elg_open_part(trk_elg_reader *r, uint32_t index, size_t piece, trk_elg_file *file,
                             trk_error *err);

/* For trk_input_ops. */
uint64_t trk_elg_part_size(const trk_input *input, uint32_t index);
trk_status trk_elg_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err);

extern const trk_seeking trk_elg_seeking; /* of a directory */

/* A receive record has no length, so these append a stage that gives it that of its send. The first
 * is for a trace of one stream, and the second for a directory. */
trk_status trk_elg_add_lengths(trk_pipeline *pipeline, trk_error *err);
trk_status trk_elg_add_lengths_by_rank(trk_pipeline *pipeline, trk_elg_reader *r, trk_error *err);

/* The start of both stages. */
typedef struct {
    trk_stage stage;
    struct trk_elg_unmatched {
        uint64_t receives;
    } unmatched;
} trk_elg_lengths;

extern const trk_reduction trk_elg_unmatched_sum[];
trk_status trk_elg_note_unmatched(trk_stage *stage, trk_error *err);

#endif
