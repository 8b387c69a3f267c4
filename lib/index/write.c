/* Making an index. */
#include <zstd.h>

#include "lib/index/file.h"
#include "lib/index/scan.h"
#include "lib/model/placeholder.h"
#include "lib/pipeline/plan.h"

/* A checkpoint takes some hundred bytes at most for a stream, so these keep an index within a
 * hundredth of its trace. A window reads the list of all sections, so their number has a limit. */
#define SPACING_PER_STREAM (24 * TRK_KIB)
#define LEAST_SPACING (256 * TRK_KIB)
#define LARGEST_SECTION TRK_MIB
enum { MOST_SLABS = 1 << 14 };

/* The slabs are of equal length. To find the last event, the reader decodes the last chunk of each
 * file, which is all of a short file. So for a trace of short files this takes the end that it
 * declares. */
static trk_status choose_slabs(trk_pipeline *pipeline, uint64_t spacing, trk_slabs *slabs,
                               trk_error *err)
{
    const trk_input *reader = pipeline->input;
    const trk_clock *clock = &reader->defs->clock;
    uint64_t bytes = 0, end = clock->declared_end;

    for (uint32_t i = 0; i < reader->stream_count; i++)
        bytes += trk_takes_stream(reader, i) ? reader->ops->size(reader, i) : 0;
    TRK_TRY(trk_allreduce_number(pipeline->ctx, TRK_SUM, &bytes, err));
    if (end == UINT64_MAX || end <= clock->start || bytes / 16 / TRK_MIB > reader->stream_count) {
        TRK_TRY(trk_pipeline_measure(pipeline, TRK_LAST_EVENT, err));
        end = pipeline->input->extent.last;
    }
    if (!spacing)
        spacing = TRK_MAX(LEAST_SPACING, SPACING_PER_STREAM * reader->stream_count);

    uint64_t length = end - TRK_MIN(clock->start, end);
    uint64_t count = TRK_CLAMP(bytes / spacing, 1, TRK_CLAMP(length, 1, MOST_SLABS));
    uint64_t width = TRK_MAX(length / count, 1);
    *slabs = (trk_slabs){ clock->start + TRK_MIN(width, UINT64_MAX - clock->start), width,
                          (uint32_t)count, NULL };
    return TRK_OK;
}

typedef struct {
    trk_scan scan;
    trk_profile profile;
    uint64_t fingerprint;
    ZSTD_CCtx *zstd;
    trk_sink sink;
    trk_sections sections;
    trk_buf content, packed, room;
    bool incomplete;
} index_writer;

/* Writes the content as a frame, and empties it. */
static trk_status write_frame(index_writer *w, trk_error *err)
{
    size_t bound = ZSTD_compressBound(w->content.len);
    char *at = w->content.failed ? NULL : trk_buf_room(&w->packed, bound);
    size_t size = at ? ZSTD_compress2(w->zstd, at, bound, w->content.data, w->content.len) : 0;

    if (!at || ZSTD_isError(size))
        return trk_fail_memory(err);
    w->packed.len = size;
    w->content.len = 0;
    return trk_sink_drain(&w->sink, &w->packed, err);
}

static trk_status end_section(index_writer *w, trk_section *section, trk_error *err)
{
    if (w->content.len == 0)
        return TRK_OK;
    section->offset = w->sink.file.length;
    TRK_TRY(write_frame(w, err));
    section->size = w->sink.file.length - section->offset;
    return trk_vec_push(&w->sections, *section) ? TRK_OK : trk_fail_memory(err);
}

static trk_status write_sections(index_writer *w, trk_error *err)
{
    trk_section section = { 0 };
    trk_entry e, before = { 0 };
    trk_status st;

    while ((st = trk_next_entry(&w->scan.entries, &w->room, &e, err)) == TRK_OK) {
        uint64_t key = trk_entry_section(&e);
        if (key != section.key || w->content.len >= LARGEST_SECTION) {
            TRK_TRY(end_section(w, &section, err));
            section = (trk_section){ key, .first = e.first };
            before = (trk_entry){ 0 };
        }
        trk_section_take(&section, &e);
        w->incomplete |= e.type == TRK_ENTRY_INCOMPLETE;
        trk_add_entry(&w->content, &e, &before);
        before = e;
    }
    TRK_TRY(st);
    return end_section(w, &section, err);
}

static void add_placeholders(trk_buf *out, const trk_defs *defs)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        uint32_t count = trk_late_count(defs, table);
        trk_add_num(out, count);
        for (uint32_t ref = TRK_LATE_FIRST; ref < TRK_LATE_FIRST + count; ref++) {
            trk_add_num(out, table == TRK_STRINGS ? 0 : trk_late_def(defs, table, ref)->id);
            trk_buf_terminated(out, trk_late_name(defs, table, ref));
        }
    }
}

/* The rows are in the order in which the lanes ended, which depends on the threads. So they are
 * written in the order of their regions. */
static void add_profile(trk_buf *out, const trk_profile *profile, const trk_defs *defs)
{
    trk_profile ordered = { 0 };

    out->failed |= !trk_profile_copy_in_order(&ordered, defs, profile);
    trk_add_num(out, profile->first);
    trk_add_num(out, profile->last);
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++)
        trk_add_num(out, profile->kinds[kind]);
    trk_add_num(out, profile->rows.count);
    for (size_t i = 0; i < ordered.rows.count; i++) {
        const trk_profile_row *row = &ordered.rows.items[i];
        trk_add_num(out, row->region);
        trk_add_num(out, row->calls);
        trk_add_num(out, row->events);
        trk_add_wide(out, row->inclusive);
        trk_add_wide(out, row->exclusive);
    }
    trk_profile_free(&ordered);
}

static void add_summary(index_writer *w, const trk_input *input)
{
    trk_buf *out = &w->content;

    trk_add_num(out, w->fingerprint);
    trk_add_num(out, input->defs->clock.start);
    trk_add_num(out, w->scan.slabs.second);
    trk_add_num(out, w->scan.slabs.width);
    trk_add_num(out, w->scan.slabs.count);
    trk_add_num(out, !w->incomplete);
    trk_add_num(out, w->sections.count);
    for (size_t i = 0; i < w->sections.count; i++) {
        const trk_section *section = &w->sections.items[i];
        trk_add_num(out, section->key - (i ? section[-1].key : 0));
        trk_add_num(out, section->size << 1 | section->lacks_state);
        trk_add_num(out, section->first);
        trk_add_num(out, section->last - section->first);
    }
    add_placeholders(out, input->defs);
    add_profile(out, &w->profile, input->defs);
}

static trk_status write_file(index_writer *w, trk_output *out, trk_error *err)
{
    if (!(w->zstd = ZSTD_createCCtx()))
        return trk_fail_memory(err);
    ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_checksumFlag, 1);
    TRK_TRY(trk_output_create(out, NULL, &w->sink, err));
    TRK_TRY(trk_sink_write(&w->sink, TRK_INDEX_HEAD, strlen(TRK_INDEX_HEAD), err));
    TRK_TRY(write_sections(w, err));

    uint64_t summary = w->sink.file.length;
    add_summary(w, &w->scan.input->input);
    TRK_TRY(write_frame(w, err));
    trk_buf_fixed(&w->packed, summary, 8);
    return trk_sink_drain(&w->sink, &w->packed, err);
}

static trk_status make_index(index_writer *w, trk_pipeline *pipeline, uint64_t spacing,
                             trk_output *out, trk_error *err)
{
    if (trk_is_root_rank(pipeline->ctx))
        TRK_TRY(trk_index_fingerprint(pipeline, &w->fingerprint, err));
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    TRK_TRY(choose_slabs(pipeline, spacing, &w->scan.slabs, err));

    trk_status st = trk_excerpt_input_new(pipeline->input, &w->scan.input, err);
    if (w->scan.input)
        pipeline->input = &w->scan.input->input;
    TRK_TRY(st);
    TRK_TRY(trk_scan_run(&w->scan, pipeline->name, err));
    TRK_TRY(trk_allreduce(pipeline->ctx, NULL, NULL, err));
    if (!trk_is_root_rank(pipeline->ctx))
        return TRK_OK;
    TRK_TRY(write_file(w, out, err));
    pipeline->events = w->profile.events;
    pipeline->written = w->sink.file.length;
    if (w->incomplete)
        trk_note(pipeline->ctx,
                 "a window has to read this trace from its start even so; tindex(1) says why");
    return trk_sink_finish(&w->sink, err);
}

trk_status trk_index_write(trk_pipeline *pipeline, uint64_t spacing, trk_output *out,
                           trk_error *err)
{
    index_writer w = {
        .scan = { .horizon = UINT64_MAX, .profile = &w.profile, .all_checkpoints = true }
    };
    trk_status st = make_index(&w, pipeline, spacing, out, err);

    trk_scan_free(&w.scan);
    trk_profile_free(&w.profile);
    ZSTD_freeCCtx(w.zstd);
    trk_sink_close(&w.sink);
    trk_vec_free(&w.sections);
    trk_buf_free(&w.content);
    trk_buf_free(&w.packed);
    trk_buf_free(&w.room);
    return st;
}
