#include "lib/split/store.h"

#include "lib/base/varint.h"

/* The rest of the store is in a file. */
#define MOST_IN_MEMORY (16 * TRK_MIB)

/* The events follow this, and then the words of their arena. */
typedef struct {
    trk_block_place next;
    uint64_t time; /* of the first event */
    uint32_t events, words;
    uint64_t packed;
} block_header;

/* A packed event is one word: the ticks since the one before, its `data`, and its kind and marks.
 */
enum { HEAD_BITS = 9, DATA_BITS = 21, TIME_SHIFT = HEAD_BITS + DATA_BITS };

/* False if an event does not fit into a word. */
static bool pack_events(const trk_batch *batch, uint64_t *to)
{
    uint64_t time = batch->events->time, excess = 0;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        uint64_t step = ev->time - time;
        excess |= step >> (64 - TIME_SHIFT) | ev->data >> DATA_BITS;
        *to++ = step << TIME_SHIFT | ev->data << HEAD_BITS | (ev->head & ((1 << HEAD_BITS) - 1));
        time = ev->time;
    }
    return !excess;
}

static void unpack_events(const block_header *header, uint32_t location, trk_event *to)
{
    const uint64_t *word = (const uint64_t *)(header + 1), *end = word + header->events;

    for (uint64_t time = header->time; word < end; word++)
        *to++ = (trk_event){ time += *word >> TIME_SHIFT,
                             trk_event_head(location, 0) | (*word & ((1 << HEAD_BITS) - 1)),
                             *word >> HEAD_BITS & ((1 << DATA_BITS) - 1) };
}

/* Attributes have no order. */
static uint64_t hash_payload(uint64_t hash, trk_payload payload)
{
    const uint64_t *one = payload.attributes;

    for (size_t i = 0; i < payload.field_words; i++)
        hash = trk_hash_u64(hash + payload.fields[i]);

    uint64_t sum = hash;
    for (size_t i = 0; i < payload.attribute_count; i++, one += TRK_ATTR_WORDS)
        sum += trk_hash_u64(trk_hash_u64(hash + one[TRK_ATTR_REF]) + one[TRK_ATTR_VALUE]);
    return sum;
}

static trk_contents contents_of(const trk_batch *batch, trk_window window)
{
    trk_contents found = { 0 };
    uint64_t region;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        if (!trk_in_window(window, ev->time))
            continue;

        uint64_t what = (uint64_t)ev->head << 32 | (trk_is_wide(ev) ? 0 : ev->data);
        uint64_t hash = trk_hash_u64(ev->time + what * 0x9e3779b97f4a7c15);
        if (trk_is_wide(ev)) {
            hash = hash_payload(hash, trk_event_payload(batch, ev, &region));
            found.longest = TRK_MAX(found.longest, trk_wide_words(batch->arena.items[ev->data]));
        }
        found.digest.hash += hash;
        found.digest.events++;
        found.last = TRK_MAX(found.last, ev->time);
    }
    return found;
}

void trk_add_contents(trk_contents *sum, const trk_contents *part)
{
    sum->digest.events += part->digest.events;
    sum->digest.hash += part->digest.hash;
    sum->last = TRK_MAX(sum->last, part->last);
    sum->longest = TRK_MAX(sum->longest, part->longest);
}

trk_contents trk_store_contents(const trk_stored_trace *store)
{
    trk_contents sum = { 0 };

    for (uint32_t i = 0; i < store->location_count; i++)
        trk_add_contents(&sum, &store->locations[i].contents);
    return sum;
}

trk_status trk_store_put(trk_stored_trace *store, trk_batch *batch, trk_buf *bytes, trk_error *err)
{
    size_t events = batch->count * sizeof(trk_event), words = batch->arena.count * sizeof(uint64_t);

    bytes->len = 0;

    block_header *header = (void *)trk_buf_room(bytes, sizeof *header + events + words);
    if (!header || batch->failed)
        return trk_fail_memory(err);
    if (!events)
        return TRK_OK;
    *header = (block_header){ .time = batch->events->time,
                              .events = (uint32_t)batch->count,
                              .words = (uint32_t)batch->arena.count,
                              .packed = pack_events(batch, (uint64_t *)(header + 1)) };
    if (header->packed)
        events /= 2;
    else
        memcpy(header + 1, batch->events, events);
    if (words)
        memcpy((char *)(header + 1) + events, batch->arena.items, words);

    trk_stored_location *own = &store->locations[trk_location(batch->events)];
    trk_contents contents = contents_of(batch, store->window);
    trk_block_place place = { .size = sizeof *header + events + words };
    place.offset = trk_scratch_reserve(&store->blocks.scratch, place.size);
    if (own->last)
        TRK_TRY(trk_block_store_write(&store->blocks, (trk_block_place){ own->last, sizeof place },
                                      &place, err));
    else
        own->first = place;
    own->last = place.offset;
    trk_add_contents(&own->contents, &contents);
    trk_batch_clear(batch);
    return trk_block_store_write(&store->blocks, place, header, err);
}

typedef struct {
    trk_stream stream;
    trk_block_store *blocks;
    uint32_t location;
    trk_block_place next;
    trk_buf bytes;
} stored_stream;

static trk_status read_block(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    stored_stream *s = (stored_stream *)stream;

    if (!s->next.size)
        return TRK_END;

    block_header *header = (void *)trk_buf_room(&s->bytes, s->next.size);
    if (!header)
        return trk_fail_memory(err);
    TRK_TRY(trk_block_store_read(s->blocks, s->next, header, err));
    if (!trk_batch_reserve(batch, header->events, header->words))
        return TRK_OK;

    size_t words = header->words * sizeof(uint64_t);
    if (header->packed)
        unpack_events(header, s->location, batch->events);
    else
        memcpy(batch->events, header + 1, header->events * sizeof(trk_event));
    if (words)
        memcpy(batch->arena.items, (char *)header + s->next.size - words, words);
    batch->count = header->events;
    batch->arena.count = header->words;
    s->next = header->next;
    return TRK_OK;
}

static void close_stream(trk_stream *stream)
{
    trk_buf_free(&((stored_stream *)stream)->bytes);
}

static trk_status open_stream(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    trk_stored_trace *store = (trk_stored_trace *)input;
    stored_stream *s = trk_stream_new(sizeof *s, read_block, close_stream);

    (void)memory;
    if (!s)
        return trk_fail_memory(err);
    s->blocks = &store->blocks;
    s->location = index;
    s->next = store->locations[index].first;
    *out = &s->stream;
    return TRK_OK;
}

static bool tell(trk_stream *stream, trk_buf *position)
{
    trk_add_num(position, ((stored_stream *)stream)->next.offset);
    trk_add_num(position, ((stored_stream *)stream)->next.size);
    return true;
}

static trk_status seek(trk_stream *stream, trk_cursor *position, trk_error *err)
{
    (void)err;
    ((stored_stream *)stream)->next.offset = trk_get_num(position);
    ((stored_stream *)stream)->next.size = trk_get_num(position);
    return TRK_OK;
}

static void release(trk_input *input)
{
    trk_block_store_free(&((trk_stored_trace *)input)->blocks);
}

trk_stored_trace *trk_store_new(trk_context *ctx, uint32_t location_count, trk_window window)
{
    static const trk_input_ops ops = { open_stream, release, NULL };
    static const trk_seeking seeking = { tell, seek, NULL };
    trk_stored_trace *store =
        trk_input_new(sizeof *store + location_count * sizeof *store->locations, &ops, ctx);
    /* The merge of a piece holds two streams of each location, and each has a block twice. */
    size_t share = ctx->memory / 12 / ((size_t)location_count + 1);

    if (!store)
        return NULL;
    store->input.seeking = &seeking;
    store->window = window;
    store->block_limit = TRK_CLAMP(share / TRK_BATCH_BYTES_PER_EVENT, 8, 1024);
    store->location_count = location_count;
    if (trk_block_store_init(&store->blocks, TRK_MIN(ctx->memory / 16, MOST_IN_MEMORY)))
        return store;
    trk_input_close(&store->input);
    return NULL;
}

static trk_status put_slot(trk_lane *lane, trk_batch *slot)
{
    return trk_store_put(*(trk_stored_trace **)lane->self, slot, lane->state, lane->err);
}

static trk_status begin_lane(trk_lane *lane)
{
    for (uint32_t slot = 0; slot < lane->count; slot++)
        ((trk_batch *)lane->slots)[slot].limit = (*(trk_stored_trace **)lane->self)->block_limit;
    return TRK_OK;
}

/* Copies events from `ev` on that are of one location, at least one, and returns the next. */
static const trk_event *copy_run(trk_batch *to, const trk_batch *from, const trk_event *ev)
{
    size_t most = TRK_MIN(to->limit - to->count, (size_t)(from->events + from->count - ev));
    uint32_t plain = ev->head & ~(uint32_t)(TRK_WIDE | (TRK_WIDE - 1));
    size_t count = 0;

    if (!trk_batch_reserve(to, most, 0))
        return ev + 1;
    for (trk_event *out = to->events + to->count;
         count < most && (ev[count].head ^ plain) < TRK_WIDE; count++)
        out[count] = ev[count];
    to->count += count;
    if (!count)
        trk_batch_copy(to, from, ev);
    return ev + TRK_MAX(count, 1);
}

static trk_status store_batch(trk_lane *lane, trk_batch *batch)
{
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end;) {
        trk_batch *slot = (trk_batch *)lane->slots + trk_slot(lane, ev);
        ev = copy_run(slot, batch, ev);
        if (trk_batch_full(slot))
            TRK_TRY(put_slot(lane, slot));
    }
    return TRK_OK;
}

static trk_status finish_lane(trk_lane *lane)
{
    for (uint32_t slot = 0; slot < lane->count; slot++)
        TRK_TRY(put_slot(lane, (trk_batch *)lane->slots + slot));
    return TRK_OK;
}

static void end_lane(trk_lane *lane)
{
    trk_buf_free(lane->state);
}

static void end_slot(void *slot)
{
    trk_batch_free(slot);
}

trk_stage_ops trk_store_consumer(void)
{
    return (trk_stage_ops){ .lane_size = sizeof(trk_buf),
                            .slot_size = sizeof(trk_batch),
                            .begin = begin_lane,
                            .batch = store_batch,
                            .finish = finish_lane,
                            .end = end_lane,
                            .end_slot = end_slot };
}

static trk_stored_trace *store_for(const trk_pipeline *pipeline, trk_window window)
{
    return trk_store_new(pipeline->ctx, trk_defs_count(pipeline->input->defs, TRK_LOCATIONS),
                         window);
}

trk_status trk_store_trace(trk_pipeline *pipeline, trk_pipeline *stored, trk_error *err)
{
    const trk_stage_ops ops = trk_store_consumer();
    trk_stored_trace *store = store_for(pipeline, TRK_ALL_TIME);

    if (!store)
        return trk_fail_memory(err);
    trk_pipeline_start(stored, &store->input, pipeline->name);
    stored->format = pipeline->format;
    TRK_TRY(trk_pipeline_run(pipeline, &ops, &store, err));
    if (!(store->input.defs = trk_defs_copy(pipeline->input->defs)))
        return trk_fail_memory(err);
    TRK_TRY(trk_defs_seal(store->input.defs, err));
    TRK_TRY(trk_input_set_own_streams(&store->input, err));
    return trk_pipeline_settle_start(stored, err);
}

trk_status trk_add_store(trk_pipeline *pipeline, trk_window window, trk_error *err)
{
    const trk_stage_ops ops = trk_store_consumer();
    trk_stored_trace *store = store_for(pipeline, window);

    if (!store)
        return trk_fail_memory(err);

    trk_status st = trk_pipeline_survey(pipeline, &ops, &store, err);
    store->input.upstream = pipeline->input;
    store->input.defs = pipeline->input->defs;
    pipeline->input = &store->input;
    return st == TRK_OK ? trk_input_set_own_streams(&store->input, err) : st;
}
