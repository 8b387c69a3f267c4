/* From sorted records to events: an end closes the innermost slice of its track. */
#include "formats/perfetto/reader.h"

#include "lib/base/number.h"
#include "lib/model/plain.h"

typedef struct {
    uint32_t region, location;
} begun_slice;

typedef struct {
    trk_stream stream;
    pb_reader *r;
    trk_batch records;
    uint32_t track;
    TRK_VEC(begun_slice) open;
    uint64_t strays, unfinished;
} pb_pairing;

static void finish_track(pb_pairing *p, trk_batch *out)
{
    p->unfinished += p->open.count;
    while (p->open.count) {
        begun_slice top = p->open.items[--p->open.count];
        trk_batch_add_call(out, p->r->last, top.location, TRK_EV_LEAVE, top.region);
    }
}

static void unify_type(const trk_defs *defs, uint64_t *metric)
{
    uint64_t *typed = metric + TRK_METRIC_VALUES;

    if (typed[0] ==
        trk_defs_word(defs, TRK_METRIC_MEMBERS, metric[TRK_METRIC_REF], TRK_MEMBER_VALUE_TYPE))
        return;
    typed[1] = trk_double_to_bits(trk_plain_double(typed));
    typed[0] = TRK_TYPE_DOUBLE;
}

static void take_record(pb_pairing *p, const trk_event *ev, trk_batch *out)
{
    uint64_t scratch, *fields = trk_fields(&p->records, ev);
    trk_payload payload = trk_event_payload(&p->records, ev, &scratch);
    uint64_t row = fields[--payload.field_words];
    trk_event_kind kind = trk_kind(ev) == PB_BEGIN_RECORD ? TRK_EV_ENTER
                          : trk_kind(ev) == PB_END_RECORD ? TRK_EV_LEAVE
                                                          : trk_kind(ev);

    if (trk_location(ev) != p->track)
        finish_track(p, out);
    p->track = trk_location(ev);
    if (row == TRK_NONE && !p->open.count) {
        p->strays += kind == TRK_EV_LEAVE;
        return;
    }

    uint32_t location = row == TRK_NONE ? p->open.items[p->open.count - 1].location
                                        : p->r->rows.items[row].location;
    if (kind == TRK_EV_ENTER)
        out->failed |= !trk_vec_push(&p->open, (begun_slice){ (uint32_t)fields[0], location });
    else if (kind == TRK_EV_LEAVE && p->open.count)
        fields[0] = p->open.items[--p->open.count].region;
    else if (kind == TRK_EV_METRIC)
        unify_type(p->r->input.defs, fields);
    else if (kind == TRK_EV_PARAMETER_UNSIGNED_INT)
        fields[0] = *(const uint8_t *)trk_spill_at(&p->r->parameters, fields[0]);
    trk_batch_add(out, ev->time, location, kind, payload);
}

static trk_status pairing_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    pb_pairing *p = (pb_pairing *)stream;
    trk_context *ctx = p->r->input.ctx;

    p->records.limit = batch->limit;

    trk_status st = trk_stream_next(stream->source, &p->records, err);
    for (size_t i = 0; st == TRK_OK && i < p->records.count; i++)
        take_record(p, &p->records.events[i], batch);
    TRK_TRY(trk_spill_check(&p->r->spill, err));
    if (st != TRK_END)
        return st;
    finish_track(p, batch);
    trk_lose(ctx, p->strays, "ends of slices that have no begin");
    if (p->unfinished)
        trk_note(ctx, "%llu slices have no end, and last until that of the trace",
                 (unsigned long long)p->unfinished);
    return TRK_END;
}

static void pairing_release(trk_stream *stream)
{
    trk_batch_free(&((pb_pairing *)stream)->records);
    trk_vec_free(&((pb_pairing *)stream)->open);
}

static trk_status open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    pb_reader *r = (pb_reader *)input;
    pb_pairing *p = trk_stream_new(sizeof *p, pairing_fill, pairing_release);

    (void)index, (void)memory;
    if (!p)
        return trk_fail_memory(err);
    p->r = r;
    return trk_stream_opened(&p->stream, trk_sorter_open(&r->records, &p->stream.source, err), out);
}

static void reader_release(trk_input *input)
{
    pb_reader *r = (pb_reader *)input;
    trk_map *maps[] = { &r->sequence_of, &r->track_of, &r->row_of,
                        &r->attributes,  &r->metrics,  &r->metrics_of_parents };

    for (size_t i = 0; i < r->sequences.count; i++) {
        pb_sequence *sequence = &r->sequences.items[i];
        trk_map_free(&sequence->interned);
        trk_map_free(&sequence->totals);
        free(sequence->extra_tracks[0].items);
        free(sequence->extra_tracks[1].items);
        free(sequence->clocks.items);
    }
    for (size_t i = 0; i < TRK_COUNT(maps); i++)
        trk_map_free(maps[i]);
    for (size_t i = 0; i < 2; i++) {
        free(r->flows[i].items);
        free(r->extra_values[i].items);
        free(r->extra_tracks[i].items);
    }
    free(r->sequences.items);
    free(r->tracks.items);
    free(r->rows.items);
    free(r->clocks.items);
    free(r->arguments.items);
    free(r->category_ids.items);
    trk_sorter_free(&r->records);
    trk_sorter_free(&r->points);
    trk_spill_array_free(&r->parameters);
    trk_intern_free(&r->texts);
    trk_intern_free(&r->region_keys);
    trk_buf_free(&r->text);
    trk_buf_free(&r->expanded);
}

static void report_loss(const pb_reader *r)
{
    trk_context *ctx = r->input.ctx;

    trk_lose(ctx, r->lost.packets, "packets with other data than track events");
    trk_lose(ctx, r->lost.stateless, "events that rely on packets which the recorder dropped");
    trk_lose(ctx, r->lost.timeless, "events without a time on a known clock");
    trk_lose(ctx, r->lost.events, "events that are no slices, instants or counters");
    trk_lose(ctx, r->lost.fields, "fields of events that have no place in a trace");
    trk_lose(ctx, r->lost.annotations, "annotations that are repeated, too many or too large");
    trk_lose(ctx, r->lost.names, "names whose ids are not defined");
    trk_lose(ctx, r->lost.instants,
             "markers and events such as mpi_send, which tracekit writes only for the viewer");
}

trk_status trk_perfetto_read(trk_context *ctx, const char *path, trk_source *source,
                             trk_input **out, trk_error *err)
{
    static const trk_input_ops ops = { open_events, reader_release, NULL };
    pb_reader *r = trk_input_new_reader(sizeof *r, &ops, ctx, out);

    (void)path;
    if (!r)
        return trk_fail_memory(err);

    trk_defs *defs = r->input.defs;
    r->input.unordered = true;
    r->file = source->file.name;
    r->build.defs = defs;
    r->records = trk_sorter_new(ctx, NULL);
    r->points = trk_sorter_new(ctx, NULL);
    r->spill.room = ctx->memory / 8;
    r->parameters = TRK_SPILL_ARRAY(&r->spill, uint8_t);
    r->first = UINT64_MAX;
    r->primary = PB_BOOT_TIME;
    trk_pb_keep_text(r, "", 0);
    trk_pb_find_track(r, 0);
    if (defs->failed)
        return trk_fail_memory(err);
    TRK_TRY(trk_pb_read_packets(r, source, err));
    defs->clock.start = TRK_MIN(r->first, r->last);
    defs->clock.date = trk_pb_date(r, defs->clock.start);
    defs->clock.settled = true;
    trk_build_trace_flag(&r->build, TRK_CATEGORIES_PROPERTY);
    TRK_TRY(trk_pb_define_flows(r, err));
    TRK_TRY(trk_pb_define_locations(r, err));
    TRK_TRY(trk_defs_seal(defs, err));
    report_loss(r);
    return trk_input_set_one_stream(&r->input, err);
}
