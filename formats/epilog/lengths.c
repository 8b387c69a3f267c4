/* The lengths of the receives of one stream, which is read only once if each follows its send.
 *
 * The send may come later, where clocks disagree, and the order of non-blocking receives is known
 * only when the earlier ones complete. So a second stream runs ahead as far as a receive needs it.
 * Message events are numbered, and the matcher takes each from whichever stream gets there first.
 */
#include <inttypes.h>

#include "formats/epilog/reader.h"
#include "lib/match/matcher.h"

typedef struct {
    trk_elg_lengths base;
    trk_input *source;
} lengths_stage;

typedef struct {
    trk_spill spill;
    trk_matcher matcher;
    uint64_t fed;            /* message events that the matcher has had */
    uint64_t passed;         /* message events that have left the stage */
    uint64_t first;          /* where the second stream last had no lead */
    trk_spill_array lengths; /* + 1, by the number of a receive that has not left, from `first` */

    trk_stream *ahead;
    trk_batch ahead_batch;
    size_t ahead_next;
    uint64_t ahead_passed;
} lengths_lane;

static bool is_message(const trk_event *ev)
{
    return trk_is_wide(ev) && trk_is_request(trk_kind(ev));
}

static uint64_t *length_of(lengths_lane *l, uint64_t receive)
{
    return trk_spill_at(&l->lengths, receive - l->first);
}

static void take_matches(lengths_lane *l)
{
    for (const trk_match *m; (m = trk_matcher_next(&l->matcher));)
        if (m->kind == TRK_MATCH_MESSAGE && m->whole)
            *length_of(l, m->parts[TRK_RECEIVE].user[TRK_COMPLETION]) =
                m->parts[TRK_SEND].bytes + 1;
}

static void feed(lengths_lane *l, const trk_batch *batch, const trk_event *ev)
{
    trk_requests_take(&l->matcher.requests, batch, ev, l->fed++);
    take_matches(l);
}

/* Moves the second stream on by one event. */
static trk_status look_ahead(trk_lane *lane)
{
    trk_input *source = ((lengths_stage *)lane->self)->source;
    lengths_lane *l = lane->state;

    /* The memory of a lane is a seventh of what its source has. */
    if (!l->ahead)
        TRK_TRY(source->ops->open(source, lane->index, lane->memory * 4, &l->ahead, lane->err));
    if (l->ahead_next == l->ahead_batch.count) {
        trk_status st = trk_stream_next(l->ahead, &l->ahead_batch, lane->err);
        l->ahead_next = 0;
        if (st != TRK_OK) {
            trk_matcher_finish(&l->matcher);
            take_matches(l);
            return st;
        }
    }

    const trk_event *ev = &l->ahead_batch.events[l->ahead_next++];
    if (is_message(ev) && l->ahead_passed++ == l->fed)
        feed(l, &l->ahead_batch, ev);
    return TRK_OK;
}

static trk_status find_length(trk_lane *lane, uint64_t *bytes)
{
    lengths_lane *l = lane->state;

    while (!*length_of(l, l->passed) && !l->matcher.finished)
        TRK_TRY(look_ahead(lane));

    uint64_t *length = length_of(l, l->passed);
    ((struct trk_elg_unmatched *)lane->results)->receives += !*length;
    *bytes = *length ? *length - 1 : 0;
    *length = 0;
    return TRK_OK;
}

static trk_status apply(trk_lane *lane, trk_batch *batch)
{
    lengths_lane *l = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (TRK_LIKELY(!is_message(ev)))
            continue;
        if (l->passed == l->fed) {
            l->first = l->passed;
            feed(l, batch, ev);
        }
        if (trk_is_receive(trk_kind(ev)))
            TRK_TRY(find_length(lane, &trk_fields(batch, ev)[TRK_MSG_BYTES]));
        l->passed++;
    }
    return trk_spill_check(&l->spill, lane->err);
}

static trk_status begin(trk_lane *lane)
{
    lengths_lane *l = lane->state;

    l->spill.room = lane->memory;
    l->matcher = trk_matcher_new(lane->defs, &l->spill);
    l->lengths = TRK_SPILL_ARRAY(&l->spill, uint64_t);
    l->ahead_batch.limit = 1024;
    return TRK_OK;
}

static void end(trk_lane *lane)
{
    lengths_lane *l = lane->state;

    trk_stream_close(l->ahead);
    trk_batch_free(&l->ahead_batch);
    trk_matcher_free(&l->matcher);
    trk_spill_array_free(&l->lengths);
}

const trk_reduction trk_elg_unmatched_sum[] = {
    TRK_REDUCE(TRK_SUM, struct trk_elg_unmatched, receives),
    { 0 },
};

trk_status trk_elg_note_unmatched(trk_stage *stage, trk_error *err)
{
    uint64_t receives = ((trk_elg_lengths *)stage)->unmatched.receives;

    (void)err;
    if (receives)
        trk_note(stage->ctx, "found no send for %" PRIu64 " receives, which have the length 0",
                 receives);
    return TRK_OK;
}

trk_status trk_elg_add_lengths(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = {
        .size = sizeof(lengths_stage),
        .lane_size = sizeof(lengths_lane),
        .results = TRK_RESULTS(trk_elg_lengths, unmatched, trk_elg_unmatched_sum),
        .begin = begin,
        .batch = apply,
        .end = end,
        .conclude = trk_elg_note_unmatched,
    };

    /* This spools a pipe, which could not be read by two streams, and parts its locations. */
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    if (pipeline->input->stream_count > 1)
        TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_TIME, err));
    return trk_pipeline_add(pipeline, &ops, &(lengths_stage){ .source = pipeline->input }, err);
}
