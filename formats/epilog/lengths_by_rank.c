/* The lengths of the receives of a directory. A survey finds them, so the ranks stay apart. */
#include "formats/epilog/messages.h"
#include "formats/epilog/reader.h"

/* The stage's `groups` has each length + 1. Only the receives are numbered. */
typedef struct {
    trk_elg_lengths base;
    trk_elg_reader *reader;
    const trk_input *source;
} lengths_stage;

static void add_settled(trk_partner_lane *own)
{
    for (const trk_operation *end; (end = trk_requests_next(&own->requests));) {
        trk_group_run run = trk_elg_run(end, end->user[TRK_COMPLETION]);
        if (end->side == TRK_SEND) {
            run.value = end->bytes;
            run.serial = 0;
        }
        if (trk_takes_place(end))
            trk_partner_lane_add(own, run);
    }
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    trk_partner_lane *own = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        uint64_t *serial = (uint64_t *)lane->slots + trk_slot(lane, ev);
        if (!trk_is_request(trk_kind(ev)))
            continue;
        trk_requests_take(&own->requests, batch, ev, *serial);
        *serial += trk_is_receive(trk_kind(ev));
        add_settled(own);
    }
    return trk_spill_check(&own->spill, lane->err);
}

static trk_status finish_survey(trk_lane *lane)
{
    trk_partner_lane *own = lane->state;

    trk_requests_abandon(&own->requests);
    add_settled(own);
    return trk_partner_lane_finish(own, lane->err);
}

static void resolve_channel(void *self, trk_partners *channel)
{
    trk_group_run sends;

    (void)self;
    for (uint64_t index = 0, next = 0; index < channel->count; index++) {
        trk_group_run run = trk_partners_run(channel, index);
        for (uint64_t i = 0; run.partner == TRK_RECEIVE && i < run.count; i++)
            if (trk_partners_find(channel, &next, TRK_SEND, run.ordinal + i, &sends))
                trk_partners_give(channel, &run, i, sends.value + 1);
    }
}

/* The file of a rank has all its threads, so its lane is in the order that requests need. */
static trk_status prepare(trk_stage *stage, trk_error *err)
{
    static const trk_stage_ops survey = { .lane_size = sizeof(trk_partner_lane),
                                          .slot_size = sizeof(uint64_t),
                                          .begin = trk_partner_lane_begin,
                                          .batch = survey_batch,
                                          .finish = finish_survey,
                                          .end = trk_partner_lane_end };
    lengths_stage *s = (lengths_stage *)stage;
    trk_partners partners = { 0 };
    trk_status st = trk_partners_begin(&partners, stage->pipeline->input, err);

    /* Salvage and a window need the calls too, to find the times of a gap or of the window's edges.
     */
    s->reader->skimming = !stage->ctx->salvage && !stage->pipeline->narrowed;
    if (st == TRK_OK)
        st = trk_pipeline_survey(stage->pipeline, &survey, &partners, err);
    s->reader->skimming = false;
    return trk_partners_resolve(&partners, st, resolve_channel, NULL, &stage->groups, err);
}

/* A window comes after the selection of ranks, and the files of the others stay closed. */
static bool reads_sender(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    const trk_ranks *ranks = lane->defs->ranks;
    uint32_t sender = trk_channel_key(lane->defs, ev, trk_fields(batch, ev)).sender;

    return sender == TRK_NONE ||
           ((const lengths_stage *)lane->self)
                   ->source->stream_of[ranks->processes[sender].master] != TRK_NONE;
}

static trk_status apply(trk_lane *lane, trk_batch *batch)
{
    const trk_stage *stage = lane->self;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (TRK_LIKELY(!trk_is_receive(trk_kind(ev))))
            continue;

        trk_elg_position *at = (trk_elg_position *)lane->slots + trk_slot(lane, ev);
        uint64_t length = trk_group_table_get(stage->groups, &at->cursor, trk_location(ev),
                                              at->serial, lane->state);
        trk_fields(batch, ev)[TRK_MSG_BYTES] = length ? length - 1 : 0;
        ((struct trk_elg_unmatched *)lane->results)->receives +=
            !length && reads_sender(lane, batch, ev);
        at->serial++;
    }
    return trk_spill_check(lane->state, lane->err);
}

trk_status trk_elg_add_lengths_by_rank(trk_pipeline *pipeline, trk_elg_reader *r, trk_error *err)
{
    static const trk_stage_ops ops = {
        .size = sizeof(lengths_stage),
        .lane_size = sizeof(trk_spill),
        .slot_size = sizeof(trk_elg_position),
        .results = TRK_RESULTS(trk_elg_lengths, unmatched, trk_elg_unmatched_sum),
        .prepare = prepare,
        .batch = apply,
        .conclude = trk_elg_note_unmatched,
    };

    return trk_pipeline_add(pipeline, &ops,
                            &(lengths_stage){ .reader = r, .source = pipeline->input }, err);
}
