#include "formats/trk/reader.h"

static uint64_t band_size(const trk_input *input, uint32_t band)
{
    const trkf_reader *reader = (const trkf_reader *)input;
    uint64_t size = 0;

    for (size_t i = reader->first_entry; i < reader->end_entry; i++)
        size += reader->index.items[i].band == band ? reader->index.items[i].size : 0;
    return size;
}

static void release(trk_input *input)
{
    trkf_reader *reader = (trkf_reader *)input;

    trk_source_close(&reader->source);
    free(reader->index.items);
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
                                          .size = band_size };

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
    return trk_input_set_streams(&reader->input, reader->indexed && bands ? bands : 1, band_of,
                                 err);
}

static trk_status read_definitions(trkf_reader *reader, trk_error *err)
{
    trk_defs *defs = reader->input.defs;
    trkf_frame frame;

    TRK_TRY(trk_trk_read_frame(&reader->source, &frame, err));
    reader->first_frame = trk_source_offset(&reader->source);

    trk_cursor c = trk_trk_get_section(&frame.payload, &reader->room);
    trk_trk_get_definitions(&c, defs);
    if (reader->room.failed || defs->failed)
        return trk_fail_memory(err);
    if (!c.failed)
        TRK_TRY(get_bands(reader, &c, err));
    if (c.failed || frame.type != TRKF_DEFINITIONS)
        return trk_trk_bad_frame(&reader->source, &frame, "valid definitions", err);
    return trk_defs_seal(defs, err);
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

/* Bands run side by side, so all placeholders are added now, in the order of the file. */
static trk_status read_index(trkf_reader *reader, trk_error *err)
{
    TRK_TRY(trk_trk_read_index(&reader->source, reader->first_frame, &reader->index, err));
    reader->end_entry = reader->index.count;
    for (size_t i = 0; i < reader->index.count; i++) {
        const trkf_entry *entry = &reader->index.items[i];
        trkf_frame frame = { .offset = entry->offset };
        if (entry->band >= reader->input.stream_count)
            return trk_trk_bad_frame(&reader->source, &frame, "a band that exists", err);
        if (entry->type == TRKF_EVENTS &&
            !trk_vec_push(&reader->offered.blocks, (trk_block){ entry->band, entry->extent.events,
                                                                entry->extent.latest, i }))
            return trk_fail_memory(err);
        if (entry->type != TRKF_PLACEHOLDERS && entry->type != TRKF_TOTALS)
            continue;
        TRK_TRY(trk_trk_read_entry(&reader->source, entry, &frame, err));
        TRK_TRY(entry->type == TRKF_TOTALS ? read_totals(reader, &frame, err)
                                           : trk_trk_read_placeholders(reader, &frame, err));
    }
    return TRK_OK;
}

/* The frames are then taken as they come, like those of a pipe. */
static trk_status forget_index(trkf_reader *reader, trk_error *err)
{
    trk_input *input = &reader->input;

    reader->indexed = false;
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
