/* For a writer: the text of each entry of a table, spelled once, so that writing one is a copy. */
#ifndef TRK_MODEL_LABELS_H
#define TRK_MODEL_LABELS_H

#include "lib/base/buf.h"
#include "lib/model/defs.h"

/* Adds the text for any reference, TRK_NONE and late placeholders included. */
typedef void trk_speller(const void *self, trk_buf *out, trk_table table, uint64_t ref);

typedef struct {
    trk_speller *spell;
    const void *self;
    trk_table table;
    uint32_t count;
    size_t *starts; /* in `text`, by entry and one more */
    trk_buf text;
} trk_labels;

/* Labels are copied in blocks of this size. */
enum { TRK_LABELS_BLOCK = 32 };

/* Spells the references from 0 up to count. Call trk_labels_free whatever the result; it also takes
 * zeroed labels. */
trk_status trk_labels_spell(trk_labels *labels, trk_table table, uint32_t count, trk_speller *spell,
                            const void *self, trk_error *err);
void trk_labels_free(trk_labels *labels);

/* The same for all entries of a table. */
static inline trk_status trk_labels_init(trk_labels *labels, const trk_defs *defs, trk_table table,
                                         trk_speller *spell, const void *self, trk_error *err)
{
    return trk_labels_spell(labels, table, trk_defs_count(defs, table), spell, self, err);
}

/* This and trk_put_label take only a reference below the count. */
static inline size_t trk_label_length(const trk_labels *labels, uint64_t ref)
{
    return labels->starts[ref + 1] - labels->starts[ref];
}

/* Needs room for TRK_LABELS_BLOCK more bytes than the label has. Returns the end. */
static inline char *trk_put_label(char *at, const trk_labels *labels, uint64_t ref)
{
    const char *text = labels->text.data + labels->starts[ref];
    size_t len = trk_label_length(labels, ref), done = 0;

    do
        memcpy(at + done, text + done, TRK_LABELS_BLOCK);
    while ((done += TRK_LABELS_BLOCK) < len);
    return at + len;
}

/* Any thread may call this. */
static inline void trk_buf_label(trk_buf *out, const trk_labels *labels, uint64_t ref)
{
    if (TRK_UNLIKELY(ref >= labels->count)) {
        labels->spell(labels->self, out, labels->table, ref);
        return;
    }

    char *at = trk_buf_room(out, trk_label_length(labels, ref) + TRK_LABELS_BLOCK);
    if (at)
        trk_buf_commit(out, trk_put_label(at, labels, ref));
}

#endif
