/* From the labels in a text to definitions.
 *
 * Until the catalog is linked, a reference is an id, and an unknown label adds a definition that
 * is flagged as a placeholder. From then on a reference is an index, and an unknown label gets a
 * late placeholder. */
#ifndef TRK_TEXT_CATALOG_H
#define TRK_TEXT_CATALOG_H

#include "formats/text/syntax.h"
#include "lib/stream/context.h"

typedef struct {
    trk_context *ctx;
    trk_defs *defs; /* not owned */
    trk_ids ids;
    trk_builder build; /* of those two; trk_built gives what a reference stands for */
    bool linked;
    bool inventing; /* placeholders are going to be made into proper definitions */
    uint64_t fresh_ids;
    struct {
        trk_map id_by_name; /* of the first, with a mark if there are more */
        trk_intern labels;  /* those met so far, as they were spelled */
        trk_u64_vec refs;   /* by label */
    } tables[TRK_DETAILS];
    trk_buf name;
} trk_text_catalog;

/* The head of a loop over a table, which must not grow meanwhile. */
#define TRK_TEXT_EACH_DEF(def, c, table)                                         \
    trk_def *def = (c)->defs->tables[table].items;                               \
    def &&def < (c)->defs->tables[table].items + (c)->defs->tables[table].count; \
    def++

/* An id that no text can spell, above all that it can. */
static inline uint64_t trk_text_fresh_id(trk_text_catalog *c)
{
    return (uint64_t)UINT32_MAX + ++c->fresh_ids;
}

/* Adds a placeholder that a later label can name. id is TRK_NO_ID for a fresh one. *def, like any
 * pointer to a definition, holds until the next is added. */
trk_status trk_text_declare(trk_text_catalog *c, trk_table table, uint64_t id, trk_substr name,
                            trk_def **def, trk_error *err);

/* The reference for a label, in any table. */
trk_status trk_text_resolve(trk_text_catalog *c, trk_table table, trk_substr label, uint64_t *ref,
                            trk_error *err);

/* For a definition that is being made up: the first of that name, or else a new placeholder. */
trk_status trk_text_resolve_any(trk_text_catalog *c, trk_table table, trk_substr name,
                                uint64_t *ref, trk_error *err);

trk_status trk_text_resolve_location(trk_text_catalog *c, uint64_t id, uint64_t *ref,
                                     trk_error *err);

/* The reference for a label that has been resolved before, or NULL. */
static inline const uint64_t *trk_text_recall(const trk_text_catalog *c, trk_table table,
                                              trk_substr label)
{
    uint32_t known = trk_intern_find(&c->tables[table].labels, label.at, label.len);

    return known == TRK_NONE ? NULL : &c->tables[table].refs.items[known];
}

/* Makes a label stand for a reference, unless it stands for another already. */
trk_status trk_text_remember(trk_text_catalog *c, trk_table table, trk_substr label, uint64_t ref,
                             trk_error *err);

/* The name of a definition; "" if it has none. */
const char *trk_text_def_name(const trk_text_catalog *c, const trk_def *def);

/* Links and seals the definitions. */
trk_status trk_text_link(trk_text_catalog *c, trk_error *err);

void trk_text_catalog_free(trk_text_catalog *c);

#endif
