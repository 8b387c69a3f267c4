/* For a writer that keeps only a part of a trace: counts what it is given, to report the rest. */
#ifndef TRK_PIPELINE_CENSUS_H
#define TRK_PIPELINE_CENSUS_H

#include "lib/pipeline/pipeline.h"

typedef struct {
    uint64_t events[TRK_WIDE]; /* the wide ones by kind, with those of slices.h */
    uint64_t attributes;
} trk_census;

void trk_census_count(trk_census *census, const trk_batch *batch);
void trk_census_merge(trk_census *into, const trk_census *from);

/* Reports the markers, the attributes, and each kind that is not kept, as "KIND WHAT". Enters and
 * leaves always count as kept. */
void trk_census_lose(const trk_census *census, const trk_pipeline *pipeline,
                     bool (*kept)(trk_event_kind kind), const char *what);

void trk_lose_markers(const trk_pipeline *pipeline);

#endif
