/* What a display asks of a trace, at a cost that follows its pixels and not the events.
 *
 * Times are ticks since the trace's start, and a window runs from `from` up to but without `to`.
 * Locations and processes are indices, not ids or ranks. Calls are those of lib/calls/stack.h, so
 * calling contexts, tasks and broken nesting need no care. A call's time that falls is raised to
 * the one before it, and calls that are still open end with their location's last event.
 *
 * A query takes its locations as `shown`, a flag for each. What it finds for one location does not
 * depend on the others, so the answers for parts of them combine in any order: they add up, or join
 * into a list that is then sorted.
 *
 * In a cluster, each rank keeps the summaries of its own locations. All ranks call a function
 * together and get the whole answer, unless its comment says otherwise.
 *
 * One thread uses a view at a time. A query fails only if a file cannot be read or memory runs out,
 * and the view stays usable. It replaces the content of a vector, which starts zeroed and is the
 * caller's to free. */
#ifndef TRK_ANALYSIS_VIEW_VIEW_H
#define TRK_ANALYSIS_VIEW_VIEW_H

#include "lib/pipeline/pipeline.h"

typedef struct trk_view trk_view;
struct trk_waits;

/* The sorts of code that a picture tells apart. */
typedef enum {
    TRK_VIEW_APPLICATION,
    TRK_VIEW_KERNELS,
    TRK_VIEW_COMMUNICATION, /* MPI, PGAS, and the kernels of NCCL and RCCL */
    TRK_VIEW_THREADS,
    TRK_VIEW_GPU_CALLS, /* and copies */
    TRK_VIEW_IO,
    TRK_VIEW_MEASUREMENT,
    TRK_VIEW_CLASSES
} trk_view_class;

/* The samples of one member of a metric on one location. */
typedef struct {
    uint32_t location;
    uint32_t metric;   /* a reference, as in an event */
    uint32_t position; /* among the metric's values */
    uint32_t member;   /* in TRK_METRIC_MEMBERS, which has its name and unit */
    bool accumulates;  /* it is a running total or amounts, and so has a rate too */
} trk_view_counter;

/* All of this lives as long as the view. */
typedef struct {
    const trk_defs *defs;
    uint64_t length; /* 1 more than the time of the last event, so at least 1 */
    /* Of the whole trace. A "region" below is the number of a row in it, so those of one name are
     * one; the row's own `region` leads to the definition, or is TRK_NONE. */
    const trk_profile *profile;
    const uint8_t *class_of; /* by region: a trk_view_class */

    /* By location. Until trk_view_summarise it is 1 for those that seem to have any. */
    const uint64_t *events;

    /* The rest is zero until then. */
    bool summarised;
    const bool *has_calls;            /* by location */
    uint64_t messages, launches;      /* that have both ends */
    const trk_view_counter *counters; /* by location, metric and position */
    size_t counter_count;
} trk_view_facts;

/* Whether the input has the index that a view needs. If not, write it to a file that has. */
bool trk_view_possible(const trk_pipeline *pipeline);

/* Reads no events yet. The pipeline has no stages, and has to outlive the view. */
trk_status trk_view_open(trk_pipeline *pipeline, trk_view **out, trk_error *err);

/* Reads the trace once, on all threads, and keeps its summaries in a scratch file. That is a pass
 * for the progress display. All queries but trk_view_sketch need it. */
trk_status trk_view_summarise(trk_view *view, trk_error *err);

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
    /* The share of each class of the innermost calls, rounded to nearest. */
    uint8_t shares[TRK_VIEW_CLASSES];
} trk_view_cell;

/* Gets the bins.count cells of a location of this rank. Calls come one at a time, in any order. */
typedef void trk_view_row(void *self, uint32_t location, const trk_view_cell *cells);

trk_status trk_view_timeline(trk_view *view, trk_bins bins, const bool *shown, trk_view_row *take,
                             void *self, trk_error *err);

/* The same from a sample of the blocks, before the view is summarised. A block's shares stand for
 * the time around it, and a call that spans a whole block may be missing. */
trk_status trk_view_sketch(trk_view *view, trk_bins bins, const bool *shown, trk_view_row *take,
                           void *self, trk_error *err);

/* From now on, a view reads no block while another view on another thread makes a sketch. */
void trk_view_yield_to(trk_view *view, trk_view *other);

/* Whether a sketch reads only a small part of the trace. A cluster makes none. */
bool trk_view_can_sketch(const trk_view *view);

typedef struct {
    uint64_t calls;                /* that start before the window's end and do not end before it */
    trk_u128 inclusive, exclusive; /* ticks within it, as in lib/calls/profiler.h */
} trk_view_cost;

/* The profile of the trace that tfilter would cut out. Fills a cost for each region. */
trk_status trk_view_profile(trk_view *view, uint64_t from, uint64_t to, const bool *shown,
                            trk_view_cost *costs, trk_error *err);

/* The number of calls that start before a time, of the regions for which `sought` is set. */
trk_status trk_view_count(trk_view *view, uint64_t time, const bool *shown, const bool *sought,
                          uint64_t *count, trk_error *err);

/* A moment on a location. With an `nth` of 0 it is after all events of that tick. Otherwise it is
 * just after the start of the nth call, from 1, among those that start at that tick. */
typedef struct {
    uint64_t time;
    uint32_t location, nth;
} trk_view_moment;

typedef TRK_VEC(trk_view_moment) trk_view_moments;

/* The starts of the sought calls at one tick, in any order. */
trk_status trk_view_starts(trk_view *view, uint64_t time, const bool *shown, const bool *sought,
                           trk_view_moments *starts, trk_error *err);

/* Replaces the content of a batch by the events of a location at one tick. */
trk_status trk_view_events(trk_view *view, uint32_t location, uint64_t time, trk_batch *events,
                           trk_error *err);

typedef struct {
    uint32_t region;
    uint64_t start, end;
} trk_view_call;

typedef TRK_VEC(trk_view_call) trk_view_calls;

/* The calls of the task that runs at a moment, outermost first. */
trk_status trk_view_stack(trk_view *view, trk_view_moment moment, trk_view_calls *calls,
                          trk_error *err);

typedef enum { TRK_VIEW_MESSAGE, TRK_VIEW_LAUNCH, TRK_VIEW_LONE_SEND } trk_view_link;

/* A message, or the way from a launch to its work on a GPU. */
typedef struct {
    uint64_t sent, received; /* with skewed clocks, received may be the earlier */
    uint64_t first, last;    /* of all its events, with those of its requests */
    uint64_t bytes;
    uint32_t sender, receiver; /* locations */
    uint32_t comm, tag;        /* comm is a reference, as in an event */
    trk_view_link link;
} trk_view_message;

typedef TRK_VEC(trk_view_message) trk_view_messages;

/* The messages that are under way at some time of a window, and the launches that have an end in
 * it. They have both ends on `listed` locations and one on a shown one. They come in order of
 * trk_view_hash. If there are more than `most`, they are the first so many: an even sample, which
 * stays put while the window moves. *total is their number before that, and an estimate if it is
 * above `most`. */
trk_status trk_view_arrows(trk_view *view, uint64_t from, uint64_t to, const bool *shown,
                           const bool *listed, size_t most, trk_view_messages *messages,
                           uint64_t *total, trk_error *err);

static inline uint64_t trk_view_hash(const trk_view_message *m)
{
    uint64_t ends = trk_hash_u64((uint64_t)m->sender << 32 | m->receiver);

    return trk_hash_u64(trk_hash_u64(trk_hash_u64(ends + m->sent) + m->received) + m->tag);
}

typedef struct {
    uint64_t messages, bytes;
} trk_view_traffic;

/* The communication matrix of the trace that tfilter would cut out: the messages that have all
 * their events in a window. group_of gives each location, and after those each process, a group
 * below `groups`, or TRK_NONE to leave it out. That of a process is for sends that have no receive.
 * Fills matrix[sender's group * groups + receiver's group]. */
trk_status trk_view_matrix(trk_view *view, uint64_t from, uint64_t to, const uint32_t *group_of,
                           uint32_t groups, trk_view_traffic *matrix, trk_error *err);

/* Of the values that hold for at least a tick of a bin; the mean is by time. All are NaN if there
 * is none, and otherwise finite. The member's base and exponent are applied. */
typedef struct {
    float least, mean, greatest;
} trk_view_range;

/* A value holds up to the next sample or the location's end, or back to the one before if the
 * member's mode says so. A rate is the gain in a second between two samples. */
typedef struct {
    uint32_t counter;
    bool rate; /* only for one that accumulates */
} trk_view_series;

/* Fills bins.count ranges. The first query about a counter reads the blocks of its location, and
 * keeps the samples of all counters there. */
trk_status trk_view_track(trk_view *view, trk_bins bins, trk_view_series of, trk_view_range *ranges,
                          trk_error *err);

/* A stretch of time with one value. A zeroed one is none. */
typedef struct {
    uint64_t start, end;
    double value;       /* with the member's base and exponent */
    uint64_t sample[2]; /* the typed value that the trace has; not for a rate */
    uint64_t time;      /* of that sample */
} trk_view_step;

/* The step of a series that holds a tick. */
trk_status trk_view_step_at(trk_view *view, trk_view_series of, uint64_t time, trk_view_step *step,
                            trk_error *err);

/* Adds the flags for what a counter that accumulates ever does. Amounts never fall. */
typedef unsigned trk_view_trend;
enum { TRK_VIEW_GROWS = 1, TRK_VIEW_FALLS = 2 };

trk_status trk_view_add_trend(trk_view *view, uint32_t counter, trk_view_trend *trend,
                              trk_error *err);

/* Runs the search for waits, and keeps where they and the critical path are. That is a pass too. */
trk_status trk_view_analyse(trk_view *view, struct trk_waits *waits, trk_error *err);

typedef enum { TRK_VIEW_WAITS, TRK_VIEW_CRITICAL_PATH, TRK_VIEW_MARKS } trk_view_mark;

/* After that: whether a location has any such mark, and this rank is the one that keeps it. */
bool trk_view_has_marks(const trk_view *view, trk_view_mark mark, uint32_t location);

/* On that rank alone: fills in, for each bin, the ticks of a location that have a mark. */
trk_status trk_view_marks(trk_view *view, trk_bins bins, trk_view_mark mark, uint32_t location,
                          uint64_t *ticks, trk_error *err);

#endif
