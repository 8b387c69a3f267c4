/* What the values of a metric mean between its samples, and the last samples of a location. */
#ifndef TRK_CALLS_METRICS_H
#define TRK_CALLS_METRICS_H

#include "lib/model/defs.h"
#include "lib/model/plain.h"

/* One bit each, so that the meanings of a class's members make a set. */
typedef enum {
    TRK_POINT_VALUE = 1,   /* says nothing about any other time */
    TRK_RUNNING_TOTAL = 2, /* since some start */
    TRK_AMOUNT_SINCE = 4,  /* what has accrued since the sample before */
    TRK_AMOUNT_UNTIL = 8,  /* what accrues until the next sample */
    TRK_GAUGE_SINCE = 16,  /* has been valid since the sample before */
    TRK_GAUGE_UNTIL = 32,  /* is valid until the next sample */
    TRK_AMOUNTS = TRK_AMOUNT_SINCE | TRK_AMOUNT_UNTIL
} trk_meaning;

/* Whether the creator is lo2s, which declares its running totals as accumulated_last. */
bool trk_declares_totals_as_amounts(const trk_defs *defs);

/* The mode that a member's values truly have. An output without the creator must declare this. */
uint64_t trk_member_mode(const trk_defs *defs, uint64_t member);

trk_meaning trk_member_meaning(const trk_defs *defs, uint64_t member);

/* The meanings of all members of a class. */
unsigned trk_class_meanings(const trk_defs *defs, const trk_def *class);

/* When a metric event is recorded, as its class says, or TRK_NONE if it has no class. */
static inline uint64_t trk_occurrence(const trk_defs *defs, const trk_batch *batch,
                                      const trk_event *ev)
{
    const trk_def *class = trk_metric_class(defs, trk_fields(batch, ev)[TRK_METRIC_REF]);

    return class ? class->words[TRK_METRIC_CLASS_OCCURRENCE] : TRK_NONE;
}

/* Whether the edge of a window needs a sample of this class. */
bool trk_spans_time(const trk_defs *defs, const trk_def *class);

/* Whether that holds for any class. */
bool trk_any_spans_time(const trk_defs *defs);

/* By metric: the meanings of its values, or 0 if it does not span time. NULL if memory runs out. */
const uint8_t *trk_spanning_meanings(const trk_defs *defs, trk_arena *arena);

/* The entry of that table for an event of any kind. */
static inline unsigned trk_spanning_meanings_of(const uint8_t *meanings, const trk_defs *defs,
                                                const trk_batch *batch, const trk_event *ev)
{
    uint64_t metric =
        trk_kind(ev) == TRK_EV_METRIC ? trk_fields(batch, ev)[TRK_METRIC_REF] : TRK_NONE;

    return metric < trk_defs_count(defs, TRK_METRICS) ? meanings[metric] : 0;
}

/* The class of a metric event that has one value for each member, or NULL. */
const trk_def *trk_sample_class(const trk_defs *defs, const trk_batch *batch, const trk_event *ev);

/* For a batch of last samples, which has one for each metric in the order of those: the position
 * that the sample of this metric has, or would have. */
size_t trk_find_last_sample(const trk_batch *last, uint64_t metric, bool *found);

/* Makes an event the last sample of its metric, without its attributes. Returns its position, or
 * SIZE_MAX for one that has no trk_sample_class or whose class does not span time. */
size_t trk_keep_last_sample(trk_batch *last, const trk_defs *defs, const trk_batch *batch,
                            const trk_event *ev);

/* For a sample that repeats another: its amounts must not count twice. */
void trk_clear_amounts(const trk_defs *defs, trk_batch *batch, const trk_event *ev);

/* Within the filters, these bits may be set in the type of a value. lib/repair/counters.h has the
 * stages that act on them and clear them. */
enum {
    TRK_VALUE_BLANK = 1 << 16,    /* of a synthetic sample, and not worked out yet */
    TRK_VALUE_OUTSIDE = 1 << 17,  /* of a sample outside a window, which only tells about an edge */
    TRK_VALUE_ESTIMATE = 1 << 18, /* worked out as if the rate between two samples were constant */
    TRK_VALUE_LONE = 1 << 19,     /* of a blank sample that is synchronous, but has no call */
    TRK_VALUE_MARKS = TRK_VALUE_BLANK | TRK_VALUE_LONE | TRK_VALUE_OUTSIDE | TRK_VALUE_ESTIMATE
};

/* Sets such a bit in all values of a metric event. */
void trk_mark_values(trk_batch *batch, const trk_event *ev, uint64_t mark);

#endif
