/* The arithmetic of lib/repair/counters.h: the interval between two measured samples of a metric,
 * and the values of the blank samples in it. */
#ifndef TRK_REPAIR_INTERVALS_H
#define TRK_REPAIR_INTERVALS_H

#include "lib/calls/metrics.h"

/* The verdict on a value. The last, on its first value, removes the whole sample. */
enum { TRK_AS_GIVEN, TRK_ESTIMATED, TRK_NEEDLESS };

/* In the side file, a value is its verdict and then its bits, the lowest byte first. */
enum { TRK_ENTRY_BYTES = 9 };

typedef struct {
    uint64_t type, bits;
    uint8_t verdict;
    uint8_t entry[TRK_ENTRY_BYTES];      /* as it is in the side file */
    uint64_t positions[TRK_ENTRY_BYTES]; /* and where */
} trk_counter_value;

typedef struct {
    uint64_t time;
    bool lone, cut;
    bool filed; /* it is in the side file */
    trk_counter_value values[];
} trk_counter_sample;

/* One metric of one location. */
typedef struct {
    const trk_defs *defs;
    uint64_t metric, occurrence;
    const uint64_t *members;
    size_t count, sample_size;
    unsigned meanings;
    trk_buf interval; /* the last measured sample, and the blank ones since */
} trk_counter;

/* The times of a window's edges. UINT64_MAX stands for none. */
typedef struct {
    uint64_t from, to;
} trk_edges;

/* The metric must have a class. The caller frees `interval`. */
trk_counter trk_counter_of(const trk_defs *defs, uint64_t metric);

static inline size_t trk_interval_count(const trk_counter *c)
{
    return c->interval.len / c->sample_size;
}

static inline trk_counter_sample *trk_interval_at(const trk_counter *c, size_t at)
{
    return (trk_counter_sample *)(void *)(c->interval.data + at * c->sample_size);
}

/* Works out the blank samples, and takes their shares from the amounts of the measured ones. `end`
 * is the next measured sample, or NULL if there is none. */
void trk_divide_interval(const trk_counter *c, trk_counter_sample *end, trk_edges edges);

/* Adds the amounts with this meaning to those of another sample, which may be a zeroed one. */
void trk_move_amounts(const trk_counter *c, trk_counter_sample *from, trk_counter_sample *to,
                      trk_meaning meaning);

#endif
