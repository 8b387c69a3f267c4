#include "formats/otf1/reader.h"

static void reader_release(trk_input *input)
{
    otf1_reader *r = (otf1_reader *)input;

    trk_otf1_catalog_free(&r->catalog);
    free(r->comm_of);
    free(r->counters);
}

static uint64_t stream_size(const trk_input *input, uint32_t index)
{
    const otf1_catalog *catalog = &((const otf1_reader *)input)->catalog;

    return trk_file_size(trk_otf1_file_name(catalog->master, catalog->streams.items[index]).text);
}

static const trk_input_ops reader_ops = { trk_otf1_open_stream, reader_release, stream_size };

static trk_status set_clock(otf1_reader *r, trk_error *err)
{
    const otf1_entry *timer = otf1_last(&r->catalog, OTF1_DEF_RESOLUTION);
    const otf1_entry *range = otf1_last(&r->catalog, OTF1_DEF_RANGE);
    trk_clock *clock = &r->input.defs->clock;

    clock->resolution = timer ? timer->value : 1000000;
    if (clock->resolution == 0 || clock->resolution > TRK_MAX_RESOLUTION)
        return trk_fail(err, TRK_E_CORRUPT,
                        "%s: the timer has %ju ticks a second; expected 1 to 10^19",
                        r->catalog.master, (uintmax_t)clock->resolution);
    if (range) {
        clock->start = clock->declared_start = range->ref;
        clock->declared_end = range->value;
    }
    return TRK_OK;
}

static trk_status set_streams(otf1_reader *r, trk_error *err)
{
    const otf1_catalog *catalog = &r->catalog;
    uint32_t *stream_of = trk_nones(otf1_count(catalog, OTF1_DEF_PROCESS));

    for (uint32_t i = 0; stream_of && i < otf1_count(catalog, OTF1_DEF_PROCESS); i++)
        stream_of[i] = (uint32_t)trk_map_get(&catalog->stream_of,
                                             otf1_at(catalog, OTF1_DEF_PROCESS, i)->id, TRK_NONE);
    for (size_t i = 0; i < catalog->streams.count; i++)
        if (catalog->streams.items[i].compressed)
            r->input.overhead = TRK_DECODER_SIZE;
    return trk_input_set_streams(&r->input, (uint32_t)catalog->streams.count, stream_of, err);
}

trk_status trk_otf1_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                         trk_error *err)
{
    if (!source->file.seekable || strcmp(path, "-") == 0)
        return trk_fail(err, TRK_E_USAGE,
                        "%s: an otf1 trace has several files; name its .otf file or its folder",
                        source->file.name);

    otf1_reader *r = trk_input_new_reader(sizeof *r, &reader_ops, ctx, out);
    if (!r)
        return trk_fail_memory(err);
    r->input.resumes = true;
    r->input.seeking = &trk_otf1_seeking;
    TRK_TRY(trk_otf1_catalog_load(&r->catalog, ctx, path, source, err));
    TRK_TRY(set_clock(r, err));
    trk_otf1_add_processes(r);
    trk_otf1_add_definitions(r);
    TRK_TRY(trk_defs_seal(r->input.defs, err));
    TRK_TRY(set_streams(r, err));
    return trk_placeholder_scan_start(&r->scan, &r->input, trk_otf1_enlist, err);
}
