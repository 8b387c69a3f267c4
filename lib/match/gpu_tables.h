/* What the definitions say about the GPUs of a trace; see lib/model/gpu.h. All lanes may share
 * these tables. Locations are indices. */
#ifndef TRK_MATCH_GPU_TABLES_H
#define TRK_MATCH_GPU_TABLES_H

#include "lib/model/batch.h"
#include "lib/model/gpu.h"
#include "lib/model/ranks.h"

/* What a region is on a thread. */
typedef enum {
    TRK_CALL_OTHER,
    TRK_CALL_LAUNCHES,
    TRK_CALL_LAUNCHES_GRAPH, /* with any amount of work, on any streams */
    TRK_CALL_SETS_MEMORY,
    TRK_CALL_COPIES,
    TRK_CALL_RECORDS_EVENT,
    TRK_CALL_WAITS,
    TRK_CALL_WAITS_FOR_DEVICE,
    TRK_CALL_FREES /* which waits for the device as a rule */
} trk_gpu_call;

/* What a region is on a stream. */
typedef enum {
    TRK_WORK_NONE,
    TRK_WORK_COMPUTES,
    TRK_WORK_COMMUNICATES,
    TRK_WORK_COPIES,
    TRK_WORK_COUNT
} trk_gpu_work;

typedef struct {
    uint8_t call, work;
    bool blocks; /* a call that returns only when the work that it is about is done */
} trk_gpu_meaning;

/* An attribute of a launch or of work whose partner a cut has removed. The others then still pair
 * by their order. */
#define TRK_UNPAIRED_ATTRIBUTE "tracekit::unpaired"

typedef struct {
    const trk_defs *defs;
    bool has_streams; /* without any, there are no tables */
    bool by_order;    /* the trace has no correlation ids */
    trk_gpu_meaning *regions;
    uint8_t *attributes;    /* a trk_gpu_attribute for each */
    uint32_t unpaired;      /* that attribute, or TRK_NONE */
    uint32_t *device_of;    /* by location: the first stream of its device; TRK_NONE for a thread */
    uint32_t *first_stream; /* by process, or TRK_NONE */
    uint32_t *next_stream;  /* by location: that of the same process, or TRK_NONE */
} trk_gpu_tables;

/* The tables live in the arena. False if memory runs out. */
bool trk_gpu_tables_init(trk_gpu_tables *tables, const trk_defs *defs, trk_arena *arena);

static inline bool trk_is_stream(const trk_gpu_tables *tables, uint32_t location)
{
    return tables->has_streams && tables->device_of[location] != TRK_NONE;
}

/* The first stream of a location's process, or TRK_NONE. */
static inline uint32_t trk_first_stream(const trk_gpu_tables *tables, uint32_t location)
{
    return tables->first_stream[tables->defs->ranks->process_of[location]];
}

static inline trk_gpu_meaning trk_gpu_meaning_of(const trk_gpu_tables *tables, uint32_t region)
{
    return region < trk_defs_count(tables->defs, TRK_REGIONS) ? tables->regions[region]
                                                              : (trk_gpu_meaning){ 0 };
}

#endif
