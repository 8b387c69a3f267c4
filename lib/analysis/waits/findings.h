/* The summary of a search for waits: the totals, and the call paths that lose the most time. */
#ifndef TRK_ANALYSIS_WAITS_FINDINGS_H
#define TRK_ANALYSIS_WAITS_FINDINGS_H

#include "lib/analysis/waits/derive.h"

enum { TRK_RANK_GROUPS = 3, TRK_EFFECTS = 3 };

/* Ranks with similar amounts. */
typedef struct {
    const char *list; /* such as "0-15,32" */
    uint32_t count;
    double mean;
} trk_rank_group;

/* A part of a cause's cost: the waits of one property on one path that it causes directly. */
typedef struct {
    uint32_t property, path;
    double seconds;
} trk_waits_effect;

/* The time that one property takes on one call path. */
typedef struct {
    uint32_t property, path;
    double seconds;
    uint64_t instances; /* 0 if the property has no pattern */
    uint32_t detail;    /* a sub-property that makes up most of it, or TRK_NONE */
    double detail_seconds;
    const char *advice;             /* or NULL */
    const trk_waits_region *source; /* the innermost region with a line, or NULL */
    const char *line_is;            /* its "call", its "start", or for OpenMP the "construct" */
    const char *ranks;
    trk_rank_group groups[TRK_RANK_GROUPS]; /* the largest first, up to a count of 0 */
    uint32_t cause;                         /* the location most waited for, or TRK_NONE */
    double cause_seconds;
    uint32_t most; /* the location with the largest amount */
    trk_worst worst;
    const char *window; /* around that and its partners, for tfilter --time; NULL for a cause */
    const char *moment; /* the same for tview, also of a cause; NULL if there is no `worst` */

    /* Of a cause. A wait for a GPU has the work that it waits for as its effects. */
    trk_waits_effect effects[TRK_EFFECTS]; /* the largest first, up to one of 0 seconds */
    double indirect_seconds;               /* the long-term costs */
} trk_waits_finding;

typedef struct {
    TRK_VEC(trk_waits_finding) shown; /* the largest first */
    size_t count;                     /* above the threshold */
    double largest_left_out;          /* in seconds, of those that are not */
} trk_ranking;

/* A process with the node that it runs on, which may be TRK_NONE. */
typedef struct {
    uint32_t node, process;
    uint64_t rank;
} trk_process_on_node;

/* Each is from 0 to 1, and the first is the product of the others. All are 0 without any work. */
typedef struct {
    double parallel, load_balance, communication;
} trk_efficiency;

/* The time of a GPU, in seconds. */
typedef struct {
    const char *name;
    uint64_t rank;
    uint32_t location; /* its first stream */
    double busy, idle, seconds[TRK_GPU_PROPERTY_COUNT];
} trk_device_time;

/* The caller sets the first three members and zeroes the rest. */
typedef struct {
    const trk_waits *w;
    double threshold; /* in percent of the total time */
    uint64_t top;     /* how many findings a ranking shows */

    double *totals;    /* by property */
    size_t rows;       /* pairs of a property and a path that have a value */
    uint64_t bypassed; /* the cells that those rows leave out; see trk_row */
    trk_ranking causes, findings, imbalances, unexplained;
    trk_ranking critical; /* critical_path_imbalance, whose threshold is a share of the duration */
    trk_efficiency overall, mpi;
    trk_efficiency openmp; /* the factors that the threads within the ranks add */
    bool hybrid;           /* `mpi` and `openmp` say something */
    double offloading;     /* the factor that calls of GPUs' runtimes add, if `offloads` */
    bool offloads;
    TRK_VEC(trk_device_time) devices; /* that have done work, by rank */
    trk_device_time all_devices;
    trk_ranking idle_gpus;   /* gpu_idle_host, whose threshold is a share of the devices' time */
    double critical_on_gpus; /* the seconds of the critical path on streams */
    trk_process_on_node *processes; /* all, by node and then rank */
    trk_row row;                    /* the caller may load it */

    trk_arena arena;
    bool failed; /* running out of memory sticks */
} trk_waits_summary;

/* After the run. Call trk_waits_summary_free whatever the result. */
trk_status trk_waits_summarize(trk_waits_summary *s, trk_error *err);
void trk_waits_summary_free(trk_waits_summary *s);

/* For trk_waits_summarize, after the totals. False if memory runs out. */
bool trk_find_efficiencies(trk_waits_summary *s);

/* For the same, before the totals. */
bool trk_add_up_devices(trk_waits_summary *s);

static inline double trk_waits_seconds(const trk_waits *w, uint64_t ticks)
{
    return (double)ticks / (double)w->defs->clock.resolution;
}

static inline double trk_waits_percent(const trk_waits_summary *s, double seconds)
{
    return s->totals[0] > 0 ? TRK_MIN(100 * seconds / s->totals[0], 100) : 0;
}

/* A finding's share of the time of the threads, or else of the devices or the critical path. */
static inline double trk_finding_percent(const trk_waits_summary *s, const trk_waits_finding *f)
{
    if (s->w->properties.items[f->property].parent == s->w->critical)
        return TRK_MIN(100 * f->seconds / trk_waits_seconds(s->w, trk_waits_duration(s->w)), 100);
    if (f->property != s->w->gpu_properties[TRK_GPU_IDLE_HOST])
        return trk_waits_percent(s, f->seconds);
    return TRK_MIN(100 * f->seconds / (s->all_devices.busy + s->all_devices.idle), 100);
}

/* The part of a device's communication in which it also computes, from 0 to 1; or -1 without any.
 */
static inline double trk_overlap(const trk_device_time *d)
{
    double all = d->seconds[TRK_GPU_OVERLAP] + d->seconds[TRK_GPU_COMMUNICATION];

    return all > 0 ? d->seconds[TRK_GPU_OVERLAP] / all : -1;
}

#endif
