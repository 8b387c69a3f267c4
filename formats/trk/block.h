/* A block holds the events of some locations, one location after the other, and decodes alone.
 *
 * An event's *shape* is all of it but its time and its plain numbers, and a *step* is two shapes in
 * a row. Programs repeat themselves, so which step comes next is nearly always the same, and the
 * time that one step takes varies little. A block therefore lists its shapes and steps, then the
 * sequence of steps, then a column of times for each step and one of values for each number in a
 * shape. */
#ifndef TRK_TRK_BLOCK_H
#define TRK_TRK_BLOCK_H

#include "formats/trk/placeholders.h"

/* What a reader accepts, which is above what a writer makes. */
#define TRKF_MOST_EVENTS ((size_t)1 << 22)
#define TRKF_MOST_WORDS ((size_t)1 << 25)

/* The start of a block, which the index repeats. */
typedef struct {
    uint64_t events, earliest, latest;
} trkf_extent;

static inline trkf_extent trkf_get_extent(trk_cursor *c)
{
    trkf_extent extent;

    extent.events = trkf_get_up_to(c, TRKF_MOST_EVENTS);
    extent.earliest = trk_get_num(c);
    extent.latest = extent.earliest + trk_get_num(c);
    return extent;
}

static inline void trkf_add_extent(trk_buf *out, trkf_extent extent)
{
    trk_add_num(out, extent.events);
    trk_add_num(out, extent.earliest);
    trk_add_num(out, extent.latest - extent.earliest);
}

/* The sections of a block, in their order. */
enum {
    TRKF_STRUCTURE, /* locations, shapes, steps, and how each column is coded */
    TRKF_SEQUENCE,
    TRKF_HIGH_BITS,
    TRKF_LOW_BITS,
    TRKF_VALUES,
    TRKF_SECTIONS
};

/* Time differences are a centre and noise. The low bits of the noise are stored as they are, and
 * the high ones, which have about the same spread in every column, as a byte for zstd's entropy
 * coder. The column is overwritten. */
void trk_trk_add_times(trk_buf sections[TRKF_SECTIONS], uint64_t *column, size_t count);
void trk_trk_get_times(trk_cursor sections[TRKF_SECTIONS], uint64_t *column, size_t count);

/* Other numbers repeat or count up, so they go to zstd whole or as differences. */
void trk_trk_add_values(trk_buf sections[TRKF_SECTIONS], const uint64_t *column, size_t count);
void trk_trk_get_values(trk_cursor sections[TRKF_SECTIONS], uint64_t *column, size_t count);

/* Appends the positions of the plain numbers among the words of an event, from its sizes on. */
bool trk_trk_find_numbers(trk_event_kind kind, const uint64_t *words, trk_u32_vec *positions);

/* The larger arrays of an encoder, to be used again from block to block. They start zeroed. */
typedef struct {
    trk_u32_vec steps;
    trk_u64_vec columns;
    trk_u64_vec ends[TRKF_SECTIONS]; /* of the columns in each section */
    trkf_packer packer;
} trkf_encoder_arrays;

void trk_trk_free_arrays(trkf_encoder_arrays *arrays);

/* Appends a block of these events, which are grouped by location, ascending, and have their words
 * in the arena of batch. */
void trk_trk_add_block(trk_buf *out, const trk_batch *batch, const trk_event *events, size_t count,
                       int level, trkf_encoder_arrays *arrays);

typedef struct {
    uint32_t location, events;
} trkf_run;

/* Memory that is used again from block to block. A zeroed one is ready once `defs` and `late` are
 * set. */
typedef struct {
    const trk_defs *defs;
    const trk_map *late;
    trk_buf rooms[TRKF_SECTIONS];
    TRK_VEC(trkf_run) runs; /* of the last block */
    TRK_VEC(struct trkf_shape) shapes;
    TRK_VEC(struct trkf_step) steps;
    trk_u64_vec templates, times, values;
    trk_u32_vec positions;
    bool failed; /* memory ran out */
} trkf_decoder;

/* Appends a block's events to batch. False if the block is malformed or memory runs out. */
bool trk_trk_get_block(trkf_decoder *decoder, trk_cursor *c, trk_batch *batch);

void trk_trk_free_decoder(trkf_decoder *decoder);

#endif
