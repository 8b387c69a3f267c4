/* For a format that has names in place of definitions, and cannot hold every name as it is: notes
 * which names the output uses, to report those that it can no longer tell apart. */
#ifndef TRK_EXPORT_NAMES_H
#define TRK_EXPORT_NAMES_H

#include "lib/model/labels.h"
#include "lib/stream/context.h"

typedef struct {
    const trk_defs *defs;
    trk_labels labels;
    atomic_bool *used; /* by reference */
} trk_used_names;

/* Call trk_names_close whatever the result; it also takes zeroed names. */
trk_status trk_names_init(trk_used_names *names, const trk_defs *defs, trk_table table,
                          trk_speller *spell, const void *self, trk_error *err);

/* Any thread may call this. */
static inline void trk_buf_name(trk_buf *out, const trk_used_names *names, uint64_t ref)
{
    if (ref < names->labels.count && !atomic_load_explicit(&names->used[ref], memory_order_relaxed))
        names->used[ref] = true;
    trk_buf_label(out, &names->labels, ref);
}

/* Counts each name as lost that was spelled like a different one, unless ctx is NULL, and frees the
 * names. */
void trk_names_close(trk_used_names *names, trk_context *ctx);

#endif
