/* The steps that find the causes of the waits, and the critical path. They run in this order. */
#ifndef TRK_ANALYSIS_WAITS_CAUSES_H
#define TRK_ANALYSIS_WAITS_CAUSES_H

#include "lib/analysis/waits/points.h"

/* The time of a location from one synchronisation point up to another. */
typedef struct {
    uint64_t first, end; /* the indices of the points inside */
    uint64_t from, to;
    uint64_t waits; /* the ticks that it spends waiting */
} trk_interval;

static inline uint64_t trk_ticks_inside(uint64_t at, uint64_t ticks, const trk_interval *in)
{
    return trk_excess(TRK_MIN(at + ticks, in->to), TRK_MAX(at, in->from));
}

/* What a point means for the critical path, which is followed backwards. */
typedef enum {
    TRK_PATH_STAYS,
    TRK_PATH_LEAVES_AT_WAIT,
    TRK_PATH_LEAVES_AT_FORK,
    TRK_PATH_ENDS
} trk_path_switch;

/* A wait, or another point at which the critical path changes location or ends. It has only what
 * the sweep needs. The first three words are its key, which sorts the latest first. */
typedef struct {
    uint64_t before_end; /* UINT64_MAX less the time of its cause */
    uint64_t location, index;
    uint64_t at, wait;
    uint32_t path, cause;
    uint32_t property, path_switch; /* a trk_path_switch */

    /* Only a wait has the following. */
    uint64_t number; /* among those that its cause explains */
    uint64_t total;  /* the ticks of the cause's delay and of its waits */
    trk_interval interval;
} trk_timed_wait;

enum { TRK_TIMED_KEY_WORDS = 3 };

/* Costs in ticks, by the kind of wait at the end of their chain. */
typedef struct {
    double ticks[TRK_DELAY_COUNT];
} trk_costs;

/* delays.c */

void trk_divide_time(trk_search *search);
void trk_charge_serial_time(trk_search *search);

/* For a location: sends each of its waits to the cause, with what the location did before it. */
trk_task_fn trk_profile_waiters;

/* For a location: finds its delay behind each wait that it causes. */
trk_task_fn trk_explain_waits;

/* What a wait costs by itself. */
double trk_own_cost(const trk_waits *w, const trk_timed_wait *wait);

/* For the sweep: sends the cause of a wait the costs that later waits have passed to this one.
 * `circular` is the part that cannot be passed on because the waits form a circle, or NULL. */
void trk_send_costs(trk_workspace *ws, const trk_timed_wait *wait, const trk_costs *passed,
                    const trk_costs *circular);

/* For a location: spreads the costs of each wait that it causes over its delay. */
trk_task_fn trk_charge_delays;

/* sweep.c */

/* One task: takes the waits from the last to the first, passes their costs on, and follows the
 * critical path. The ranks of a cluster each have some of the slabs, and take turns. */
trk_task_fn trk_sweep_backwards;

/* The waits whose causes come at one time, by location. */
typedef struct {
    TRK_VEC(trk_timed_wait) waits;
    uint32_t *first_of; /* by location: the position of its first, or TRK_NONE */
} trk_simultaneous;

/* critical_path.c */

typedef struct {
    trk_workspace *ws;
    uint32_t location; /* TRK_NONE once the path has ended */
    uint64_t time, segments;
    struct trk_path_location *locations;
} trk_critical_walk;

void trk_critical_walk_begin(trk_critical_walk *walk, trk_workspace *ws);
void trk_critical_walk_step(trk_critical_walk *walk, const trk_simultaneous *group);
void trk_critical_walk_end(trk_critical_walk *walk);

/* For trk_relay: hands the walk over to the next rank, or takes it over. */
void trk_critical_walk_transfer(trk_critical_walk *walk, trk_reduce_buffer *buffer);

/* One task, on the root rank: appends the segments that the other ranks have found. */
trk_task_fn trk_collect_segments;

/* For a location: adds up its segments of the critical path. */
trk_task_fn trk_charge_critical_path;

/* How much longer each call path is on the critical path than on the average location. */
void trk_add_critical_imbalance(trk_waits *w);

#endif
