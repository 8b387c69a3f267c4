/* The events of a band, or of all bands, a slab at a time. */
#include "formats/trk/reader.h"
#include "lib/model/placeholder.h"
#include "lib/order/merge.h"

typedef struct {
    trk_stream stream;
    trkf_reader *reader;
    uint32_t index, band;
    size_t next_entry;
    bool started;
    bool lost;      /* without an index: the source is at damage */
    trk_source own; /* a view of the reader's file, if that has an index */
    trkf_decoder decoder;
    trk_batch slab;
    trk_stream *merged; /* what is left of the slab */
} slab_stream;

static trk_status decode_block(slab_stream *s, const trk_source *source, trkf_frame *frame,
                               uint32_t band, trk_batch *slab, trk_error *err)
{
    size_t sound = slab->count;
    bool valid = trk_trk_get_block(&s->decoder, &frame->payload, slab) &&
                 slab->count <= TRKF_MOST_EVENTS && slab->arena.count <= TRKF_MOST_WORDS;

    if (s->decoder.failed)
        return trk_fail_memory(err);
    for (size_t i = 0; valid && i < s->decoder.runs.count; i++)
        valid = s->reader->band_of[s->decoder.runs.items[i].location] == band;
    if (valid)
        return TRK_OK;
    slab->count = sound;
    return trk_trk_bad_frame(source, frame, "a valid block of events", err);
}

/* Keeps the events of one stream, if the bands are divided. */
static void drop_others(const trkf_reader *reader, uint32_t stream, trk_batch *slab)
{
    size_t kept = 0;

    if (reader->input.stream_count == reader->bands)
        return;
    for (size_t i = 0; i < slab->count; i++)
        if (reader->input.stream_of[trk_location(&slab->events[i])] == stream)
            slab->events[kept++] = slab->events[i];
    slab->count = kept;
}

trk_status trk_trk_read_block(trk_stream *stream, const trk_block *block, trk_batch *batch,
                              trk_error *err)
{
    slab_stream *s = (slab_stream *)stream;
    trkf_frame frame;

    trk_batch_clear(batch);
    TRK_TRY(trk_trk_read_entry(&s->own, &s->reader->index.items[block->key], &frame, err));
    TRK_TRY(decode_block(s, &s->own, &frame, trkf_band(s->reader, block->stream), batch, err));
    drop_others(s->reader, block->stream, batch);
    return TRK_OK;
}

/* The frames without events are in band 0, so reading all bands checks every byte. */
static trk_status read_listed_slab(slab_stream *s, trk_error *err)
{
    const trkf_index *index = &s->reader->index;

    while (s->next_entry < s->reader->end_entry) {
        const trkf_entry *entry = &index->items[s->next_entry++];
        trkf_frame frame;
        if (entry->band != s->band)
            continue;
        TRK_TRY(trk_trk_read_entry(&s->own, entry, &frame, err));
        if (frame.type == TRKF_EVENTS)
            return decode_block(s, &s->own, &frame, s->band, &s->slab, err);
    }
    return TRK_END;
}

trk_status trk_trk_read_placeholders(trkf_reader *reader, trkf_frame *frame, trk_error *err)
{
    for (trk_cursor *c = &frame->payload; trk_cursor_left(c);) {
        trk_table table = (trk_table)trkf_get_up_to(c, TRK_IO_HANDLES);
        uint64_t written = TRK_LATE_FIRST + trkf_get_up_to(c, TRK_LATE_MAX - 1),
                 id = trk_get_num(c);
        const char *name = trk_get_string(c);
        uint32_t ref;
        if (c->failed)
            return trk_trk_bad_frame(&reader->source, frame, "placeholders", err);
        TRK_TRY(trk_late_add(reader->input.defs, table, id, name, &ref, err));
        if (!trk_map_put(&reader->late, trk_late_key(table, written), ref))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

/* A frame of an unknown type is from a later tracekit, and holds nothing that the events need. */
static trk_status read_next_slab(slab_stream *s, trk_error *err)
{
    trk_source *source = &s->reader->source;
    trkf_frame frame = { 0 };
    uint64_t index_offset;

    if (s->lost) {
        s->stream.ended = true; /* unless a frame follows */
        source->pos += trk_source_left(source) > 0;
        TRK_TRY(trk_trk_find_frame(source, err));
        s->stream.ended = false;
    }
    while (frame.type != TRKF_INDEX) {
        s->lost = trk_trk_read_frame(source, &frame, err) != TRK_OK;
        if (s->lost)
            return TRK_ERROR;
        if (frame.type == TRKF_SLAB_END)
            return TRK_OK;
        if (frame.type == TRKF_PLACEHOLDERS)
            TRK_TRY(trk_trk_read_placeholders(s->reader, &frame, err));
        if (frame.type == TRKF_EVENTS)
            TRK_TRY(decode_block(s, source, &frame, 0, &s->slab, err));
    }
    TRK_TRY(trk_trk_read_end(source, &index_offset, err));
    if (index_offset != frame.offset || s->slab.count)
        return trk_trk_bad_frame(source, &frame, "the index that follows the last slab", err);
    return TRK_END;
}

static void add_own(const slab_stream *s, const trk_batch *from, trk_batch *batch)
{
    for (size_t i = 0; i < from->count; i++)
        if (s->reader->input.stream_of[trk_location(&from->events[i])] == s->index)
            trk_batch_copy(batch, from, &from->events[i]);
}

static trk_status fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    slab_stream *s = (slab_stream *)stream;

    if (!s->started) {
        s->started = true;
        add_own(s, &s->reader->before, batch);
        return TRK_OK;
    }
    if (s->merged) {
        trk_status st = trk_stream_next(s->merged, batch, err);
        if (st != TRK_END)
            return st;
        trk_stream_close(s->merged);
        s->merged = NULL;
    }
    trk_batch_clear(&s->slab);

    trk_status st = s->reader->indexed ? read_listed_slab(s, err) : read_next_slab(s, err);
    drop_others(s->reader, s->index, &s->slab);
    if (st == TRK_END)
        add_own(s, &s->reader->after, batch);
    if (st == TRK_ERROR)
        trk_batch_swap(batch, &s->slab); /* its sound blocks, for salvage */
    if (st != TRK_OK)
        return st;
    if (s->reader->input.order_matters)
        return trk_merge_batch(&s->slab, &s->merged, err);
    trk_batch_swap(batch, &s->slab);
    return TRK_OK;
}

static void release_stream(trk_stream *stream)
{
    slab_stream *s = (slab_stream *)stream;

    trk_stream_close(s->merged);
    trk_batch_free(&s->slab);
    trk_trk_free_decoder(&s->decoder);
    trk_source_close(&s->own);
}

trk_status trk_trk_open_stream(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err)
{
    trkf_reader *reader = (trkf_reader *)input;
    slab_stream *s = trk_stream_new(sizeof *s, fill, release_stream);

    if (!s)
        return trk_fail_memory(err);
    s->reader = reader;
    s->index = index;
    s->band = trkf_band(reader, index);
    s->next_entry = reader->first_entry;
    s->decoder = (trkf_decoder){ .defs = input->defs, .late = &reader->late };
    return trk_stream_opened(
        &s->stream,
        reader->indexed
            ? trk_source_view(&s->own, &reader->source.file, trk_buffer_size(memory) / 2, err)
            : trk_source_seek(&reader->source, reader->first_frame, err),
        out);
}
