/* Arguments as fields and attributes, and the definitions that they name. */
#include <math.h>

#include "formats/chrome/reader.h"
#include "lib/base/number.h"
#include "lib/model/spelling.h"

/* libotf2 takes no more on one event. */
enum { MOST_ATTRIBUTES = 1024 };

const char *const trk_chrome_member_names[CHROME_MEMBER_COUNT] = {
    "ph", "name", "cat", "pid", "tid", "ts", "dur", "id",
};

static uint64_t id_of_bytes(chrome_reader *r, trk_table table, const void *label, size_t len)
{
    uint32_t id = trk_intern_add(&r->labels[table], label, len);

    r->input.defs->failed |= id == TRK_NONE;
    return id;
}

uint64_t trk_chrome_id(chrome_reader *r, trk_table table, const char *label)
{
    return table == TRK_STRINGS ? trk_defs_add_string(r->input.defs, label)
                                : id_of_bytes(r, table, label, strlen(label));
}

uint32_t trk_chrome_new_id(chrome_reader *r, trk_table table)
{
    const uint64_t key[] = { 0, r->labels[table].keys.count };

    return (uint32_t)id_of_bytes(r, table, key, sizeof key);
}

const char *trk_chrome_keep_name(chrome_reader *r, const char *name)
{
    uint32_t number = trk_intern_add(&r->names, name, strlen(name));

    r->input.defs->failed |= number == TRK_NONE;
    return number == TRK_NONE ? "" : r->names.keys.items[number].bytes;
}

void trk_chrome_add_property(chrome_reader *r, trk_def_kind kind, uint64_t owner, const char *name,
                             const char *value)
{
    uint64_t key = trk_chrome_id(r, TRK_STRINGS, name);

    trk_defs_emit(r->input.defs, kind, 0, owner, key, TRK_TYPE_STRING,
                  trk_chrome_id(r, TRK_STRINGS, value));
}

/* Where the id of the region with this name and category is, or NULL. It is TRK_NONE at first. */
static uint32_t *region_entry(chrome_reader *r, const char *name, const char *category)
{
    r->key.len = 0;
    trk_buf_terminated(&r->key, name);
    trk_buf_text(&r->key, category);

    uint32_t number =
        r->key.failed ? TRK_NONE : trk_intern_add(&r->region_keys, r->key.data, r->key.len);
    if (number == r->region_ids.count && !trk_vec_push(&r->region_ids, TRK_NONE))
        number = TRK_NONE;
    r->input.defs->failed |= number >= r->region_ids.count;
    return number < r->region_ids.count ? &r->region_ids.items[number] : NULL;
}

/* In a file with definitions, the category may be only the paradigm of the region. */
uint32_t trk_chrome_region(chrome_reader *r, const char *name, const char *category)
{
    uint32_t *id = region_entry(r, name, category);

    if (!id || *id != TRK_NONE)
        return id ? *id : 0;
    *id =
        r->own ? (uint32_t)trk_chrome_id(r, TRK_REGIONS, name) : trk_chrome_new_id(r, TRK_REGIONS);
    if (trk_built(&r->build, TRK_REGIONS, *id))
        return *id;
    trk_build_region(&r->build, *id,
                     (trk_region_fields){ name, .description = category, .role = TRK_ROLE_FUNCTION,
                                          .paradigm = TRK_PARADIGM_USER });
    return *id;
}

static bool parse_unsigned(const char *text, uint64_t *value)
{
    return trk_substr_number(trk_substr_of(text), value);
}

bool trk_chrome_number(const char *text, uint64_t *type, uint64_t *bits)
{
    bool negative = *text == '-';
    char *end;

    if (parse_unsigned(text + negative, bits) && (!negative || *bits <= (uint64_t)INT64_MAX + 1)) {
        *type = negative || *bits <= INT64_MAX ? TRK_TYPE_INT64 : TRK_TYPE_UINT64;
        *bits = negative ? 0 - *bits : *bits;
        return true;
    }
    *type = TRK_TYPE_DOUBLE;
    *bits = trk_double_to_bits(strtod(text, &end));
    return end > text && !*end;
}

static bool parse_reference(chrome_reader *r, trk_table table, const chrome_value *arg,
                            uint64_t *id)
{
    *id = TRK_NO_ID;
    if (arg->type == CHROME_NULL)
        return true;
    if (table == TRK_LOCATIONS)
        return parse_unsigned(arg->text, id);
    *id = trk_chrome_id(r, table, arg->text);
    return true;
}

static bool parse_value(chrome_reader *r, uint64_t type, const chrome_value *arg, uint64_t *bits)
{
    trk_error ignored;

    if (trk_type_table(type) != TRK_NO_TABLE)
        return parse_reference(r, trk_type_table(type), arg, bits);
    return trk_parse_number(type, trk_substr_of(arg->text), bits, &ignored) == TRK_OK;
}

/* Takes one argument for each of the field's words. */
static bool parse_field(chrome_reader *r, const trk_schema *schema, trk_walk walk,
                        const chrome_value *arg, uint64_t *words)
{
    static const trk_field value_type = { "type", TRK_F_ENUM, TRK_ENUM_TYPE, 0 };
    static const trk_field ticks = { "ticks", TRK_F_U64, 0, 0 };
    const trk_field *field = walk.field->type == TRK_F_TIME ? &ticks : walk.field;
    trk_substr text = trk_substr_of(arg->type == CHROME_NULL ? "-" : arg->text);
    uint64_t *word = &words[walk.at];
    trk_error ignored;

    if (trk_field_words(field) == 2)
        return trk_parse_scalar(&value_type, text, word, &ignored) == TRK_OK &&
               parse_value(r, *word, arg + 1, word + 1);
    if (trk_walk_table(schema, walk, words) != TRK_NO_TABLE)
        return parse_reference(r, trk_walk_table(schema, walk, words), arg, word);
    if (field->type != TRK_F_TEXT)
        return trk_parse_scalar(field, text, word, &ignored) == TRK_OK;
    *word = trk_defs_add_text(r->input.defs, arg->text);
    return true;
}

/* Stores the first value of a field, and returns how many it has: one, or the items of an array. */
static size_t find_field(const chrome_object *object, const char *name, const chrome_value **first)
{
    const chrome_value *whole = name ? trk_chrome_find(object, CHROME_ARGUMENT, name) : NULL;

    *first = whole;
    if (!whole || whole->type != CHROME_OTHER || *whole->text != '[')
        return whole != NULL;
    while (*first > object->values && (*first)[-1].key == whole->key)
        --*first;
    return (size_t)(whole - *first);
}

trk_status trk_chrome_read_fields(chrome_reader *r, const chrome_object *object,
                                  const trk_schema *schema, trk_error *err)
{
    const trk_field *repeating = schema->fields;
    size_t fixed = trk_schema_fixed_words(schema), period = trk_schema_repeat_words(schema);

    while (trk_is_fixed(repeating))
        repeating++;

    const chrome_value *repeats;
    size_t count = fixed + find_field(object, repeating->name, &repeats);
    if (period && (count - fixed) % period)
        return trk_chrome_fail(r, object, err, "\"%s\" of %s needs a multiple of %zu values",
                               repeating->name, schema->name, period);
    if (!trk_vec_reserve(&r->fields, count + 1))
        return trk_fail_memory(err);
    for (trk_walk walk = { schema->fields, 0 }; walk.at < count && walk.field->name;
         trk_walk_next(&walk)) {
        const chrome_value *arg = walk.at < fixed ? NULL : repeats + (walk.at - fixed);
        if ((!arg && find_field(object, walk.field->name, &arg) != trk_field_words(walk.field)) ||
            !parse_field(r, schema, walk, arg, r->fields.items + r->fields.count))
            return trk_chrome_fail(r, object, err, "%s has no valid argument \"%s\"", schema->name,
                                   walk.field->name);
    }
    r->fields.count += count;
    return TRK_OK;
}

static const uint8_t types[CHROME_VALUE_KINDS] = { TRK_TYPE_INT64, TRK_TYPE_UINT64, TRK_TYPE_DOUBLE,
                                                   TRK_TYPE_STRING, TRK_TYPE_STRING };

/* The attributes with this name, or NULL. */
static chrome_attribute *attribute_entry(chrome_reader *r, const char *name)
{
    static const chrome_attribute none = { { TRK_NONE, TRK_NONE, TRK_NONE, TRK_NONE, TRK_NONE },
                                           TRK_NONE };
    const trk_interned *names = r->attribute_names.keys.items;
    size_t len = strlen(name);
    uint32_t number = r->latest_attribute < r->named_attributes.count
                          ? r->named_attributes.items[r->latest_attribute].next
                          : TRK_NONE;

    /* Similar events have their keys in the same order. */
    if (number == TRK_NONE || names[number].len != len ||
        memcmp(names[number].bytes, name, len) != 0)
        number = trk_intern_add(&r->attribute_names, name, len);
    if (r->latest_attribute < r->named_attributes.count)
        r->named_attributes.items[r->latest_attribute].next = number;
    r->latest_attribute = number;
    if (number == r->named_attributes.count && !trk_vec_push(&r->named_attributes, none))
        number = TRK_NONE;
    r->input.defs->failed |= number >= r->named_attributes.count;
    return number < r->named_attributes.count ? &r->named_attributes.items[number] : NULL;
}

/* Stores the bits of a number. One that no type holds keeps its digits, as JSON. */
static unsigned value_kind_of(const chrome_value *value, uint64_t *bits)
{
    uint64_t type;

    if (value->type == CHROME_STRING)
        return CHROME_TEXT;
    if (value->type != CHROME_NUMBER || !trk_chrome_number(value->text, &type, bits))
        return CHROME_JSON;
    if (type != TRK_TYPE_DOUBLE)
        return type == TRK_TYPE_INT64 ? CHROME_INT64 : CHROME_UINT64;
    return strpbrk(value->text, ".eE") && isfinite(trk_bits_to_double(*bits)) ? CHROME_DOUBLE
                                                                              : CHROME_JSON;
}

static bool read_defined_attribute(chrome_reader *r, const chrome_value *arg, uint64_t *attribute)
{
    uint32_t id = trk_intern_find(&r->labels[TRK_ATTRIBUTES], arg->key, strlen(arg->key));
    const trk_def *def = trk_built(&r->build, TRK_ATTRIBUTES, id);

    if (!def)
        return false;
    attribute[TRK_ATTR_REF] = id;
    attribute[TRK_ATTR_TYPE] = def->words[TRK_ATTRIBUTE_TYPE];
    return parse_value(r, attribute[TRK_ATTR_TYPE], arg, &attribute[TRK_ATTR_VALUE]);
}

void trk_chrome_set_attribute(chrome_reader *r, const uint64_t *attribute)
{
    trk_u64_vec *list = &r->attributes;
    size_t at = 0;

    while (at < list->count && list->items[at + TRK_ATTR_REF] != attribute[TRK_ATTR_REF])
        at += TRK_ATTR_WORDS;
    if (at == (size_t)MOST_ATTRIBUTES * TRK_ATTR_WORDS) {
        r->lost.arguments++;
    } else if (trk_vec_reserve(list, TRK_ATTR_WORDS)) {
        r->lost.arguments +=
            at < list->count && list->items[at + TRK_ATTR_VALUE] != attribute[TRK_ATTR_VALUE];
        memcpy(list->items + at, attribute, TRK_ATTR_WORDS * sizeof *attribute);
        list->count = TRK_MAX(list->count, at + TRK_ATTR_WORDS);
    } else {
        r->input.defs->failed = true;
    }
}

/* The stack frame of an event is a calling context. */
static void read_frame_attribute(chrome_reader *r, const chrome_value *value, uint64_t *attribute)
{
    uint64_t id = attribute[TRK_ATTR_REF] = trk_chrome_id(r, TRK_ATTRIBUTES, value->key);

    if (!trk_built(&r->build, TRK_ATTRIBUTES, id))
        trk_build_attribute(&r->build, id, value->key, TRK_TYPE_CALLING_CONTEXT, "");
    attribute[TRK_ATTR_TYPE] = TRK_TYPE_CALLING_CONTEXT;
    parse_reference(r, TRK_CALLING_CONTEXTS, value, &attribute[TRK_ATTR_VALUE]);
}

/* An attribute has one type, so a key that comes with several is as many attributes. */
static void read_attribute(chrome_reader *r, const chrome_value *value, uint64_t *attribute)
{
    unsigned value_kind = value_kind_of(value, &attribute[TRK_ATTR_VALUE]);
    chrome_attribute *named = attribute_entry(r, value->key);
    uint64_t defined[TRK_ATTR_WORDS];

    if (!named)
        return;
    if (named->ids[value_kind] == TRK_NONE && r->own && read_defined_attribute(r, value, defined)) {
        memcpy(attribute, defined, sizeof defined);
        return;
    }
    if (named->ids[value_kind] == TRK_NONE) {
        named->ids[value_kind] = trk_chrome_new_id(r, TRK_ATTRIBUTES);
        trk_build_attribute(&r->build, named->ids[value_kind], value->key, types[value_kind],
                            value_kind == CHROME_JSON ? TRK_JSON_DESCRIPTION : "");
    }
    attribute[TRK_ATTR_REF] = named->ids[value_kind];
    attribute[TRK_ATTR_TYPE] = types[value_kind];
    if (value_kind >= CHROME_TEXT)
        attribute[TRK_ATTR_VALUE] = trk_chrome_id(r, TRK_STRINGS, value->text);
}

void trk_chrome_add_attribute(chrome_reader *r, const char *prefix, chrome_value value)
{
    bool is_frame = *prefix && !r->own && strcmp(value.key, "sf") == 0;
    uint64_t attribute[TRK_ATTR_WORDS] = { 0 };

    if (*prefix) {
        r->key.len = 0;
        trk_buf_text(&r->key, prefix);
        trk_buf_text(&r->key, value.key);
        value.key = trk_buf_string(&r->key);
        r->input.defs->failed |= r->key.failed;
    }
    (is_frame ? read_frame_attribute : read_attribute)(r, &value, attribute);
    trk_chrome_set_attribute(r, attribute);
}

void trk_chrome_keep_members(chrome_reader *r, const chrome_object *object, const char *prefix,
                             unsigned members)
{
    for (chrome_member which = CHROME_PH; which <= CHROME_TID; which++) {
        const char *text = object->members[which];
        if (!text || !(members >> which & 1))
            continue;

        bool number = which >= CHROME_PID && trk_chrome_is_number(text);
        trk_chrome_add_attribute(r, prefix,
                                 (chrome_value){ trk_chrome_member_names[which], text,
                                                 number ? CHROME_NUMBER : CHROME_STRING,
                                                 CHROME_MEMBER });
    }
}

void trk_chrome_read_attributes(chrome_reader *r, const chrome_object *object,
                                const trk_schema *schema, const char *omitted)
{
    r->attributes.count = 0;
    for (const chrome_value *v = object->values; v < object->values + object->value_count; v++) {
        if (v->place == CHROME_ARGUMENT && !(schema && trk_schema_field(schema, v->key).field))
            trk_chrome_add_attribute(r, "", *v);
        else if (v->place == CHROME_MEMBER && !schema && !(omitted && strcmp(v->key, omitted) == 0))
            trk_chrome_add_attribute(r, CHROME_PREFIX, *v);
    }
}

/* In a trace from a timeline, events name a region by its name and its category, and an
 * attribute by its name and the kind of its value. */
static void list_definition(chrome_reader *r, trk_def_kind kind, uint32_t id, const uint64_t *words)
{
    const trk_defs *defs = r->input.defs;
    const char *name = trk_name_or_empty(defs, TRK_STRINGS, (uint32_t)words[0]);
    size_t word =
        kind == TRK_DEF_REGION ? (size_t)TRK_REGION_DESCRIPTION : TRK_ATTRIBUTE_DESCRIPTION;
    const char *description = trk_name_or_empty(defs, TRK_STRINGS, (uint32_t)words[word]);
    uint32_t *entry = kind == TRK_DEF_REGION ? region_entry(r, name, description) : NULL;
    chrome_attribute *named = kind == TRK_DEF_ATTRIBUTE ? attribute_entry(r, name) : NULL;
    bool is_json = strcmp(description, TRK_JSON_DESCRIPTION) == 0;

    for (unsigned value_kind = 0; named && value_kind < CHROME_VALUE_KINDS; value_kind++)
        if (types[value_kind] == words[TRK_ATTRIBUTE_TYPE] &&
            is_json == (value_kind == CHROME_JSON))
            entry = &named->ids[value_kind];
    if (entry && *entry == TRK_NONE)
        *entry = id;
}

static trk_status read_version(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    const chrome_value *version = trk_chrome_find(object, CHROME_ARGUMENT, "version");
    const chrome_value *date = trk_chrome_find(object, CHROME_ARGUMENT, "date");
    uint64_t number;

    if (!version || !parse_unsigned(version->text, &number) || number != CHROME_VERSION)
        return trk_chrome_fail(r, object, err, "the definitions are of version %s, not %d",
                               version ? version->text : "none", CHROME_VERSION);
    if (date && parse_unsigned(date->text, &number))
        r->input.defs->clock.date = number;
    return TRK_OK;
}

trk_status trk_chrome_read_definition(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    const char *name = trk_chrome_member(object, CHROME_NAME, "");
    chrome_value label = { .text = object->members[CHROME_ID], .type = CHROME_STRING };
    trk_def_kind kind = trk_kind_named(trk_def_schema, TRK_DEF_COUNT, trk_substr_of(name));
    uint64_t id = 0;

    r->own = true;
    if (strcmp(name, "tracekit") == 0)
        return read_version(r, object, err);
    if (kind == TRK_DEF_COUNT)
        return trk_chrome_fail(r, object, err, "'%s' is no kind of definition", name);

    const trk_schema *schema = &trk_def_schema[kind];
    if (schema->table != TRK_DETAILS &&
        (!label.text || !parse_reference(r, schema->table, &label, &id) || id == TRK_NO_ID))
        return trk_chrome_fail(r, object, err, "%s has no valid \"id\"", name);
    r->fields.count = 0;
    TRK_TRY(trk_chrome_read_fields(r, object, schema, err));
    trk_build_record(&r->build, kind, id, r->fields.items, r->fields.count);
    if ((kind == TRK_DEF_REGION || kind == TRK_DEF_ATTRIBUTE) && !r->input.defs->failed)
        list_definition(r, kind, (uint32_t)id, r->fields.items);
    return TRK_OK;
}

void trk_chrome_define_rest(chrome_reader *r)
{
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS; table++) {
        const trk_intern *labels = &r->labels[table];
        for (uint32_t id = 0; id < labels->keys.count; id++) {
            if (trk_built(&r->build, table, id))
                continue;

            uint32_t name = trk_defs_add_string(r->input.defs, labels->keys.items[id].bytes);
            trk_def *def = trk_build_placeholder(&r->build, table, id, name, "");
            if (def)
                def->placeholder = false;
        }
    }
}
