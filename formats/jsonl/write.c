/* JSON Lines: an object for each event, with the schema's names as keys. */

#include "lib/export/json_names.h"
#include "lib/export/omissions.h"
#include "lib/model/placeholder.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/open/format.h"

typedef struct {
    const trk_defs *defs;
    unsigned decimals;
    uint64_t *processes;
    trk_json_names names;
    trk_labels locations;
} writer;

/* The members that follow an event's time, up to the quote before its kind. */
static void spell_location(const void *self, trk_buf *out, trk_table table, uint64_t location)
{
    const writer *w = self;
    trk_json json = { .out = out, .needs_comma = true };

    (void)table;
    trk_json_u64(&json, "location", trk_location_id(w->defs, (uint32_t)location));
    trk_json_u64(&json, "process", w->processes[location]);
    trk_json_u64(&json, "thread", w->defs->ranks->thread_of[location]);
    trk_buf_char(trk_json_item(&json, "kind"), '"');
}

/* Starts the member NAME_id or NAME_process, which follows the member NAME. */
static inline void put_key(trk_buf *out, const char *name, const char *suffix)
{
    trk_buf_text(out, ",\"");
    trk_buf_text(out, name);
    trk_buf_text(out, suffix);
    trk_buf_text(out, "\":");
}

static void put_optional(trk_buf *out, uint64_t value, bool defined)
{
    if (defined)
        trk_buf_u64(out, value);
    else
        trk_buf_text(out, "null");
}

static void put_flags(trk_buf *out, trk_enum set, uint64_t flags)
{
    trk_json json = { .out = out };

    trk_json_open(&json, NULL, '[');
    for (; flags; flags &= flags - 1)
        trk_plain_json_enum(trk_json_item(&json, NULL), set, (uint64_t)__builtin_ctzll(flags),
                            flags & -flags);
    trk_json_close(&json, ']');
}

/* Names need not be unique, so the definition's number follows, and no two are merged. */
static void put_reference(const writer *w, trk_buf *out, const trk_field *field, uint64_t ref)
{
    if (field->of == TRK_STRINGS || field->of == TRK_METRICS) {
        trk_buf_name(out, &w->names.of[field->of], ref);
    } else {
        trk_buf_label(out, &w->names.of[field->of].labels, ref);
        put_key(out, field->name, "_id");
        put_optional(out, trk_dense_ref(w->defs, field->of, ref), ref != TRK_NONE);
    }
}

/* A rank means little without the definitions, so the process behind it follows. */
static void put_rank(const writer *w, trk_buf *out, const trk_event *ev, trk_walk walk,
                     const uint64_t *words)
{
    uint64_t rank = words[walk.at];
    uint32_t comm = trk_rank_comm(w->defs, &trk_event_schema[trk_kind(ev)], walk.field, words);
    uint32_t peer = trk_rank_location(w->defs->ranks, comm, trk_location(ev), rank);

    if ((rank == TRK_ROOT_SELF || rank == TRK_ROOT_THIS_GROUP) &&
        strcmp(walk.field->name, "root") == 0)
        trk_json_string(out, rank == TRK_ROOT_SELF ? "self" : "this_group");
    else
        put_optional(out, rank, rank != TRK_NONE);
    put_key(out, walk.field->name, "_process");
    put_optional(out, peer == TRK_NONE ? 0 : w->processes[peer], peer != TRK_NONE);
}

static void put_field(const writer *w, trk_buf *out, const trk_event *ev, trk_walk walk,
                      const uint64_t *words)
{
    const trk_field *field = walk.field;
    uint64_t word = words[walk.at];

    if (field->type == TRK_F_REF)
        put_reference(w, out, field, word);
    else if (field->type == TRK_F_RANK)
        put_rank(w, out, ev, walk, words);
    else if (field->type == TRK_F_ENUM)
        trk_plain_json_enum(out, field->of, word, word);
    else if (field->type == TRK_F_FLAGS)
        put_flags(out, field->of, word);
    else if (field->type == TRK_F_TIME && word != UINT64_MAX)
        trk_buf_time(out, &w->defs->clock, word, w->decimals);
    else if (trk_kind(ev) == TRK_EV_PROGRAM_END && word == (uint64_t)INT64_MIN)
        trk_buf_text(out, "null");
    else if (field->type == TRK_F_I64)
        trk_buf_i64(out, (int64_t)word);
    else
        put_optional(out, word, word != (field->type == TRK_F_U32 ? UINT32_MAX : UINT64_MAX));
}

static void put_arguments(const writer *w, trk_json *json, trk_payload event)
{
    trk_json_open(json, "arguments", '[');
    for (size_t at = TRK_PROGRAM_ARGUMENTS; at < event.field_words; at++)
        trk_buf_name(trk_json_item(json, NULL), &w->names.of[TRK_STRINGS], event.fields[at]);
    trk_json_close(json, ']');
}

static void put_event(const writer *w, trk_buf *out, const trk_event *ev, trk_payload event)
{
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
    trk_json json = { .out = out };

    trk_json_open(&json, NULL, '{');
    trk_buf_time(trk_json_item(&json, "time"), &w->defs->clock, ev->time, w->decimals);
    trk_buf_label(out, &w->locations, trk_location(ev));
    trk_buf_text(out, schema->name);
    trk_buf_char(out, '"');
    TRK_EACH_FIELD(walk, schema, event.field_words) {
        if (walk.field->flags & TRK_REPEATS)
            break;
        put_field(w, trk_json_item(&json, walk.field->name), ev, walk, event.fields);
    }
    if (trk_kind(ev) == TRK_EV_METRIC)
        trk_json_entries(&json, "values", &w->names, TRK_METRIC_MEMBERS, event);
    if (trk_kind(ev) == TRK_EV_PROGRAM_BEGIN)
        put_arguments(w, &json, event);
    if (event.attribute_count)
        trk_json_entries(&json, "attributes", &w->names, TRK_ATTRIBUTES, event);
    trk_json_close(&json, '}');
    trk_buf_char(out, '\n');
}

static trk_status put_events(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    (void)err;
    for (size_t i = 0; i < batch->count; i++)
        put_event(self, out, &batch->events[i],
                  trk_event_payload(batch, &batch->events[i], &(uint64_t){ 0 }));
    return TRK_OK;
}

static trk_status prepare(writer *w, trk_error *err)
{
    w->decimals = trk_seconds_decimals(w->defs->clock.resolution);
    w->processes = trk_plain_processes(w->defs);
    if (!w->processes)
        return trk_fail_memory(err);
    TRK_TRY(trk_json_names_init(&w->names, w->defs, err));
    return trk_labels_init(&w->locations, w->defs, TRK_LOCATIONS, spell_location, w, err);
}

static trk_status write_lines(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_encoder encoder = { .batch = put_events };

    TRK_TRY(trk_pipeline_settle_start(pipeline, err));

    writer w = { .defs = pipeline->input->defs };
    trk_status st = prepare(&w, err);
    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, &encoder, &w, out, err);
    trk_lose_markers(pipeline);
    trk_json_names_close(&w.names, pipeline->ctx);
    trk_labels_free(&w.locations);
    free(w.processes);
    return st;
}

const trk_format trk_format_jsonl = {
    .name = "jsonl",
    .summary = "a JSON object for each event, with all fields, for jq",
    .suffixes = { ".jsonl", ".ndjson" },
    .write = write_lines,
};
