#include "formats/trk/placeholders.h"

#include "lib/model/placeholder.h"
#include "lib/model/references.h"

typedef struct {
    trk_buf *out;
    const trk_defs *defs;
    trk_map *announced;
} announcer;

static void announce(void *self, trk_table table, uint64_t *word)
{
    announcer *a = self;
    uint64_t ref = *word;

    if (!trk_is_late(ref) || trk_map_find(a->announced, trk_late_key(table, ref)))
        return;

    const char *name = trk_late_name(a->defs, table, ref);
    a->out->failed |= !trk_map_put(a->announced, trk_late_key(table, ref), 0);
    trk_add_num(a->out, table);
    trk_add_num(a->out, ref - TRK_LATE_FIRST);
    trk_add_num(a->out, table == TRK_STRINGS ? 0 : trk_late_def(a->defs, table, ref)->id);
    trk_buf_terminated(a->out, name);
}

void trk_trk_add_placeholders(trk_buf *out, const trk_defs *defs, const trk_batch *batch,
                              trk_map *announced)
{
    announcer a = { out, defs, announced };

    /* Every late placeholder has a late string. */
    if (trk_late_count(defs, TRK_STRINGS) == 0)
        return;
    for (size_t i = 0; i < batch->count; i++) {
        trk_event ev = batch->events[i];
        trk_visit_event(batch, &ev, announce, &a);
    }
}
