/* Placeholders: definitions that are made up because the input refers to them and lacks them.
 *
 * One that a definition needs is an ordinary entry of its table, with a flag. One that an event
 * needs is late: the tables are read-only by then, so it gets a reference from a reserved range,
 * and a place in a store that any thread may add to. Late references count up in order of
 * arrival, so a reader has to ask for them in an order that does not depend on the plan. */
#ifndef TRK_MODEL_PLACEHOLDER_H
#define TRK_MODEL_PLACEHOLDER_H

#include "lib/model/defs.h"

#define TRK_LATE_FIRST 0xf0000000u
#define TRK_LATE_MAX (1u << 20) /* for each table */

static inline bool trk_is_late(uint64_t ref)
{
    return ref - TRK_LATE_FIRST < TRK_LATE_MAX;
}

typedef struct {
    char text[64];
} trk_numbered_name;

/* The usual names of what has only a number: "Process 3", and "<missing region 7>". */
trk_numbered_name trk_name_by_number(const char *noun, uint64_t number);
trk_numbered_name trk_name_missing(trk_table table, uint64_t id);

/* Fills words, which has room for TRK_MAX_FIELDS, with a definition for table that has only a
 * name, if its kind has one. Its other references are TRK_NONE. */
trk_def trk_blank_def(trk_table table, uint64_t id, uint64_t name, uint64_t *words);

/* Finds or adds the late placeholder of this name, and stores its reference in *ref. A late
 * string is its name. */
trk_status trk_late_add(const trk_defs *defs, trk_table table, uint64_t id, const char *name,
                        uint32_t *ref, trk_error *err);

/* How many a table has so far. Their references start at TRK_LATE_FIRST. */
uint32_t trk_late_count(const trk_defs *defs, trk_table table);

/* For a late reference. The results live as long as the definitions. */
const trk_def *trk_late_def(const trk_defs *defs, trk_table table, uint64_t ref);
const char *trk_late_name(const trk_defs *defs, trk_table table, uint64_t ref);

/* A reference as a number without gaps: the late placeholders follow the table's entries. */
static inline uint32_t trk_dense_ref(const trk_defs *defs, trk_table table, uint64_t ref)
{
    return (uint32_t)(trk_is_late(ref) ? ref - TRK_LATE_FIRST + trk_defs_count(defs, table) : ref);
}

/* The id that outputs give a definition. Only a location keeps its own. */
static inline uint64_t trk_shown_id(const trk_defs *defs, trk_table table, uint64_t ref)
{
    return table == TRK_LOCATIONS ? trk_defs_get(defs, table, ref)->id
                                  : trk_dense_ref(defs, table, ref);
}

/* The reverse of trk_dense_ref, for the numbers below trk_full_count. */
static inline uint32_t trk_ref_of_dense(const trk_defs *defs, trk_table table, uint32_t number)
{
    uint32_t count = trk_defs_count(defs, table);

    return number < count ? number : TRK_LATE_FIRST + (number - count);
}

static inline uint32_t trk_full_count(const trk_defs *defs, trk_table table)
{
    return trk_defs_count(defs, table) + trk_late_count(defs, table);
}

struct trk_late *trk_late_new(void);
void trk_late_free(struct trk_late *late);

#endif
