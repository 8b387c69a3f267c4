/* Removing details: the properties, markers and other definitions that nothing refers to. */
#ifndef TRK_MODEL_DETAILS_H
#define TRK_MODEL_DETAILS_H

#include "lib/model/defs.h"

/* Removes from unsealed definitions each detail for which `goes` is true. That is an expression in
 * `def`, a pointer to the detail, and it may change the words of one that stays. */
#define TRK_REMOVE_DETAILS(defs, def, goes)                              \
    do {                                                                 \
        trk_def_vec *trk_details = &(defs)->tables[TRK_DETAILS];         \
        size_t trk_kept = 0;                                             \
        for (size_t trk_at = 0; trk_at < trk_details->count; trk_at++) { \
            const trk_def *(def) = &trk_details->items[trk_at];          \
            if (!(goes))                                                 \
                trk_details->items[trk_kept++] = *(def);                 \
        }                                                                \
        trk_details->count = trk_kept;                                   \
    } while (0)

#endif
