/* An indexed trace as a view reads it. Each stream holds whole processes, and each of its blocks is
 * some slabs in a row of all the reader's streams that it has. */
#include "lib/index/block_stream.h"
#include "lib/index/file.h"

/* A block is in memory as a whole, so a trace with too many events in one slab has none. */
enum { MOST_BLOCK_EVENTS = 1 << 20 };

typedef struct {
    uint32_t first, end; /* its slabs */
    size_t positions; /* where those of its first slab start, one for each stream of the reader */
} block_start;

/* Divides one stream of the view into blocks. */
typedef struct {
    trk_u32_vec streams; /* of the reader */
    size_t positions;    /* of the block that is not complete yet */
    uint32_t first;
    uint64_t events; /* before that block */
} block_cutter;

typedef struct {
    trk_input input;
    trk_index offered;
    trk_indexed_input *indexed;
    block_cutter *cutters;
    TRK_VEC(block_start) starts; /* by the key of a block */
    TRK_VEC(trk_entry) positions;
    trk_arena arena;

    /* While it is made. By stream of the reader: its position at the checkpoint at hand. */
    trk_entry *latest;
    trk_arena latest_contents;
    bool failed, too_large;
} block_input;

static const void *keep_content(block_input *b, trk_arena *arena, const trk_entry *e)
{
    void *copy = trk_arena_alloc(arena, e->size + 1);

    b->failed |= !copy;
    return copy && e->size ? memcpy(copy, e->content, e->size) : copy;
}

static void take_entry(void *self, const trk_entry *e)
{
    block_input *b = self;

    if (e->type == TRK_ENTRY_EXTENT)
        b->offered.ends[e->location] = e->time;
    if (e->type == TRK_ENTRY_POSITION) {
        b->latest[e->stream] = *e;
        b->latest[e->stream].content = keep_content(b, &b->latest_contents, e);
    }
}

static void begin_block(block_input *b, block_cutter *own, uint32_t slab)
{
    own->first = slab;
    own->positions = b->positions.count;
    for (size_t i = 0; i < own->streams.count; i++) {
        trk_entry position = b->latest[own->streams.items[i]];
        position.stream = own->streams.items[i];
        position.content = keep_content(b, &b->arena, &position);
        b->failed |= !trk_vec_push(&b->positions, position);
    }
}

/* At the checkpoint of a slab, ends the blocks that are large enough. */
static void end_blocks(block_input *b, uint32_t slab)
{
    for (uint32_t number = 0; number < b->input.stream_count; number++) {
        block_cutter *own = &b->cutters[number];
        trk_block block = { .stream = number, .key = b->starts.count };
        for (size_t i = 0; i < own->streams.count; i++) {
            block.events += b->latest[own->streams.items[i]].count;
            block.latest = TRK_MAX(block.latest, b->latest[own->streams.items[i]].time);
        }
        block.events -= own->events;
        if (block.events < (slab < b->indexed->slabs.count ? TRK_BLOCK_EVENTS : 1))
            continue;
        b->too_large |= block.events > MOST_BLOCK_EVENTS;
        b->failed |= !trk_vec_push(&b->offered.blocks, block) ||
                     !trk_vec_push(&b->starts, (block_start){ own->first, slab, own->positions });
        own->events += block.events;
        begin_block(b, own, slab);
    }
    trk_arena_free(&b->latest_contents);
    b->latest_contents = (trk_arena){ 0 };
}

static trk_status list_blocks(block_input *b, trk_error *err)
{
    const trk_sections *sections = &b->indexed->sections;
    const trk_input *reader = &b->indexed->input;

    for (uint32_t i = 0; i < reader->stream_count; i++) {
        trk_lane lane = trk_input_lane(reader, i, 0);
        if (lane.count)
            b->failed |= !trk_vec_push(&b->cutters[b->input.stream_of[*lane.locations]].streams, i);
    }
    for (uint32_t number = 0; number < b->input.stream_count; number++)
        begin_block(b, &b->cutters[number], 0);
    for (size_t i = 0; i < sections->count && !b->failed; i++) {
        const trk_section *section = &sections->items[i];
        if (section->key >> 32 > TRK_CHECKPOINT_SECTIONS)
            break;
        TRK_TRY(trk_read_section(b->indexed, section, take_entry, b, err));
        if (section->key && (i + 1 == sections->count || section[1].key != section->key))
            end_blocks(b, section->first);
    }
    if (b->failed || !trk_profile_add(&b->offered.profile, reader->defs, &reader->index->profile))
        return trk_fail_memory(err);
    return b->too_large ? TRK_END : TRK_OK;
}

static void append_batch(trk_batch *to, const trk_batch *from)
{
    if (!from->count || !trk_batch_reserve(to, from->count, from->arena.count))
        return;

    trk_event *events = memcpy(to->events + to->count, from->events, from->count * sizeof *events);
    for (size_t i = 0; i < from->count; i++)
        events[i].data += trk_is_wide(&events[i]) ? (uint32_t)to->arena.count : 0;
    if (from->arena.count)
        memcpy(to->arena.items + to->arena.count, from->arena.items,
               from->arena.count * sizeof *from->arena.items);
    to->count += from->count;
    to->arena.count += from->arena.count;
}

static trk_status read_stream(trk_block_stream *s, const block_start *start,
                              const trk_entry *position, size_t enough, trk_error *err)
{
    trk_indexed_input *indexed = ((block_input *)s->input)->indexed;
    trk_stream *stream;
    trk_status st = TRK_OK;

    TRK_TRY(trk_open_slabs(&indexed->input, position, trk_slab_start(indexed->slabs, start->first),
                           trk_slab_start(indexed->slabs, start->end), TRK_MIB, &stream, err));
    while (s->all.count < enough && (st = trk_stream_next(stream, &s->part, err)) == TRK_OK)
        append_batch(&s->all, &s->part);
    trk_stream_close(stream);
    return st == TRK_ERROR ? TRK_ERROR : s->all.failed ? trk_fail_memory(err) : TRK_OK;
}

/* If the stream has one location and the batch has a limit, this stops soon after that limit. */
static trk_status read_block(trk_stream *stream, const trk_block *block, trk_batch *batch,
                             trk_error *err)
{
    trk_block_stream *s = (trk_block_stream *)stream;
    const block_input *b = (block_input *)s->input;
    const block_start *start = &b->starts.items[block->key];
    trk_lane lane = trk_input_lane(&b->input, block->stream, 0);
    size_t enough = batch->limit && lane.count == 1 ? batch->limit : SIZE_MAX;

    trk_batch_clear(&s->all);
    for (size_t i = 0; i < b->cutters[block->stream].streams.count; i++)
        TRK_TRY(read_stream(s, start, &b->positions.items[start->positions + i], enough, err));
    if (s->all.count < enough && s->all.count != block->events)
        return trk_fail(err, TRK_E_CORRUPT, "%s: the trace has changed since it was opened",
                        b->indexed->file.name);
    return trk_deliver_block(s, block, batch, err);
}

static trk_status open_stream(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    TRK_TRY(input->upstream->ops->open(input->upstream, index, memory, out, err));
    return trk_add_block_stream(input, out, err);
}

static void release_blocks(trk_input *input)
{
    block_input *b = (block_input *)input;

    trk_profile_free(&b->offered.profile);
    free(b->offered.ends);
    trk_vec_free(&b->offered.blocks);
    for (uint32_t i = 0; b->cutters && i < input->stream_count; i++)
        trk_vec_free(&b->cutters[i].streams);
    free(b->cutters);
    trk_vec_free(&b->starts);
    trk_vec_free(&b->positions);
    trk_arena_free(&b->arena);
    free(b->latest);
    trk_arena_free(&b->latest_contents);
}

static trk_status prepare_blocks(block_input *b, trk_error *err)
{
    b->input.index = &b->offered;
    b->offered.read_block = read_block;
    TRK_TRY(trk_input_keep_streams(&b->input, err));
    b->offered.ends = trk_zeroed(trk_defs_count(b->input.defs, TRK_LOCATIONS), sizeof(uint64_t));
    b->cutters = trk_zeroed(b->input.stream_count, sizeof *b->cutters);
    b->latest = trk_zeroed(b->indexed->input.stream_count, sizeof *b->latest);
    return b->offered.ends && b->cutters && b->latest ? list_blocks(b, err) : trk_fail_memory(err);
}

trk_status trk_index_add_blocks(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_input_ops ops = { .open = open_stream, .release = release_blocks };
    trk_indexed_input *indexed = trk_as_indexed(pipeline->input);

    if (!indexed)
        return TRK_OK;
    TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_PROCESS, err));

    block_input *b = trk_input_over(sizeof *b, &ops, pipeline->input);
    if (!b)
        return trk_fail_memory(err);
    b->indexed = indexed;

    trk_status st = trk_ignore_damaged_index(pipeline->ctx, prepare_blocks(b, err), err);
    if (st == TRK_OK)
        pipeline->input = &b->input;
    else
        trk_input_close(&b->input);
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}
