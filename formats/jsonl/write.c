/* JSON Lines: an object for each event, with the schema's names as keys. */

#include "lib/base/json.h"
#include "lib/calls/stack.h"
#include "lib/export/omissions.h"
#include "lib/model/labels.h"
#include "lib/model/placeholder.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/open/format.h"

typedef struct {
    const trk_defs *defs;
    unsigned decimals;
    uint64_t *processes;
    trk_labels names[TRK_DETAILS], places;
} writer;

static void spell_name(const void *self, trk_buf *out, trk_table table, uint64_t ref)
{
    const trk_defs *defs = self;
    const trk_def *def = table == TRK_STRINGS ? NULL : trk_defs_get(defs, table, ref);

    if (def && table == TRK_LOCATIONS) {
        trk_buf_u64(out, def->id);
    } else if (def && table == TRK_SOURCE_LOCATIONS) {
        trk_buf_text(out, "{\"file\":");
        trk_json_string(out, trk_defs_string(defs, def->words[TRK_SOURCE_FILE]));
        trk_buf_printf(out, ",\"line\":%u}", (unsigned)def->words[TRK_SOURCE_LINE]);
    } else if (def && table == TRK_METRICS) {
        trk_buf_u64(out, trk_dense_ref(defs, table, ref));
    } else if (table == TRK_CALLING_CONTEXTS) {
        trk_json_string(out, trk_defs_name(defs, TRK_REGIONS, trk_context_region(defs, ref)));
    } else {
        trk_json_string(out, trk_defs_name(defs, table, ref));
    }
}

static void spell_place(const void *self, trk_buf *out, trk_table table, uint64_t location)
{
    const writer *w = self;

    trk_buf_text(out, ",\"location\":");
    spell_name(w->defs, out, table, location);
    trk_buf_text(out, ",\"process\":");
    trk_buf_u64(out, w->processes[location]);
    trk_buf_printf(out, ",\"thread\":%u,\"kind\":\"", w->defs->ranks->thread_of[location]);
}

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

static void put_enum(trk_buf *out, trk_enum set, uint64_t value, uint64_t otherwise)
{
    if (trk_enum_name(set, value))
        trk_json_string(out, trk_enum_name(set, value));
    else
        trk_buf_u64(out, otherwise);
}

static void put_flags(trk_buf *out, trk_enum set, uint64_t flags)
{
    trk_buf_char(out, '[');
    while (flags) {
        uint64_t lowest = flags & -flags;
        put_enum(out, set, (uint64_t)__builtin_ctzll(lowest), lowest);
        flags ^= lowest;
        if (flags)
            trk_buf_char(out, ',');
    }
    trk_buf_char(out, ']');
}

/* Names need not be unique, so the definition's number follows. */
static void put_reference(const writer *w, trk_buf *out, const trk_field *field, uint64_t ref)
{
    trk_buf_label(out, &w->names[field->of], ref);
    if (field->of != TRK_STRINGS && field->of != TRK_METRICS) {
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

    put_key(out, field->name, "");
    if (field->type == TRK_F_REF)
        put_reference(w, out, field, word);
    else if (field->type == TRK_F_RANK)
        put_rank(w, out, ev, walk, words);
    else if (field->type == TRK_F_ENUM)
        put_enum(out, field->of, word, word);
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

/* The attribute or the member that an event's entry number i belongs to. */
static uint64_t owner_of(const writer *w, trk_table owners, trk_payload event, size_t i)
{
    return owners == TRK_ATTRIBUTES ? event.attributes[i * TRK_ATTR_WORDS + TRK_ATTR_REF]
                                    : trk_plain_member(w->defs, event, i);
}

/* Both kinds of owner have their name first. */
static uint64_t name_of(const writer *w, trk_table owners, trk_payload event, size_t i)
{
    const trk_def *def = trk_defs_get(w->defs, owners, owner_of(w, owners, event, i));

    return def ? def->words[0] : TRK_NONE;
}

/* Readers keep only one of two equal keys, so a repeated name gets its position. */
static void put_entry_key(const writer *w, trk_buf *out, trk_table owners, trk_payload event,
                          size_t i)
{
    uint64_t name = name_of(w, owners, event, i);
    bool unique = name != TRK_NONE;

    for (size_t k = 0; k < i && unique; k++)
        unique = name_of(w, owners, event, k) != name;
    if (name == TRK_NONE)
        trk_buf_text(out, "\"\"");
    else
        trk_buf_label(out, &w->names[TRK_STRINGS], name);
    if (!unique && !out->failed) {
        out->len--;
        trk_buf_printf(out, "#%zu\"", i);
    }
    trk_buf_char(out, ':');
}

/* The attributes, or a metric's samples. */
static void put_entries(const writer *w, trk_buf *out, trk_table owners, trk_payload event)
{
    bool samples = owners == TRK_METRIC_MEMBERS;

    trk_buf_text(out, samples ? ",\"values\":{" : ",\"attributes\":{");
    for (size_t i = 0; i < (samples ? trk_plain_samples(event) : event.attribute_count); i++) {
        const uint64_t *typed = samples ? event.fields + TRK_METRIC_VALUES + 2 * i
                                        : event.attributes + i * TRK_ATTR_WORDS + TRK_ATTR_TYPE;
        if (i)
            trk_buf_char(out, ',');
        put_entry_key(w, out, owners, event, i);
        if (samples || trk_type_table(typed[0]) == TRK_NO_TABLE)
            trk_plain_json(out, typed);
        else
            trk_buf_label(out, &w->names[trk_type_table(typed[0])], typed[1]);
    }
    trk_buf_char(out, '}');
}

static void put_arguments(const writer *w, trk_buf *out, trk_payload event)
{
    trk_buf_text(out, ",\"arguments\":[");
    for (size_t at = TRK_PROGRAM_ARGUMENTS; at < event.field_words; at++) {
        if (at > TRK_PROGRAM_ARGUMENTS)
            trk_buf_char(out, ',');
        trk_buf_label(out, &w->names[TRK_STRINGS], event.fields[at]);
    }
    trk_buf_char(out, ']');
}

static void put_event(const writer *w, trk_buf *out, const trk_event *ev, trk_payload event)
{
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];

    trk_buf_text(out, "{\"time\":");
    trk_buf_time(out, &w->defs->clock, ev->time, w->decimals);
    trk_buf_label(out, &w->places, trk_location(ev));
    trk_buf_text(out, schema->name);
    trk_buf_char(out, '"');
    TRK_EACH_FIELD(walk, schema, event.field_words) {
        if (walk.field->flags & TRK_REPEATS)
            break;
        put_field(w, out, ev, walk, event.fields);
    }
    if (trk_kind(ev) == TRK_EV_METRIC)
        put_entries(w, out, TRK_METRIC_MEMBERS, event);
    if (trk_kind(ev) == TRK_EV_PROGRAM_BEGIN)
        put_arguments(w, out, event);
    if (event.attribute_count)
        put_entries(w, out, TRK_ATTRIBUTES, event);
    trk_buf_text(out, "}\n");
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
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        TRK_TRY(trk_labels_init(&w->names[table], w->defs, table, spell_name, w->defs, err));
    return trk_labels_init(&w->places, w->defs, TRK_LOCATIONS, spell_place, w, err);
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
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        trk_labels_free(&w.names[table]);
    trk_labels_free(&w.places);
    free(w.processes);
    return st;
}

const trk_format trk_format_jsonl = {
    .name = "jsonl",
    .summary = "a JSON object for each event, with all fields, for jq",
    .suffixes = { ".jsonl", ".ndjson" },
    .write = write_lines,
};
