/* Reading on past damage. A reader just fails; the input here takes the events up to the failure,
 * notes a gap, and calls the reader again if it `resumes`. It does not after TRK_E_TRUNCATED, or
 * if the reader has set the stream's `ended`. */
#ifndef TRK_OPEN_GAPS_H
#define TRK_OPEN_GAPS_H

#include "lib/io/source.h"
#include "lib/pipeline/pipeline.h"

/* Where events may be lost, each location of the stream gets a gap mark, with the time of the
 * stream's next event, or UINT64_MAX. The mark is a measurement_on_off without fields. No real
 * event looks like that, since all but enters and leaves are wide. */
#define TRK_GAP_MARK TRK_EV_MEASUREMENT_ON_OFF

static inline bool trk_is_gap(const trk_event *ev)
{
    return trk_kind(ev) == TRK_GAP_MARK && !trk_is_wide(ev);
}

/* Like trk_source_open, for one of the files of a trace. Without `missing` the trace has to have
 * it, and its absence is damage. */
trk_status trk_open_member(trk_source *source, const char *path, size_t piece, bool *missing,
                           trk_error *err);

typedef struct trk_gaps trk_gaps;

/* Appends that input, unless the chain has it already. *gaps lasts as long as the pipeline. */
trk_status trk_pipeline_bridge_gaps(trk_pipeline *pipeline, trk_gaps **gaps, trk_error *err);

/* Adds to the report, as a gap does. The times are those of the sound events around the fault, or
 * UINT64_MAX, and location may be TRK_NONE. Threads may call it at once, and again in each pass. */
void trk_gaps_add(trk_gaps *gaps, const char *cause, uint32_t location, uint64_t from, uint64_t to);

/* After a whole pass: turns the report into notes, with times by this clock. Stores whether any
 * pass has met a gap. */
trk_status trk_gaps_report(trk_gaps *gaps, const trk_clock *clock, bool *found, trk_error *err);

#endif
