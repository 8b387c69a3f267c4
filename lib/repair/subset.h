/* Some of a trace's locations, and what the definitions become without the others. */
#ifndef TRK_REPAIR_SUBSET_H
#define TRK_REPAIR_SUBSET_H

#include "lib/model/batch.h"
#include "lib/model/remap.h"

/* What becomes of a location, as bits. One without any is not even read. */
enum {
    TRK_CHOSEN = 1,      /* it stays, with its events */
    TRK_FOR_METRICS = 2, /* it stays for the metrics that it records about a chosen one */
    TRK_FOR_MATCHING =
        4, /* a thread that goes, but whose messages count for a process that stays */
    TRK_STAYS = TRK_CHOSEN | TRK_FOR_METRICS
};

typedef struct trk_selection {
    const trk_defs *defs;
    uint8_t *fates; /* by location */
    /* NULL for a table that stays whole. The caller sets that of the metrics. */
    bool *keep[TRK_TABLE_COUNT];

    /* By group, for those that list ranks: by position, the new one or TRK_NONE. */
    uint32_t **positions;
    uint32_t *sizes;  /* by group: how many of those stay */
    bool cuts_groups; /* a communicator loses a member, or a thread is read for matching */
    trk_walk rank_field[TRK_EV_COUNT]; /* by kind; no event has two */
} trk_selection;

/* Whether a location can run a process's code, unlike a GPU stream or a recorder of metrics. */
static inline bool trk_is_thread(const trk_defs *defs, uint32_t location)
{
    uint64_t type = defs->tables[TRK_LOCATIONS].items[location].words[TRK_LOCATION_TYPE];

    return type != TRK_LOCATION_IS_ACCELERATOR_STREAM && type != TRK_LOCATION_IS_METRIC;
}

/* The first chosen thread of a location's process, or TRK_NONE. */
uint32_t trk_first_chosen_thread(const trk_selection *s, uint32_t location);

/* Derives the rest of a selection from its fates. False if memory runs out. */
bool trk_subset_derive(trk_selection *s, trk_arena *arena);

/* Whether a wide event names a rank or a definition that goes. */
bool trk_subset_lacks(const trk_selection *s, const trk_batch *batch, const trk_event *ev);

/* Renumbers the rank in a wide event, if it has one. */
void trk_subset_renumber(const trk_selection *s, const trk_batch *batch, const trk_event *ev);

/* Shrinks an unsealed copy of the definitions, as trk_defs_select does. */
trk_status trk_subset_shrink(const trk_selection *s, trk_defs *defs, trk_remap *remap,
                             trk_error *err);

#endif
