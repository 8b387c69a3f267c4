#include "lib/model/labels.h"

trk_status trk_labels_spell(trk_labels *labels, trk_table table, uint32_t count, trk_speller *spell,
                            const void *self, trk_error *err)
{
    static const char padding[TRK_LABELS_BLOCK];

    *labels = (trk_labels){ .spell = spell, .self = self, .table = table, .count = count };
    labels->starts = trk_zeroed((size_t)count + 1, sizeof *labels->starts);
    if (!labels->starts)
        return trk_fail_memory(err);
    for (uint32_t ref = 0; ref < count; ref++) {
        spell(self, &labels->text, table, ref);
        labels->starts[ref + 1] = labels->text.len;
    }
    trk_buf_add(&labels->text, padding, sizeof padding);
    return labels->text.failed ? trk_fail_memory(err) : TRK_OK;
}

void trk_labels_free(trk_labels *labels)
{
    free(labels->starts);
    trk_buf_free(&labels->text);
}
