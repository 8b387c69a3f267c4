/* What --max-size takes once short calls are not enough. */
#ifndef TRK_FILTER_THINNING_H
#define TRK_FILTER_THINNING_H

#include "lib/filter/filter.h"

typedef struct {
    /* Of each metric on a location, the first and the last sample stay, and those that come this
     * many ticks after the one that stayed before. The metrics become asynchronous. */
    uint64_t interval;
    bool thins_samples;   /* the same goes for the samples of calling contexts */
    uint64_t least_bytes; /* of a message that stays */
    unsigned classes;     /* of events that go altogether */
} trk_thinning;

/* Adds the stage that marks all that. The repair hands on the amounts of the marked samples. */
trk_status trk_add_thinning(trk_filtering *filtering, trk_thinning thinning, trk_error *err);

#endif
