#include "formats/text/record.h"

/* The fields of a line, sorted by the schema. Those that repeat stay in the parser's list. */
typedef struct {
    trk_text_field given[TRK_MAX_FIELDS]; /* the value's `at` is NULL for an omitted one */
    size_t fixed;                         /* the number of fields that do not repeat */
} arrangement;

static bool has_key(const trk_field *field, trk_substr key)
{
    if (field->type == TRK_F_VALUE)
        trk_split_type(&key);
    return trk_substr_is(key, field->name);
}

/* Puts the key before the message of a value that failed. */
static trk_status prefix_key(trk_substr key, trk_error *err)
{
    trk_error cause = *err;

    return trk_fail(err, cause.code, "%.*s: %s", TRK_SUBSTR_ARGS(key), cause.message);
}

static trk_status fail_field(const trk_schema *schema, const trk_text_field *given, trk_error *err)
{
    trk_error_set(err, TRK_E_CORRUPT, "'%.*s' is %s; %s has %s",
                  TRK_SUBSTR_ARGS(given->key.at ? given->key : given->value),
                  given->key.at ? "unknown, repeated or out of place" : "one value too many",
                  schema->name, schema->fields[0].name ? "the fields" : "no fields");
    for (const trk_field *field = schema->fields; field->name; field++)
        trk_error_append(err, " %s", field->name);
    return TRK_ERROR;
}

/* Moves the fields that do not repeat out of the list. A bare value takes the first free place. */
static void arrange(trk_text_fields *fields, const trk_schema *schema, arrangement *a)
{
    size_t kept = 0, first_free = 0;

    for (a->fixed = 0; trk_is_fixed(&schema->fields[a->fixed]); a->fixed++)
        a->given[a->fixed] = (trk_text_field){ 0 };
    for (size_t i = 0; i < fields->count; i++) {
        trk_text_field field = fields->items[i];
        size_t slot = first_free;
        while (slot < a->fixed && field.key.at &&
               (a->given[slot].value.at || !has_key(&schema->fields[slot], field.key)))
            slot++;
        if (slot < a->fixed)
            a->given[slot] = field;
        else
            fields->items[kept++] = field;
        while (first_free < a->fixed && a->given[first_free].value.at)
            first_free++;
    }
    fields->count = kept;
}

static trk_substr name_in(const trk_schema *schema, const arrangement *a)
{
    for (size_t i = 0; i < a->fixed; i++)
        if (a->given[i].value.at && strcmp(schema->fields[i].name, "name") == 0)
            return a->given[i].value;
    return trk_substr_of("");
}

trk_substr trk_text_find_name(trk_text_fields *fields, const trk_schema *schema)
{
    arrangement a;

    arrange(fields, schema, &a);
    return name_in(schema, &a);
}

static uint32_t guess_type(trk_substr value, bool sample)
{
    uint32_t type = trk_guess_type(value);

    return sample && type == TRK_TYPE_STRING ? TRK_TYPE_DOUBLE : type;
}

/* Makes the type of an invented definition hold one more value, whose own type is `needed`. */
static void widen(trk_text_parser *p, uint64_t *type, uint64_t needed, trk_substr value)
{
    uint64_t old = *type, number;
    bool guessed = old == TRK_TYPE_UINT64 || old == TRK_TYPE_INT64 || old == TRK_TYPE_DOUBLE;

    if (old == TRK_TYPE_INT64 && trk_substr_number(value, &number) && number > INT64_MAX)
        needed = TRK_TYPE_DOUBLE;
    if (old == TRK_TYPE_NONE || (guessed && needed > old && needed <= TRK_TYPE_STRING))
        *type = needed;
    p->retyped |= guessed && *type != old && *type != TRK_TYPE_DOUBLE;
}

/* Appends a type and a value to out. type is TRK_NONE if the key has none; it then comes from the
 * owner, an attribute or a metric's member that may be NULL, or else from the value. */
static trk_status parse_typed(trk_text_parser *p, trk_def *owner, uint64_t type, trk_substr value,
                              bool sample, trk_u64_vec *out, trk_error *err)
{
    uint64_t none = TRK_TYPE_NONE, bits;
    uint64_t *declared = !owner   ? &none
                         : sample ? &owner->words[TRK_MEMBER_VALUE_TYPE]
                                  : &owner->words[TRK_ATTRIBUTE_TYPE];
    bool open = owner && owner->placeholder && p->catalog.inventing;

    if (open)
        widen(p, declared, type == TRK_NONE ? guess_type(value, sample) : type, value);
    if (type == TRK_NONE)
        type = *declared == TRK_TYPE_NONE ? guess_type(value, sample) : *declared;

    uint64_t spelled = sample ? trk_sample_type(type) : type;
    trk_table table = trk_type_table(spelled);
    TRK_TRY(table == TRK_NO_TABLE ? trk_parse_number(spelled, value, &bits, err)
                                  : trk_text_resolve(&p->catalog, table, value, &bits, err));
    return trk_vec_push(out, type) && trk_vec_push(out, bits) ? TRK_OK : trk_fail_memory(err);
}

/* Appends the words of a field to those of the fields before it. */
static trk_status parse_field(trk_text_parser *p, const trk_schema *schema, trk_walk walk,
                              trk_text_field given, trk_error *err)
{
    const trk_field *field = walk.field;
    uint64_t word = UINT64_MAX;

    if (field->type == TRK_F_VALUE)
        return parse_typed(p, NULL, trk_split_type(&given.key), given.value, false, &p->words, err);

    trk_table table = trk_walk_table(schema, walk, p->words.items);
    if (table != TRK_NO_TABLE) {
        TRK_TRY(trk_text_resolve(&p->catalog, table, given.value, &word, err));
    } else if (field->type == TRK_F_TEXT) {
        TRK_TRY(trk_text_unescape(&p->scratch, given.value, err));
        word = trk_defs_add_text(p->catalog.defs, p->scratch.data);
    } else if (field->type != TRK_F_TIME) {
        TRK_TRY(trk_parse_scalar(field, given.value, &word, err));
    } else if (!trk_substr_is(given.value, "-")) {
        TRK_TRY(trk_text_parse_time(&p->clock, given.value, &word, err));
    }
    return trk_vec_push(&p->words, word) ? TRK_OK : trk_fail_memory(err);
}

static trk_status parse_attribute(trk_text_parser *p, trk_text_field field, trk_error *err)
{
    trk_substr label = { field.key.at + 1, field.key.len - 1 };
    uint32_t type = trk_split_type(&label);
    uint64_t ref;

    TRK_TRY(trk_text_resolve(&p->catalog, TRK_ATTRIBUTES, label, &ref, err));
    if (!trk_vec_push(&p->attributes, ref))
        return trk_fail_memory(err);
    return parse_typed(p, trk_built(&p->catalog.build, TRK_ATTRIBUTES, ref), type, field.value,
                       false, &p->attributes, err);
}

/* Moves the attributes out of the list. */
static trk_status parse_attributes(trk_text_parser *p, trk_error *err)
{
    size_t kept = 0;

    for (size_t i = 0; i < p->fields.count; i++) {
        trk_text_field field = p->fields.items[i];
        if (!field.key.len || field.key.at[0] != '@')
            p->fields.items[kept++] = field;
        else if (parse_attribute(p, field, err) != TRK_OK)
            return prefix_key(field.key, err);
    }
    p->fields.count = kept;
    return TRK_OK;
}

/* The name of the member that a sample is for, still escaped. */
static trk_substr member_key(const trk_text_field *sample)
{
    trk_substr key = sample->key.at ? sample->key : trk_substr_of("value");

    trk_split_type(&key);
    return key;
}

/* The label of a class is the keys of its members, each after a tab, which no other label has. */
trk_status trk_text_name_class(trk_text_parser *p, const trk_def *class, trk_error *err)
{
    p->scratch.len = 0;
    for (size_t at = TRK_METRIC_CLASS_MEMBERS; at < class->count; at++) {
        const trk_def *member = trk_built(&p->catalog.build, TRK_METRIC_MEMBERS, class->words[at]);
        trk_buf_char(&p->scratch, '\t');
        trk_text_escape(&p->scratch, member ? trk_text_def_name(&p->catalog, member) : "", true);
    }
    return trk_text_remember(&p->catalog, TRK_METRICS, trk_substr_of(trk_buf_string(&p->scratch)),
                             class->id, err);
}

static trk_substr class_label(trk_text_parser *p)
{
    p->scratch.len = 0;
    for (size_t i = 0; i < p->fields.count; i++) {
        trk_substr key = member_key(&p->fields.items[i]);
        trk_buf_char(&p->scratch, '\t');
        trk_buf_add(&p->scratch, key.at, key.len);
    }
    return trk_substr_of(trk_buf_string(&p->scratch));
}

/* Gives an invented class a member for each sample of the current line. */
static trk_status invent_members(trk_text_parser *p, trk_def *class, trk_error *err)
{
    size_t count = TRK_METRIC_CLASS_MEMBERS + p->fields.count;
    uint64_t *words = trk_arena_alloc(&p->catalog.defs->arena, count * sizeof *words);

    if (!words)
        return trk_fail_memory(err);
    class->words = memcpy(words, class->words, TRK_METRIC_CLASS_MEMBERS * sizeof *words);
    for (size_t i = 0; i < p->fields.count; i++)
        TRK_TRY(trk_text_resolve_any(&p->catalog, TRK_METRIC_MEMBERS,
                                     member_key(&p->fields.items[i]),
                                     &words[TRK_METRIC_CLASS_MEMBERS + i], err));
    class->count = (uint32_t)count;
    return TRK_OK;
}

static trk_status parse_sample(trk_text_parser *p, trk_def *member, trk_text_field sample,
                               trk_error *err)
{
    trk_substr key = member_key(&sample);

    if (member && !trk_substr_is(key, "value")) {
        const char *name = trk_text_def_name(&p->catalog, member);
        TRK_TRY(trk_text_unescape(&p->scratch, key, err));
        if (strcmp(name, p->scratch.data) != 0)
            return trk_fail(err, TRK_E_CORRUPT, "the metric has the member '%s' in this place",
                            name);
    }
    return parse_typed(p, member, trk_split_type(&sample.key), sample.value, true, &p->words, err);
}

static trk_status parse_metric(trk_text_parser *p, trk_error *err)
{
    trk_text_catalog *c = &p->catalog;
    trk_substr label = trk_text_take(&p->fields, "metric");
    uint64_t ref;

    TRK_TRY(trk_text_resolve(c, TRK_METRICS, label.at ? label : class_label(p), &ref, err));
    if (!trk_vec_push(&p->words, ref))
        return trk_fail_memory(err);

    trk_def *class = trk_built(&c->build, TRK_METRICS, ref);
    if (class && class->kind == TRK_DEF_METRIC_INSTANCE)
        class = trk_built(&c->build, TRK_METRICS, class->words[TRK_INSTANCE_CLASS]);
    if (class && class->kind != TRK_DEF_METRIC_CLASS)
        class = NULL;
    if (class && class->placeholder && c->inventing && class->count == TRK_METRIC_CLASS_MEMBERS &&
        p->fields.count)
        TRK_TRY(invent_members(p, class, err));

    for (size_t i = 0, at = TRK_METRIC_CLASS_MEMBERS; i < p->fields.count; i++, at++) {
        bool listed = class && at < class->count;
        trk_def *member =
            listed ? trk_built(&c->build, TRK_METRIC_MEMBERS, class->words[at]) : NULL;
        if (parse_sample(p, member, p->fields.items[i], err) != TRK_OK)
            return prefix_key(member_key(&p->fields.items[i]), err);
    }
    return TRK_OK;
}

static trk_status parse_fields(trk_text_parser *p, const trk_schema *schema, trk_error *err)
{
    trk_walk walk = { schema->fields, 0 };
    arrangement a;

    arrange(&p->fields, schema, &a);
    if (p->fields.count && !schema->fields[a.fixed].name)
        return fail_field(schema, &p->fields.items[0], err);
    for (size_t i = 0; i < a.fixed + p->fields.count; i++, trk_walk_next(&walk)) {
        trk_text_field given = i < a.fixed ? a.given[i] : p->fields.items[i - a.fixed];
        if (i >= a.fixed && given.key.at && !has_key(walk.field, given.key))
            return fail_field(schema, &given, err);
        if (!given.value.at)
            given.value = trk_field_default(schema, walk.field, name_in(schema, &a));
        if (!given.value.at)
            break;
        if (parse_field(p, schema, walk, given, err) != TRK_OK)
            return prefix_key(trk_substr_of(walk.field->name), err);
    }
    /* A whole record ends where the repeating fields start. */
    if (walk.field != &schema->fields[a.fixed])
        return trk_fail(err, TRK_E_CORRUPT, "%s needs the field '%s'", schema->name,
                        walk.field->name);
    return TRK_OK;
}

trk_status trk_text_parse_record(trk_text_parser *p, const trk_schema *schema, trk_error *err)
{
    p->words.count = p->attributes.count = 0;
    if (schema->classes)
        TRK_TRY(parse_attributes(p, err));
    if (schema == &trk_event_schema[TRK_EV_METRIC])
        return parse_metric(p, err);
    return parse_fields(p, schema, err);
}
