/* Columns of numbers that belong together, and so resemble each other. */
#ifndef TRK_TRK_COLUMNS_H
#define TRK_TRK_COLUMNS_H

#include "formats/trk/coding.h"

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

#endif
