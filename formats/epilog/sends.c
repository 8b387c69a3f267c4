#include "formats/epilog/sends.h"

/* The most runs in all: about 20 MiB if each has a channel of its own. Whether a trace has more
 * depends on nothing but the trace. */
enum { MOST_RUNS = 1 << 17, MOST_RUNS_PER_STREAM = 16, MEMORY_PER_RUN = 256 };

/* Sends in a row on one channel that have the same length. */
typedef struct {
    uint64_t channel; /* its number in the sender's tally */
    uint64_t first, end, bytes;
} run;

/* What one process has sent. */
typedef struct {
    trk_intern channels;
    TRK_VEC(run) runs; /* by channel, then by ordinal */
} sender;

struct trk_elg_sends {
    const trk_defs *defs;
    sender *senders; /* by stream, which is by process */
    uint32_t count;
    _Atomic uint64_t runs;
    uint64_t most_runs;
};

typedef struct {
    trk_messages messages;
    trk_u32_vec last_runs; /* by channel */
} sends_lane;

static bool add_send(trk_elg_sends *sends, sender *own, sends_lane *l, const trk_end *end)
{
    uint32_t channel = trk_intern_add(&own->channels, &end->channel, sizeof end->channel);
    bool known = channel < l->last_runs.count;

    if (known && own->runs.items[l->last_runs.items[channel]].bytes == end->bytes) {
        own->runs.items[l->last_runs.items[channel]].end++;
        return true;
    }
    if (channel == TRK_NONE || (!known && !trk_vec_push(&l->last_runs, 0)))
        return false;
    l->last_runs.items[channel] = (uint32_t)own->runs.count;
    sends->runs++;
    return trk_vec_push(&own->runs, (run){ channel, end->ordinal, end->ordinal + 1, end->bytes });
}

static trk_status add_settled(trk_elg_sends *sends, trk_lane *lane, trk_error *err)
{
    sends_lane *l = lane->state;

    for (const trk_end *end; (end = trk_messages_next(&l->messages));)
        if (end->side == TRK_SEND && end->ordinal != TRK_NO_ORDINAL &&
            !add_send(sends, &sends->senders[lane->index], l, end))
            return trk_fail_memory(err);
    return l->messages.failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    trk_elg_sends *sends = lane->self;
    sends_lane *l = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (sends->runs > sends->most_runs)
            return TRK_END;
        trk_messages_step(&l->messages, sends->defs, batch, ev);
        TRK_TRY(add_settled(sends, lane, lane->err));
    }
    return TRK_OK;
}

/* Two runs that overlap are equal, so a run of one send finds the one that it is in. */
static int compare_runs(const void *a, const void *b)
{
    const run *x = a, *y = b;

    if (x->channel != y->channel)
        return x->channel < y->channel ? -1 : 1;
    return (x->first >= y->end) - (x->end <= y->first);
}

static trk_status finish(trk_lane *lane)
{
    trk_elg_sends *sends = lane->self;
    sender *own = &sends->senders[lane->index];

    trk_messages_finish(&((sends_lane *)lane->state)->messages);
    TRK_TRY(add_settled(sends, lane, lane->err));
    trk_vec_sort(&own->runs, compare_runs);
    return TRK_OK;
}

static void end(trk_lane *lane)
{
    sends_lane *l = lane->state;

    trk_messages_free(&l->messages);
    trk_vec_free(&l->last_runs);
}

/* One rank has read the process, so the others have nothing of it, or all. */
static void combine_sender(sender *s, trk_reduce_buffer *buffer)
{
    size_t count = s->runs.count;
    const run *runs = trk_transfer_items(buffer, s->runs.items, &count, sizeof *runs);

    for (size_t i = s->runs.count; i < count; i++)
        buffer->failed |= !trk_vec_push(&s->runs, runs[i]);
    count = (size_t)trk_transfer_word(buffer, s->channels.keys.count);
    for (size_t i = 0; i < count; i++) {
        const void *own = buffer->use == TRK_PACKING ? s->channels.keys.items[i].bytes : NULL;
        const trk_channel *channel = trk_transfer_bytes(buffer, own, sizeof *channel);
        if (!channel)
            return;
        buffer->failed |= trk_intern_add(&s->channels, channel, sizeof *channel) == TRK_NONE;
    }
}

static void combine(void *self, trk_reduce_buffer *buffer)
{
    trk_elg_sends *sends = self;
    uint64_t runs = sends->runs;

    trk_combine_number(buffer, TRK_SUM, &runs);
    sends->runs = runs;
    if (trk_transfer_word(buffer, sends->runs <= sends->most_runs))
        for (uint32_t i = 0; i < sends->count; i++)
            combine_sender(&sends->senders[i], buffer);
}

trk_status trk_elg_survey_sends(trk_pipeline *pipeline, trk_elg_sends **out, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(sends_lane),
                                            .batch = take_batch,
                                            .finish = finish,
                                            .end = end,
                                            .combine = combine };
    uint32_t count = pipeline->input->stream_count;
    trk_elg_sends *sends = calloc(1, sizeof *sends);

    *out = NULL;
    if (!sends || !(sends->senders = trk_zeroed(count, sizeof *sends->senders))) {
        free(sends);
        return trk_fail_memory(err);
    }
    sends->defs = pipeline->input->defs;
    sends->count = count;
    sends->most_runs = MOST_RUNS + (uint64_t)MOST_RUNS_PER_STREAM * count;
    /* A team has no other way to find the lengths. */
    if (pipeline->ctx->cluster)
        sends->most_runs = TRK_MAX(sends->most_runs, pipeline->ctx->memory / MEMORY_PER_RUN);

    trk_status st = trk_pipeline_survey(pipeline, &consumer, sends, err);
    if (st == TRK_OK && sends->runs <= sends->most_runs)
        *out = sends;
    else
        trk_elg_sends_free(sends);
    return st;
}

uint64_t trk_elg_sent_length(const trk_elg_sends *sends, const trk_end *receive)
{
    if (receive->channel.sender >= sends->count)
        return ELG_NOT_SENT;

    const sender *from = &sends->senders[receive->channel.sender];
    run key = { trk_intern_find(&from->channels, &receive->channel, sizeof receive->channel),
                receive->ordinal, receive->ordinal + 1, 0 };
    if (key.channel == TRK_NONE)
        return ELG_NOT_SENT;

    const run *found = bsearch(&key, from->runs.items, from->runs.count, sizeof key, compare_runs);
    return found ? found->bytes : ELG_NOT_SENT;
}

void trk_elg_sends_free(trk_elg_sends *sends)
{
    for (uint32_t i = 0; sends && i < sends->count; i++) {
        trk_intern_free(&sends->senders[i].channels);
        trk_vec_free(&sends->senders[i].runs);
    }
    if (sends)
        free(sends->senders);
    free(sends);
}
