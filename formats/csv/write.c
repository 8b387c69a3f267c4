#include <inttypes.h>

#include "formats/csv/csv.h"
#include "lib/base/number.h"
#include "lib/export/omissions.h"
#include "lib/export/slices.h"
#include "lib/model/labels.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

typedef struct {
    const trk_defs *defs;
    const char *header;
    uint64_t *processes;
    uint32_t instant; /* the parameter TRK_CSV_INSTANT, or TRK_NONE */
    trk_labels regions, comms, members, units;
    trk_labels threads; /* ",THREAD,PROCESS" */
    trk_omissions omissions;
    _Atomic uint64_t instants, lone_ends;
} writer;

static void spell_name(const void *self, trk_buf *out, trk_table table, uint64_t ref)
{
    trk_csv_put_text(
        out, trk_plain_name(((const writer *)self)->defs, table, ref, &(trk_name_room){ 0 }));
}

/* ",SCALE,UNIT" */
static void spell_unit(const void *self, trk_buf *out, trk_table table, uint64_t member)
{
    const trk_defs *defs = ((const writer *)self)->defs;
    const trk_def *def = trk_defs_get(defs, table, member);
    const char *unit = def ? trk_defs_string(defs, def->words[TRK_MEMBER_UNIT]) : NULL;

    trk_buf_char(out, ',');
    trk_plain_number(out, (const uint64_t[]){ TRK_TYPE_DOUBLE,
                                              trk_double_to_bits(trk_plain_scale(defs, member)) });
    trk_buf_char(out, ',');
    trk_csv_put_text(out, unit ? unit : "");
}

static void spell_thread(const void *self, trk_buf *out, trk_table table, uint64_t location)
{
    const writer *w = self;

    (void)table;
    trk_buf_printf(out, ",%u,%" PRIu64, w->defs->ranks->thread_of[location],
                   w->processes[location]);
}

static inline void put_cell(trk_buf *out, uint64_t value, char after)
{
    char *at = trk_buf_room(out, TRK_NUMBER_MAX + 1);

    if (!at)
        return;
    at = trk_put_u64(at, value);
    *at = after;
    trk_buf_commit(out, at + 1);
}

static inline uint64_t nanoseconds(const writer *w, uint64_t ticks)
{
    return trk_rescale(ticks, w->defs->clock.resolution, TRK_NANOSECONDS);
}

/* A location whose time goes backwards can get before the start. */
static inline void put_time(const writer *w, trk_buf *out, uint64_t time)
{
    uint64_t start = w->defs->clock.start;

    if (time < start)
        trk_buf_char(out, '-');
    put_cell(out, nanoseconds(w, time < start ? start - time : time - start), ',');
}

static void end_with_location(const writer *w, trk_buf *out, uint32_t location)
{
    trk_buf_label(out, &w->threads, location);
    trk_buf_char(out, ',');
    put_cell(out, trk_location_id(w->defs, location), '\n');
}

/* Pipit's name for a kind: MpiSend for mpi_send. */
static void put_kind(trk_buf *out, trk_event_kind kind)
{
    const char *name = trk_event_schema[kind].name;
    char *at = trk_buf_room(out, strlen(name));

    if (!at)
        return;
    for (const char *c = name; *c; c++)
        if (*c != '_')
            *at++ = (char)(c == name || c[-1] == '_' ? *c - 'a' + 'A' : *c);
    trk_buf_commit(out, at);
}

static trk_status put_events(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    writer *w = self;
    uint64_t instants = 0;

    (void)err;
    for (size_t i = 0; i < batch->count; i++) {
        const trk_event *ev = &batch->events[i];
        trk_event_kind kind = trk_kind(ev);
        put_time(w, out, ev->time);
        if (trk_is_call(kind) || kind == TRK_EV_SLICE) {
            trk_buf_add(out, kind == TRK_EV_ENTER ? "Enter," : "Leave,", 6);
            trk_buf_label(out, &w->regions, trk_region(batch, ev));
        } else if (kind == TRK_EV_PARAMETER_STRING && w->instant != TRK_NONE &&
                   trk_fields(batch, ev)[TRK_PARAM_REF] == w->instant) {
            trk_buf_text(out, "Instant,");
            spell_name(w, out, TRK_STRINGS, trk_fields(batch, ev)[TRK_PARAM_VALUE]);
            instants++;
        } else {
            trk_buf_text(out, "Instant,");
            put_kind(out, kind);
        }
        trk_buf_label(out, &w->threads, trk_location(ev));
        trk_buf_char(out, '\n');
    }
    w->instants += instants;
    return TRK_OK;
}

static trk_status put_calls(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    const writer *w = self;
    uint64_t origin = w->defs->clock.start;

    (void)err;
    for (size_t i = 0; i < batch->count; i++) {
        if (trk_kind(&batch->events[i]) != TRK_EV_SLICE)
            continue;
        const uint64_t *call = trk_fields(batch, &batch->events[i]);
        uint64_t from = call[TRK_SLICE_START], to = call[TRK_SLICE_END];
        /* Rounding the ends, and not the length, keeps each call inside its caller. */
        uint64_t start = nanoseconds(w, from - TRK_MIN(from, origin));
        uint64_t duration = nanoseconds(w, to - TRK_MIN(to, origin)) - start;
        uint64_t in_children = nanoseconds(w, to - from - call[TRK_SLICE_EXCLUSIVE]);
        put_cell(out, start, ',');
        put_cell(out, duration, ',');
        put_cell(out, duration - TRK_MIN(duration, in_children), ',');
        put_cell(out, call[TRK_SLICE_DEPTH], ',');
        trk_buf_label(out, &w->regions, call[TRK_SLICE_REGION]);
        end_with_location(w, out, trk_location(&batch->events[i]));
    }
    return TRK_OK;
}

static trk_status put_messages(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    writer *w = self;

    (void)err;
    for (size_t i = 0; i < batch->count; i++) {
        if (trk_kind(&batch->events[i]) != TRK_EV_MESSAGE)
            continue;
        const uint64_t *message = trk_fields(batch, &batch->events[i]);
        uint64_t from = message[TRK_MESSAGE_FROM], to = message[TRK_MESSAGE_TO];
        if (from == TRK_NONE || to == TRK_NONE) {
            w->lone_ends++;
            continue;
        }
        put_time(w, out, message[TRK_MESSAGE_SENT]);
        put_time(w, out, message[TRK_MESSAGE_RECEIVED]);
        put_cell(out, w->processes[from], ',');
        put_cell(out, w->processes[to], ',');
        put_cell(out, message[TRK_MESSAGE_TAG], ',');
        put_cell(out, message[TRK_MESSAGE_BYTES], ',');
        trk_buf_label(out, &w->comms, message[TRK_MESSAGE_COMM]);
        trk_buf_char(out, ',');
        put_cell(out, w->defs->ranks->thread_of[from], ',');
        put_cell(out, w->defs->ranks->thread_of[to], '\n');
    }
    return TRK_OK;
}

static trk_status put_metrics(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    const writer *w = self;

    (void)err;
    for (size_t i = 0; i < batch->count; i++) {
        const trk_event *ev = &batch->events[i];
        if (trk_kind(ev) != TRK_EV_METRIC)
            continue;
        trk_payload metric = trk_event_payload(batch, ev, &(uint64_t){ 0 });
        for (size_t sample = 0; sample < trk_plain_samples(metric); sample++) {
            uint32_t member = trk_plain_member(w->defs, metric, sample);
            put_time(w, out, ev->time);
            trk_buf_label(out, &w->members, member);
            trk_buf_char(out, ',');
            trk_plain_number(out, metric.fields + TRK_METRIC_VALUES + 2 * sample);
            trk_buf_label(out, &w->units, member);
            end_with_location(w, out, trk_location(ev));
        }
    }
    return TRK_OK;
}

static trk_status put_header(void *self, trk_buf *out, trk_error *err)
{
    (void)err;
    trk_buf_printf(out, "%s\n", ((writer *)self)->header);
    return TRK_OK;
}

static trk_status count_events(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    (void)out, (void)err;
    trk_omissions_count(&((writer *)self)->omissions, batch);
    return TRK_OK;
}

typedef struct {
    const char *header;
    unsigned wants;
    trk_status (*put)(void *self, const trk_batch *batch, trk_buf *out, trk_error *err);
} table_kind;

static const table_kind tables[] = {
    { "Timestamp (ns),Event Type,Name,Thread,Process", 0, put_events },
    { "Start (ns),Duration (ns),Exclusive (ns),Depth,Name,Thread,Process,Location", TRK_WANT_SLICES,
      put_calls },
    { "Sent (ns),Received (ns),Sender,Receiver,Tag,Bytes,Communicator,Sender Thread,"
      "Receiver Thread",
      TRK_WANT_MESSAGES, put_messages },
    { "Timestamp (ns),Name,Value,Scale,Unit,Thread,Process,Location", 0, put_metrics },
};

static const table_kind *const events_table = &tables[0];

static trk_status plan(trk_pipeline *pipeline, const table_kind *table, trk_error *err)
{
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    if (table == events_table && trk_defs_count(pipeline->input->defs, TRK_CALLING_CONTEXTS)) {
        /* In one lane, so that the leaves that it adds come last whatever the input is. */
        TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_TIME, err));
        return trk_pipeline_slice(pipeline, TRK_WANT_SLICES | TRK_WANT_ENTERS, err);
    }
    return table->wants ? trk_pipeline_slice(pipeline, table->wants, err) : TRK_OK;
}

static trk_status prepare(writer *w, trk_error *err)
{
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_PARAMETERS); i++)
        if (strcmp(trk_name_or_empty(w->defs, TRK_PARAMETERS, i), TRK_CSV_INSTANT) == 0)
            w->instant = i;
    w->processes = trk_plain_processes(w->defs);
    if (!w->processes)
        return trk_fail_memory(err);
    TRK_TRY(trk_labels_init(&w->regions, w->defs, TRK_REGIONS, spell_name, w, err));
    TRK_TRY(trk_labels_init(&w->comms, w->defs, TRK_COMMS, spell_name, w, err));
    TRK_TRY(trk_labels_init(&w->members, w->defs, TRK_METRIC_MEMBERS, spell_name, w, err));
    TRK_TRY(trk_labels_init(&w->units, w->defs, TRK_METRIC_MEMBERS, spell_unit, w, err));
    return trk_labels_init(&w->threads, w->defs, TRK_LOCATIONS, spell_thread, w, err);
}

static bool has_no_fields(trk_event_kind kind)
{
    return !trk_event_schema[kind].fields[0].name;
}

trk_status trk_csv_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    const table_kind *table = &tables[trk_settings_number(&pipeline->ctx->settings, "table", 0)];

    TRK_TRY(plan(pipeline, table, err));

    writer w = { .defs = pipeline->input->defs, .header = table->header, .instant = TRK_NONE };
    trk_encoder encoder = { .head = put_header,
                            .batch = table->put,
                            .in_turn = table == events_table ? count_events : NULL };
    trk_status st = prepare(&w, err);
    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, &encoder, &w, out, err);
    /* The other tables are a choice of the user's, as a filter is. */
    if (st == TRK_OK && table == events_table) {
        w.omissions.events[TRK_EV_PARAMETER_STRING] -= w.instants;
        trk_omissions_lose(&w.omissions, pipeline, has_no_fields, "events' fields");
    }
    trk_lose(pipeline->ctx, w.lone_ends, "messages that lack their send or their receive");
    trk_labels_free(&w.regions);
    trk_labels_free(&w.comms);
    trk_labels_free(&w.members);
    trk_labels_free(&w.units);
    trk_labels_free(&w.threads);
    free(w.processes);
    return st;
}
