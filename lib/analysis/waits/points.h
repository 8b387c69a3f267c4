/* Synchronisation points: the moments at which locations wait, or are waited for. The patterns add
 * them in any order, and the backward pass reads those of each location in order of time. */
#ifndef TRK_ANALYSIS_WAITS_POINTS_H
#define TRK_ANALYSIS_WAITS_POINTS_H

#include "lib/analysis/waits/timeline.h"
#include "lib/analysis/waits/waits.h"
#include "lib/order/external_sort.h"

/* Whom a location is in step with after a point. */
typedef enum {
    TRK_WITH_NOBODY,  /* the wait is for whatever its cause does meanwhile, as at a lock */
    TRK_WITH_PROCESS, /* `partner` */
    TRK_WITH_COMM,    /* the members of `partner` */
    TRK_WITH_ALL,
    TRK_WITH_TEAM, /* after a barrier of threads */
    TRK_WITH_FORK  /* the same after a fork, whose `cause` is the master */
} trk_point_partners;

/* Points of one location and time are in this order. */
typedef enum { TRK_POINT_PASSES, TRK_POINT_CAUSES, TRK_POINT_WAITS } trk_point_role;

typedef struct {
    uint64_t at, wait;
    uint64_t before; /* the part of its call that lies before the partners are in step */
    uint64_t cause_at;
    uint32_t location, path, cause, cause_path, partner;
    union {
        uint32_t
            passed; /* of a wait, for the backward pass: the costs that later ones pass to it */
        /* A call that many wait for has a point for each, in the order of their processes. This is
         * how many of them come before this one. */
        uint32_t fellows;
    };
    uint32_t property;
    uint8_t partners, role;
    bool overlapped; /* the location mostly works meanwhile, so it stays on the critical path */
    bool charged;    /* by the backward pass */
} trk_point;

typedef struct trk_points {
    trk_spill spill; /* has the failures */
    trk_timeline timeline;
    trk_external_sort unsorted;
    /* After trk_points_sort. Those of location l are from first[l] up to first[l + 1]. */
    trk_spill_array sorted;
    uint64_t *first;
    trk_external_sort waits; /* ~cause_at and the index, so the latest comes first */
} trk_points;

/* Call trk_points_free whatever the result. False if memory runs out. */
bool trk_points_init(trk_points *points, uint32_t locations, size_t memory);
void trk_points_free(trk_points *points, uint32_t locations);

void trk_points_add(trk_points *points, const trk_point *point);
void trk_points_sort(trk_points *points, uint32_t locations);

/* The pointer holds as long as one from trk_spill_at. */
static inline trk_point *trk_point_at(trk_points *points, uint64_t index)
{
    return trk_spill_at(&points->sorted, index);
}

/* The ticks of a wait that lie in the part of the trace that is reported. */
static inline uint64_t trk_point_reported(const trk_waits *w, const trk_point *point)
{
    return trk_reported(w, point->location, point->at, point->wait);
}

/* For the patterns. A wait of a call, from `after` ticks into it. */
typedef struct {
    const trk_call *call, *cause; /* the wait ends when the cause is entered */
    uint64_t after, ticks;
} trk_wait;

/* Charges a wait, and makes its call and its cause each other's partners. */
void trk_charge_wait(trk_instance *in, trk_wait wait);

/* Charges a wait, which may be of no ticks, in an instance that brings all its calls into step.
 * They are so from `in_step` on. */
void trk_charge_member(trk_instance *in, trk_wait wait, trk_point_partners partners,
                       uint64_t in_step);

/* The backward passes of delays.c and critical_path.c. `times` are three profiles to work in. */
void trk_find_delay_costs(trk_waits *w, trk_path_times *times);
void trk_find_critical_path(trk_waits *w, trk_path_times *times);

#endif
