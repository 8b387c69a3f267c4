/* For --anonymize: the numbers that may name or date a run. Nothing in a number tells a process id
 * from a size, so one that a tool or a user has attached stays only under a name that is known. */
#ifndef TRK_FILTER_PRIVATE_NUMBERS_H
#define TRK_FILTER_PRIVATE_NUMBERS_H

#include "lib/pipeline/pipeline.h"

typedef struct {
    const trk_defs *defs;
    uint64_t positions; /* no rank, and no position of a location, is greater */
    bool *harmless_attributes, *harmless_parameters;
    bool *private_members; /* NULL if there is none */
} trk_private_numbers;

/* Hides those in the stage's `defs`, which still have their strings, and prepares for the events.
 * False if memory runs out. */
bool trk_hide_defined_numbers(trk_stage *stage, trk_private_numbers *numbers);

/* Removes such attributes, makes such parameters undefined, and such counters zero. */
void trk_hide_numbers(const trk_private_numbers *numbers, trk_batch *batch);

#endif
