#include "lib/export/trace_table.h"

#include <math.h>

#include "lib/base/utf8.h"
#include "lib/export/slices.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/model/spelling.h"

/* So many cells stay in the processor's cache until the format takes them. */
enum { CELLS_AT_A_TIME = 2048, MOST_COLUMNS = 16, KNOWN_TEXT_BITS = 11 };

/* The sources of a text, beside the name of a definition, which goes by its table. */
enum { EVENT_TYPE = TRK_TABLE_COUNT, KIND_NAME, TYPE_NAME, UNIT };

/* The rows of one batch. */
typedef struct {
    trk_trace_table *table;
    const trk_defs *defs;
    trk_rows rows;
    trk_buf raw, spelled;
    /* The texts that were used last, by a hash of their source and reference. */
    struct known_text {
        uint32_t source, ref, number_plus_1;
    } known[1 << KNOWN_TEXT_BITS];
    trk_intern paths;       /* as slices have them */
    trk_u32_vec path_texts; /* by path */
    uint64_t instants, lone_ends;
} row_builder;

static uint32_t keep_spelled(row_builder *f)
{
    const char *text = trk_buf_string(&f->spelled);
    uint32_t number = trk_intern_add(&f->rows.texts, text, f->spelled.len);

    f->rows.failed |= number == TRK_NONE || f->raw.failed || f->spelled.failed;
    f->raw.len = f->spelled.len = 0;
    return number;
}

static uint32_t keep_raw(row_builder *f)
{
    f->table->spell(&f->spelled, trk_buf_string(&f->raw));
    return keep_spelled(f);
}

/* Pipit's name for a kind: MpiSend for mpi_send. */
static void add_kind(trk_buf *out, const char *name)
{
    for (const char *c = name; *c; c++)
        if (*c != '_')
            trk_buf_char(out, (char)(c == name || c[-1] == '_' ? *c - 'a' + 'A' : *c));
}

static uint32_t find_text(row_builder *f, uint32_t source, uint32_t ref)
{
    if (source < TRK_TABLE_COUNT) {
        trk_buf_name(&f->raw, &f->table->names[source], ref);
    } else if (source == EVENT_TYPE) {
        trk_buf_text(&f->raw, ref == TRK_EV_ENTER   ? "Enter"
                              : ref == TRK_EV_LEAVE ? "Leave"
                                                    : "Instant");
    } else if (source == KIND_NAME) {
        add_kind(&f->raw, trk_event_schema[ref].name);
    } else if (source == TYPE_NAME) {
        trk_spell_scalar(&f->raw, &trk_def_schema[TRK_DEF_LOCATION].fields[TRK_LOCATION_TYPE], ref);
    } else {
        uint64_t unit = trk_defs_word(f->defs, TRK_METRIC_MEMBERS, ref, TRK_MEMBER_UNIT);
        trk_buf_text(&f->raw, trk_name_or_empty(f->defs, TRK_STRINGS, unit));
    }
    return keep_raw(f);
}

static inline trk_table_cell text_cell(row_builder *f, uint32_t source, uint64_t ref)
{
    struct known_text *known = &f->known[(ref + (uint64_t)source * 181) % TRK_COUNT(f->known)];

    if (TRK_UNLIKELY(known->ref != ref || known->source != source || !known->number_plus_1))
        *known =
            (struct known_text){ source, (uint32_t)ref, find_text(f, source, (uint32_t)ref) + 1 };
    return trk_cell_of(TRK_COLUMN_TEXT, known->number_plus_1 - 1);
}

static inline trk_table_cell number_cell(uint64_t value)
{
    return trk_cell_of(TRK_COLUMN_UNSIGNED, value);
}

static inline uint64_t nanoseconds(const row_builder *f, uint64_t ticks)
{
    return trk_rescale(ticks, f->defs->clock.resolution, TRK_NANOSECONDS);
}

/* A location whose time goes backwards can get before the start. */
static inline trk_table_cell time_cell(const row_builder *f, uint64_t time)
{
    uint64_t start = f->defs->clock.start;

    if (TRK_LIKELY(time >= start))
        return number_cell(nanoseconds(f, time - start));

    uint64_t before = nanoseconds(f, start - time);
    return trk_cell_of(TRK_COLUMN_SIGNED, 0 - TRK_MIN(before, INT64_MAX));
}

static inline trk_table_cell type_cell(row_builder *f, uint64_t location)
{
    return text_cell(f, TYPE_NAME,
                     f->defs->tables[TRK_LOCATIONS].items[location].words[TRK_LOCATION_TYPE]);
}

/* Each function for rows writes them at `cell`, and returns their end. */

static inline trk_table_cell *add_thread(const row_builder *f, trk_table_cell *cell,
                                         uint32_t location)
{
    *cell++ = number_cell(f->defs->ranks->thread_of[location]);
    *cell++ = number_cell(f->table->processes[location]);
    return cell;
}

static inline trk_table_cell *add_location(row_builder *f, trk_table_cell *cell, uint32_t location)
{
    cell = add_thread(f, cell, location);
    *cell++ = number_cell(trk_location_id(f->defs, location));
    *cell++ = type_cell(f, location);
    return cell;
}

static trk_table_cell *add_event(row_builder *f, trk_table_cell *cell, const trk_event *ev,
                                 const trk_payload *event)
{
    trk_event_kind kind = trk_kind(ev) == TRK_EV_SLICE ? TRK_EV_LEAVE : trk_kind(ev);

    *cell++ = time_cell(f, ev->time);
    *cell++ = text_cell(f, EVENT_TYPE, kind);
    if (trk_is_call(kind)) {
        *cell++ = text_cell(f, TRK_REGIONS, event->fields[0]);
    } else if (kind == TRK_EV_PARAMETER_STRING && f->table->instant != TRK_NONE &&
               event->fields[TRK_PARAM_REF] == f->table->instant) {
        *cell++ = text_cell(f, TRK_STRINGS, event->fields[TRK_PARAM_VALUE]);
        f->instants++;
    } else {
        *cell++ = text_cell(f, KIND_NAME, kind);
    }
    cell = add_thread(f, cell, trk_location(ev));
    *cell++ = type_cell(f, trk_location(ev));
    return cell;
}

/* Backslashes keep a slash in a name from looking like a separator. */
static void add_path_step(row_builder *f, uint32_t region)
{
    trk_buf_name(&f->spelled, &f->table->names[TRK_REGIONS], region);
    for (size_t i = 0; i < f->spelled.len; i++) {
        trk_buf_add(&f->raw, "\\", f->spelled.data[i] == '/' || f->spelled.data[i] == '\\');
        trk_buf_char(&f->raw, f->spelled.data[i]);
    }
    f->spelled.len = 0;
}

static trk_table_cell path_cell(row_builder *f, const trk_payload *call)
{
    size_t steps = (size_t)TRK_MIN(call->fields[TRK_SLICE_DEPTH] + 1, TRK_LONGEST_PATH);
    const uint64_t *words = call->fields + TRK_SLICE_PATH;
    uint32_t path = trk_intern_add(&f->paths, words, 8 * (call->field_words - TRK_SLICE_PATH));

    if (TRK_UNLIKELY(path == f->path_texts.count)) {
        for (size_t i = 0; i < steps; i++) {
            trk_buf_add(&f->raw, "/", i > 0);
            if (trk_path_step(words, i) == TRK_SKIPPED_STEPS)
                trk_buf_text(&f->raw, "...");
            else
                add_path_step(f, trk_path_step(words, i));
        }
        f->rows.failed |= !trk_vec_push(&f->path_texts, keep_raw(f));
    }
    f->rows.failed |= path >= f->path_texts.count;
    return trk_cell_of(TRK_COLUMN_TEXT, f->rows.failed ? 0 : f->path_texts.items[path]);
}

static trk_table_cell attributes_cell(row_builder *f, const trk_payload *call)
{
    if (call->attribute_count == 0)
        return TRK_MISSING_CELL;
    trk_json_entries(&(trk_json){ .out = &f->raw }, NULL, &f->table->attributes, TRK_ATTRIBUTES,
                     *call);
    return trk_cell_of(TRK_COLUMN_TEXT, keep_raw(f));
}

static trk_table_cell *add_call(row_builder *f, trk_table_cell *cell, const trk_event *ev,
                                const trk_payload *event)
{
    const uint64_t *call = event->fields;
    uint64_t origin = f->defs->clock.start, from = call[TRK_SLICE_START], to = call[TRK_SLICE_END];
    /* Rounding the ends, and not the length, keeps each call inside its caller. */
    uint64_t start = nanoseconds(f, from - TRK_MIN(from, origin));
    uint64_t duration = nanoseconds(f, to - TRK_MIN(to, origin)) - start;
    uint64_t in_children = nanoseconds(f, to - from - call[TRK_SLICE_EXCLUSIVE]);

    *cell++ = number_cell(start);
    *cell++ = number_cell(duration);
    *cell++ = number_cell(duration - TRK_MIN(duration, in_children));
    *cell++ = number_cell(call[TRK_SLICE_DEPTH]);
    *cell++ = text_cell(f, TRK_REGIONS, call[TRK_SLICE_REGION]);
    cell = add_location(f, cell, trk_location(ev));
    *cell++ = number_cell(call[TRK_SLICE_NUMBER]);
    *cell++ = call[TRK_SLICE_DEPTH] ? number_cell(call[TRK_SLICE_PARENT]) : TRK_MISSING_CELL;
    *cell++ = path_cell(f, event);
    *cell++ = attributes_cell(f, event);
    return cell;
}

static trk_table_cell *add_message(row_builder *f, trk_table_cell *cell, const trk_event *ev,
                                   const trk_payload *event)
{
    const uint64_t *message = event->fields;
    uint64_t from = message[TRK_MESSAGE_FROM], to = message[TRK_MESSAGE_TO];

    (void)ev;
    if (!trk_has_both_ends(message)) {
        f->lone_ends++;
        return cell;
    }
    *cell++ = time_cell(f, message[TRK_MESSAGE_SENT]);
    *cell++ = time_cell(f, message[TRK_MESSAGE_RECEIVED]);
    *cell++ = number_cell(f->table->processes[from]);
    *cell++ = number_cell(f->table->processes[to]);
    *cell++ = number_cell(message[TRK_MESSAGE_TAG]);
    *cell++ = number_cell(message[TRK_MESSAGE_BYTES]);
    *cell++ = text_cell(f, TRK_COMMS, message[TRK_MESSAGE_COMM]);
    *cell++ = number_cell(f->defs->ranks->thread_of[from]);
    *cell++ = number_cell(f->defs->ranks->thread_of[to]);
    *cell++ = type_cell(f, from);
    *cell++ = type_cell(f, to);
    return cell;
}

static trk_table_cell real_cell(double value)
{
    return trk_cell_of(TRK_COLUMN_REAL, trk_double_to_bits(isnan(value) ? (double)NAN : value));
}

static trk_table_cell *add_samples(row_builder *f, trk_table_cell *cell, const trk_event *ev,
                                   const trk_payload *metric)
{
    for (size_t sample = 0; sample < trk_plain_samples(*metric); sample++) {
        uint32_t member = trk_plain_member(f->defs, *metric, sample);
        const uint64_t *typed = metric->fields + TRK_METRIC_VALUES + 2 * sample;
        *cell++ = time_cell(f, ev->time);
        *cell++ = text_cell(f, TRK_METRIC_MEMBERS, member);
        *cell++ = trk_type_is_real(typed[0])     ? real_cell(trk_plain_double(typed))
                  : trk_type_is_signed(typed[0]) ? trk_cell_of(TRK_COLUMN_SIGNED, typed[1])
                                                 : number_cell(typed[1]);
        *cell++ = real_cell(trk_plain_scale(f->defs, member));
        *cell++ = text_cell(f, UNIT, member);
        cell = add_location(f, cell, trk_location(ev));
    }
    return cell;
}

typedef struct trk_table_kind {
    trk_table_cell *(*add)(row_builder *f, trk_table_cell *cell, const trk_event *ev,
                           const trk_payload *event);
    trk_event_kind source; /* of its rows, unless every event has one */
    unsigned wants;
    trk_table named; /* whose names it shows */
    trk_column columns[MOST_COLUMNS];
} table_kind;

/* Signed columns spare users the surprises of arithmetic without a sign. */
/* clang-format off */
#define INTEGER(name) { name, TRK_COLUMN_SIGNED, 0 }
#define LARGE(name)   { name, TRK_COLUMN_UNSIGNED, 0 }
#define REAL(name)    { name, TRK_COLUMN_REAL, 0 }
#define TEXT(name)    { name, TRK_COLUMN_TEXT, 0 }
#define THREAD        INTEGER("Thread"), INTEGER("Process")
#define LOCATION      THREAD, LARGE("Location"), TEXT("Location Type")

static const table_kind kinds[] = {
    { add_event, 0, 0, TRK_REGIONS,
      { INTEGER("Timestamp (ns)"), TEXT("Event Type"), TEXT("Name"), THREAD,
        TEXT("Location Type") } },
    { add_call, TRK_EV_SLICE, TRK_WANT_SLICES | TRK_WANT_PATHS, TRK_REGIONS,
      { INTEGER("Start (ns)"), INTEGER("Duration (ns)"), INTEGER("Exclusive (ns)"),
        INTEGER("Depth"), TEXT("Name"), LOCATION, INTEGER("Call"), INTEGER("Parent"), TEXT("Path"),
        TEXT("Attributes") } },
    { add_message, TRK_EV_MESSAGE, TRK_WANT_MESSAGES, TRK_COMMS,
      { INTEGER("Sent (ns)"), INTEGER("Received (ns)"), INTEGER("Sender"), INTEGER("Receiver"),
        INTEGER("Tag"), LARGE("Bytes"), TEXT("Communicator"), INTEGER("Sender Thread"),
        INTEGER("Receiver Thread"), TEXT("Sender Type"), TEXT("Receiver Type") } },
    { add_samples, TRK_EV_METRIC, 0, TRK_METRIC_MEMBERS,
      { INTEGER("Timestamp (ns)"), TEXT("Name"), REAL("Value"), REAL("Scale"), TEXT("Unit"),
        LOCATION } },
};
/* clang-format on */

static const table_kind *const events_table = &kinds[0];

/* In the order of the kinds. */
static const trk_option_type choice = { trk_choice_setting, "events, calls, messages or metrics", 0,
                                        0 };

const trk_option trk_trace_table_options[] = {
    { "table", "events|calls|messages|metrics", "the table to write (default: events)", &choice },
    { 0 },
};

static void fill(row_builder *f, const trk_batch *batch, trk_rows_taker *take, void *self)
{
    const table_kind *kind = f->table->kind;
    trk_rows *rows = &f->rows;

    for (size_t i = 0; i < batch->count && !rows->failed; i++) {
        uint64_t region;
        trk_payload event = trk_event_payload(batch, &batch->events[i], &region);
        if (rows->cells.count >= CELLS_AT_A_TIME) {
            take(self, rows, false);
            rows->cells.count = 0;
        }
        /* An event has at most one row more than it has words. */
        if (!trk_vec_reserve(&rows->cells, (event.field_words + 1) * MOST_COLUMNS)) {
            rows->failed = true;
            return;
        }
        trk_table_cell *first = rows->cells.items + rows->cells.count;
        rows->cells.count += (size_t)(kind->add(f, first, &batch->events[i], &event) - first);
    }
    if (!rows->failed)
        take(self, rows, true);
}

trk_status trk_trace_table_rows(trk_trace_table *table, const trk_batch *batch,
                                trk_rows_taker *take, void *self, trk_error *err)
{
    row_builder f = { .table = table, .defs = table->defs, .rows.columns = table->header.columns };

    fill(&f, batch, take, self);
    table->instants += f.instants;
    table->lone_ends += f.lone_ends;
    trk_vec_free(&f.rows.cells);
    trk_intern_free(&f.rows.texts);
    trk_buf_free(&f.raw);
    trk_buf_free(&f.spelled);
    trk_intern_free(&f.paths);
    trk_vec_free(&f.path_texts);
    return f.rows.failed ? trk_fail_memory(err) : TRK_OK;
}

void trk_trace_table_count(trk_trace_table *table, const trk_batch *batch)
{
    /* The other tables are a choice of the user's, as a filter is. */
    if (table->kind == events_table)
        trk_omissions_count(&table->omissions, batch);
}

typedef struct {
    trk_stage stage;
    trk_event_kind kind;
} kind_stage;

/* Before the merge, so that it has less to do and a slab has nothing but rows. */
static trk_status keep_kind(trk_lane *lane, trk_batch *batch)
{
    trk_event_kind kind = ((const kind_stage *)lane->self)->kind;
    size_t kept = 0;

    for (size_t i = 0; i < batch->count; i++)
        if (trk_kind(&batch->events[i]) == kind)
            batch->events[kept++] = batch->events[i];
    batch->count = kept;
    return TRK_OK;
}

static trk_status plan(trk_pipeline *pipeline, const table_kind *kind, trk_error *err)
{
    static const trk_stage_ops keep = { .size = sizeof(kind_stage), .batch = keep_kind };

    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    if (kind->wants)
        TRK_TRY(trk_pipeline_slice(pipeline, kind->wants, err));
    if (kind != events_table)
        return trk_pipeline_add(pipeline, &keep, &(kind_stage){ .kind = kind->source }, err);
    if (trk_defs_count(pipeline->input->defs, TRK_CALLING_CONTEXTS) == 0)
        return TRK_OK;
    /* In one lane, so that the leaves that it adds come last whatever the input is. */
    TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_TIME, err));
    return trk_pipeline_slice(pipeline, TRK_WANT_SLICES | TRK_WANT_ENTERS, err);
}

static void spell_name(const void *defs, trk_buf *out, trk_table table, uint64_t ref)
{
    trk_buf_valid(out, trk_plain_name(defs, table, ref, &(trk_name_room){ 0 }));
}

static trk_status spell_names(trk_trace_table *table, trk_table of, trk_error *err)
{
    return trk_names_init(&table->names[of], table->defs, of, spell_name, table->defs, err);
}

trk_status trk_trace_table_open(trk_trace_table *table, trk_pipeline *pipeline,
                                trk_cell_speller *spell, trk_error *err)
{
    const table_kind *kind = &kinds[trk_settings_number(&pipeline->ctx->settings, "table", 0)];

    *table = (trk_trace_table){ .pipeline = pipeline, .kind = kind, .spell = spell };
    TRK_TRY(plan(pipeline, kind, err));
    table->defs = pipeline->input->defs;
    table->instant = trk_find_named(table->defs, TRK_PARAMETERS, TRK_INSTANT_PARAMETER);
    table->processes = trk_plain_processes(table->defs);
    for (const trk_column *column = kind->columns; column->name; column++)
        trk_rows_column(&table->header, column->name, column->type, 0);
    if (!table->processes || table->header.failed)
        return trk_fail_memory(err);
    if (kind == events_table && table->instant != TRK_NONE)
        TRK_TRY(spell_names(table, TRK_STRINGS, err));
    if (kind->add == add_call)
        TRK_TRY(trk_json_names_init(&table->attributes, table->defs, err));
    return spell_names(table, kind->named, err);
}

static bool has_no_fields(trk_event_kind kind)
{
    return !trk_event_schema[kind].fields[0].name;
}

void trk_trace_table_close(trk_trace_table *table)
{
    trk_context *ctx = table->pipeline->ctx;

    if (table->kind == events_table) {
        table->omissions.events[TRK_EV_PARAMETER_STRING] -= table->instants;
        trk_omissions_lose(&table->omissions, table->pipeline, has_no_fields, "events' fields");
    }
    trk_lose(ctx, table->lone_ends, "messages that lack their send or their receive");
    for (trk_table of = 0; of < TRK_DETAILS; of++)
        trk_names_close(&table->names[of], ctx);
    trk_json_names_close(&table->attributes, ctx);
    trk_rows_free(&table->header);
    free(table->processes);
}
