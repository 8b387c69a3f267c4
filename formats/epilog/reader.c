/* Opening a trace: its streams, where its time starts, and the chain of inputs. */
#include "formats/epilog/reader.h"

#include <math.h>

#include "lib/base/number.h"
#include "lib/io/path.h"
#include "lib/model/ranks.h"
#include "lib/open/gaps.h"

static void release(trk_input *input)
{
    trk_elg_reader *r = (trk_elg_reader *)input;

    trk_source_close(&r->main.source);
    trk_ids_free(&r->ids);
    trk_intern_free(&r->map_values);
    free(r->path);
    free(r->parts);
    free(r->regions);
}

/* Lowers *least to the time of a file's first event, and consumes nothing. A record that is not
 * sound is left for the decoder to report. */
static trk_status peek_time(const trk_elg_reader *r, const trk_elg_part *part, trk_elg_file *file,
                            double *least, trk_error *err)
{
    trk_status st;

    for (size_t ahead = 0; (st = trk_elg_peek(file, ahead, err)) == TRK_OK;) {
        const uint8_t *record = file->source.data + file->source.pos + ahead;
        unsigned size = r->event_sizes[record[1]];
        if (size) {
            const uint8_t *time = record + 2 + (record[0] == size ? ELG_LID_SIZE : 0);
            double local = trk_bits_to_double(trk_load(time, 8, file->big_endian));
            *least = fmin(*least, trk_elg_common_time(part, local));
            break;
        }
        ahead += 2u + record[0];
    }
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}

/* Maps the bits of a double to a number that sorts as it does. With `back`, it undoes that. */
static uint64_t sortable(uint64_t bits, bool back)
{
    return bits >> 63 == back ? bits ^ (uint64_t)1 << 63 : ~bits;
}

static trk_status peek_part(void *self, uint32_t index, uint64_t *least, trk_error *err)
{
    trk_elg_reader *r = self;
    trk_elg_file file = { 0 };
    double time = INFINITY;
    trk_status st = trk_elg_open_part(r, index, TRK_KIB, &file, err);

    if (st == TRK_OK)
        st = peek_time(r, &r->parts[index], &file, &time, err);
    if (file.source.decoding)
        r->input.overhead = TRK_DECODER_SIZE;
    trk_source_close(&file.source);
    *least = TRK_MIN(*least, sortable(trk_double_to_bits(time), false));
    /* A salvage comes to the same damage among the events, and reports it there. */
    return st != TRK_OK && r->input.ctx->salvage && trk_is_damage(err) ? TRK_OK : st;
}

/* A measurement's clocks have no zero worth keeping, so its time starts at its first event, as in
 * the merged file. Any other trace keeps its times, unless they are negative. */
static trk_status find_origin(trk_elg_reader *r, trk_error *err)
{
    r->origin = r->local ? INFINITY : 0;
    if (r->directory) {
        uint64_t least = sortable(trk_double_to_bits(r->origin), false);
        TRK_TRY(trk_least_of_streams(&r->input, peek_part, r, &least, err));
        r->origin = trk_bits_to_double(sortable(least, true));
    } else {
        TRK_TRY(peek_time(r, r->parts, &r->main, &r->origin, err));
    }
    r->input.defs->clock.start = 0;
    r->input.defs->clock.settled = !r->input.once;
    return TRK_OK;
}

static trk_status set_streams(trk_elg_reader *r, trk_error *err)
{
    const trk_defs *defs = r->input.defs;
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);
    uint32_t count = r->directory ? defs->ranks->process_count : 1;
    uint32_t *stream_of = trk_zeroed(locations, sizeof *stream_of);

    if (stream_of && r->directory)
        memcpy(stream_of, defs->ranks->process_of, locations * sizeof *stream_of);
    TRK_TRY(trk_input_set_streams(&r->input, count, stream_of, err));
    r->parts = trk_zeroed(count, sizeof *r->parts);
    return r->parts ? TRK_OK : trk_fail_memory(err);
}

static trk_status open_trace(trk_elg_reader *r, const char *path, trk_error *err)
{
    if (r->directory && strcmp(path, "-") == 0)
        return trk_fail(err, TRK_E_USAGE,
                        "an epik trace has several files and cannot come from a pipe; name it");
    r->path = strndup(path, r->directory ? (size_t)(trk_base_name(path) - path) : strlen(path));
    r->input.once = !r->directory && !r->main.source.file.seekable;
    if (!r->path)
        return trk_fail_memory(err);

    TRK_TRY(trk_elg_read_header(&r->main, err));
    TRK_TRY(trk_elg_read_definitions(r, err));
    r->first_event = trk_source_offset(&r->main.source);
    for (unsigned type = 0; type < ELG_TYPES; type++)
        r->event_sizes[type] = (uint16_t)trk_elg_event_size(type, r->metric_count);
    TRK_TRY(set_streams(r, err));
    if (r->directory)
        TRK_TRY(trk_elg_read_map(r, err));
    else
        *r->parts = (trk_elg_part){ .counted = r->declared > 0, .events = r->declared };
    r->input.ctx->salvage_helps = true;
    TRK_TRY(find_origin(r, err));
    if (!r->input.once)
        trk_source_close(&r->main.source);
    return TRK_OK;
}

static trk_status add_lengths(trk_input *reader, trk_pipeline *pipeline, trk_error *err)
{
    trk_gaps *gaps;

    if (reader->ctx->salvage)
        TRK_TRY(trk_pipeline_bridge_gaps(pipeline, &gaps, err));
    return reader->stream_count > 1
               ? trk_elg_add_lengths_by_rank(pipeline, (trk_elg_reader *)reader, err)
               : trk_elg_add_lengths(pipeline, err);
}

trk_status trk_elg_read(trk_context *ctx, const char *path, trk_source *source, bool directory,
                        trk_input **out, trk_error *err)
{
    static const trk_input_ops ops = { trk_elg_open_events, release, trk_elg_part_size };
    trk_elg_reader *r = trk_input_new_reader(sizeof *r, &ops, ctx, out);

    if (!r)
        return trk_fail_memory(err);
    r->directory = directory;
    r->main.source = *source;
    *source = (trk_source){ 0 };
    TRK_TRY(open_trace(r, path, err));

    r->input.seeking = directory ? &trk_elg_seeking : NULL;
    r->input.complete = add_lengths;
    return TRK_OK;
}
