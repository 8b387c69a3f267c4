#include "lib/api/field.h"

#include "lib/base/number.h"
#include "lib/model/placeholder.h"
#include "lib/model/ranks.h"
#include "lib/model/spelling.h"

static const trk_field typed_field = { "", TRK_F_VALUE, 0, 0 };
static const trk_field count_field = { "", TRK_F_U32, 0, 0 };

trk_field_value trk_typed_value(uint64_t type, uint64_t bits)
{
    return (trk_field_value){ &typed_field, type, trk_type_table(type), bits };
}

trk_field_value trk_value_at(const trk_record_view *view, trk_walk walk)
{
    static const uint8_t types[TRK_F_SAMPLE + 1] = {
        [TRK_F_U32] = TRK_TYPE_UINT32,    [TRK_F_RANK] = TRK_TYPE_UINT32,
        [TRK_F_U64] = TRK_TYPE_UINT64,    [TRK_F_TIME] = TRK_TYPE_UINT64,
        [TRK_F_MEMBER] = TRK_TYPE_UINT64, [TRK_F_I64] = TRK_TYPE_INT64,
        [TRK_F_TEXT] = TRK_TYPE_STRING,
    };
    const uint64_t *words = view->payload.fields;
    uint64_t type = trk_field_words(walk.field) == 2 ? words[walk.at] : types[walk.field->type];

    return (trk_field_value){ walk.field, type, trk_walk_table(view->schema, walk, words),
                              words[trk_walk_last(walk)] };
}

bool trk_value_is_defined(trk_field_value value)
{
    if (!value.field)
        return false;
    if (value.table != TRK_NO_TABLE)
        return value.bits != TRK_NONE;
    if (trk_field_words(value.field) == 2)
        return true;
    return !(value.type == TRK_TYPE_UINT32 && value.bits == UINT32_MAX) &&
           !(value.type == TRK_TYPE_UINT64 && value.bits == UINT64_MAX);
}

uint64_t trk_value_encoding(trk_field_value value)
{
    return value.field->type == TRK_F_SAMPLE ? trk_sample_type(value.type) : value.type;
}

/* What follows a word at the start of a name, if that is its end or one of `stops`; else NULL. */
static const char *after(const char *name, const char *word, const char *stops)
{
    for (; *word; name++, word++)
        if (*name != *word)
            return NULL;
    return !*name || strchr(stops, *name) ? name : NULL;
}

/* Moves a match on by the "[N]" or "[]" that follows it. */
static trk_field_match take_index(const trk_record_view *view, trk_field_match match)
{
    size_t stride = trk_schema_repeat_words(view->schema);
    uint64_t index = (view->payload.field_words - trk_schema_fixed_words(view->schema)) / stride;
    const char *at = match.rest + 1;

    if ((*at != ']' && !trk_parse_u64(&at, &index)) || *at != ']')
        return (trk_field_match){ 0 };
    match.walk.at += TRK_MIN(index, INT32_MAX) * stride;
    return (trk_field_match){ match.walk, true, at + 1 };
}

trk_field_match trk_match_field(const trk_record_view *view, const char *name)
{
    size_t at = 0;

    for (const trk_field *f = view->schema->fields; f->name; at += trk_field_words(f++)) {
        trk_field_match match = { { f, at }, false, after(name, f->name, ".[:") };
        if (match.rest && !(f->flags & TRK_DERIVED))
            return f->flags & TRK_REPEATS && *match.rest == '[' ? take_index(view, match) : match;
    }
    return (trk_field_match){ 0 };
}

/* Names of members and attributes may hold dots and colons, so the longest that fits is meant. */
trk_field_match trk_match_sample(const trk_defs *defs, const trk_record_view *view,
                                 const char *name)
{
    trk_field_match best = { 0 };

    if (view->schema != &trk_event_schema[TRK_EV_METRIC])
        return best;

    const trk_def *class = trk_metric_class(defs, view->payload.fields[TRK_METRIC_REF]);
    for (size_t i = 0; class && TRK_METRIC_CLASS_MEMBERS + i < class->count; i++) {
        const char *member =
            trk_defs_name(defs, TRK_METRIC_MEMBERS, class->words[TRK_METRIC_CLASS_MEMBERS + i]);
        const char *rest = member ? after(name, member, ":") : NULL;
        trk_walk walk = { &view->schema->fields[TRK_METRIC_VALUES], TRK_METRIC_VALUES + 2 * i };
        if (rest && (!best.rest || rest > best.rest))
            best = (trk_field_match){ walk, true, rest };
    }
    return best;
}

/* Each of the next two returns the rest of the name, or NULL. */
static const char *find_attribute(const trk_catalog *c, const trk_record_view *view,
                                  const char *name, trk_field_value *value)
{
    const char *best = NULL, *behind_id = name + 1;
    uint64_t id = 0;
    bool by_id = *name == '#' && trk_parse_u64(&behind_id, &id);

    for (size_t i = 0; i < view->payload.attribute_count; i++) {
        const uint64_t *words = view->payload.attributes + i * TRK_ATTR_WORDS;
        const char *own = trk_defs_name(c->defs, TRK_ATTRIBUTES, words[TRK_ATTR_REF]);
        const char *rest = own ? after(name, own, ".") : NULL;
        if (by_id && id == trk_shown_id(c->defs, TRK_ATTRIBUTES, words[TRK_ATTR_REF]))
            rest = behind_id;
        if (rest && (!best || rest > best)) {
            best = rest;
            *value = trk_typed_value(words[TRK_ATTR_TYPE], words[TRK_ATTR_VALUE]);
        }
    }
    return best;
}

static trk_field_value count_of(uint32_t count)
{
    return (trk_field_value){ &count_field, TRK_TYPE_UINT32, TRK_NO_TABLE, count };
}

static double seconds_at(const trk_clock *clock, uint64_t time)
{
    return (double)((trk_i128)time - clock->start) / (double)clock->resolution;
}

/* What a record has beside the fields of its schema. */
static const char *find_implicit(const trk_catalog *c, const trk_record_view *view,
                                 const char *name, trk_field_value *value)
{
    const trk_ranks *ranks = c->defs->ranks;
    bool event = view->schema->classes, location = view->schema->table == TRK_LOCATIONS;
    bool placed = view->ref < trk_defs_count(c->defs, TRK_LOCATIONS);
    const char *rest = NULL;

    if (event && (rest = after(name, "time", "")))
        *value = trk_typed_value(TRK_TYPE_UINT64, view->time);
    else if (event && (rest = after(name, "location", ".")))
        *value = trk_typed_value(TRK_TYPE_LOCATION, view->location);
    else if (event && (rest = after(name, "seconds", "")))
        *value = trk_typed_value(TRK_TYPE_DOUBLE,
                                 trk_double_to_bits(seconds_at(&c->defs->clock, view->time)));
    else if (trk_schema_has_id(view->schema) && (rest = after(name, "id", "")))
        *value =
            trk_typed_value(TRK_TYPE_UINT64, trk_shown_id(c->defs, view->schema->table, view->ref));
    else if (location && (rest = after(name, "rank", "")))
        *value = count_of(placed ? ranks->processes[ranks->process_of[view->ref]].rank : TRK_NONE);
    else if (location && (rest = after(name, "thread", "")))
        *value = count_of(placed ? ranks->thread_of[view->ref] : TRK_NONE);
    return rest;
}

/* Takes the first part of a name, and returns the rest, or NULL if the kind has no such field. */
static const char *take_part(const trk_catalog *c, const trk_record_view *view, const char *name,
                             trk_field_value *value)
{
    trk_field_match match = trk_match_field(view, name);
    const char *rest;

    *value = (trk_field_value){ 0 };
    if (*name == '@' && view->schema->classes)
        return (rest = find_attribute(c, view, name + 1, value)) ? rest : "";
    if (!match.walk.field && (rest = find_implicit(c, view, name, value)))
        return rest;
    if (!match.walk.field || (*match.rest && *match.rest != '.'))
        match = trk_match_sample(c->defs, view, name);
    if (match.walk.field && match.walk.at < view->payload.field_words)
        *value = trk_value_at(view, match.walk);
    return match.rest;
}

static trk_status fail_field(const trk_schema *schema, trk_error *err)
{
    trk_error_set(err, TRK_E_USAGE, "no such field; %s has%s%s", schema->name,
                  schema->classes ? " time seconds location clock" : "",
                  trk_schema_has_id(schema) ? " id" : "");
    for (const trk_field *field = schema->fields; field->name; field++)
        if (!(field->flags & TRK_DERIVED))
            trk_error_append(err, " %s", field->name);
    if (schema->table == TRK_LOCATIONS)
        trk_error_append(err, " rank thread");
    return TRK_ERROR;
}

static trk_status fail_with(const char *cause, trk_error *err)
{
    return err ? trk_fail(err, TRK_E_USAGE, "%s", cause) : TRK_ERROR;
}

/* A rank in an event leads to the location that it names. */
static trk_field_value destination(const trk_defs *defs, const trk_record_view *view,
                                   trk_field_value value)
{
    if (!value.field || value.field->type != TRK_F_RANK || !view->schema->classes)
        return value;

    uint32_t comm = trk_rank_comm(defs, view->schema, value.field, view->payload.fields);
    return trk_typed_value(TRK_TYPE_LOCATION,
                           trk_rank_location(defs->ranks, comm, view->location, value.bits));
}

trk_status trk_find_value(const trk_record *record, const char *name, trk_field_value *value,
                          trk_error *err)
{
    const trk_defs *defs = record->catalog->defs;
    trk_record_view view = record->view;
    uint64_t clock[TRK_CLOCK_WORDS];

    if (record->home >= TRK_IN_WRITER)
        return fail_with("a record in a writer can only be set", err);
    if (name && view.schema->classes && *name == 'c' && strncmp(name, "clock.", 6) == 0) {
        view = trk_view_of_clock(defs, clock);
        name += 6;
    }
    for (;; name++) {
        name = name ? take_part(record->catalog, &view, name, value) : NULL;
        if (!name || (*name && *name != '.'))
            return err ? fail_field(view.schema, err) : TRK_ERROR;
        if (!*name)
            return TRK_OK;
        *value = destination(defs, &view, *value);
        if (value->field && (value->table == TRK_NO_TABLE || value->table == TRK_STRINGS))
            return fail_with("only a reference or a rank has fields of its own", err);
        if (!trk_value_is_defined(*value)) {
            *value = (trk_field_value){ 0 };
            return TRK_OK;
        }
        view = trk_view_of_definition(defs, value->table, value->bits);
    }
}
