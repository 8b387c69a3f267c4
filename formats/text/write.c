#include "formats/text/text.h"

#include <inttypes.h>

#include "formats/text/labels.h"
#include "formats/text/stopwatch.h"
#include "lib/model/placeholder.h"

typedef struct {
    const trk_defs *defs;
    trk_text_clock clock;
    trk_text_labels labels;
} writer;

static TRK_ALWAYS_INLINE void put_label(trk_buf *out, trk_span label)
{
    char *at = trk_buf_room(out, label.len + TRK_LABEL_BLOCK);

    if (at)
        trk_buf_commit(out, trk_text_copy_label(at, label));
}

/* A reference that has no label: an undefined one, or a late placeholder. */
static void put_unlisted(const writer *w, trk_buf *out, trk_table table, uint64_t ref, bool as_key)
{
    if (!trk_is_late(ref))
        trk_buf_char(out, '-');
    else if (table == TRK_LOCATIONS)
        trk_buf_u64(out, trk_late_def(w->defs, table, ref)->id);
    else
        trk_text_escape(out, trk_late_name(w->defs, table, ref), as_key);
}

static void put_reference(const writer *w, trk_buf *out, trk_table table, uint64_t ref)
{
    if (ref < trk_defs_count(w->defs, table))
        put_label(out, w->labels.of[table][ref]);
    else
        put_unlisted(w, out, table, ref, false);
}

/* What follows the key of a typed value. Its type is left out if it is the expected one. */
static void put_typed(const writer *w, trk_buf *out, const uint64_t *words, uint64_t expected,
                      bool sample)
{
    uint64_t type = sample ? trk_sample_type(words[0]) : words[0];

    if (words[0] != expected || expected == TRK_TYPE_NONE)
        trk_text_put_type(out, words[0]);
    trk_buf_char(out, '=');
    if (trk_type_table(type) == TRK_NO_TABLE)
        trk_spell_number(out, type, words[1]);
    else
        put_reference(w, out, trk_type_table(type), words[1]);
}

/* The value of a field that is not typed. */
static void put_plain(const writer *w, trk_buf *out, const trk_schema *schema, trk_walk walk,
                      const uint64_t *words)
{
    trk_table table = trk_walk_table(schema, walk, words);
    uint64_t word = words[walk.at];
    char time[TRK_SECONDS_MAX + 1];

    if (table != TRK_NO_TABLE)
        put_reference(w, out, table, word);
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

    trk_span name = trk_span_of("-");
    if (def->kind == TRK_DEF_REGION && def->words[TRK_REGION_NAME] != TRK_NONE)
        name = w->labels.of[TRK_STRINGS][def->words[TRK_REGION_NAME]];
    trk_span usual = trk_field_default(&trk_def_schema[def->kind], field, name);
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

/* A reader cannot add a location once events flow. This list lets it know them all even if grep
 * has taken some of their definitions. */
static void put_location_ids(const trk_defs *defs, trk_buf *out)
{
    uint32_t count = trk_defs_count(defs, TRK_LOCATIONS);

    for (uint32_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count &&
               trk_location_id(defs, last + 1) == trk_location_id(defs, last) + 1)
            last++;
        trk_buf_printf(out, "%s%" PRIu64, first ? "," : "", trk_location_id(defs, first));
        if (last > first)
            trk_buf_printf(out, "-%" PRIu64, trk_location_id(defs, last));
    }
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
            put_reference(w, out, TRK_STRINGS, index);
            trk_buf_char(out, '\n');
        }
    }
    free(used);
    trk_buf_printf(
        out, "#events\torder=time\tunit=%s\tlocations=", w->clock.ticks ? "ticks" : "seconds");
    put_location_ids(w->defs, out);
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

static void put_samples(const writer *w, trk_buf *out, trk_payload event)
{
    const trk_def *class = trk_metric_class(w->defs, event.fields[TRK_METRIC_REF]);
    size_t place = TRK_METRIC_CLASS_MEMBERS;

    for (size_t at = TRK_METRIC_VALUES; at < event.field_words; at += 2, place++) {
        uint64_t ref = class && place < class->count ? class->words[place] : TRK_NONE;
        const trk_def *member = trk_defs_get(w->defs, TRK_METRIC_MEMBERS, ref);
        trk_buf_char(out, '\t');
        if (member)
            put_label(out, w->labels.member_keys[ref]);
        else
            trk_buf_text(out, "value");
        put_typed(w, out, event.fields + at,
                  member ? member->words[TRK_MEMBER_VALUE_TYPE] : TRK_TYPE_NONE, true);
    }
}

static void put_attribute(const writer *w, trk_buf *out, const uint64_t *attribute)
{
    uint64_t ref = attribute[TRK_ATTR_REF], expected = TRK_TYPE_NONE;

    trk_buf_add(out, "\t@", 2);
    if (ref < trk_defs_count(w->defs, TRK_ATTRIBUTES)) {
        put_label(out, w->labels.attribute_keys[ref]);
        expected = w->defs->tables[TRK_ATTRIBUTES].items[ref].words[TRK_ATTRIBUTE_TYPE];
    } else {
        put_unlisted(w, out, TRK_ATTRIBUTES, ref, true);
    }
    put_typed(w, out, attribute + TRK_ATTR_TYPE, expected, false);
}

/* All that follows the kind. */
static void put_event_fields(const writer *w, trk_buf *out, trk_event_kind kind, trk_payload event)
{
    const trk_schema *schema = &trk_event_schema[kind];

    TRK_EACH_FIELD(walk, schema, event.field_words) {
        if (walk.field->type == TRK_F_SAMPLE) {
            put_samples(w, out, event);
            break;
        }
        put_label(out, w->labels.keys[kind][walk.field - schema->fields]);
        put_plain(w, out, schema, walk, event.fields);
    }
    for (size_t i = 0; i < event.attribute_count; i++)
        put_attribute(w, out, event.attributes + i * TRK_ATTR_WORDS);
    trk_buf_char(out, '\n');
}

static trk_status put_events(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    /* The time, the location, the kind, a key and the padding of a label. */
    enum { COLUMNS_MAX = 256 };
    const writer *w = self;
    const trk_span *locations = w->labels.of[TRK_LOCATIONS], *regions = w->labels.of[TRK_REGIONS];
    uint32_t region_count = trk_defs_count(w->defs, TRK_REGIONS);
    trk_stopwatch watch = trk_stopwatch_start(&w->clock);

    for (size_t i = 0; i < batch->count; i++) {
        trk_event ev = batch->events[i];
        trk_event_kind kind = trk_kind(&ev);
        bool plain_call = !trk_is_wide(&ev) && ev.data < region_count;
        char *at = trk_buf_room(out, COLUMNS_MAX + (plain_call ? regions[ev.data].len : 0));
        if (!at)
            return trk_fail_memory(err);

        at = trk_stopwatch_put(&watch, at, ev.time);
        *at++ = '\t';
        at = trk_text_copy_label(at, locations[trk_location(&ev)]);
        at = trk_text_copy_label(at, w->labels.kinds[kind]);
        if (plain_call) {
            at = trk_text_copy_label(at, w->labels.keys[kind][0]);
            at = trk_text_copy_label(at, regions[ev.data]);
            *at++ = '\n';
        }
        trk_buf_commit(out, at);
        if (!plain_call)
            put_event_fields(w, out, kind, trk_event_payload(batch, &ev, &(uint64_t){ 0 }));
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
    trk_status st = trk_text_labels_init(&w.labels, defs, err);

    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, encoder, &w, out, err);
    trk_text_labels_free(&w.labels);
    return st;
}
