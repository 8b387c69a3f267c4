/* Arguments as fields and attributes, and the definitions that they name. */
#include "formats/chrome/reader.h"
#include "lib/base/number.h"
#include "lib/model/spelling.h"

/* libotf2 takes no more on one event. */
enum { MOST_ATTRIBUTES = 1024 };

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

const chrome_arg *trk_chrome_find_arg(const chrome_object *object, const char *key)
{
    for (size_t i = 0; i < object->arg_count; i++)
        if (strcmp(object->args[i].key, key) == 0)
            return &object->args[i];
    return NULL;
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

static bool parse_reference(chrome_reader *r, trk_table table, const chrome_arg *arg, uint64_t *id)
{
    *id = TRK_NO_ID;
    if (arg->type == CHROME_NULL)
        return true;
    if (table == TRK_LOCATIONS)
        return parse_unsigned(arg->text, id);
    *id = trk_chrome_id(r, table, arg->text);
    return true;
}

static bool parse_value(chrome_reader *r, uint64_t type, const chrome_arg *arg, uint64_t *bits)
{
    trk_error ignored;

    if (trk_type_table(type) != TRK_NO_TABLE)
        return parse_reference(r, trk_type_table(type), arg, bits);
    return trk_parse_number(type, trk_substr_of(arg->text), bits, &ignored) == TRK_OK;
}

/* Takes one argument for each of the field's words. */
static bool parse_field(chrome_reader *r, const trk_schema *schema, trk_walk walk,
                        const chrome_arg *arg, uint64_t *words)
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

/* The length of the array that an argument starts. */
static size_t run_length(const chrome_object *object, const chrome_arg *first)
{
    size_t length = 0;

    while (first && first + length < object->args + object->arg_count &&
           first[length].key == first->key)
        length++;
    return length;
}

trk_status trk_chrome_read_fields(chrome_reader *r, const chrome_object *object,
                                  const trk_schema *schema, trk_error *err)
{
    const trk_field *repeating = schema->fields;
    size_t fixed = trk_schema_fixed_words(schema), period = trk_schema_repeat_words(schema);

    while (trk_is_fixed(repeating))
        repeating++;

    const chrome_arg *repeats =
        repeating->name ? trk_chrome_find_arg(object, repeating->name) : NULL;
    size_t count = fixed + run_length(object, repeats);
    if (period && (count - fixed) % period)
        return trk_chrome_fail(r, object, err, "\"%s\" of %s needs a multiple of %zu values",
                               repeating->name, schema->name, period);
    if (!trk_vec_reserve(&r->fields, count + 1))
        return trk_fail_memory(err);
    for (trk_walk walk = { schema->fields, 0 }; walk.at < count && walk.field->name;
         trk_walk_next(&walk)) {
        const chrome_arg *arg = walk.at < fixed ? trk_chrome_find_arg(object, walk.field->name)
                                                : repeats + (walk.at - fixed);
        if (!arg || (walk.at < fixed && run_length(object, arg) != trk_field_words(walk.field)) ||
            !parse_field(r, schema, walk, arg, r->fields.items + r->fields.count))
            return trk_chrome_fail(r, object, err, "%s has no valid argument \"%s\"", schema->name,
                                   walk.field->name);
    }
    r->fields.count += count;
    return TRK_OK;
}

/* An attribute has one type, so a key that comes with several is as many attributes. */
static void invent_attribute(chrome_reader *r, const chrome_arg *arg, uint64_t *attribute)
{
    uint64_t *type = &attribute[TRK_ATTR_TYPE], *bits = &attribute[TRK_ATTR_VALUE];

    /* An integer that no type holds keeps its digits. */
    if (arg->type != CHROME_NUMBER || !trk_chrome_number(arg->text, type, bits) ||
        (*type == TRK_TYPE_DOUBLE && !strpbrk(arg->text, ".eE"))) {
        *type = TRK_TYPE_STRING;
        *bits = trk_chrome_id(r, TRK_STRINGS, arg->text);
    }
    r->key.len = 0;
    trk_buf_add(&r->key, arg->key, strlen(arg->key) + 1);
    trk_buf_char(&r->key, (char)*type);
    r->input.defs->failed |= r->key.failed;

    uint64_t id =
        id_of_bytes(r, TRK_ATTRIBUTES, trk_buf_string(&r->key), r->key.failed ? 0 : r->key.len);
    if (!trk_built(&r->build, TRK_ATTRIBUTES, id))
        trk_build_attribute(&r->build, id, arg->key, *type, "");
    attribute[TRK_ATTR_REF] = id;
}

static bool read_defined_attribute(chrome_reader *r, const chrome_arg *arg, uint64_t *attribute)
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

void trk_chrome_read_attributes(chrome_reader *r, const chrome_object *object,
                                const trk_schema *schema)
{
    r->attributes.count = 0;
    for (size_t i = 0; i < object->arg_count; i++) {
        const chrome_arg *arg = &object->args[i];
        uint64_t attribute[TRK_ATTR_WORDS];
        if (schema && trk_schema_field(schema, arg->key).field)
            continue;
        if (!r->own || !read_defined_attribute(r, arg, attribute))
            invent_attribute(r, arg, attribute);
        trk_chrome_set_attribute(r, attribute);
    }
}

static trk_status read_version(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    const chrome_arg *version = trk_chrome_find_arg(object, "version");
    const chrome_arg *date = trk_chrome_find_arg(object, "date");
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
    chrome_arg label = { .text = object->members[CHROME_ID], .type = CHROME_STRING };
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
