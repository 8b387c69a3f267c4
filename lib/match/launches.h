/* Pairs the calls that launch kernels and copies with that work on the streams of a GPU.
 *
 * In a trace with correlation ids, those decide. Score-P writes none, but a stream does its work in
 * the order of the launches, so the n-th kernel goes with the n-th launch, and the n-th copy with
 * the n-th call that copies. Launches that name no stream are in one order for their process. A
 * launch that still has no work when a synchronisation of its stream returns is given up.
 *
 * Each process has to be in time order. */
#ifndef TRK_MATCH_LAUNCHES_H
#define TRK_MATCH_LAUNCHES_H

#include "lib/base/map.h"
#include "lib/io/spill.h"
#include "lib/match/gpu_tables.h"

/* A launch, or a piece of work. */
typedef struct {
    uint64_t time, leave; /* a launch's `leave` is UINT64_MAX until it has returned */
    uint64_t user;        /* what the caller gave with its first event */
    uint32_t location;
} trk_launch_end;

typedef enum {
    TRK_GPU_NO_STEP,
    TRK_GPU_CALL_BEGINS, /* of any trk_gpu_call but TRK_CALL_OTHER */
    TRK_GPU_CALL_ENDS,
    TRK_GPU_WORK_BEGINS,
    TRK_GPU_WORK_ENDS
} trk_gpu_step_kind;

/* What an event does. */
typedef struct {
    trk_gpu_step_kind kind;
    trk_gpu_meaning meaning;
    /* At the end of a call: the stream that it names, or that of the event that it names. Otherwise
     * TRK_NONE. */
    uint32_t stream;
    bool busy;  /* after a step of work, its stream has work under way */
    bool pairs; /* the event begins a launch or work that could have a partner */
    /* It has completed a pair. That is at the launch only if the clocks put the work before it. */
    bool paired;
    trk_launch_end launch, work;
} trk_gpu_step;

typedef struct {
    const trk_gpu_tables *tables;
    trk_spill *spill;
    trk_map index_of; /* by location: its position in `locations`, from 1 */
    TRK_VEC(struct trk_launch_location) locations;
    trk_pool waiting;      /* launches without work, and work without a launch */
    trk_spill_map by_name; /* those by correlation id, and the streams by event */
} trk_launches;

/* Failures show in `spill`. */
trk_launches trk_launches_new(const trk_gpu_tables *tables, trk_spill *spill);

/* It also takes a zeroed one. */
void trk_launches_free(trk_launches *launches);

/* Whether an event of a trace with streams may be a step. The others need not be taken. */
static inline bool trk_concerns_gpu(const trk_gpu_tables *tables, const trk_batch *batch,
                                    const trk_event *ev)
{
    return tables->device_of[trk_location(ev)] != TRK_NONE ||
           (trk_is_call(trk_kind(ev)) && trk_gpu_meaning_of(tables, trk_region(batch, ev)).call);
}

void trk_launches_take(trk_launches *launches, const trk_batch *batch, const trk_event *ev,
                       uint64_t user, trk_gpu_step *step);

#endif
