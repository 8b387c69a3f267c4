/* Synchronisation points: the moments at which locations wait, or are waited for. The patterns send
 * them to their locations, whose tasks read them in order of time. */
#ifndef TRK_ANALYSIS_WAITS_POINTS_H
#define TRK_ANALYSIS_WAITS_POINTS_H

#include "lib/analysis/waits/workspace.h"

/* The partners with which a point synchronises its location. They are "in step" after it. */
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
    /* A call that several processes wait for has a point for each of them, in their order. This
     * counts those before this one. */
    uint32_t earlier_of_call;
    uint32_t property;
    uint8_t partners, role;
    bool overlapped; /* the location mostly works meanwhile, so it stays on the critical path */
} trk_point;

/* The caller need not set `earlier_of_call`. */
void trk_send_point(trk_workspace *ws, const trk_point *point);

/* Puts the points of a location into ws->points, and returns their number. */
uint64_t trk_load_points(trk_workspace *ws, uint32_t location);

/* The pointer holds as long as one from trk_spill_at. */
static inline const trk_point *trk_point_at(trk_workspace *ws, uint64_t index)
{
    return trk_spill_at(&ws->points, index);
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

#endif
