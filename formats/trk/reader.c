#include "formats/trk/reader.h"

#include "lib/cluster/cluster.h"
#include "lib/model/ranks.h"

static uint64_t stream_size(const trk_input *input, uint32_t stream)
{
    const trkf_reader *reader = (const trkf_reader *)input;
    uint32_t band = trkf_band(reader, stream), own = trk_input_lane(input, stream, 0).count,
             all = 0;
    uint64_t size = 0;

    for (size_t i = reader->first_entry; i < reader->end_entry; i++)
        size += reader->index.items[i].band == band ? reader->index.items[i].size : 0;
    for (uint32_t other = 0; other < input->stream_count; other++)
        all += trkf_band(reader, other) == band ? trk_input_lane(input, other, 0).count : 0;
    return own >= all ? size : (uint64_t)((trk_u128)size * own / all);
}

static void release(trk_input *input)
{
    trkf_reader *reader = (trkf_reader *)input;

    trk_source_close(&reader->source);
    free(reader->index.items);
    free(reader->band_of);
    trk_map_free(&reader->late);
    trk_buf_free(&reader->room);
    trk_profile_free(&reader->offered.profile);
    free(reader->offered.ends);
    trk_vec_free(&reader->offered.blocks);
    trk_batch_free(&reader->before);
    trk_batch_free(&reader->after);
}

static const trk_input_ops reader_ops = { .open = trk_trk_open_stream,
                                          .release = release,
                                          .size = stream_size };

static trk_status read_start(trk_source *source, trk_error *err)
{
    TRK_TRY(trk_source_need(source, TRKF_START_SIZE, err));
    if (memcmp(source->data, TRKF_SIGNATURE, TRK_MIN(source->len, TRKF_SIGNATURE_SIZE)) != 0)
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, 0, "this is not a trk file");
    if (source->len < TRKF_START_SIZE)
        return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, source->len,
                           "the file ends inside its signature; it is truncated");

    unsigned version = (unsigned)trk_load(source->data + TRKF_SIGNATURE_SIZE, 4, false);
    if (version != TRKF_VERSION)
        return trk_fail_at(err, TRK_E_UNSUPPORTED, source->file.name, TRKF_SIGNATURE_SIZE,
                           "the file has version %u of trk; this tracekit reads version %u",
                           version, TRKF_VERSION);
    source->pos = TRKF_START_SIZE;
    return TRK_OK;
}

static trk_status get_bands(trkf_reader *reader, trk_cursor *c, trk_error *err)
{
    uint32_t locations = trk_defs_count(reader->input.defs, TRK_LOCATIONS);
    uint32_t bands = (uint32_t)trkf_get_up_to(c, TRKF_MOST_BANDS);
    uint32_t *band_of = trk_zeroed(locations, sizeof *band_of);

    c->failed |= bands == 0;
    for (uint32_t location = 0; band_of && location < locations && !c->failed; location++) {
        uint32_t band = (uint32_t)trkf_get_up_to(c, bands - 1);
        band_of[location] = reader->indexed ? band : 0;
    }
    reader->bands = reader->indexed && bands ? bands : 1;
    reader->band_of = band_of;
    return band_of ? TRK_OK : trk_fail_memory(err);
}

/* Cuts the processes into a share for each rank, and makes a stream of each band's part of a share.
 * Returns the number of streams. */
static uint32_t divide_bands(const trkf_reader *reader, unsigned shares, uint32_t *stream_of)
{
    const trk_ranks *ranks = reader->input.defs->ranks;
    uint32_t locations = trk_defs_count(reader->input.defs, TRK_LOCATIONS), done = 0, count = 0;
    uint64_t last = UINT64_MAX;

    for (const trk_process *p = ranks->processes; p < ranks->processes + ranks->process_count;
         p++) {
        uint64_t share = (uint64_t)done * shares / TRK_MAX(locations, 1);
        for (uint32_t i = 0; i < p->count; i++, done++) {
            uint64_t part = share << 32 | reader->band_of[p->locations[i]];
            count += part != last;
            last = part;
            stream_of[p->locations[i]] = count - 1;
        }
    }
    return count;
}

/* Salvage takes a damaged block for a gap in its stream, so it needs the bands whole. */
static trk_status set_streams(trkf_reader *reader, trk_error *err)
{
    const trk_context *ctx = reader->input.ctx;
    uint32_t locations = trk_defs_count(reader->input.defs, TRK_LOCATIONS), count = 0;
    uint32_t *stream_of = trk_nones(locations);

    if (stream_of && ctx->cluster && reader->indexed && !ctx->salvage)
        count = divide_bands(reader, ctx->cluster->size, stream_of);
    if (stream_of && count <= reader->bands)
        memcpy(stream_of, reader->band_of, locations * sizeof *stream_of);
    return trk_input_set_streams(&reader->input, TRK_MAX(count, reader->bands), stream_of, err);
}

static trk_status read_definitions(trkf_reader *reader, trk_error *err)
{
    trk_defs *defs = reader->input.defs;
    trkf_frame frame;

    TRK_TRY(trk_trk_read_frame(&reader->source, &frame, err));
    reader->first_frame = trk_source_offset(&reader->source);

    trk_cursor c = trk_trk_get_section(&frame.payload, &reader->room);
    trk_unpack_definitions(&c, defs);
    if (reader->room.failed || defs->failed)
        return trk_fail_memory(err);
    if (!c.failed)
        TRK_TRY(get_bands(reader, &c, err));
    if (c.failed || frame.type != TRKF_DEFINITIONS)
        return trk_trk_bad_frame(&reader->source, &frame, "valid definitions", err);
    TRK_TRY(trk_defs_seal(defs, err));
    return set_streams(reader, err);
}

static trk_status read_totals(trkf_reader *reader, trkf_frame *frame, trk_error *err)
{
    trk_cursor c = trk_trk_get_section(&frame->payload, &reader->room);
    bool complete = false;

    if (!trk_trk_get_totals(&c, reader->input.defs, &reader->late, &reader->offered, &complete) ||
        reader->room.failed)
        return trk_fail_memory(err);
    reader->offered.narrow = complete && reader->offered.profile.events ? trk_trk_narrow : NULL;
    reader->offered.read_block = trk_trk_read_block;
    reader->input.index = &reader->offered;
    return c.failed ? trk_trk_bad_frame(&reader->source, frame, "valid totals", err) : TRK_OK;
}

/* Offers a block to each stream of its band. */
static bool offer_block(trkf_reader *reader, size_t number)
{
    const trkf_entry *entry = &reader->index.items[number];
    trk_block block = { entry->band, entry->extent.events, entry->extent.latest, number };

    if (reader->input.stream_count == reader->bands)
        return trk_vec_push(&reader->offered.blocks, block);
    for (block.stream = 0; block.stream < reader->input.stream_count; block.stream++)
        if (trkf_band(reader, block.stream) == entry->band &&
            !trk_vec_push(&reader->offered.blocks, block))
            return false;
    return true;
}

/* An open stream holds a decoded block, however little memory it is given. The planner takes this
 * into account, and merges a few bands at a time if all of them would not fit. */
static size_t mean_block_memory(const trkf_index *index)
{
    uint64_t events = 0, slab = 0, bands = 1;

    for (size_t i = 0; i < index->count; i++) {
        const trkf_entry *entry = &index->items[i];
        slab = entry->type == TRKF_EVENTS ? slab + entry->extent.events : 0;
        events = TRK_MAX(events, slab);
        bands = TRK_MAX(bands, entry->band + 1);
    }
    return (size_t)(events / bands) * TRK_BATCH_BYTES_PER_EVENT;
}

/* Bands run side by side, so all placeholders are added now, in the order of the file. */
static trk_status read_index(trkf_reader *reader, trk_error *err)
{
    TRK_TRY(trk_trk_read_index(&reader->source, reader->first_frame, &reader->index, err));
    reader->end_entry = reader->index.count;
    for (size_t i = 0; i < reader->index.count; i++) {
        const trkf_entry *entry = &reader->index.items[i];
        trkf_frame frame = { .offset = entry->offset };
        if (entry->band >= reader->bands)
            return trk_trk_bad_frame(&reader->source, &frame, "a band that exists", err);
        if (entry->type == TRKF_EVENTS && !offer_block(reader, i))
            return trk_fail_memory(err);
        if (entry->type != TRKF_PLACEHOLDERS && entry->type != TRKF_TOTALS)
            continue;
        TRK_TRY(trk_trk_read_entry(&reader->source, entry, &frame, err));
        TRK_TRY(entry->type == TRKF_TOTALS ? read_totals(reader, &frame, err)
                                           : trk_trk_read_placeholders(reader, &frame, err));
    }
    reader->input.overhead = mean_block_memory(&reader->index);
    return TRK_OK;
}

/* The frames are then taken as they come, like those of a pipe. */
static trk_status forget_index(trkf_reader *reader, trk_error *err)
{
    trk_input *input = &reader->input;

    reader->indexed = false;
    reader->bands = 1;
    memset(reader->band_of, 0,
           trk_defs_count(input->defs, TRK_LOCATIONS) * sizeof *reader->band_of);
    input->index = NULL;
    free(input->stream_of);
    free(input->slot_of);
    free(input->first);
    free(input->members);
    return trk_input_set_one_stream(input, err);
}

trk_status trk_trk_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                        trk_error *err)
{
    trkf_reader *reader = trk_input_new_reader(sizeof *reader, &reader_ops, ctx, out);

    (void)path;
    if (!reader)
        return trk_fail_memory(err);
    reader->source = *source;
    *source = (trk_source){ 0 };
    reader->indexed = reader->source.file.seekable && !reader->source.decoding;
    reader->input.once = !reader->source.file.seekable;
    TRK_TRY(read_start(&reader->source, err));
    TRK_TRY(read_definitions(reader, err));
    reader->input.resumes = true;
    if (!reader->indexed || read_index(reader, err) == TRK_OK)
        return TRK_OK;
    return trk_salvages(ctx, err) ? forget_index(reader, err) : TRK_ERROR;
}
