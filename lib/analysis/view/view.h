/* What a display asks of a trace, at a cost that follows its pixels and not the events.
 *
 * Times are ticks since the trace's start, and a window runs from `from` up to but without `to`.
 * Locations and processes are indices, not ids or ranks. Calls are those of lib/calls/stack.h, so
 * calling contexts, tasks and broken nesting need no care. A call's time that falls is raised to
 * the one before it, and calls that are still open end with their location's last event.
 *
 * One thread uses a view at a time. A query fails only if a file cannot be read or memory runs out,
 * and the view stays usable. It replaces the content of a vector, which starts zeroed and is the
 * caller's to free. */
#ifndef TRK_ANALYSIS_VIEW_VIEW_H
#define TRK_ANALYSIS_VIEW_VIEW_H

#include "lib/pipeline/pipeline.h"

typedef struct trk_view trk_view;

/* The values of one member of a metric on one location. Each holds up to the next one or the
 * location's end, or back to the one before if the member's mode says so. */
typedef struct {
    uint32_t location;
    uint32_t metric;   /* a reference, as in an event */
    uint32_t position; /* among the metric's values */
    uint32_t member;   /* in TRK_METRIC_MEMBERS, which has its name and unit */
    bool is_rate;      /* it accumulates, so the values are its growth in a second */
} trk_view_counter;

/* All of this lives as long as the view. */
typedef struct {
    const trk_defs *defs;
    uint64_t length; /* 1 more than the time of the last event, so at least 1 */
    /* Of the whole trace. A "region" below is the number of a row in it, so those of one name are
     * one; the row's own `region` leads to the definition, or is TRK_NONE. */
    const trk_profile *profile;
    const uint64_t *events;           /* by location */
    uint64_t messages;                /* that have both ends */
    const trk_view_counter *counters; /* by location, metric and position */
    size_t counter_count;
} trk_view_facts;

/* Whether the input has the index that a view needs. If not, write it to a file that has. */
bool trk_view_possible(const trk_pipeline *pipeline);

/* Reads the trace once, on all threads, and keeps its summaries in a scratch file. That is a pass
 * for the progress display. The pipeline has no stages, and has to outlive the view. */
trk_status trk_view_open(trk_pipeline *pipeline, trk_view **out, trk_error *err);

/* view may be NULL. */
void trk_view_close(trk_view *view);

const trk_view_facts *trk_view_about(const trk_view *view);

/* Bin i, from 0, is the ticks from (first + i) << level up to (first + i + 1) << level. */
typedef struct {
    uint64_t first;
    uint32_t count;
    unsigned level;
} trk_bins;

#define TRK_VIEW_LONGEST ((uint64_t)1 << 62) /* later times count as this one */

/* The finest bins of which at most `most`, which counts as 2 if it is less, cover a window. They
 * are more than about half as many, unless a bin is one tick. An empty window has none. Queries
 * take only bins that come from here. */
trk_bins trk_view_bins(uint64_t from, uint64_t to, uint32_t most);

typedef struct {
    /* The region that is innermost for the most ticks of the bin, and of equals the lowest.
     * TRK_NONE only if no call runs at all, so that a rare kernel still shows. */
    uint32_t region;
    uint8_t busy; /* the share of the bin in which any call runs, in 255ths, rounded up */
} trk_view_cell;

/* Fills `count` rows of bins.count cells, one for each of these locations. They may be any, in any
 * order, such as every 64th. */
trk_status trk_view_timeline(trk_view *view, trk_bins bins, const uint32_t *locations, size_t count,
                             trk_view_cell *cells, trk_error *err);

typedef struct {
    uint64_t calls;                /* that start in the window */
    trk_u128 inclusive, exclusive; /* ticks within it, as in lib/calls/profiler.h */
} trk_view_cost;

/* The exact profile of a window, over all locations. Fills a cost for each region. */
trk_status trk_view_profile(trk_view *view, uint64_t from, uint64_t to, trk_view_cost *costs,
                            trk_error *err);

typedef struct {
    uint32_t region;
    uint64_t start, end;
} trk_view_call;

typedef TRK_VEC(trk_view_call) trk_view_calls;

/* The calls of the task that runs on a location after all events up to and at this time, outermost
 * first. */
trk_status trk_view_stack(trk_view *view, uint32_t location, uint64_t time, trk_view_calls *calls,
                          trk_error *err);

typedef struct {
    uint64_t sent, received; /* with skewed clocks, received may be the earlier */
    uint64_t bytes;
    uint32_t sender, receiver; /* locations */
    uint32_t comm, tag;        /* comm is a reference, as in an event */
} trk_view_message;

typedef TRK_VEC(trk_view_message) trk_view_messages;

/* The messages that are under way at some time of a window and have an end on a location for which
 * `shown` is set, or on any if that is NULL. They come in order of trk_view_lot. If there are more
 * than `most`, they are the first so many: an even sample, which stays put while the window moves.
 * *total is their number before that, and an estimate if it is above `most`. */
trk_status trk_view_arrows(trk_view *view, uint64_t from, uint64_t to, const bool *shown,
                           size_t most, trk_view_messages *messages, uint64_t *total,
                           trk_error *err);

static inline uint64_t trk_view_lot(const trk_view_message *m)
{
    uint64_t ends = trk_hash_u64((uint64_t)m->sender << 32 | m->receiver);

    return trk_hash_u64(trk_hash_u64(trk_hash_u64(ends + m->sent) + m->received) + m->tag);
}

typedef struct {
    uint64_t messages, bytes;
} trk_view_traffic;

/* The exact communication matrix of the messages that are sent in a window and have both ends.
 * group_of gives each process a group below `groups`, or TRK_NONE to leave it out. Fills
 * matrix[sender's group * groups + receiver's group]. */
trk_status trk_view_matrix(trk_view *view, uint64_t from, uint64_t to, const uint32_t *group_of,
                           uint32_t groups, trk_view_traffic *matrix, trk_error *err);

/* Of the values that hold for at least a tick of a bin; the mean is by time. All are NaN if there
 * is none, and otherwise finite. The member's base and exponent are applied. */
typedef struct {
    float least, mean, greatest;
} trk_view_range;

/* Fills bins.count ranges for the counter with this number. The first query for a location reads
 * the blocks of that location, and keeps the values of all its counters. */
trk_status trk_view_track(trk_view *view, trk_bins bins, size_t counter, trk_view_range *ranges,
                          trk_error *err);

#endif
