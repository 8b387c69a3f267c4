/* An event group is the events of one process that stay or go together: a request with its tests
 * and its completion, the begin and the end of a collective, the acquiring and the release of a
 * lock. The schema says which events those are.
 *
 * Groups are numbered on the location of their first event, the same in every pass. So a survey can
 * name those that have to go, and the final pass knows at the first event. A lane has to hold whole
 * processes in time order. */
#ifndef TRK_MATCH_GROUPS_H
#define TRK_MATCH_GROUPS_H

#include "lib/base/map.h"
#include "lib/io/spill.h"
#include "lib/match/key.h"

typedef struct {
    uint32_t outer; /* the open group of the same name that it hides, or 0 */
    uint32_t location;
    uint64_t serial;
    trk_spill_key name;
    uint32_t unclosed; /* the closing events that it lacks */
    uint8_t family, last_kind;
    uint8_t opener;          /* the kind of its last opening event, or 0 if it has none */
    bool is_new;             /* it has one event so far */
    bool has_cut, has_uncut; /* it has such an event, apart from those that only observe */
    bool reopened;           /* it has several RMA transfers or lock requests of one name */

    /* What it has in common with the groups of other locations: a thread team, or lifetimes. For
     * messages and collectives see requests.h. */
    uint8_t key_count;
    trk_match_key keys[2];
    uint64_t team_ordinal;

    uint64_t user; /* the caller's; 0 at first */
} trk_event_group;

/* Whether a group's one event belongs to an RMA transfer that has completed already. */
static inline bool trk_is_late_transfer(const trk_event_group *group)
{
    return group->family == TRK_FAMILY_RMA_TRANSFER && !group->opener;
}

/* Whether a request was completed as one of another sort. They all share their ids. */
static inline bool trk_is_closed_wrongly(const trk_event_group *group)
{
    unsigned expected = trk_event_schema[group->last_kind].opener;

    return group->family == TRK_FAMILY_REQUEST && group->opener && expected &&
           expected != group->opener;
}

typedef struct {
    const trk_defs *defs;
    trk_spill *spill;
    const uint32_t *slot_of;
    uint64_t *serials; /* by slot: that of the next group */
    trk_pool open;
    trk_spill_map innermost; /* by name */
    trk_map teams;           /* by team and location: how often it began */
    trk_event_group ended[2];
    unsigned ended_count, handed_out;
    uint32_t draining; /* the numbers yet to look at after trk_groups_finish */
} trk_event_groups;

/* slot_of gives each location of the lane a number below `slots`. Failures show in `spill`. */
trk_event_groups trk_groups_new(const trk_defs *defs, uint32_t slots, const uint32_t *slot_of,
                                trk_spill *spill);

/* It also takes a zeroed one. */
void trk_groups_free(trk_event_groups *groups);

/* Adds an event for which trk_is_grouped holds to its group, and returns that, until the next
 * event. NULL for an implicit task, and after a failure. */
trk_event_group *trk_groups_take(trk_event_groups *groups, const trk_batch *batch,
                                 const trk_event *ev);

/* The next of the groups that the last event has closed or abandoned, or NULL. */
const trk_event_group *trk_groups_next(trk_event_groups *groups);

/* After the last event: the open groups come out of trk_groups_next. */
void trk_groups_finish(trk_event_groups *groups);

/* The open group that the last event cannot be without, or NULL. That is the collective in which a
 * communicator or a window is created or destroyed, and the thread team of a task. */
trk_event_group *trk_groups_enclosing(trk_event_groups *groups, const trk_event *ev);

/* The family of such a group, or TRK_NO_FAMILY. */
trk_family trk_enclosing_family(trk_event_kind kind);

/* What an action applies to, within its location or its process. The number of a thread holds in
 * the whole trace. */
trk_spill_key trk_action_name(const trk_defs *defs, trk_action action, uint32_t location,
                              const uint64_t *fields);

#endif
