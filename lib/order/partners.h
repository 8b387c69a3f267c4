/* Matching for a survey that sees each process by itself. Its lanes say which event groups take
 * part in which series, and the shuffle brings each series together, with all its partners. What
 * the lanes and the series find out about the groups goes into a table for the later passes.
 *
 * The groups travel as runs, so that a loop in the program costs one record however long it is. */
#ifndef TRK_ORDER_PARTNERS_H
#define TRK_ORDER_PARTNERS_H

#include "lib/match/matcher.h"
#include "lib/order/group_table.h"

/* Groups that follow each other in one partner's part of a series. They are of one location, and
 * have evenly spaced serial numbers and the same value. */
typedef struct {
    trk_match_key key;
    uint32_t unused;
    uint64_t partner;
    uint64_t ordinal; /* of the first; on the way, any number that gives the order */
    uint64_t count, location, serial, stride;
    uint64_t value; /* the caller's */
} trk_group_run;

/* A group's name, with three bits of the caller's, as the user word of its operation. */
static inline uint64_t trk_group_tag(const trk_event_group *group, uint64_t bits)
{
    return group->serial << 27 | (uint64_t)group->location << 4 | bits << 1 | 1;
}

/* A run of the one group with this tag, which follows the partner's group before it. Its value is
 * the caller's bits. */
static inline trk_group_run trk_tag_run(uint64_t tag, trk_match_key key, uint64_t partner)
{
    return (trk_group_run){ .key = key,
                            .partner = partner,
                            .ordinal = TRK_NO_ORDINAL,
                            .location = tag >> 4 & (TRK_MAX_LOCATIONS - 1),
                            .serial = tag >> 27,
                            .value = tag >> 1 & 7 };
}

/* The partners of a message are its two sides, and those of a collective are processes. */
static inline uint64_t trk_partner_of(const trk_defs *defs, const trk_operation *o)
{
    return o->key.series == TRK_SERIES_OF_MESSAGES ? o->side : defs->ranks->process_of[o->location];
}

/* It starts zeroed. */
typedef struct {
    trk_shuffle shuffle;
    trk_group_table *table;
    trk_group_writer values;

    /* The series at hand. Its runs are by partner, and each partner's are in order. */
    trk_spill spill;
    trk_spill_array runs;
    uint64_t count;
} trk_partners;

/* Before the survey. Call trk_partners_resolve whatever the result. */
trk_status trk_partners_begin(trk_partners *partners, const trk_input *input, trk_error *err);

/* After the survey, which has had the status st: calls `resolve` for each series, and replaces
 * *table by the values of the groups. Leaves the partners zeroed. */
trk_status trk_partners_resolve(trk_partners *partners, trk_status st,
                                void (*resolve)(void *self, trk_partners *partners), void *self,
                                trk_group_table **table, trk_error *err);

/* For `resolve`, whose failures show in partners->spill: a run of the series, and a value for one
 * of the groups of a run. */
static inline trk_group_run trk_partners_run(trk_partners *partners, uint64_t index)
{
    return *(trk_group_run *)trk_spill_at(&partners->runs, index);
}

/* Moves *index on to the run that has a partner's group of this ordinal, and stores that in *run.
 * False if the partner has no such group. */
bool trk_partners_find(trk_partners *partners, uint64_t *index, uint64_t partner, uint64_t ordinal,
                       trk_group_run *run);

void trk_partners_give(trk_partners *partners, const trk_group_run *run, uint64_t index,
                       uint64_t value);

/* The state of a lane of the survey, which has to hold whole processes. Failures show in `spill`.
 */
typedef struct {
    trk_partners *partners;
    trk_spill spill;
    trk_event_groups groups;
    trk_requests requests;
    TRK_VEC(trk_group_run) runs; /* that may still be extended */
    trk_map position_of;         /* + 1, by a hash of the key and the partner */
    uint64_t added;
    trk_group_writer values;
} trk_partner_lane;

/* The `begin` of a lane whose state starts with one, and whose `self` with the trk_partners. */
trk_status trk_partner_lane_begin(trk_lane *lane);

/* Adds a run of one group to its series. */
void trk_partner_lane_add(trk_partner_lane *own, trk_group_run one);

/* Gives a group a value, without asking its partners. */
void trk_partner_lane_give(trk_partner_lane *own, uint64_t location, uint64_t serial,
                           uint64_t value);

trk_status trk_partner_lane_finish(trk_partner_lane *own, trk_error *err);

/* The `end` of a lane whose state starts with one. */
void trk_partner_lane_end(trk_lane *lane);

#endif
