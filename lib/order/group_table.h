/* A value for some of the event groups of a trace, such as "this one goes". One pass finds the
 * values, in any order and for the groups of any location, and later passes look them up. */
#ifndef TRK_ORDER_GROUP_TABLE_H
#define TRK_ORDER_GROUP_TABLE_H

#include "lib/match/groups.h"
#include "lib/order/shuffle.h"
#include "lib/stream/input.h"

typedef struct trk_group_table trk_group_table;

trk_status trk_group_table_new(trk_context *ctx, uint32_t locations, trk_group_table **out,
                               trk_error *err);

/* table may be NULL. */
void trk_group_table_free(trk_group_table *table);

/* Up to 64 groups of one location that have the same value. */
typedef struct {
    uint64_t location, block; /* the serial numbers from 64 * block on */
    uint64_t value, bits;
} trk_group_entry;

/* What one thread has yet to hand to the table. It starts zeroed. */
typedef struct {
    trk_group_entry entries[16];
    size_t count;
} trk_group_writer;

/* The values of one group add up, as sets of bits. */
trk_status trk_group_table_add(trk_group_table *table, trk_group_writer *writer, uint64_t location,
                               uint64_t serial, uint64_t value, trk_error *err);
trk_status trk_group_table_flush(trk_group_table *table, trk_group_writer *writer, trk_error *err);

/* Between passes: ends the adding. */
trk_status trk_group_table_seal(trk_group_table *table, trk_error *err);

/* After that: the bits that any value has. */
uint64_t trk_group_table_values(const trk_group_table *table);

/* How far a lane has come among the groups of one location. */
typedef struct {
    uint64_t end;      /* the serial numbers before this one are in `bits` */
    uint64_t bits;     /* the groups of that block that have a value */
    uint64_t position; /* of its first entry among those of the location */
} trk_group_cursor;

uint64_t trk_group_table_seek(trk_group_table *table, trk_group_cursor *cursor, uint32_t location,
                              uint64_t serial, trk_spill *failures);

/* The value of a location's group, or 0. Ask in order of serial numbers. table may be NULL. */
static inline uint64_t trk_group_table_get(trk_group_table *table, trk_group_cursor *cursor,
                                           uint32_t location, uint64_t serial, trk_spill *failures)
{
    if (!table || (serial < cursor->end && !(cursor->bits >> serial % 64 & 1)))
        return 0;
    return trk_group_table_seek(table, cursor, location, serial, failures);
}

/* The same for a group that is new, in a lane whose slots are the cursors. */
static inline uint64_t trk_group_value(trk_group_table *table, const trk_lane *lane,
                                       const trk_event_group *group, trk_spill *failures)
{
    trk_group_cursor *cursor = (trk_group_cursor *)lane->slots + lane->slot_of[group->location];

    return trk_group_table_get(table, cursor, group->location, group->serial, failures);
}

/* The state of a lane that looks up the values in lane->groups. Failures show in `spill`. */
typedef struct {
    trk_spill spill;
    trk_event_groups groups;
    trk_spill_map ended; /* by name: what the stage wants to remember of groups that have ended */
} trk_group_lane;

trk_status trk_group_lane_begin(trk_lane *lane);
void trk_group_lane_end(trk_lane *lane);

/* Takes an event of any kind. Returns its group, with the value as its user word, or NULL. */
static inline trk_event_group *trk_group_lane_take(trk_group_lane *own, const trk_lane *lane,
                                                   const trk_batch *batch, const trk_event *ev)
{
    if (!trk_is_wide(ev) || !trk_is_grouped(trk_kind(ev)))
        return NULL;

    trk_event_group *group = trk_groups_take(&own->groups, batch, ev);
    if (group && group->is_new)
        group->user = trk_group_value(lane->groups, lane, group, &own->spill);
    return group;
}

#endif
