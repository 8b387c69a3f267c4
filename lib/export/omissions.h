/* For a writer that keeps only a part of a trace: counts what it is given, to report the rest. */
#ifndef TRK_EXPORT_OMISSIONS_H
#define TRK_EXPORT_OMISSIONS_H

#include "lib/pipeline/pipeline.h"

typedef struct {
    uint64_t events[TRK_WIDE]; /* the wide ones by kind, with those of slices.h */
    uint64_t attributes;
} trk_omissions;

void trk_omissions_count(trk_omissions *omissions, const trk_batch *batch);
void trk_omissions_merge(trk_omissions *into, const trk_omissions *from);

/* Reports the markers, the attributes, and each kind that is not kept, as "KIND WHAT". Enters and
 * leaves always count as kept. */
void trk_omissions_lose(const trk_omissions *omissions, const trk_pipeline *pipeline,
                        bool (*kept)(trk_event_kind kind), const char *what);

void trk_lose_markers(const trk_pipeline *pipeline);

#endif
