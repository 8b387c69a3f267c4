/* What an index keeps of a trace that it takes a slab at a time, so that a window or a profile
 * need not read the rest: the state of every location after each slab, the events that belong
 * together across slabs (lib/match/crossing.h), and the profile. */
#ifndef TRK_STREAM_CHECKPOINTS_H
#define TRK_STREAM_CHECKPOINTS_H

#include "lib/calls/profiler.h"
#include "lib/match/crossing.h"

/* A slab is taken in rounds of so many events, which stay in the cache with their operations. */
enum { TRK_CHECKPOINT_ROUND = 65536 };

/* Some whole processes, which one thread follows at a time. */
typedef struct {
    trk_profiler profiler;
    trk_u32_vec positions; /* of its events in the current round */
    trk_excerpt crossing;  /* of samples */
    char padding[64];      /* so that no two threads write to one cache line */
} trk_checkpoint_part;

typedef struct {
    /* The first four members describe the last slab. */

    /* The events that belong together with one in another slab. Two consecutive samples of a metric
     * count as such, because a window that starts between them needs both. A metric's last sample
     * spans to the end of the trace. */
    trk_excerpt crossing;
    /* Events that, in order of their numbers, bring about the call stacks and the values of the
     * synchronous metrics after the slab. has_state is false while a task is under way. */
    trk_excerpt state;
    bool has_state;
    /* If `keeps_arguments`: the enters of the state that have any, by location and number. */
    trk_excerpt enters;

    trk_profile profile; /* after the end */
    /* After the end: times never fell and no crossing event is missing, so windows may rely on the
     * rest. */
    bool complete;

    const trk_defs *defs;
    trk_excerpt *samples; /* by location: the last ones, each with its slab as first_slab */
    bool keeps_arguments; /* of the open calls; see lib/model/timeline.h */
    trk_excerpt earlier_enters;
    trk_checkpoint_part parts[TRK_MOST_MATCH_PARTS];
    unsigned part_count;
    uint32_t *part_of, *slot_of; /* by location; the slot is that in the part's profiler */
    trk_batch round;             /* a view of the events that are being added */
    bool within_slab;
    trk_crossing *finder;
    uint64_t events, slabs, now;
} trk_checkpoints;

/* It must not move afterwards. `memory` is for the events whose partners are yet to come. Call
 * trk_checkpoints_free whatever the result. */
trk_status trk_checkpoints_init(trk_checkpoints *c, const trk_defs *defs, size_t memory,
                                trk_error *err);

/* Takes the next events of the whole trace, in time order. A slab may come in several batches, of
 * which all but the last hold whole rounds. The results are the same as for one batch. */
trk_status trk_checkpoints_add(trk_checkpoints *c, const trk_batch *batch, trk_error *err);
trk_status trk_checkpoints_end_slab(trk_checkpoints *c, trk_error *err);

/* Adds a last slab without events, whose crossing events are those of the groups that never
 * closed, and completes the profile. */
trk_status trk_checkpoints_finish(trk_checkpoints *c, trk_error *err);

static inline const trk_profiled_location *trk_checkpoint_location(const trk_checkpoints *c,
                                                                   uint32_t location)
{
    return &c->parts[c->part_of[location]].profiler.locations[c->slot_of[location]];
}

void trk_checkpoints_free(trk_checkpoints *c);

/* Adds events that rebuild the running task's frames, each with its frame's TRK_FRAME_NUMBER. */
void trk_excerpt_add_frames(trk_excerpt *state, uint32_t location, const trk_stack *stack);

#endif
