#include "lib/split/carry.h"

#include "lib/pipeline/location_reader.h"

typedef struct {
    trk_stage stage;
    trk_piece_share share;
    trk_piece_label label;
    bool keeps_regions, keeps_all; /* the references of the piece are those of the whole */
} carrying;

/* The events that came in wait in the lane's spare batch. */
typedef struct {
    size_t next;
    uint32_t flushed; /* slots */
    trk_batch restored;
    trk_buf bytes;
} carrying_lane;

typedef struct {
    trk_location_reader originals;
    uint64_t after_sample; /* the time of the last event + 1, if that was a metric */
} carrying_slot;

static trk_status begin_lane(trk_lane *lane)
{
    const carrying *c = lane->self;
    carrying_slot *slots = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        TRK_TRY(trk_location_reader_open(
            &slots[slot].originals, &c->share.source,
            c->label.origins.index_of[TRK_LOCATIONS][lane->locations[slot]], 0, lane->err));
    return TRK_OK;
}

/* Stores the next original of a location, or NULL. */
static inline trk_status peek(const trk_lane *lane, trk_location_reader *reader,
                              const trk_event **original)
{
    const trk_piece_share *share = &((const carrying *)lane->self)->share;

    for (*original = NULL;; reader->next++) {
        trk_status st = trk_location_reader_peek(reader, lane->err);
        if (st != TRK_OK)
            return st == TRK_END ? TRK_OK : st;

        const trk_event *ev = &reader->batch.events[reader->next];
        if (ev->time >= share->window.from) {
            *original = trk_in_window(share->window, ev->time) ? ev : NULL;
            return TRK_OK;
        }
    }
}

static inline bool is_same(const trk_lane *lane, const trk_event *ev, const trk_batch *originals,
                           const trk_event *original)
{
    const trk_piece_label *label = &((const carrying *)lane->self)->label;
    trk_batch *restored = &((carrying_lane *)lane->state)->restored;

    if (ev->time != original->time || (ev->head ^ original->head) & (TRK_CUT - 1))
        return false;
    if (!trk_is_wide(ev))
        return trk_remap_ref(&label->origins, TRK_REGIONS, ev->data) == original->data;

    const uint64_t *words = trk_fields(originals, original) - 1;
    const uint64_t *own = trk_fields(lane->spare, ev) - 1;
    if (!((const carrying *)lane->self)->keeps_all) {
        trk_batch_clear(restored);
        trk_batch_copy(restored, lane->spare, ev);
        if (restored->failed)
            return false;
        trk_restore_event(label, restored, restored->events);
        own = restored->arena.items;
    }
    return *words == *own && memcmp(words, own, trk_wide_words(*own) * sizeof *own) == 0;
}

/* Guesses whether the filters have removed the original, or else added `ev`. At equal times either
 * guess lets --join restore the trace, and the filters remove other events far more often than
 * calls. A carrier must not come between a metric and its call. */
static bool seems_gone(const carrying_slot *at, const trk_event *ev, const trk_event *original)
{
    trk_event_kind kind = trk_kind(original);

    return at->after_sample != ev->time + 1 &&
           (original->time < ev->time || (original->time == ev->time && !trk_is_enter(kind) &&
                                          !trk_is_leave(kind) && kind != TRK_EV_METRIC));
}

/* Passes on the plain events that are as they were, and returns whether there were any. */
static bool pass_calls(const trk_lane *lane, trk_batch *batch, trk_location_reader *originals)
{
    const carrying *c = lane->self;
    carrying_lane *own = lane->state;
    const trk_event *ev = lane->spare->events + own->next;
    const trk_event *original = originals->batch.events + originals->next;
    size_t most = TRK_MIN(lane->spare->count - own->next, originals->batch.count - originals->next);
    uint32_t moved = (ev->head ^ original->head) & ~(uint32_t)(TRK_CUT - 1);
    uint64_t end = c->share.window.to;
    size_t count = 0;

    if (!c->keeps_regions || !trk_batch_reserve(batch, most, 0))
        return false;
    for (trk_event *out = batch->events + batch->count;
         count < most && !trk_is_wide(ev) && (ev->head ^ original->head) == moved &&
         ev->data == original->data && ev->time == original->time && ev->time < end;
         count++, original++)
        out[count] = *ev++;
    batch->count += count;
    originals->next += count;
    own->next += count;
    return count;
}

static trk_status pass_on(trk_lane *lane, trk_batch *batch)
{
    const trk_piece_label *label = &((const carrying *)lane->self)->label;
    carrying_lane *own = lane->state;
    const trk_batch *waiting = lane->spare;

    while (own->next < waiting->count && !trk_batch_full(batch)) {
        const trk_event *ev = &waiting->events[own->next], *original;
        carrying_slot *at = (carrying_slot *)lane->slots + trk_slot(lane, ev);
        TRK_TRY(peek(lane, &at->originals, &original));
        if (original && !trk_is_wide(ev) && pass_calls(lane, batch, &at->originals)) {
            at->after_sample = 0;
            continue;
        }
        if (original && is_same(lane, ev, &at->originals.batch, original)) {
            trk_batch_copy(batch, waiting, ev);
            at->originals.next++;
        } else if (original && seems_gone(at, ev, original)) {
            trk_add_carrier(label, batch, *ev, &at->originals.batch, original, &own->bytes);
            at->originals.next++;
            continue;
        } else {
            trk_add_made_up(label, batch, waiting, ev);
        }
        at->after_sample = trk_kind(ev) == TRK_EV_METRIC ? ev->time + 1 : 0;
        own->next++;
    }
    batch->failed |= own->restored.failed;
    return TRK_OK;
}

static trk_status carry_batch(trk_lane *lane, trk_batch *batch)
{
    trk_batch_swap(batch, lane->spare);
    trk_batch_clear(batch);
    ((carrying_lane *)lane->state)->next = 0;
    return pass_on(lane, batch);
}

static trk_status carry_more(trk_lane *lane, trk_batch *batch)
{
    return ((carrying_lane *)lane->state)->next < lane->spare->count ? pass_on(lane, batch)
                                                                     : TRK_END;
}

/* The remaining originals get carriers after all events of the piece, so that the lane stays in
 * time order. */
static trk_status carry_rest(trk_lane *lane, trk_batch *batch)
{
    const carrying *c = lane->self;
    carrying_lane *own = lane->state;
    uint64_t time = c->share.window.to == UINT64_MAX ? c->share.contents.last : c->share.window.to;

    while (own->flushed < lane->count && !trk_batch_full(batch)) {
        trk_location_reader *reader = &((carrying_slot *)lane->slots)[own->flushed].originals;
        trk_event at = { time, .head = trk_event_head(lane->locations[own->flushed], 0) };
        const trk_event *original;
        TRK_TRY(peek(lane, reader, &original));
        if (original)
            trk_add_carrier(&c->label, batch, at, &reader->batch, original, &own->bytes);
        reader->next += original != NULL;
        own->flushed += !original;
    }
    return own->flushed < lane->count ? TRK_OK : TRK_END;
}

static void end_lane(trk_lane *lane)
{
    carrying_lane *own = lane->state;

    trk_batch_free(&own->restored);
    trk_buf_free(&own->bytes);
}

static void end_slot(void *slot)
{
    trk_location_reader_close(&((carrying_slot *)slot)->originals);
}

/* What the stages after the source have made of one of its references. */
static uint64_t follow(const trk_input *input, const trk_input *source, trk_table table,
                       uint64_t ref)
{
    if (input == source)
        return ref;
    ref = follow(input->upstream, source, table, ref);
    return trk_input_stage(input) ? trk_remap_ref(&trk_input_stage(input)->remap, table, ref) : ref;
}

static bool keeps_table(const trk_piece_label *label, trk_table table)
{
    for (uint32_t ref = 0; ref < label->origins.counts[table]; ref++)
        if (label->origins.index_of[table][ref] != ref)
            return false;
    return label->origins.counts[table] == trk_defs_count(label->whole, table);
}

static trk_status prepare(trk_stage *stage, trk_error *err)
{
    carrying *c = (carrying *)stage;
    trk_piece_label *label = &c->label;
    const trk_input *source = c->share.source.input;

    label->piece = stage->input_defs;
    label->whole = source->defs;
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS; table++) {
        if (table == TRK_LOCATIONS)
            continue;

        uint32_t count = label->origins.counts[table] = trk_defs_count(label->piece, table);
        if (!(label->origins.index_of[table] = trk_nones(count)))
            return trk_fail_memory(err);
        for (uint32_t origin = 0; origin < trk_defs_count(label->whole, table); origin++) {
            uint64_t ref = follow(stage->pipeline->input, source, table, origin);
            if (ref < count)
                label->origins.index_of[table][ref] = origin;
        }
    }
    if (!trk_link_label(label))
        return trk_fail_memory(err);
    c->keeps_regions = keeps_table(label, TRK_REGIONS);
    c->keeps_all = true;
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        c->keeps_all &= keeps_table(label, table);
    TRK_TRY(trk_stage_copy_defs(stage, err));
    trk_add_label(label, stage->defs, c->share.contents.longest);
    return TRK_OK;
}

static void release(trk_stage *stage)
{
    trk_remap_free(&((carrying *)stage)->label.origins);
}

trk_status trk_add_carrying(trk_pipeline *pipeline, const trk_piece_share *share,
                            trk_piece_label label, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(carrying),
                                       .lane_size = sizeof(carrying_lane),
                                       .slot_size = sizeof(carrying_slot),
                                       .prepare = prepare,
                                       .begin = begin_lane,
                                       .batch = carry_batch,
                                       .more = carry_more,
                                       .flush = carry_rest,
                                       .end = end_lane,
                                       .end_slot = end_slot,
                                       .release = release };

    return trk_pipeline_add(pipeline, &ops, &(carrying){ .share = *share, .label = label }, err);
}
