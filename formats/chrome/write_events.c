/* From slices, arrows and the other events to the entries of the file's arrays. */
#include <math.h>

#include "formats/chrome/writer.h"
#include "lib/model/counters.h"
#include "lib/model/plain.h"

/* What the viewers cope with. */
#define TRACING_MOST_BYTES (256 * TRK_MIB)
#define PERFETTO_MOST_BYTES (1024 * TRK_MIB)

/* The position of the phase in an opening, and the length up to the member after it. */
enum { PHASE_AT = 9, PHASE_END = 11 };

static void spell_opening(const void *self, trk_buf *out, trk_table table, uint64_t region)
{
    const chrome_writer *w = self;
    const trk_def *def = trk_defs_get(w->defs, table, region);
    const char *name = trk_defs_name(w->defs, table, region);
    const char *category =
        w->original && def
            ? trk_name_or_empty(w->defs, TRK_STRINGS, def->words[TRK_REGION_DESCRIPTION])
            : trk_region_category(w->defs, region, w->described);

    trk_buf_text(out, ",\n{\"ph\":\"X\"");
    if (*category)
        trk_json_text(&(trk_json){ .out = out, .needs_comma = true }, "cat", category);
    trk_buf_text(out, ",\"name\":");
    if (name && (*name || w->original))
        trk_json_string(out, name);
    else if (def)
        trk_chrome_add_label(w, out, table, region);
    else
        trk_buf_text(out, "\"<no region>\"");
}

static inline void add_plain_slice(const chrome_writer *w, trk_buf *out,
                                   const chrome_thread_ids *ids, const uint64_t *fields)
{
    uint64_t start = trk_timeline_nanoseconds(w->defs, fields[TRK_SLICE_START]);
    uint64_t end = trk_timeline_nanoseconds(w->defs, fields[TRK_SLICE_END]);

    trk_buf_name(out, &w->openings, fields[TRK_SLICE_REGION]);

    char *at = trk_buf_room(out, sizeof *ids + 3 * (size_t)CHROME_TIME_MAX);
    if (!at)
        return;
    memcpy(at, ids->text, sizeof ids->text);
    at = trk_chrome_put_time(at + ids->len, start);
    memcpy(at, ",\"dur\":", 8);
    trk_buf_commit(out, trk_chrome_put_time(at + 7, end - start));
}

/* The end has its phase and its ids among its attributes. */
static void add_async_end(const chrome_writer *w, trk_buf *out, const trk_payload *slice)
{
    size_t start = out->len + 3;

    trk_buf_name(out, &w->openings, slice->fields[TRK_SLICE_REGION]);
    if (out->failed)
        return;
    out->len -= PHASE_END - 2;
    memmove(out->data + start, out->data + start + PHASE_END - 2, out->len - start);
    trk_chrome_add_ticks(w, out, "ts", slice->fields[TRK_SLICE_END]);
    trk_chrome_add_members(w, out, slice, CHROME_AS_END);
    trk_buf_char(out, '}');
}

/* A slice with attributes, or with its original ids. It may have been an instant, or asynchronous.
 * Asynchronous ids hold only within their file, so without `original` such a slice is a call. */
static void add_full_slice(const chrome_writer *w, trk_buf *out, uint32_t location,
                           const trk_payload *slice)
{
    const uint64_t *fields = slice->fields;
    char phase = trk_chrome_phase(w, slice);
    bool lasts = fields[TRK_SLICE_END] > fields[TRK_SLICE_START];
    bool async = w->original && strchr(lasts ? "bS" : "bSnTp", phase);
    unsigned members = CHROME_AS_MEMBER | CHROME_AS_ID | (async ? CHROME_AS_TID : 0), omitted = 0;
    size_t start = out->len;

    if (async || (!lasts && strchr("iIR", phase))) {
        trk_buf_name(out, &w->openings, fields[TRK_SLICE_REGION]);
        if (!out->failed)
            out->data[start + PHASE_AT] = phase;
        trk_chrome_add_ids_and_time(w, out, location, fields[TRK_SLICE_START]);
        omitted = CHROME_AS_PHASE | (async ? CHROME_AS_END : 0);
    } else if (w->original) {
        trk_buf_name(out, &w->openings, fields[TRK_SLICE_REGION]);
        trk_chrome_add_ids_and_time(w, out, location, fields[TRK_SLICE_START]);
        trk_chrome_add_ticks(w, out, "dur", fields[TRK_SLICE_END] - fields[TRK_SLICE_START]);
    } else {
        add_plain_slice(w, out, &w->threads[location], fields);
    }
    trk_chrome_add_members(w, out, slice, members);
    trk_chrome_add_args(w, out, NULL, slice, members | omitted);
    trk_buf_char(out, '}');
    if (async && trk_chrome_find_use(w, slice, CHROME_AS_END))
        add_async_end(w, out, slice);
}

static inline void add_slice(chrome_writer *w, trk_buf *out, uint32_t location,
                             const trk_payload *slice)
{
    if (!slice->attribute_count && !w->original) {
        add_plain_slice(w, out, &w->threads[location], slice->fields);
        trk_buf_char(out, '}');
    } else if (!w->original || !w->original[location].sampled) {
        add_full_slice(w, out, location, slice);
    }
    if (TRK_UNLIKELY(slice->fields[TRK_SLICE_DEPTH] == TRK_PERFETTO_LEVELS))
        w->too_deep = true;
}

/* The extra tracks of the streams have the tids behind those of all locations. */
static void add_overlap(const chrome_writer *w, trk_buf *out, uint32_t location,
                        const trk_payload *slice)
{
    uint64_t track = slice->fields[TRK_OVERLAP_TRACK];
    chrome_thread_ids ids = trk_chrome_thread_ids(
        w->threads[location].pid,
        (uint32_t)track * trk_defs_count(w->defs, TRK_LOCATIONS) + w->threads[location].tid);

    if (slice->fields[TRK_OVERLAP_IS_FIRST])
        trk_chrome_name_overlap(w, out, location, track, &ids);
    add_plain_slice(w, out, &ids, slice->fields);
    trk_chrome_add_args(w, out, NULL, slice, 0);
    trk_buf_char(out, '}');
}

/* Viewers read a number into a double, and a string as hexadecimal. */
static void add_flow(const chrome_writer *w, trk_buf *out, const trk_event *ev, trk_flow flow,
                     const trk_payload *payload)
{
    trk_json json = { .out = out, .needs_comma = true };
    bool keeps_id = w->original && trk_chrome_find_use(w, payload, CHROME_AS_ID);
    unsigned members = CHROME_AS_MEMBER | (keeps_id ? CHROME_AS_ID : 0);

    trk_buf_printf(out, ",\n{\"ph\":\"%c\"", "stf"[flow.point]);
    if (flow.category || !w->original)
        trk_json_text(&json, "cat", flow.category ? flow.category : "flow");
    if (flow.name || !w->original)
        trk_json_text(&json, "name", flow.name ? flow.name : "flow");
    if (!keeps_id && flow.id >> 53)
        trk_json_textf(&json, "id", "0x%llx", (unsigned long long)flow.id);
    else if (!keeps_id)
        trk_json_u64(&json, "id", flow.id);
    trk_chrome_add_ids_and_time(w, out, trk_location(ev), ev->time);
    /* Without "bp", a viewer binds the end to the next slice. An end that came from JSON, and so
     * has a name, a category or members, stays as it was. */
    if (flow.point == TRK_FLOW_END && !flow.name && !flow.category && !w->original &&
        !trk_chrome_find_use(w, payload, CHROME_AS_MEMBER))
        trk_json_text(&json, "bp", "e");
    trk_chrome_add_members(w, out, payload, members);
    trk_chrome_add_args(w, out, NULL, payload, members | CHROME_AS_ID | CHROME_AS_FLOW_LABEL);
    trk_buf_char(out, '}');
}

static void add_arrow_end(const chrome_writer *w, trk_buf *out, const char *phase, const char *name,
                          uint64_t number, uint64_t location, uint64_t time)
{
    trk_buf_text(out, phase);
    trk_buf_text(out, ",\"cat\":\"" CHROME_EVENT_CATEGORY "\",\"name\":\"");
    trk_buf_text(out, name);
    trk_buf_text(out, "\",\"id\":");
    trk_buf_u64(out, number + 1);
    trk_chrome_add_ids_and_time(w, out, (uint32_t)location, time);
    trk_buf_char(out, '}');
}

static void add_arrow(chrome_writer *w, trk_buf *out, const char *name, const uint64_t *message)
{
    uint64_t sent = message[TRK_MESSAGE_SENT], received = message[TRK_MESSAGE_RECEIVED];

    if (trk_draws_arrow(&w->lost, message)) {
        add_arrow_end(w, out, ",\n{\"ph\":\"s\"", name, message[TRK_MESSAGE_NUMBER],
                      message[TRK_MESSAGE_FROM], sent);
        add_arrow_end(w, out, ",\n{\"ph\":\"f\",\"bp\":\"e\"", name, message[TRK_MESSAGE_NUMBER],
                      message[TRK_MESSAGE_TO], received);
    }
}

static void add_target(const chrome_writer *w, trk_buf *out, uint64_t metric)
{
    uint64_t target;
    trk_table table = trk_metric_target(w->defs, metric, &target);

    if (table == TRK_NO_TABLE)
        return;
    trk_chrome_reopen_string(out);
    trk_buf_text(out, table == TRK_LOCATIONS ? " of location" : " of");

    size_t quote = out->len;
    trk_chrome_add_label(w, out, table, target);
    if (!out->failed)
        out->data[quote] = ' ';
}

static void add_counter_name(const chrome_writer *w, trk_buf *out, trk_payload metric,
                             size_t position)
{
    const trk_def *def = trk_defs_get(w->defs, TRK_METRICS, metric.fields[TRK_METRIC_REF]);
    uint32_t member = trk_plain_member(w->defs, metric, position);

    if (member != TRK_NONE)
        trk_chrome_add_label(w, out, TRK_METRIC_MEMBERS, member);
    else
        trk_buf_printf(out, "\"metric %llu value %zu\"", def ? (unsigned long long)def->id : 0,
                       position);
    add_target(w, out, metric.fields[TRK_METRIC_REF]);
}

/* A viewer has one track for each name in a process, and gives up on what is no number. */
static void add_counters(chrome_writer *w, trk_buf *out, const trk_event *ev,
                         const trk_payload *metric)
{
    for (size_t i = 0; i < trk_plain_samples(*metric); i++) {
        const uint64_t *typed = metric->fields + TRK_METRIC_VALUES + 2 * i;
        if (!isfinite(trk_plain_double(typed))) {
            w->lost.not_finite++;
            continue;
        }
        trk_buf_text(out, ",\n{\"ph\":\"C\",\"cat\":\"metric\",\"name\":");
        add_counter_name(w, out, *metric, i);
        trk_chrome_end_name(w, out, trk_location(ev));
        trk_chrome_add_ids_and_time(w, out, trk_location(ev), ev->time);
        trk_buf_text(out, ",\"args\":{\"value\":");
        trk_chrome_add_value(w, out, typed[0] < TRK_TYPE_STRING ? typed[0] : TRK_TYPE_UINT64,
                             typed[1]);
        trk_buf_text(out, "}}");
    }
}

/* The end of a message, or the start of a GPU's copy, is a slice, for the arrow to hold on to.
 * Perfetto draws an arrow from the slice that starts first, so the receiving call would not do. */
static void add_point(const chrome_writer *w, trk_buf *out, const trk_event *ev,
                      const trk_payload *payload)
{
    trk_event_kind kind = trk_kind(ev);

    if (trk_has_envelope(kind) ||
        ((kind == TRK_EV_RMA_PUT || kind == TRK_EV_RMA_GET) &&
         trk_defs_word(w->defs, TRK_LOCATIONS, trk_location(ev), TRK_LOCATION_TYPE) ==
             TRK_LOCATION_IS_ACCELERATOR_STREAM))
        trk_buf_text(out, ",\n{\"ph\":\"X\",\"dur\":0");
    else
        trk_buf_text(out, ",\n{\"ph\":\"i\",\"s\":\"t\"");
    trk_buf_text(out, ",\"cat\":\"" CHROME_EVENT_CATEGORY "\",\"name\":\"");
    trk_buf_text(out, trk_event_schema[kind].name);
    trk_buf_char(out, '"');
    trk_chrome_add_ids_and_time(w, out, trk_location(ev), ev->time);
    trk_chrome_add_args(w, out, &trk_event_schema[kind], payload, 0);
    trk_buf_char(out, '}');
}

/* Those of the phase P are events, and the others have an array of their own. */
static bool is_listed_sample(const chrome_writer *w, trk_event_kind kind,
                             const trk_payload *payload)
{
    return kind == TRK_EV_CALLING_CONTEXT_SAMPLE &&
           !trk_chrome_find_use(w, payload, CHROME_AS_PHASE);
}

static void add_other(chrome_writer *w, trk_buf *out, const trk_event *ev,
                      const trk_payload *payload)
{
    trk_event_kind kind = trk_kind(ev);
    trk_flow flow = trk_flow_of(w->defs, kind, *payload);

    if (flow.point != TRK_NO_FLOW)
        add_flow(w, out, ev, flow, payload);
    else if (kind != TRK_EV_METRIC && kind != TRK_EV_CALLING_CONTEXT_SAMPLE)
        add_point(w, out, ev, payload);
    else if (!w->original && payload->attribute_count)
        w->lost.attributes += payload->attribute_count;
    if (kind == TRK_EV_METRIC && w->original)
        trk_chrome_add_original_counter(w, out, ev, payload);
    else if (kind == TRK_EV_METRIC)
        add_counters(w, out, ev, payload);
    else if (kind == TRK_EV_CALLING_CONTEXT_SAMPLE && w->original &&
             !is_listed_sample(w, kind, payload))
        trk_chrome_add_original_sample(w, out, ev, payload);
}

static trk_status write_batch(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    chrome_writer *w = self;

    (void)err;
    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        trk_event_kind kind = trk_kind(ev);
        uint64_t region;
        trk_payload payload = trk_event_payload(batch, ev, &region);

        if (kind == TRK_EV_SLICE)
            add_slice(w, out, trk_location(ev), &payload);
        else if (kind == TRK_EV_MESSAGE || kind == TRK_EV_LAUNCH)
            add_arrow(w, out, kind == TRK_EV_LAUNCH ? "launch" : "message", payload.fields);
        else if (kind == TRK_EV_OVERLAP)
            add_overlap(w, out, trk_location(ev), &payload);
        else
            add_other(w, out, ev, &payload);
    }
    return TRK_OK;
}

static trk_status store_samples(chrome_writer *w, const trk_batch *batch, trk_error *err)
{
    trk_buf text = { 0 };

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        uint64_t region;
        trk_payload payload = trk_event_payload(batch, ev, &region);
        if (is_listed_sample(w, trk_kind(ev), &payload))
            trk_chrome_add_original_sample(w, &text, ev, &payload);
    }
    trk_chrome_start_array(&text, 0, &(bool){ w->sample_bytes > 0 });

    trk_status st = text.failed ? trk_fail_memory(err)
                    : text.len
                        ? trk_scratch_write(&w->samples, w->sample_bytes, text.data, text.len, err)
                        : TRK_OK;
    w->sample_bytes += text.len;
    trk_buf_free(&text);
    return st;
}

static trk_status finish_batch(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    chrome_writer *w = self;

    trk_chrome_start_array(out, 0, &w->has_entry);
    w->bytes += out->len;
    return w->original && trk_defs_count(w->defs, TRK_CALLING_CONTEXTS)
               ? store_samples(w, batch, err)
               : TRK_OK;
}

static trk_status write_samples(void *self, trk_buf *out, trk_error *err)
{
    chrome_writer *w = self;
    size_t size = (size_t)TRK_MIN(w->sample_bytes - w->samples_copied, 64 * TRK_KIB);

    if (size == 0)
        return TRK_END;
    if (w->samples_copied == 0)
        trk_buf_text(out, "\n],\"" CHROME_SAMPLES "\":[");

    char *at = trk_buf_room(out, size);
    if (!at)
        return trk_fail_memory(err);
    TRK_TRY(trk_scratch_read(&w->samples, w->samples_copied, at, size, err));
    trk_buf_commit(out, at + size);
    w->samples_copied += size;
    return TRK_OK;
}

static void give_advice(const chrome_writer *w)
{
    if (w->too_deep)
        trk_note(w->ctx, "Perfetto shows only %d levels of calls; tfilter --max-depth cuts them",
                 TRK_PERFETTO_LEVELS);
    if (w->bytes > TRACING_MOST_BYTES)
        trk_note(w->ctx,
                 "%llu MiB of JSON is too much for chrome://tracing%s; tfilter makes it smaller "
                 "with --time, --ranks, --min-duration, --drop or --max-size",
                 (unsigned long long)(w->bytes / TRK_MIB),
                 w->bytes > PERFETTO_MOST_BYTES ? " and for Perfetto in a browser" : "");
}

static trk_status write_tail(void *self, trk_buf *out, trk_error *err)
{
    const chrome_writer *w = self;

    trk_buf_text(out, "\n]}\n");
    give_advice(w);
    trk_report_viewer_losses(&w->lost, w->ctx);
    return trk_check_loss(w->ctx, err);
}

trk_status trk_chrome_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_encoder encoder = { .head = trk_chrome_write_head,
                                         .batch = write_batch,
                                         .in_turn = finish_batch,
                                         .appendix = write_samples,
                                         .tail = write_tail };

    chrome_writer w = { .ctx = pipeline->ctx, .defs = pipeline->input->defs };
    if (!trk_chrome_find_original(&w))
        return trk_fail_memory(err);

    /* An original file gets no new arrows, and the reader has taken its overlapping slices apart.
     */
    unsigned extras = w.original ? 0 : TRK_WANT_LAUNCHES_OR_FLOWS | TRK_WANT_OVERLAPS;
    if (trk_pipeline_slice(pipeline, TRK_WANT_SLICES | TRK_WANT_MESSAGES | extras, err) != TRK_OK) {
        free(w.original);
        return TRK_ERROR;
    }
    w.described = trk_is_from_timeline(w.defs);
    w.frame_ids =
        trk_chrome_properties(w.defs, TRK_DEF_CALLING_CONTEXT_PROPERTY, CHROME_PREFIX "id");
    w.occurrences = trk_joinable_classes(w.defs);

    bool ok = w.frame_ids && w.occurrences && trk_chrome_number_threads(&w);
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS && ok; table++)
        ok = trk_chrome_make_labels(&w, table);

    trk_status st = ok && trk_chrome_classify_attributes(&w)
                        ? trk_names_init(&w.openings, w.defs, TRK_REGIONS, spell_opening, &w, err)
                        : trk_fail_memory(err);
    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, &encoder, &w, out, err);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        free(w.labels[table]);
        trk_intern_free(&w.label_texts[table]);
    }
    trk_names_close(&w.openings, pipeline->ctx);
    trk_intern_free(&w.keys);
    trk_scratch_free(&w.samples);
    free(w.attributes);
    free(w.original);
    free(w.frame_ids);
    free(w.threads);
    free(w.occurrences);
    return st;
}
