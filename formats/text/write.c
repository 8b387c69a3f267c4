/* Writing a trace as text: the header with the definitions, and a line for each event. */
#include "formats/text/text.h"

#include <inttypes.h>
#include <math.h>

#include "formats/text/time_writer.h"
#include "lib/model/labels.h"
#include "lib/model/placeholder.h"
#include "lib/model/plain.h"

/* Each field has a label such as "\ttag=". The first also has the kind, even if there is no field.
 */
enum { LABELS_PER_KIND = TRK_MAX_FIELDS };

/* The leading fields of a kind that are references or numbers, and so need no look at the schema.
 */
typedef struct {
    size_t count, room; /* for all of them, with their labels */
    struct {
        const trk_labels *names; /* of a reference */
        uint64_t limit;          /* a word from here on has a spelling of its own */
    } fields[TRK_MAX_FIELDS];
} line_plan;

typedef struct {
    const trk_defs *defs;
    trk_text_clock clock;
    trk_labels references[TRK_DETAILS], attribute_keys, member_keys, schema;
    line_plan plans[TRK_EV_COUNT];
    trk_map namesakes; /* of the table that is being spelled */
} writer;

/* Counts the definitions of a table by name. Strings are interned, so the address identifies one.
 */
static bool count_names(writer *w, trk_table table)
{
    trk_map_free(&w->namesakes);
    for (uint32_t i = 0; table != TRK_STRINGS && i < trk_defs_count(w->defs, table); i++) {
        uint64_t *count =
            trk_map_slot_for(&w->namesakes, (uintptr_t)trk_name_or_empty(w->defs, table, i));
        if (!count)
            return false;
        ++*count;
    }
    return true;
}

/* A name, and "#ID" after it where the name alone would not lead back to the definition. */
static void spell(const writer *w, trk_buf *out, trk_table table, uint64_t ref, bool as_key)
{
    bool listed = ref < trk_defs_count(w->defs, table);

    if (!listed && !trk_is_late(ref)) {
        trk_buf_char(out, '-');
    } else if (table == TRK_LOCATIONS) {
        trk_buf_u64(out, trk_defs_get(w->defs, table, ref)->id);
    } else if (!listed) {
        trk_text_escape(out, trk_late_name(w->defs, table, ref), as_key);
    } else {
        const trk_def *context =
            table == TRK_CALLING_CONTEXTS ? trk_defs_get(w->defs, table, ref) : NULL;
        trk_substr name = trk_substr_of(trk_name_or_empty(w->defs, table, ref));
        if (context && context->words[TRK_CONTEXT_REGION] != TRK_NONE)
            trk_buf_label(out, &w->references[TRK_REGIONS], context->words[TRK_CONTEXT_REGION]);
        trk_text_escape(out, name.at, as_key);
        if (table != TRK_STRINGS && (trk_map_get(&w->namesakes, (uintptr_t)name.at, 0) > 1 ||
                                     !name.len || trk_text_split_id(&name) != TRK_NO_ID))
            trk_buf_printf(out, "#%" PRIu64, ref);
    }
}

static void spell_value(const void *self, trk_buf *out, trk_table table, uint64_t ref)
{
    spell(self, out, table, ref, false);
}

static void spell_key(const void *self, trk_buf *out, trk_table table, uint64_t ref)
{
    trk_buf_text(out, "\t@");
    spell(self, out, table, ref, true);
    trk_buf_char(out, '=');
}

/* The position of a metric's member tells it from its namesakes. */
static void spell_member_key(const void *self, trk_buf *out, trk_table table, uint64_t ref)
{
    const char *name = trk_name_or_empty(((const writer *)self)->defs, table, ref);

    trk_buf_char(out, '\t');
    trk_text_escape(out, *name ? name : "value", true);
    trk_buf_char(out, '=');
}

static void spell_schema(const void *self, trk_buf *out, trk_table table, uint64_t label)
{
    const trk_schema *schema = &trk_event_schema[label / LABELS_PER_KIND];
    size_t column = label % LABELS_PER_KIND;

    (void)self, (void)table;
    if (column == 0)
        trk_buf_printf(out, "\t%s", schema->name);
    if (schema->fields[column].name)
        trk_buf_printf(out, "\t%s=", schema->fields[column].name);
}

static trk_status spell_labels(writer *w, trk_error *err)
{
    for (trk_table table = 0; table < TRK_DETAILS; table++) {
        if (!count_names(w, table))
            return trk_fail_memory(err);
        TRK_TRY(trk_labels_init(&w->references[table], w->defs, table, spell_value, w, err));
        if (table == TRK_ATTRIBUTES)
            TRK_TRY(trk_labels_init(&w->attribute_keys, w->defs, table, spell_key, w, err));
    }
    TRK_TRY(
        trk_labels_init(&w->member_keys, w->defs, TRK_METRIC_MEMBERS, spell_member_key, w, err));
    return trk_labels_spell(&w->schema, TRK_NO_TABLE, TRK_EV_COUNT * LABELS_PER_KIND, spell_schema,
                            w, err);
}

/* The least word of a field that is not spelled as the number that it is. */
static uint64_t plain_limit(const trk_field *field)
{
    if (field->type == TRK_F_U64)
        return UINT64_MAX;
    return field->type == TRK_F_U32 || field->type == TRK_F_RANK ? UINT32_MAX : 0;
}

static void plan_lines(writer *w)
{
    size_t longest[TRK_DETAILS] = { 0 };

    for (trk_table table = 0; table < TRK_DETAILS; table++)
        for (uint32_t ref = 0; ref < w->references[table].count; ref++)
            longest[table] = TRK_MAX(longest[table], trk_label_length(&w->references[table], ref));
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++) {
        line_plan *plan = &w->plans[kind];
        const trk_field *field = trk_event_schema[kind].fields;
        for (; trk_is_fixed(field) && (field->type == TRK_F_REF || plain_limit(field)); field++) {
            const trk_labels *names = field->type == TRK_F_REF ? &w->references[field->of] : NULL;
            plan->room += trk_label_length(&w->schema, kind * LABELS_PER_KIND + plan->count) +
                          (names ? longest[field->of] : TRK_NUMBER_MAX);
            plan->fields[plan->count].names = names;
            plan->fields[plan->count++].limit = names ? names->count : plain_limit(field);
        }
    }
}

/* What follows the key of a typed value. Its type is left out if it is the expected one. */
static void put_typed(const writer *w, trk_buf *out, const uint64_t *words, uint64_t expected,
                      bool sample)
{
    uint64_t type = sample ? trk_sample_type(words[0]) : words[0];

    if (words[0] != expected || expected == TRK_TYPE_NONE) {
        const char *name = trk_enum_name(TRK_ENUM_TYPE, words[0]);
        trk_buf_char(out, ':');
        trk_buf_text(out, name ? name : "type");
        if (!name)
            trk_buf_u64(out, words[0]);
    }
    trk_buf_char(out, '=');
    if (trk_type_table(type) == TRK_NO_TABLE)
        trk_spell_number(out, type, words[1]);
    else
        trk_buf_label(out, &w->references[trk_type_table(type)], words[1]);
}

/* The value of a field that is not typed. */
static void put_plain(const writer *w, trk_buf *out, const trk_schema *schema, trk_walk walk,
                      const uint64_t *words)
{
    trk_table table = trk_walk_table(schema, walk, words);
    uint64_t word = words[walk.at];
    char time[TRK_SECONDS_MAX + 1];

    if (table != TRK_NO_TABLE)
        trk_buf_label(out, &w->references[table], word);
    else if (walk.field->type == TRK_F_TEXT)
        trk_text_escape(out, trk_defs_text(w->defs, word), false);
    else if (walk.field->type != TRK_F_TIME)
        trk_spell_scalar(out, walk.field, word);
    else if (word == UINT64_MAX)
        trk_buf_char(out, '-');
    else
        trk_buf_add(out, time, (size_t)(trk_text_put_time(time, &w->clock, word) - time));
}

/* Whether the value at the end of out, from `start` on, goes without saying. */
static bool is_default(const writer *w, const trk_buf *out, size_t start, const trk_def *def,
                       const trk_field *field)
{
    bool telling = field->type == TRK_F_ENUM || field->type == TRK_F_RANK ||
                   field->type == TRK_F_TIME || field->type == TRK_F_MEMBER;

    if (out->failed || telling || field->flags & TRK_REPEATS || strcmp(field->name, "name") == 0)
        return false;

    const trk_labels *strings = &w->references[TRK_STRINGS];
    uint64_t ref = def->kind == TRK_DEF_REGION ? def->words[TRK_REGION_NAME] : TRK_NONE;
    trk_substr name = ref == TRK_NONE ? trk_substr_of("-")
                                      : (trk_substr){ strings->text.data + strings->starts[ref],
                                                      trk_label_length(strings, ref) };
    trk_substr usual = trk_field_default(&trk_def_schema[def->kind], field, name);
    return usual.len == out->len - start && memcmp(usual.at, out->data + start, usual.len) == 0;
}

static void put_def_field(const writer *w, trk_buf *out, const trk_def *def, trk_walk walk)
{
    const trk_field *field = walk.field;
    size_t start = out->len;

    trk_buf_char(out, '\t');
    trk_buf_text(out, field->name);
    if (field->type == TRK_F_VALUE) {
        put_typed(w, out, def->words + walk.at, TRK_TYPE_NONE, false);
        return;
    }
    trk_buf_char(out, '=');

    size_t value = out->len;
    /* Without its region's name, so that deleting a region spares the contexts below it. */
    if (field->type == TRK_F_REF && field->of == TRK_CALLING_CONTEXTS &&
        def->words[walk.at] != TRK_NONE)
        trk_buf_printf(out, "#%" PRIu64, def->words[walk.at]);
    else
        put_plain(w, out, &trk_def_schema[def->kind], walk, def->words);
    if (is_default(w, out, value, def, field))
        out->len = start;
}

/* Also marks the strings that it uses. */
static void put_definition(const writer *w, trk_buf *out, trk_table table, uint32_t index,
                           bool *used)
{
    const trk_def *def = trk_defs_get(w->defs, table, index);
    const trk_schema *schema = &trk_def_schema[def->kind];

    trk_buf_printf(out, "#%s", schema->name);
    if (table != TRK_DETAILS)
        trk_buf_printf(out, "\tid=%" PRIu64, table == TRK_LOCATIONS ? def->id : index);
    TRK_EACH_FIELD(walk, schema, def->count) {
        uint64_t ref = def->words[trk_walk_last(walk)];
        if (trk_walk_table(schema, walk, def->words) == TRK_STRINGS &&
            ref < trk_defs_count(w->defs, TRK_STRINGS))
            used[ref] = true;
        if (!(walk.field->flags & TRK_DERIVED))
            put_def_field(w, out, def, walk);
    }
    trk_buf_text(out, def->placeholder ? "\tplaceholder=true\n" : "\n");
}

static trk_status put_header(void *self, trk_buf *out, trk_error *err)
{
    const writer *w = self;
    const trk_clock *clock = &w->defs->clock;
    bool *used = trk_zeroed(trk_defs_count(w->defs, TRK_STRINGS), sizeof *used);

    if (!used)
        return trk_fail_memory(err);
    trk_buf_text(out, "#tracekit " TRK_TEXT_VERSION "\n");
    trk_buf_printf(out, "#clock\tresolution=%" PRIu64 "\toffset=%" PRIu64, clock->resolution,
                   clock->start);
    if (clock->date != UINT64_MAX)
        trk_buf_printf(out, "\tdate=%" PRIu64, clock->date);
    trk_buf_char(out, '\n');
    for (trk_table table = TRK_STRINGS + 1; table < TRK_TABLE_COUNT; table++)
        for (uint32_t index = 0; index < trk_defs_count(w->defs, table); index++)
            put_definition(w, out, table, index, used);
    for (uint32_t index = 0; index < trk_defs_count(w->defs, TRK_STRINGS); index++) {
        if (!used[index]) {
            trk_buf_text(out, "#string\tvalue=");
            trk_buf_label(out, &w->references[TRK_STRINGS], index);
            trk_buf_char(out, '\n');
        }
    }
    free(used);
    trk_buf_printf(
        out, "#events\torder=time\tunit=%s\tlocations=", w->clock.ticks ? "ticks" : "seconds");
    /* A reader cannot add a location once events flow. This list lets it know them all even if
     * grep has taken some of their definitions. */
    trk_buf_ranges(out, w->defs->tables[TRK_LOCATIONS].items,
                   trk_defs_count(w->defs, TRK_LOCATIONS), sizeof(trk_def), SIZE_MAX);
    trk_buf_char(out, '\n');
    return TRK_OK;
}

static trk_status put_trailer(void *self, trk_buf *out, trk_error *err)
{
    (void)self;
    (void)err;
    trk_buf_text(out, "#eof\n");
    return TRK_OK;
}

/* trk_put_u64, with the usual lengths in line. */
static TRK_ALWAYS_INLINE char *put_whole(char *at, uint64_t value)
{
    return value < 100000000
               ? trk_put_last_digits(at, trk_eight_digits(value), trk_count_digits(value))
               : trk_put_u64(at, value);
}

/* A label and a number, as for most fields and samples. */
static TRK_ALWAYS_INLINE void put_labelled(trk_buf *out, const trk_labels *labels, uint64_t label,
                                           uint64_t type, uint64_t bits)
{
    char *at =
        trk_buf_room(out, trk_label_length(labels, label) + TRK_LABELS_BLOCK + TRK_NUMBER_MAX);

    if (!at)
        return;
    at = trk_put_label(at, labels, label);
    if (type == TRK_TYPE_DOUBLE)
        at = trk_put_double(at, trk_bits_to_double(bits));
    else
        at = trk_type_is_signed(type) ? trk_put_i64(at, (int64_t)bits) : put_whole(at, bits);
    trk_buf_commit(out, at);
}

/* A sample or an attribute. `declared` is the type in the definition of its key. */
static TRK_ALWAYS_INLINE void put_keyed(const writer *w, trk_buf *out, const trk_labels *keys,
                                        uint64_t key, const uint64_t *typed, uint64_t declared,
                                        bool sample)
{
    uint64_t type = typed[0];
    bool is_integer = type >= TRK_TYPE_UINT8 && type <= TRK_TYPE_INT64;
    bool is_double = type == TRK_TYPE_DOUBLE && !isnan(trk_bits_to_double(typed[1]));

    if (TRK_LIKELY(type == declared && key < keys->count && (is_integer || is_double))) {
        put_labelled(out, keys, key, type, typed[1]);
        return;
    }
    trk_buf_label(out, keys, key);
    out->len -= !out->failed; /* the type may have to come before the "=" */
    put_typed(w, out, typed, declared, sample);
}

static void put_samples(const writer *w, trk_buf *out, trk_payload event)
{
    const trk_def *class = trk_metric_class(w->defs, event.fields[TRK_METRIC_REF]);
    size_t members = class ? class->count - TRK_METRIC_CLASS_MEMBERS : 0;

    for (size_t i = 0; i < trk_plain_samples(event); i++) {
        uint64_t ref = i < members ? class->words[TRK_METRIC_CLASS_MEMBERS + i] : TRK_NONE;
        const trk_def *member = trk_defs_listed(w->defs, TRK_METRIC_MEMBERS, ref);
        put_keyed(w, out, &w->member_keys, ref, event.fields + TRK_METRIC_VALUES + 2 * i,
                  member ? member->words[TRK_MEMBER_VALUE_TYPE] : TRK_TYPE_NONE, true);
    }
}

static void put_attribute(const writer *w, trk_buf *out, const uint64_t *attribute)
{
    const trk_def *def = trk_defs_listed(w->defs, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]);

    put_keyed(w, out, &w->attribute_keys, attribute[TRK_ATTR_REF], attribute + TRK_ATTR_TYPE,
              def ? def->words[TRK_ATTRIBUTE_TYPE] : TRK_TYPE_NONE, false);
}

/* Writes fields as far as the plan goes, and stores how many those are in *done. */
static TRK_ALWAYS_INLINE char *put_planned(const writer *w, char *at, trk_event_kind kind,
                                           const uint64_t *words, size_t *done)
{
    const line_plan *plan = &w->plans[kind];
    size_t i = 0;

    for (; i < plan->count && words[i] < plan->fields[i].limit; i++) {
        at = trk_put_label(at, &w->schema, (size_t)kind * LABELS_PER_KIND + i);
        at = plan->fields[i].names ? trk_put_label(at, plan->fields[i].names, words[i])
                                   : put_whole(at, words[i]);
    }
    *done = i;
    return at;
}

/* All that follows the first `done` fields. Only a sample has two words, and only the last field
 * repeats. */
static void put_event_fields(const writer *w, trk_buf *out, trk_event_kind kind, trk_payload event,
                             size_t done)
{
    const trk_schema *schema = &trk_event_schema[kind];
    const trk_field *field = schema->fields + done;
    size_t label = (size_t)kind * LABELS_PER_KIND + done;

    if (event.field_words == 0)
        trk_buf_label(out, &w->schema, label);
    for (size_t at = done; at < event.field_words; at++) {
        uint64_t word = event.fields[at];
        if (field->type == TRK_F_REF) {
            trk_buf_label(out, &w->schema, label);
            trk_buf_label(out, &w->references[field->of], word);
        } else if (word < plain_limit(field)) {
            put_labelled(out, &w->schema, label, TRK_TYPE_UINT64, word);
        } else if (field->type == TRK_F_SAMPLE) {
            put_samples(w, out, event);
            break;
        } else {
            trk_buf_label(out, &w->schema, label);
            put_plain(w, out, schema, (trk_walk){ field, at }, event.fields);
        }
        if (!(field->flags & TRK_REPEATS))
            field++, label++;
    }
    for (size_t i = 0; i < event.attribute_count; i++)
        put_attribute(w, out, event.attributes + i * TRK_ATTR_WORDS);
    trk_buf_char(out, '\n');
}

static trk_status put_events(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    /* The time, the location, the kind, a key and the padding of a label. */
    enum { COLUMNS_MAX = 256, LOOKAHEAD = 8 };
    static const char enter[] = TRK_TEXT_ENTER, leave[] = TRK_TEXT_LEAVE;
    const writer *w = self;
    const trk_labels locations = w->references[TRK_LOCATIONS], regions = w->references[TRK_REGIONS];
    trk_time_writer times = trk_time_writer_start(&w->clock);

    for (size_t i = 0; i < batch->count; i++) {
        trk_event ev = batch->events[i];
        trk_event_kind kind = trk_kind(&ev);
        bool plain_call = !trk_is_wide(&ev) && ev.data < regions.count;
        char *at = trk_buf_room(out, COLUMNS_MAX + (plain_call ? trk_label_length(&regions, ev.data)
                                                               : w->plans[kind].room));
        if (!at)
            return trk_fail_memory(err);

        at = trk_time_writer_put(&times, at, ev.time);
        *at++ = '\t';
        at = trk_put_label(at, &locations, trk_location(&ev));
        if (plain_call) {
            memcpy(at, kind == TRK_EV_ENTER ? enter : leave, sizeof enter);
            at = trk_put_label(at + sizeof enter - 1, &regions, ev.data);
            *at++ = '\n';
            trk_buf_commit(out, at);
            continue;
        }

        const trk_event *later = &batch->events[TRK_MIN(i + LOOKAHEAD, batch->count - 1)];
        if (batch->arena.count)
            __builtin_prefetch(batch->arena.items + (later->data & -(uint32_t)trk_is_wide(later)));

        uint64_t region;
        size_t done;
        trk_payload payload = trk_event_payload(batch, &ev, &region);
        at = put_planned(w, at, kind, payload.fields, &done);

        bool whole = done && done == payload.field_words && !payload.attribute_count;
        *at = '\n';
        trk_buf_commit(out, at + whole);
        if (!whole)
            put_event_fields(w, out, kind, payload, done);
    }
    return TRK_OK;
}

trk_status trk_text_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_encoder whole = { .head = put_header,
                                       .batch = put_events,
                                       .tail = put_trailer };
    static const trk_encoder bare = { .batch = put_events };
    const trk_settings *settings = &pipeline->ctx->settings;

    TRK_TRY(trk_pipeline_settle_start(pipeline, err));

    const trk_defs *defs = pipeline->input->defs;
    writer w = { .defs = defs,
                 .clock = { .origin = defs->clock.start,
                            .resolution = defs->clock.resolution,
                            .decimals = trk_seconds_decimals(defs->clock.resolution),
                            .ticks = trk_settings_get(settings, "ticks") != NULL } };
    const trk_encoder *encoder = trk_settings_get(settings, "no-header") ? &bare : &whole;
    trk_status st = spell_labels(&w, err);

    if (st == TRK_OK) {
        plan_lines(&w);
        st = trk_pipeline_encode(pipeline, encoder, &w, out, err);
    }
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        trk_labels_free(&w.references[table]);
    trk_labels_free(&w.attribute_keys);
    trk_labels_free(&w.member_keys);
    trk_labels_free(&w.schema);
    trk_map_free(&w.namesakes);
    return st;
}
