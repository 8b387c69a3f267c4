/* What the locations, definitions and times of one trace correspond to in another. */
#ifndef TRK_ANALYSIS_DIFF_MATCH_H
#define TRK_ANALYSIS_DIFF_MATCH_H

#include "lib/base/buf.h"
#include "lib/base/map.h"
#include "lib/model/batch.h"
#include "lib/model/defs.h"

/* An identity is a 64-bit hash of what a definition stands for, the same in both traces. */
typedef struct {
    const trk_defs *defs;
    uint32_t *partner_of; /* by location: the other trace's, or TRK_NONE */
    uint64_t *identities[TRK_TABLE_COUNT];
    uint64_t *members; /* by group of ranks: the identity of the set of its locations */
} trk_diff_side;

/* Fills in two sides that have only their definitions, with memory from the arena. */
trk_status trk_diff_match(trk_diff_side sides[2], trk_arena *arena, trk_error *err);

static inline uint64_t trk_diff_mix(uint64_t hash, uint64_t word)
{
    return trk_hash_u64(trk_hash_u64(hash) + word);
}

/* Computes an identity. While those of the table are being found, `own` has them so far. */
uint64_t trk_diff_basic_identity(const trk_diff_side *side, trk_table table, uint64_t ref,
                                 const uint64_t *own);

/* For any reference. */
static inline uint64_t trk_diff_identity(const trk_diff_side *side, trk_table table, uint64_t ref)
{
    return ref < trk_defs_count(side->defs, table)
               ? side->identities[table][ref]
               : trk_diff_basic_identity(side, table, ref, NULL);
}

/* Compares the ticks of two clocks exactly, in units of 1 / (resolution A * resolution B) s. */
typedef struct {
    uint64_t resolutions[2];
    trk_u128 slack;
} trk_diff_clocks;

/* Times agree within the tolerance, or if they are less than a tick of the coarser clock apart,
 * since a conversion to that clock rounds. */
trk_diff_clocks trk_diff_clocks_of(uint64_t resolution_a, uint64_t resolution_b,
                                   trk_decimal tolerance);

/* Either number of ticks may have wrapped around below zero. */
static inline bool trk_diff_agree(const trk_diff_clocks *clocks, trk_u128 a, trk_u128 b)
{
    trk_u128 gap = a * clocks->resolutions[1] - b * clocks->resolutions[0];

    return gap <= clocks->slack || 0 - gap <= clocks->slack;
}

/* Appends an event in the manner of the text format, fit for a terminal. */
void trk_diff_describe(trk_buf *out, const trk_defs *defs, const trk_batch *batch,
                       const trk_event *ev);

#endif
