/* What has to happen before what. A send precedes its receive, and no process leaves a collective
 * before those that it gets data from have entered it. */
#ifndef TRK_CLOCKS_CAUSALITY_H
#define TRK_CLOCKS_CAUSALITY_H

#include "lib/clocks/drift.h"
#include "lib/io/spill.h"
#include "lib/pipeline/pipeline.h"

/* The bits of a point's role. A point without any has no partner. */
enum { TRK_CAUSE = 1, TRK_EFFECT = 2, TRK_OF_COLLECTIVE = 4 };

/* An event that sends or receives, or that begins or ends a collective. */
typedef struct {
    int64_t time;     /* since the trace's first event */
    int64_t shift;    /* what the logical clock adds */
    uint64_t partner; /* the point at the other end of its message, or its collective */
    uint32_t process; /* of that point, or of a cause of that collective */
    uint8_t role;
    bool awaited;  /* the replay of its receiver waits for it */
    bool circular; /* it is an effect that leads to its own cause */
} trk_causal_point;

/* All its causes precede all its effects. */
typedef struct {
    int64_t last_cause, first_effect;
    uint32_t causes, passed; /* how many it has, and how many the replay has come to */
    uint32_t waiter;         /* the first process that waits for the others, plus 1 */
} trk_causal_collective;

/* Effects that precede a cause. */
typedef struct {
    uint64_t messages, calls;
} trk_violations;

typedef struct {
    uint64_t first_point, end_point; /* its points are in time order */
    int64_t first, last;             /* of its events; both are -1 without any */
} trk_causal_process;

/* Failures show in the spills. */
typedef struct {
    uint64_t zero; /* the timestamp of the trace's first event */
    uint32_t process_count;
    trk_causal_process *processes;
    trk_spill spills[2];
    trk_spill_array points, collectives;
    uint64_t collective_count;
    trk_violations violations;
    trk_drift drift; /* has had all messages and collectives */
} trk_causality;

/* Surveys the pipeline. c starts zeroed and must not move. Free it whatever the result. In a
 * cluster, only the root rank gets the points and the violations. */
trk_status trk_causality_find(trk_causality *c, trk_pipeline *pipeline, trk_error *err);

trk_status trk_causality_check(const trk_causality *c, trk_error *err);

void trk_causality_free(trk_causality *c);

static inline trk_causal_point *trk_causal_point_at(trk_causality *c, uint64_t index)
{
    return trk_spill_at(&c->points, index);
}

static inline trk_causal_collective *trk_causal_collective_at(trk_causality *c, uint64_t index)
{
    return trk_spill_at(&c->collectives, index);
}

#endif
