/* The streams of several traces side by side, translated on their way. */
#include "lib/merge/part.h"
#include "lib/model/timeline.h"

typedef struct {
    trk_input input;
    size_t count;
    trk_join_part parts[];
} union_input;

static void rescale_durations(const trk_join_part *part, trk_batch *batch, const trk_event *ev)
{
    const trk_defs *defs = part->defs;
    uint64_t region;
    trk_payload payload = trk_event_payload(batch, ev, &region);
    uint64_t *one = trk_fields(batch, ev) + payload.field_words;

    for (size_t i = 0; i < payload.attribute_count; i++, one += TRK_ATTR_WORDS) {
        uint64_t about =
            trk_defs_word(defs, TRK_ATTRIBUTES, one[TRK_ATTR_REF], TRK_ATTRIBUTE_DESCRIPTION);
        if (one[TRK_ATTR_TYPE] == TRK_TYPE_UINT64 &&
            strcmp(trk_name_or_empty(defs, TRK_STRINGS, about), TRK_DURATION_DESCRIPTION) == 0)
            one[TRK_ATTR_VALUE] =
                trk_rescale(one[TRK_ATTR_VALUE], defs->clock.resolution, part->resolution);
    }
}

/* The ids of flows hold only within their trace. The new ones fit into a double. */
static void separate_flow(const trk_join_part *part, uint64_t *fields)
{
    if (part->number && trk_flow_point_of(part->defs, fields[0]) != TRK_NO_FLOW)
        fields[1] = trk_hash_u64(trk_hash_u64(part->number) + fields[1]) >> 11;
}

static trk_status translate(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    const trk_join_part *part = stream->self;
    const uint32_t *location_map = part->remap.index_of[TRK_LOCATIONS];
    trk_status st = trk_stream_next(stream->source, batch, err);

    if (st != TRK_OK)
        return st;
    for (trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (trk_is_wide(ev)) {
            uint64_t region;
            trk_join_translate(part, &trk_event_schema[trk_kind(ev)], trk_location(ev),
                               trk_fields(batch, ev),
                               trk_event_payload(batch, ev, &region).field_words);
            if (part->resolution != part->defs->clock.resolution)
                rescale_durations(part, batch, ev);
            if (trk_kind(ev) == TRK_EV_PARAMETER_UNSIGNED_INT)
                separate_flow(part, trk_fields(batch, ev));
        }
        ev->time = trk_join_time(part, ev->time);
        trk_set_location(ev, location_map[trk_location(ev)]);
    }
    trk_remap_batch(&part->remap, batch);
    return TRK_OK;
}

static trk_join_part *part_of(const trk_input *input, uint32_t stream)
{
    union_input *u = (union_input *)input;
    size_t after = 1;

    TRK_BISECT(after, u->count, i, u->parts[i].first_stream <= stream);
    return &u->parts[after - 1];
}

static trk_status union_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                             trk_error *err)
{
    trk_join_part *part = part_of(input, index);
    trk_input *own = part->pipeline->input;

    TRK_TRY(own->ops->open(own, index - part->first_stream, memory, out, err));
    return trk_stream_wrap(out, translate, part, err);
}

static void union_release(trk_input *input)
{
    union_input *u = (union_input *)input;

    for (size_t i = 0; i < u->count; i++)
        trk_remap_free(&u->parts[i].remap);
}

static uint64_t union_size(const trk_input *input, uint32_t index)
{
    const trk_join_part *part = part_of(input, index);
    const trk_input *own = part->pipeline->input;

    return own->ops->size ? own->ops->size(own, index - part->first_stream) : 0;
}

static const trk_input_ops union_ops = { union_open, union_release, union_size };

static void forward_pass(trk_input *input)
{
    const union_input *u = (union_input *)input;
    trk_pass pass = input->pass;

    pass.last_events_only = false;
    for (size_t i = 0; i < u->count; i++)
        trk_input_set_pass(u->parts[i].pipeline->input, pass);
}

static trk_status set_streams(union_input *u, trk_error *err)
{
    uint32_t *stream_of = trk_nones(trk_defs_count(u->input.defs, TRK_LOCATIONS)), streams = 0;

    for (trk_join_part *part = u->parts; stream_of && part < u->parts + u->count; part++) {
        const trk_input *own = part->pipeline->input;
        for (uint32_t location = 0; location < part->remap.counts[TRK_LOCATIONS]; location++)
            if (own->stream_of[location] != TRK_NONE)
                stream_of[part->remap.index_of[TRK_LOCATIONS][location]] =
                    streams + own->stream_of[location];
        u->input.overhead = TRK_MAX(u->input.overhead, own->overhead);
        part->first_stream = streams;
        streams += own->stream_count;
    }
    return trk_input_set_streams(&u->input, streams, stream_of, err);
}

trk_status trk_join_open(trk_pipeline *pipelines, size_t count, trk_alignment alignment,
                         trk_pipeline *joined, trk_error *err)
{
    union_input *u =
        trk_input_new(sizeof *u + count * sizeof *u->parts, &union_ops, pipelines->ctx);

    if (!u)
        return trk_fail_memory(err);
    trk_pipeline_start(joined, &u->input, "the merged trace");
    if (!(u->input.defs = trk_defs_new()))
        return trk_fail_memory(err);
    u->count = count;

    /* The last event limits the resolution. The pass also brings all late placeholders to light, so
     * that their numbers in the union do not depend on which trace comes to need one first. */
    for (size_t i = 0; i < count; i++) {
        TRK_TRY(trk_pipeline_measure(&pipelines[i], TRK_ALL_EVENTS, err));
        u->parts[i] =
            (trk_join_part){ .pipeline = &pipelines[i], .defs = pipelines[i].input->defs };
    }
    u->input.forward_pass = forward_pass;
    TRK_TRY(trk_join_order_parts(u->parts, count, err));
    TRK_TRY(trk_join_set_clock(u->parts, count, alignment, &u->input.defs->clock, err));
    TRK_TRY(trk_join_set_defs(u->parts, count, u->input.defs, err));
    return set_streams(u, err);
}
