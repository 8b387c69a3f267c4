/* Every name that the writer needs, spelled once, so that writing one is a copy. */
#ifndef TRK_TEXT_LABELS_H
#define TRK_TEXT_LABELS_H

#include "formats/text/syntax.h"

/* A label is copied in blocks of this size, and has the padding for it. */
enum { TRK_LABEL_BLOCK = 32 };

typedef struct {
    trk_span *of[TRK_DETAILS]; /* by table and index: a reference, as an event spells it */
    trk_span *attribute_keys, *member_keys;
    trk_span kinds[TRK_EV_COUNT];                /* "\tenter" */
    trk_span keys[TRK_EV_COUNT][TRK_MAX_FIELDS]; /* "\tregion=" */
    trk_arena arena;
} trk_text_labels;

/* Fills in zeroed labels. Call trk_text_labels_free whatever the result. */
trk_status trk_text_labels_init(trk_text_labels *labels, const trk_defs *defs, trk_error *err);
void trk_text_labels_free(trk_text_labels *labels);

/* Needs room for TRK_LABEL_BLOCK more bytes than the label has. Returns the end. */
static inline char *trk_text_copy_label(char *at, trk_span label)
{
    size_t done = 0;

    do
        memcpy(at + done, label.at + done, TRK_LABEL_BLOCK);
    while ((done += TRK_LABEL_BLOCK) < label.len);
    return at + label.len;
}

#endif
