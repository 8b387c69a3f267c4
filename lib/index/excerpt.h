/* An input that gives only some slabs of a reader's streams, and around them the events of the
 * entries that a window needs. */
#ifndef TRK_INDEX_EXCERPT_H
#define TRK_INDEX_EXCERPT_H

#include "lib/index/entry.h"

/* The entries for reading the slabs from `first` to before `end`. The caller sets the first four
 * members, and zeroes the rest. */
typedef struct {
    trk_slabs slabs;
    uint32_t first, end;
    size_t room; /* the bytes that it may still take */

    TRK_VEC(trk_entry) entries; /* once it is in use: by stream, in the order of their events */
    trk_arena arena;
    bool unusable; /* its entries do not suffice, or do not fit */
    bool failed;
} trk_cutout;

/* Keeps a copy of the entry, if it is needed. */
void trk_cutout_offer(trk_cutout *c, const trk_entry *e);
void trk_cutout_free(trk_cutout *c);

typedef struct {
    trk_input input;
    /* The streams have the events from the first at `from` or later, up to the first at `until` or
     * later. UINT64_MAX leaves that end open. */
    uint64_t from, until;
    trk_cutout front, back; /* which have the entries before and after those */
    /* Optional, by stream. While a batch is taken, this has a position shortly before it. The
     * positions depend on the events alone. */
    trk_buf *positions;
} trk_excerpt_input;

/* One that gives all of the reader's events at first. The caller closes what this stores in *out,
 * whatever the result. */
trk_status trk_excerpt_input_new(trk_input *reader, trk_excerpt_input **out, trk_error *err);

/* Narrows the input down, at its front only or at both ends. Leaves the cutout zeroed. */
trk_status trk_excerpt_narrow(trk_excerpt_input *input, trk_cutout *c, bool both_ends,
                              trk_error *err);

/* A stream of a reader from the position in an entry on, with the events from `from` to `until`
 * as above. */
trk_status trk_open_slabs(trk_input *reader, const trk_entry *position, uint64_t from,
                          uint64_t until, size_t memory, trk_stream **out, trk_error *err);

#endif
