#include <math.h>

#include "formats/chrome/writer.h"
#include "lib/base/json.h"
#include "lib/export/slices.h"
#include "lib/model/counters.h"
#include "lib/model/plain.h"

/* What the viewers cope with. */
#define TRACING_MOST_BYTES (256 * TRK_MIB)
#define PERFETTO_MOST_BYTES (1024 * TRK_MIB)
enum { PERFETTO_LEVELS = 512 };

static void spell_opening(const void *self, trk_buf *out, trk_table table, uint64_t region)
{
    const chrome_writer *w = self;
    const trk_def *def = trk_defs_get(w->defs, table, region);
    const char *name = trk_defs_name(w->defs, table, region);
    const char *category =
        def ? trk_enum_name(TRK_ENUM_PARADIGM, def->words[TRK_REGION_PARADIGM]) : NULL;

    trk_buf_printf(out,
                   ",\n{\"ph\":\"X\",\"cat\":\"%s\",\"name\":", category ? category : "unknown");
    if (name && *name)
        trk_json_string(out, name);
    else if (def)
        trk_chrome_add_label(w, out, table, region);
    else
        trk_buf_text(out, "\"<no region>\"");
}

static inline void add_slice(chrome_writer *w, trk_buf *out, uint32_t location,
                             const trk_payload *slice)
{
    const uint64_t *fields = slice->fields;
    const chrome_thread_ids *ids = &w->threads[location];
    uint64_t start = trk_chrome_nanoseconds(w, fields[TRK_SLICE_START]);
    uint64_t end = trk_chrome_nanoseconds(w, fields[TRK_SLICE_END]);

    trk_buf_name(out, &w->openings, fields[TRK_SLICE_REGION]);

    char *at = trk_buf_room(out, sizeof *ids + 3 * (size_t)CHROME_TIME_MAX);
    if (!at)
        return;
    memcpy(at, ids->text, sizeof ids->text);
    at = trk_chrome_put_time(at + ids->len, start);
    memcpy(at, ",\"dur\":", 8);
    trk_buf_commit(out, trk_chrome_put_time(at + 7, end - start));
    if (slice->attribute_count)
        trk_chrome_add_args(w, out, NULL, slice);
    trk_buf_char(out, '}');
    if (TRK_UNLIKELY(fields[TRK_SLICE_DEPTH] == PERFETTO_LEVELS))
        w->too_deep = true;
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

    if (message[TRK_MESSAGE_FROM] == TRK_NONE || message[TRK_MESSAGE_TO] == TRK_NONE) {
        w->unmatched++;
    } else if (received < sent) {
        w->backward++;
    } else {
        add_arrow_end(w, out, ",\n{\"ph\":\"s\"", name, message[TRK_MESSAGE_NUMBER],
                      message[TRK_MESSAGE_FROM], sent);
        add_arrow_end(w, out, ",\n{\"ph\":\"f\",\"bp\":\"e\"", name, message[TRK_MESSAGE_NUMBER],
                      message[TRK_MESSAGE_TO], received);
    }
}

/* One location may record instances of a class for several targets. */
static void add_target(const chrome_writer *w, trk_buf *out, const trk_def *instance)
{
    const trk_schema *schema = &trk_def_schema[TRK_DEF_METRIC_INSTANCE];
    trk_table table = trk_walk_table(schema, trk_schema_field(schema, "target"), instance->words);

    if (table == TRK_NO_TABLE || instance->words[TRK_INSTANCE_TARGET] == TRK_NONE)
        return;
    trk_chrome_reopen_string(out);
    trk_buf_text(out, table == TRK_LOCATIONS ? " of location" : " of");

    size_t quote = out->len;
    trk_chrome_add_label(w, out, table, instance->words[TRK_INSTANCE_TARGET]);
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
    if (def && def->kind == TRK_DEF_METRIC_INSTANCE)
        add_target(w, out, def);
}

/* A viewer has one track for each name in a process, and gives up on what is no number. */
static void add_counters(chrome_writer *w, trk_buf *out, const trk_event *ev,
                         const trk_payload *metric)
{
    for (size_t i = 0; i < trk_plain_samples(*metric); i++) {
        const uint64_t *typed = metric->fields + TRK_METRIC_VALUES + 2 * i;
        if (!isfinite(trk_plain_double(typed))) {
            w->not_finite++;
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
    trk_chrome_add_args(w, out, &trk_event_schema[kind], payload);
    trk_buf_char(out, '}');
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
        else if (kind == TRK_EV_METRIC)
            add_counters(w, out, ev, &payload);
        else if (kind != TRK_EV_CALLING_CONTEXT_SAMPLE)
            add_point(w, out, ev, &payload);
        if (kind == TRK_EV_METRIC || kind == TRK_EV_CALLING_CONTEXT_SAMPLE)
            w->bare_attributes += payload.attribute_count;
    }
    return TRK_OK;
}

static trk_status count_bytes(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    (void)batch, (void)err;
    ((chrome_writer *)self)->bytes += out->len;
    return TRK_OK;
}

static void give_advice(const chrome_writer *w)
{
    if (w->unmatched)
        trk_note(w->ctx, "%llu sends or receives have no partner, and so no arrow",
                 (unsigned long long)w->unmatched);
    if (w->too_deep)
        trk_note(w->ctx, "Perfetto shows only %d levels of calls; tfilter --max-depth cuts them",
                 PERFETTO_LEVELS);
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
    trk_lose(w->ctx, w->backward, "arrows of messages that arrive before they are sent");
    trk_lose(w->ctx, w->not_finite, "metric values that are not finite");
    trk_lose(w->ctx, w->bare_attributes, "attributes of metrics and samples");
    return trk_check_loss(w->ctx, err);
}

trk_status trk_chrome_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_encoder encoder = { .head = trk_chrome_write_head,
                                         .batch = write_batch,
                                         .in_turn = count_bytes,
                                         .tail = write_tail };

    TRK_TRY(trk_pipeline_slice(
        pipeline, TRK_WANT_SLICES | TRK_WANT_MESSAGES | TRK_WANT_LAUNCHES_OR_FLOWS, err));

    chrome_writer w = { .ctx = pipeline->ctx, .defs = pipeline->input->defs };
    w.occurrences = trk_joinable_classes(w.defs);
    bool ok = w.occurrences && trk_chrome_number_threads(&w);
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS && ok; table++)
        ok = trk_chrome_make_labels(&w, table);

    trk_status st = ok ? trk_names_init(&w.openings, w.defs, TRK_REGIONS, spell_opening, &w, err)
                       : trk_fail_memory(err);
    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, &encoder, &w, out, err);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        free(w.labels[table]);
        trk_intern_free(&w.label_texts[table]);
    }
    trk_names_close(&w.openings, pipeline->ctx);
    free(w.threads);
    free(w.occurrences);
    return st;
}
