/* What the files of the union share: how one of its traces is translated. */
#ifndef TRK_MERGE_PART_H
#define TRK_MERGE_PART_H

#include "lib/merge/join.h"
#include "lib/model/ranks.h"
#include "lib/model/remap.h"

typedef struct {
    trk_pipeline *pipeline;
    const trk_defs *defs;
    uint32_t first_stream;
    uint32_t number;  /* from 0 */
    bool keeps_ranks; /* all parts state their ranks, and no two the same */

    uint64_t resolution, start; /* the union's resolution, and this trace's start in those ticks */

    trk_remap remap;
    uint32_t first_position[TRK_PARADIGM_LIMIT]; /* by paradigm: of its own in the union's world */
    bool counts_in_world;                        /* some of its communicators use world ranks */
    const trk_defs *united;
} trk_join_part;

/* Chooses the union's clock, and places each part on it. */
trk_status trk_join_set_clock(trk_join_part *parts, size_t count, trk_alignment alignment,
                              trk_clock *clock, trk_error *err);

/* Numbers the parts. If they are the ranks of one run, it first puts them in the order of those,
 * and sets `keeps_ranks`. */
trk_status trk_join_order_parts(trk_join_part *parts, size_t count, trk_error *err);

uint64_t trk_join_time(const trk_join_part *part, uint64_t time);

/* Fills and seals empty definitions, and sets how each part's references change. */
trk_status trk_join_set_defs(trk_join_part *parts, size_t count, trk_defs *united, trk_error *err);

/* Changes the times and ranks of a record whose references are still the part's own. location is
 * that of an event, or TRK_NONE. */
void trk_join_translate(const trk_join_part *part, const trk_schema *schema, uint32_t location,
                        uint64_t *words, size_t count);

/* The steps of trk_join_set_defs that concern locations and ranks. Running out of memory sticks in
 * the united definitions. */

/* Adds the locations, in order of id and with the parts' own words, and fills in their remaps. */
void trk_join_add_locations(trk_join_part *parts, size_t count, trk_defs *united);

/* Adds the group that lists all participants of a paradigm. Returns its index, or TRK_NONE. */
uint32_t trk_join_add_world(trk_join_part *parts, size_t count, trk_defs *united,
                            unsigned paradigm);

/* Keeps the ranks that processes had before a filter removed others, unless they collide. Needs
 * sealed definitions without such properties. */
void trk_join_add_original_ranks(const trk_join_part *parts, size_t count, trk_defs *united);

/* Late placeholders count as the last entries of their tables, and are ordinary ones from here. */
static inline const trk_def *trk_join_def(const trk_join_part *part, trk_table table,
                                          uint32_t entry)
{
    return trk_defs_get(part->defs, table, trk_ref_of_dense(part->defs, table, entry));
}

#endif
