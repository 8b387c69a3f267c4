/* A receive record has no length, so it gets that of its send: from a table of all sends if that is
 * small, which leaves the ranks of a directory apart, and else from a matcher in one lane.
 *
 * The send may come later, where clocks disagree, and the order of non-blocking receives is known
 * only when the earlier ones complete. So a second stream runs ahead as far as a receive needs it.
 * Message events are numbered, and the matcher takes each from whichever stream gets there first.
 */
#include <inttypes.h>

#include "formats/epilog/reader.h"
#include "formats/epilog/sends.h"

/* How many message events a receive waits for its send. This bounds the memory. */
enum { REACH = 1 << 18, REACH_PER_LOCATION = 64, AHEAD_BATCH = 1024 };

typedef struct {
    uint64_t unmatched;
} findings;

static const trk_reduction reductions[] = { TRK_REDUCE(TRK_SUM, findings, unmatched), { 0 } };

typedef struct {
    trk_stage stage;
    trk_elg_reader *reader;
    trk_input *source;
    trk_elg_sends *sends; /* or NULL */
    findings found;
} lengths_stage;

typedef struct {
    const trk_elg_sends *sends;
    trk_messages messages;
    trk_end_matcher matcher;
    uint64_t fed;    /* message events that the matcher has had */
    uint64_t passed; /* message events that have left the stage */
    trk_map lengths; /* by the number of a receive that has not left */
    bool failed;

    trk_stream *ahead;
    trk_batch ahead_batch;
    size_t ahead_next;
    uint64_t ahead_passed;
    bool ahead_ended;
} lengths_lane;

static bool is_message(const trk_event *ev)
{
    return trk_is_wide(ev) && trk_messages_heed(trk_kind(ev));
}

static void settle(lengths_lane *l, const trk_end *receive, uint64_t bytes)
{
    if (receive->post.user[0] >= l->passed)
        l->failed |= !trk_map_put(&l->lengths, receive->post.user[0], bytes);
}

static void match_settled(lengths_lane *l)
{
    for (const trk_end *end, *partner; (end = trk_messages_next(&l->messages));) {
        if (l->sends && end->side == TRK_RECEIVE && end->ordinal != TRK_NO_ORDINAL)
            settle(l, end, trk_elg_sent_length(l->sends, end));
        else if (!l->sends && (partner = trk_end_matcher_add(&l->matcher, &l->messages, end)))
            settle(l, end->side == TRK_SEND ? partner : end,
                   (end->side == TRK_SEND ? end : partner)->bytes);
    }
}

static void feed(lengths_lane *l, const trk_defs *defs, const trk_batch *batch, const trk_event *ev)
{
    trk_message_step step = trk_messages_step(&l->messages, defs, batch, ev);

    if (step.end && trk_is_receive(trk_kind(ev)))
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
        TRK_TRY(s->source->ops->open(s->source, lane->index, lane->memory * 4, &l->ahead, err));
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

static trk_status find_length(lengths_stage *s, trk_lane *lane, uint64_t *bytes, trk_error *err)
{
    lengths_lane *l = lane->state;
    const uint64_t *length = trk_map_find(&l->lengths, l->passed);

    while (!length && !l->ahead_ended && l->fed - l->passed < l->matcher.limit) {
        uint64_t fed = l->fed;
        TRK_TRY(look_ahead(s, lane, err));
        if (l->fed != fed || l->ahead_ended)
            length = trk_map_find(&l->lengths, l->passed);
    }
    bool sent = length && *length != ELG_NOT_SENT;
    *bytes = sent ? *length : 0;
    ((findings *)lane->results)->unmatched += !sent;
    trk_map_remove(&l->lengths, l->passed);
    return TRK_OK;
}

static trk_status apply(trk_lane *lane, trk_batch *batch)
{
    lengths_lane *l = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (TRK_LIKELY(!is_message(ev)))
            continue;
        if (l->passed == l->fed)
            feed(l, lane->defs, batch, ev);
        if (trk_is_receive(trk_kind(ev)))
            TRK_TRY(
                find_length(lane->self, lane, &trk_fields(batch, ev)[TRK_MSG_BYTES], lane->err));
        l->passed++;
    }
    return trk_lane_status(lane, l->failed || l->messages.failed || l->matcher.failed);
}

static trk_status begin(trk_lane *lane)
{
    lengths_lane *l = lane->state;

    l->sends = ((lengths_stage *)lane->self)->sends;
    l->matcher.limit = REACH + (size_t)REACH_PER_LOCATION * lane->count;
    l->ahead_batch.limit = AHEAD_BATCH;
    return TRK_OK;
}

static trk_status conclude(trk_stage *stage, trk_error *err)
{
    uint64_t unmatched = ((lengths_stage *)stage)->found.unmatched;

    (void)err;
    if (unmatched)
        trk_note(stage->ctx, "found no send for %" PRIu64 " receives, which have the length 0",
                 unmatched);
    return TRK_OK;
}

static void release(trk_stage *stage)
{
    trk_elg_sends_free(((lengths_stage *)stage)->sends);
}

static void end(trk_lane *lane)
{
    lengths_lane *l = lane->state;

    trk_stream_close(l->ahead);
    trk_batch_free(&l->ahead_batch);
    trk_messages_free(&l->messages);
    trk_end_matcher_free(&l->matcher);
    trk_map_free(&l->lengths);
}

static trk_status prepare(trk_stage *stage, trk_error *err)
{
    lengths_stage *s = (lengths_stage *)stage;
    trk_pipeline *pipeline = stage->pipeline;
    trk_elg_reader *r = s->reader;

    /* This spools a pipe, which could not be read by two streams. */
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    if (r->directory && r->input.stream_count > 1) {
        r->skimming = !r->input.ctx->salvage; /* a gap is known by the events around it */
        TRK_TRY(trk_elg_survey_sends(pipeline, &s->sends, err));
        r->skimming = false;
    }
    if (!s->sends && pipeline->input->stream_count > 1) {
        if (pipeline->ctx->cluster)
            return trk_fail(err, TRK_E_UNSUPPORTED,
                            "%s: the table of message lengths that several ranks need does not "
                            "fit; raise --memory, or run this on one",
                            pipeline->name);
        TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_TIME, err));
    }
    s->source = pipeline->input;
    return TRK_OK;
}

trk_status trk_elg_add_lengths(trk_pipeline *pipeline, trk_elg_reader *r, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(lengths_stage),
                                       .lane_size = sizeof(lengths_lane),
                                       .begin = begin,
                                       .batch = apply,
                                       .end = end,
                                       .results = TRK_RESULTS(lengths_stage, found, reductions),
                                       .prepare = prepare,
                                       .conclude = conclude,
                                       .release = release };

    return trk_pipeline_add(pipeline, &ops, &(lengths_stage){ .reader = r }, err);
}
