/* What the two writers for timeline viewers, of Chrome JSON and of Perfetto's protobuf, share. */
#ifndef TRK_EXPORT_VIEWERS_H
#define TRK_EXPORT_VIEWERS_H

#include "lib/export/slices.h"

/* The depth of calls that Perfetto shows, whichever format it reads. */
enum { TRK_PERFETTO_LEVELS = 512 };

/* A time as a timeline shows it, which is since the trace's start. */
static inline uint64_t trk_timeline_nanoseconds(const trk_defs *defs, uint64_t time)
{
    const trk_clock *clock = &defs->clock;
    uint64_t ticks = time - TRK_MIN(time, clock->start);

    return clock->resolution == TRK_NANOSECONDS
               ? ticks
               : trk_rescale(ticks, clock->resolution, TRK_NANOSECONDS);
}

/* A marker without a duration ends where it starts. */
uint64_t trk_marker_end(const uint64_t *marker);

/* One location may record instances of a class for several targets, so a counter's name has to show
 * the target. Stores it and returns its table, or returns TRK_NO_TABLE if the metric has none. */
trk_table trk_metric_target(const trk_defs *defs, uint64_t metric, uint64_t *target);

/* What a viewer cannot show. Any thread may count. */
typedef struct {
    _Atomic uint64_t unmatched, backward; /* arrows */
    _Atomic uint64_t not_finite;          /* values of metrics */
    _Atomic uint64_t attributes;          /* of metrics and samples */
} trk_viewer_losses;

/* Whether a message or a launch can be drawn. If not, this counts it. */
static inline bool trk_draws_arrow(trk_viewer_losses *lost, const uint64_t *message)
{
    if (!trk_has_both_ends(message))
        lost->unmatched++;
    else if (message[TRK_MESSAGE_RECEIVED] < message[TRK_MESSAGE_SENT])
        lost->backward++;
    else
        return true;
    return false;
}

void trk_report_viewer_losses(const trk_viewer_losses *lost, trk_context *ctx);

#endif
