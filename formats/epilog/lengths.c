/* A receive record has no length, so it gets that of its send.
 *
 * The send may come later, where clocks disagree, and the order of non-blocking receives is known
 * only when the earlier ones complete. So a second stream runs ahead as far as a receive needs it.
 * Message events are numbered, and the matcher takes each from whichever stream gets there first.
 */
#include <inttypes.h>

#include "formats/epilog/reader.h"
#include "lib/track/messages.h"

/* How many message events a receive waits for its send. This bounds the memory. */
enum { REACH = 1 << 18, REACH_PER_LOCATION = 64, AHEAD_BATCH = 1024 };

typedef struct {
    trk_stage stage;
    trk_input *source;
} lengths_stage;

typedef struct {
    trk_messages messages;
    trk_matcher matcher;
    uint64_t fed;    /* message events that the matcher has had */
    uint64_t passed; /* message events that have left the stage */
    trk_map lengths; /* by the number of a receive that has not left */
    uint64_t unmatched;
    bool failed;

    trk_stream *ahead;
    trk_batch ahead_batch;
    size_t ahead_next;
    uint64_t ahead_passed;
    bool ahead_ended;
} lengths_lane;

static bool is_receive(trk_event_kind kind)
{
    return kind == TRK_EV_MPI_RECV || kind == TRK_EV_MPI_IRECV;
}

static bool is_message(const trk_event *ev)
{
    return trk_is_wide(ev) && trk_messages_heed(trk_kind(ev));
}

static void match_settled(lengths_lane *l)
{
    for (const trk_end *end; (end = trk_messages_next(&l->messages));) {
        const trk_end *partner = trk_matcher_add(&l->matcher, &l->messages, end);
        if (!partner)
            continue;

        const trk_end *send = end->side == TRK_SEND ? end : partner;
        uint64_t number = (end->side == TRK_SEND ? partner : end)->post.user[0];
        if (number >= l->passed)
            l->failed |= !trk_map_put(&l->lengths, number, send->bytes);
    }
}

static void feed(lengths_lane *l, const trk_defs *defs, const trk_batch *batch, const trk_event *ev)
{
    trk_message_step step = trk_messages_step(&l->messages, defs, batch, ev);

    if (step.end && is_receive(trk_kind(ev)))
        step.end->post.user[0] = l->fed;
    l->fed++;
    match_settled(l);
}

/* Moves the second stream on by one event. */
static trk_status look_ahead(const lengths_stage *s, trk_lane *lane, trk_error *err)
{
    lengths_lane *l = lane->state;

    /* The memory of a lane is a seventh of what its source has. */
    if (!l->ahead)
        TRK_TRY(s->source->ops->open(s->source, 0, lane->memory * 4, &l->ahead, err));
    if (l->ahead_next == l->ahead_batch.count) {
        trk_status st = trk_stream_next(l->ahead, &l->ahead_batch, err);
        l->ahead_next = 0;
        if (st != TRK_OK) {
            l->ahead_ended = true;
            trk_messages_finish(&l->messages);
            match_settled(l);
            return st;
        }
    }

    const trk_event *ev = &l->ahead_batch.events[l->ahead_next++];
    if (is_message(ev) && l->ahead_passed++ == l->fed)
        feed(l, s->stage.input_defs, &l->ahead_batch, ev);
    return TRK_OK;
}

static trk_status find_length(const lengths_stage *s, trk_lane *lane, uint64_t *bytes,
                              trk_error *err)
{
    lengths_lane *l = lane->state;
    const uint64_t *length = trk_map_find(&l->lengths, l->passed);

    while (!length && !l->ahead_ended && l->fed - l->passed < l->matcher.limit) {
        uint64_t fed = l->fed;
        TRK_TRY(look_ahead(s, lane, err));
        if (l->fed != fed || l->ahead_ended)
            length = trk_map_find(&l->lengths, l->passed);
    }
    *bytes = length ? *length : 0;
    l->unmatched += !length;
    trk_map_remove(&l->lengths, l->passed);
    return TRK_OK;
}

static trk_status apply(trk_stage *stage, trk_lane *lane, trk_batch *batch, trk_error *err)
{
    lengths_lane *l = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (TRK_LIKELY(!is_message(ev)))
            continue;
        if (l->passed == l->fed)
            feed(l, stage->input_defs, batch, ev);
        if (is_receive(trk_kind(ev)))
            TRK_TRY(find_length((lengths_stage *)stage, lane, &trk_fields(batch, ev)[TRK_MSG_BYTES],
                                err));
        l->passed++;
    }
    return l->failed || l->messages.failed || l->matcher.failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status begin(trk_stage *stage, trk_lane *lane, trk_error *err)
{
    lengths_lane *l = lane->state;

    (void)stage, (void)err;
    l->matcher.limit = REACH + (size_t)REACH_PER_LOCATION * lane->count;
    l->ahead_batch.limit = AHEAD_BATCH;
    return TRK_OK;
}

static trk_status flush(trk_stage *stage, trk_lane *lane, trk_batch *batch, trk_error *err)
{
    const lengths_lane *l = lane->state;

    (void)batch, (void)err;
    if (l->unmatched && !stage->ctx->surveying)
        trk_note(stage->ctx, "found no send for %" PRIu64 " receives, which have the length 0",
                 l->unmatched);
    return TRK_END;
}

static void end(trk_stage *stage, trk_lane *lane)
{
    lengths_lane *l = lane->state;

    (void)stage;
    trk_stream_close(l->ahead);
    trk_batch_free(&l->ahead_batch);
    trk_messages_free(&l->messages);
    trk_matcher_free(&l->matcher);
    trk_map_free(&l->lengths);
}

trk_status trk_elg_add_lengths(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = { .lane_size = sizeof(lengths_lane),
                                       .begin = begin,
                                       .apply = apply,
                                       .flush = flush,
                                       .end = end };

    /* This spools a pipe, which could not be read by two streams. */
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    if (pipeline->input->stream_count > 1)
        TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_TIME, err));

    lengths_stage *s = trk_stage_new(sizeof *s, &ops, TRK_BY_LOCATION);
    if (s)
        s->source = pipeline->input;
    return trk_pipeline_add(pipeline, (trk_stage *)s, err);
}
