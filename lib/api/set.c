/* Setting the fields of a record. */
#include <math.h>

#include "lib/api/field.h"
#include "lib/base/locale.h"
#include "lib/base/number.h"
#include "lib/model/plain.h"
#include "lib/model/spelling.h"

/* What a caller gives: a uint64, an int64, a double or a string, which is NULL for undefined. */
typedef struct {
    uint64_t type, bits;
    const char *text;
} argument;

static bool is_undefined(argument given)
{
    return given.type == TRK_TYPE_STRING
               ? !given.text
               : given.type == TRK_TYPE_UINT64 && given.bits == UINT64_MAX;
}

/* A whole number gets all its digits. Its shortest form may be 1e+15, which is no integer. */
static char *put_real(char *at, double real)
{
    if (real >= 1 && real < 0x1p64 && real == trunc(real))
        return trk_put_u64(at, (uint64_t)real);
    if (real <= -1 && real >= -0x1p63 && real == trunc(real))
        return trk_put_i64(at, (int64_t)real);
    return trk_put_double(at, real);
}

/* Numbers go through their text, so that one parser knows the range of each type. */
static trk_substr as_text(argument given, char room[TRK_NUMBER_MAX + 1])
{
    char *end = room;

    if (given.type == TRK_TYPE_STRING)
        return trk_substr_of(given.text ? given.text : "-");
    if (given.type == TRK_TYPE_DOUBLE)
        end = put_real(room, trk_bits_to_double(given.bits));
    else if (given.type == TRK_TYPE_INT64)
        end = trk_put_i64(room, (int64_t)given.bits);
    else
        end = trk_put_u64(room, given.bits);
    *end = '\0';
    return trk_substr_between(room, end);
}

static trk_status to_number(uint64_t type, argument given, uint64_t *bits, trk_error *err)
{
    char room[TRK_NUMBER_MAX + 1];

    *bits = given.bits;
    if (type == given.type && type != TRK_TYPE_STRING)
        return TRK_OK;
    return trk_parse_number(type, as_text(given, room), bits, err);
}

static trk_status fail_string(trk_error *err)
{
    return trk_fail(err, TRK_E_USAGE, "this is a string; set it with trk_record_set_text");
}

static trk_status to_text(trk_defs *defs, argument given, uint64_t *index, trk_error *err)
{
    if (given.type != TRK_TYPE_STRING)
        return fail_string(err);
    *index = trk_defs_add_text(defs, given.text ? given.text : "");
    return *index == TRK_NONE ? trk_fail_memory(err) : TRK_OK;
}

static trk_status to_reference(trk_catalog *c, trk_table table, argument given, uint64_t *ref,
                               trk_error *err)
{
    uint64_t id = TRK_UNDEFINED;

    if (given.text)
        return trk_catalog_by_name(c, table, given.text, ref, err);
    if (!is_undefined(given) && table == TRK_STRINGS)
        return fail_string(err);
    if (!is_undefined(given))
        TRK_TRY(to_number(TRK_TYPE_UINT64, given, &id, err));
    return trk_catalog_by_id(c, table, id, ref, err);
}

/* Stores the bits that `given` has as the value of a target. After an error they mean nothing. */
static trk_status to_bits(trk_catalog *c, trk_field_value target, argument given, uint64_t *bits,
                          trk_error *err)
{
    static const trk_field ticks = { "", TRK_F_U64, 0, 0 };
    char room[TRK_NUMBER_MAX + 1];

    if (target.table != TRK_NO_TABLE)
        return to_reference(c, target.table, given, bits, err);
    if (target.field->type == TRK_F_TEXT)
        return to_text(c->draft, given, bits, err);
    if (trk_field_words(target.field) == 2 || target.type == given.type)
        return to_number(trk_value_encoding(target), given, bits, err);
    return trk_parse_scalar(target.field->type == TRK_F_TIME ? &ticks : target.field,
                            is_undefined(given) ? trk_substr_of("-") : as_text(given, room), bits,
                            err);
}

static void point_at_copy(trk_record *r)
{
    r->view.payload = (trk_payload){ r->words.items, r->words.count, r->attributes.items,
                                     r->attributes.count / TRK_ATTR_WORDS };
}

/* Appends words, or zeros for NULL. */
static bool append(trk_record *r, trk_u64_vec *vec, const uint64_t *words, size_t count)
{
    if (!trk_vec_reserve(vec, count))
        return false;
    for (size_t i = 0; i < count; i++)
        vec->items[vec->count++] = words ? words[i] : 0;
    point_at_copy(r);
    return true;
}

static trk_status make_copy(trk_record *r, trk_error *err)
{
    trk_payload old = r->view.payload;

    if (r->changed)
        return TRK_OK;
    r->words.count = r->attributes.count = 0;
    r->changed = append(r, &r->words, old.fields, old.field_words) &&
                 append(r, &r->attributes, old.attributes, old.attribute_count * TRK_ATTR_WORDS);
    if (r->changed)
        return TRK_OK;
    r->view.payload = old;
    return trk_fail_memory(err);
}

/* The type of a value: the one that its name ends in, or else its definition's, or its own. */
static uint64_t choose_type(uint32_t named, const trk_def *owner, size_t word, argument given)
{
    if (named != TRK_NONE)
        return named;
    return owner && owner->words[word] != TRK_TYPE_NONE ? owner->words[word] : given.type;
}

/* Stores the type that "" or ":TYPE" names, or TRK_NONE. False for any other text. */
static bool read_type(const char *text, uint32_t *type)
{
    trk_substr rest = trk_substr_of(text);

    *type = trk_split_type(&rest);
    return rest.len == 0;
}

static trk_status find_attribute(trk_catalog *c, const char *key, uint64_t *ref, uint32_t *type,
                                 trk_error *err)
{
    trk_substr name = trk_substr_of(key);
    trk_status st = trk_catalog_by_name(c, TRK_ATTRIBUTES, key, ref, err);

    *type = st == TRK_OK ? TRK_NONE : trk_split_type(&name);
    if (*type == TRK_NONE)
        return st;

    char *untyped = strndup(name.at, name.len);
    st = untyped ? trk_catalog_by_name(c, TRK_ATTRIBUTES, untyped, ref, err) : trk_fail_memory(err);
    free(untyped);
    return st;
}

static trk_status set_attribute(trk_record *r, const char *key, argument given, trk_error *err)
{
    uint64_t words[TRK_ATTR_WORDS];
    uint32_t named;
    size_t at = 0;

    TRK_TRY(find_attribute(r->catalog, key, &words[TRK_ATTR_REF], &named, err));
    while (at < r->attributes.count && r->attributes.items[at] != words[TRK_ATTR_REF])
        at += TRK_ATTR_WORDS;

    bool present = at < r->attributes.count;
    if (given.type == TRK_TYPE_STRING && !given.text) {
        if (present) {
            r->attributes.count -= TRK_ATTR_WORDS;
            memmove(r->attributes.items + at, r->attributes.items + at + TRK_ATTR_WORDS,
                    (r->attributes.count - at) * sizeof *words);
            point_at_copy(r);
        }
        return TRK_OK;
    }

    const trk_def *owner = trk_defs_get(r->catalog->defs, TRK_ATTRIBUTES, words[TRK_ATTR_REF]);
    words[TRK_ATTR_TYPE] = choose_type(named, owner, TRK_ATTRIBUTE_TYPE, given);
    TRK_TRY(to_bits(r->catalog, trk_typed_value(words[TRK_ATTR_TYPE], 0), given,
                    &words[TRK_ATTR_VALUE], err));
    if (present)
        memcpy(r->attributes.items + at, words, sizeof words);
    return present || append(r, &r->attributes, words, TRK_ATTR_WORDS) ? TRK_OK
                                                                       : trk_fail_memory(err);
}

static const trk_def *member_at(const trk_record *r, size_t word)
{
    const trk_defs *defs = r->catalog->defs;
    uint32_t member = trk_plain_member(defs, r->view.payload, (word - TRK_METRIC_VALUES) / 2);

    return trk_defs_get(defs, TRK_METRIC_MEMBERS, member);
}

/* Adds the repetition that a walk lies in. Only the samples of a class may come in any order. */
static trk_status reach(trk_record *r, trk_walk walk, trk_error *err)
{
    size_t stride = trk_schema_repeat_words(r->view.schema);

    if (walk.at >= r->words.count + stride &&
        !(walk.field->type == TRK_F_SAMPLE && member_at(r, walk.at)))
        return trk_fail(err, TRK_E_USAGE, "the ones before it are not set");
    while (walk.at >= r->words.count)
        if (!append(r, &r->words, NULL, stride))
            return trk_fail_memory(err);
    return TRK_OK;
}

static trk_status assign(trk_record *r, trk_walk walk, uint32_t named, argument given,
                         trk_error *err)
{
    trk_field_value target = trk_value_at(&r->view, walk);
    uint64_t bits;

    if (walk.field->type == TRK_F_SAMPLE)
        target.type = choose_type(named, member_at(r, walk.at), TRK_MEMBER_VALUE_TYPE, given);
    if (walk.field->type == TRK_F_VALUE)
        target = trk_typed_value(choose_type(named, NULL, 0, given), 0);
    TRK_TRY(to_bits(r->catalog, target, given, &bits, err));
    r->words.items[walk.at] = target.type;
    r->words.items[trk_walk_last(walk)] = bits;
    r->given |= 1u << (walk.field - r->view.schema->fields);
    return TRK_OK;
}

static bool is_given(const trk_record *r, const trk_field *field)
{
    return r->given >> (field - r->view.schema->fields) & 1;
}

static trk_status assign_default(trk_record *r, trk_walk walk, trk_error *err)
{
    const trk_schema *schema = r->view.schema;
    const char *name = NULL;

    if (schema == &trk_def_schema[TRK_DEF_REGION] && is_given(r, &schema->fields[TRK_REGION_NAME]))
        name = trk_defs_string(r->catalog->defs, r->words.items[TRK_REGION_NAME]);

    trk_substr usual = trk_field_default(schema, walk.field, trk_substr_of(name ? name : ""));
    argument given = { TRK_TYPE_STRING, 0, usual.at };
    if (!usual.at)
        return trk_fail(err, TRK_E_USAGE, "this field has to be set");
    if (usual.at != name && trk_substr_is(usual, "-"))
        given.text = NULL;
    if (usual.at != name && trk_substr_is(usual, "0"))
        given = (argument){ TRK_TYPE_UINT64, 0, NULL };
    return assign(r, walk, TRK_NONE, given, err);
}

static trk_status refuse(const trk_record *r, const char *name, trk_error *err)
{
    trk_field_value value;

    if (strchr(name, '.'))
        return trk_fail(err, TRK_E_USAGE, "no such field; one behind a dot can only be read");
    if (r->home == TRK_IN_STAGE && trk_find_value(r, name, &value, NULL) == TRK_OK)
        return trk_fail(err, TRK_E_USAGE, "this field can only be read");
    trk_error_set(err, TRK_E_USAGE, "no such field to set; %s has", r->view.schema->name);
    for (const trk_field *field = r->view.schema->fields; field->name; field++)
        if (!(field->flags & TRK_DERIVED))
            trk_error_append(err, " %s", field->name);
    if (!r->view.schema->fields[0].name)
        trk_error_append(err, " none");
    return TRK_ERROR;
}

/* The repair goes by these fields, also in events that a stage does not get to see. */
static bool relates_events(const trk_field *field)
{
    static const char *const names[] = {
        "comm",    "win", "handle",  "new",     "team",     "contingent", "group",
        "context", "tag", "request", "match",   "lock",     "order",      "task",
        "unwind",  "op",  "model",   "threads", "sequence", "generation",
    };

    for (size_t i = 0; i < TRK_COUNT(names); i++)
        if (strcmp(field->name, names[i]) == 0)
            return true;
    return field->type == TRK_F_RANK;
}

static trk_status set_field(trk_record *r, const char *name, argument given, trk_error *err)
{
    const trk_schema *schema = r->view.schema;
    trk_field_match match = trk_match_field(&r->view, name);
    uint32_t named = TRK_NONE;

    if (!match.rest || !read_type(match.rest, &named))
        match = trk_match_sample(r->catalog->defs, &r->view, name);
    if (!match.rest || !read_type(match.rest, &named))
        return refuse(r, name, err);

    const trk_field *field = match.walk.field;
    if (r->home == TRK_IN_STAGE && relates_events(field))
        return trk_fail(err, TRK_E_USAGE, "this field ties events together, and can only be read");
    if (named != TRK_NONE && trk_field_words(field) == 1)
        return trk_fail(err, TRK_E_USAGE, "the type of this field is fixed");
    if (field->flags & TRK_REPEATS && !match.indexed)
        return trk_fail(err, TRK_E_USAGE, "this field repeats; set %s[N], or %s[] for one more",
                        field->name, field->name);
    if (field->type == TRK_F_MEMBER && !is_given(r, &schema->fields[field->of]))
        TRK_TRY(assign_default(r, (trk_walk){ &schema->fields[field->of], field->of }, err));
    TRK_TRY(reach(r, match.walk, err));
    return assign(r, match.walk, named, given, err);
}

static trk_status set_any(trk_record *r, const char *name, argument given, trk_error *err)
{
    if (r->home == TRK_IN_READER)
        return trk_fail(err, TRK_E_USAGE, "a record in a reader can only be read");
    if (r->home == TRK_WRITTEN)
        return trk_fail(err, TRK_E_USAGE, "the writer has taken this record already");
    TRK_TRY(make_copy(r, err));
    if (*name == '@' && r->view.schema->classes)
        return set_attribute(r, name + 1, given, err);
    if (trk_schema_has_id(r->view.schema) && strcmp(name, "id") == 0)
        return to_bits(r->catalog, trk_typed_value(TRK_TYPE_UINT64, 0), given, &r->id, err);
    return set_field(r, name, given, err);
}

static void set(trk_record *record, const char *field, argument given)
{
    trk_error err;

    /* After a mistake, a writer's record has no kind that its fields could belong to. */
    if (!record || record->catalog->mistake.code != TRK_E_NONE)
        return;

    locale_t before = trk_enter_c_locale();
    if (set_any(record, field ? field : "", given, &err) != TRK_OK)
        trk_record_blame(record, field, err.code, err.message);
    trk_leave_locale(before);
}

void trk_record_set_uint(trk_record *record, const char *field, uint64_t value)
{
    set(record, field, (argument){ TRK_TYPE_UINT64, value, NULL });
}

void trk_record_set_int(trk_record *record, const char *field, int64_t value)
{
    set(record, field, (argument){ TRK_TYPE_INT64, (uint64_t)value, NULL });
}

void trk_record_set_real(trk_record *record, const char *field, double value)
{
    set(record, field, (argument){ TRK_TYPE_DOUBLE, trk_double_to_bits(value), NULL });
}

void trk_record_set_text(trk_record *record, const char *field, const char *value)
{
    set(record, field, (argument){ TRK_TYPE_STRING, 0, value });
}

/* A sample that was passed over has no type. */
static trk_status check_samples(const trk_record *r, trk_error *err)
{
    trk_payload metric = r->view.payload;
    const trk_def *class = trk_metric_class(r->catalog->defs, metric.fields[TRK_METRIC_REF]);
    size_t set = 0;

    if (!class)
        return trk_fail(err, TRK_E_USAGE, "metric: metric: this field has to be set");
    for (size_t at = TRK_METRIC_VALUES; at < metric.field_words; at += 2)
        set += metric.fields[at] != TRK_TYPE_NONE;
    if (set != class->count - TRK_METRIC_CLASS_MEMBERS || set != trk_plain_samples(metric))
        return trk_fail(err, TRK_E_USAGE,
                        "metric: %zu values are set, but the class has %u members", set,
                        class->count - TRK_METRIC_CLASS_MEMBERS);
    return TRK_OK;
}

static trk_status assign_defaults(trk_record *r, trk_error *err)
{
    const trk_schema *schema = r->view.schema;
    size_t fixed = trk_schema_fixed_words(schema);

    TRK_TRY(make_copy(r, err));
    TRK_EACH_FIELD(walk, schema, fixed) {
        if (is_given(r, walk.field))
            continue;
        locale_t before = trk_enter_c_locale();
        if (assign_default(r, walk, err) != TRK_OK)
            trk_record_blame(r, walk.field->name, err->code, err->message);
        trk_leave_locale(before);
    }
    return trk_error_repeat(&r->catalog->mistake, TRK_OK, err);
}

trk_status trk_record_complete(trk_record *record, trk_error *err)
{
    TRK_TRY(trk_error_repeat(&record->catalog->mistake, TRK_OK, err));
    if (record->home == TRK_IN_WRITER && record->view.schema != &trk_clock_schema)
        TRK_TRY(assign_defaults(record, err));
    if (record->changed && record->view.schema == &trk_event_schema[TRK_EV_METRIC])
        return check_samples(record, err);
    return TRK_OK;
}
