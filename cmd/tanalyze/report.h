/* What the reports of tanalyze share. */
#ifndef TRK_TANALYZE_REPORT_H
#define TRK_TANALYZE_REPORT_H

#include "lib/analysis/waits/waits.h"
#include "lib/api/driver.h"

enum { RANK_GROUPS = 3 };

/* Ranks with similar amounts. */
typedef struct {
    const char *list; /* such as "0-15,32" */
    uint32_t count;
    double mean;
} rank_group;

/* The time that one property takes on one call path. */
typedef struct {
    uint32_t property, path;
    double seconds;
    uint64_t instances; /* 0 if the property has no pattern */
    uint32_t detail;    /* a sub-property that makes up most of it, or TRK_NONE */
    double detail_seconds;
    const char *advice;
    const trk_waits_region *source; /* the innermost region with a line, or NULL */
    const char *ranks;
    rank_group groups[RANK_GROUPS]; /* the largest first, up to a count of 0 */
    uint32_t cause;                 /* the location most waited for, or TRK_NONE */
    double cause_seconds;
    trk_worst worst;
    const char *window; /* around that, for tfilter --time */
} finding;

typedef struct {
    TRK_VEC(finding) shown;  /* the largest first */
    size_t count;            /* above the threshold */
    double largest_left_out; /* in seconds, of those that are not */
} ranking;

typedef struct {
    trk_driver *driver;
    const trk_waits *w;
    const char *name; /* of the trace */
    double threshold; /* in percent of the total time */
    uint64_t top;
    bool counts; /* for tsv */

    double *totals; /* by property */
    size_t rows;    /* pairs of a property and a path that have a value */
    ranking findings, imbalances;

    trk_row row;
    trk_arena arena;
    trk_buf out; /* `failed` stands for any allocation */
} report;

/* Fills in the totals and the rankings. */
void report_summarize(report *r);

/* Writes `out` if it has grown large. */
trk_status report_flush(report *r, trk_error *err);

static inline double report_percent(const report *r, double seconds)
{
    return r->totals[0] > 0 ? 100 * seconds / r->totals[0] : 0;
}

static inline double report_seconds(const report *r, uint64_t ticks)
{
    return (double)ticks / (double)r->w->defs->clock.resolution;
}

/* "s", "count" or "bytes" */
const char *report_unit(const trk_property *property);

/* A process with the node that it runs on, which may be TRK_NONE. */
typedef struct {
    uint32_t node, rank, process;
} placement;

/* All processes by node and then rank, in the report's arena. NULL if memory runs out. */
placement *report_placements(report *r);

/* The location that is a process's thread of this number. */
uint32_t report_thread(const report *r, uint32_t process, uint32_t thread);

/* The members of a JSON object that the page shares with the json report. */
void report_add_json_summary(report *r);

typedef trk_status report_writer(report *r, trk_error *err);

report_writer report_text, report_gcc, report_tsv, report_json, report_cube, report_html;

#endif
