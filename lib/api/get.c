/* Reading the fields of a record. */
#include <inttypes.h>
#include <math.h>

#include "lib/api/field.h"
#include "lib/base/locale.h"
#include "lib/model/placeholder.h"
#include "lib/model/plain.h"
#include "lib/model/spelling.h"

/* Whether the value is defined. A mistake sticks. */
static bool fetch(const trk_record *record, const char *field, trk_field_value *value)
{
    trk_error err;

    *value = (trk_field_value){ 0 };
    if (!record)
        return false;
    if (trk_find_value(record, field, value, &err) == TRK_OK)
        return trk_value_is_defined(*value);
    trk_record_blame(record, field, err.code, err.message);
    return false;
}

/* The same without a mistake. The value is zeroed where there is no such field. */
static trk_field_value peek(const trk_record *record, const char *field)
{
    trk_field_value value;

    return record && trk_find_value(record, field, &value, NULL) == TRK_OK ? value
                                                                           : (trk_field_value){ 0 };
}

bool trk_record_has(const trk_record *record, const char *field)
{
    return trk_value_is_defined(peek(record, field));
}

static bool misread(const trk_record *record, const char *field, const char *cause)
{
    trk_record_blame(record, field, TRK_E_USAGE, cause);
    return false;
}

/* Stores a defined number or id as a typed value. */
static bool fetch_number(const trk_record *record, const char *field, uint64_t typed[2])
{
    trk_field_value value;

    if (!fetch(record, field, &value))
        return false;
    if (value.table == TRK_STRINGS || value.field->type == TRK_F_TEXT)
        return misread(record, field, "this is a string; read it with trk_record_text");

    bool refers = value.table != TRK_NO_TABLE;
    typed[0] = refers ? TRK_TYPE_UINT64 : trk_value_encoding(value);
    typed[1] = refers ? trk_shown_id(record->catalog->defs, value.table, value.bits) : value.bits;
    return true;
}

static bool fetch_integer(const trk_record *record, const char *field, bool wants_sign,
                          uint64_t *bits)
{
    uint64_t typed[2];

    if (!fetch_number(record, field, typed))
        return false;
    *bits = typed[1];
    if (trk_type_is_real(typed[0]))
        return misread(record, field, "this is a real number; read it with trk_record_real");
    if (*bits <= INT64_MAX || wants_sign == trk_type_is_signed(typed[0]))
        return true;
    return misread(record, field,
                   wants_sign ? "the value is too large; read it with trk_record_uint"
                              : "the value is negative; read it with trk_record_int");
}

uint64_t trk_record_uint(const trk_record *record, const char *field)
{
    uint64_t bits;

    return fetch_integer(record, field, false, &bits) ? bits : TRK_UNDEFINED;
}

int64_t trk_record_int(const trk_record *record, const char *field)
{
    uint64_t bits;

    return fetch_integer(record, field, true, &bits) ? (int64_t)bits : INT64_MIN;
}

double trk_record_real(const trk_record *record, const char *field)
{
    uint64_t typed[2];

    return fetch_number(record, field, typed) ? trk_plain_double(typed) : (double)NAN;
}

/* Frees a buffer, and returns a copy of its text that lasts as long as the record's view. */
static const char *hand_out(const trk_record *record, trk_buf *text)
{
    /* A record is const to say that its fields are. */
    trk_arena *texts = &((trk_record *)record)->texts;
    const char *string = trk_buf_string(text);
    const char *copy = text->failed ? NULL : trk_arena_string(texts, string);

    if (!copy)
        trk_error_keep(&record->catalog->mistake, &trk_no_memory);
    trk_buf_free(text);
    return copy ? copy : "";
}

/* "#ID" lasts as long as the name that it stands for would. */
static const char *name_of_reference(trk_catalog *c, trk_table table, uint64_t ref)
{
    trk_name_room room;
    const char *name = trk_plain_name(c->defs, table, ref, &room);

    if (name != room.text)
        return name;

    uint32_t kept = trk_intern_add(&c->numbered, name, strlen(name));
    if (kept == TRK_NONE)
        trk_error_keep(&c->mistake, &trk_no_memory);
    return kept == TRK_NONE ? "" : c->numbered.keys.items[kept].bytes;
}

/* The text of a value that has one without being spelled, or NULL. */
static const char *name_of(trk_catalog *c, trk_field_value value)
{
    if (value.table != TRK_NO_TABLE)
        return name_of_reference(c, value.table, value.bits);
    if (value.field->type == TRK_F_TEXT)
        return trk_defs_text(c->defs, value.bits);
    return value.field->type == TRK_F_ENUM ? trk_enum_name(value.field->of, value.bits) : NULL;
}

const char *trk_record_text(const trk_record *record, const char *field)
{
    trk_field_value value;

    if (!fetch(record, field, &value))
        return "";

    const char *name = name_of(record->catalog, value);
    if (name)
        return name;

    locale_t before = trk_enter_c_locale();
    trk_buf text = { 0 };
    if (value.field->type == TRK_F_FLAGS)
        trk_spell_scalar(&text, value.field, value.bits);
    else
        trk_spell_number(&text, trk_value_encoding(value), value.bits);
    trk_leave_locale(before);
    return hand_out(record, &text);
}

const char *trk_record_type(const trk_record *record, const char *field)
{
    trk_field_value value = peek(record, field);
    trk_buf text = { 0 };

    if (!value.field)
        return "";
    if (value.field->type == TRK_F_ENUM || value.field->type == TRK_F_FLAGS)
        return value.field->type == TRK_F_ENUM ? "enum" : "flags";
    if (value.table != TRK_NO_TABLE && value.field->type != TRK_F_VALUE)
        return trk_table_names[value.table];
    if (trk_enum_name(TRK_ENUM_TYPE, value.type))
        return trk_enum_name(TRK_ENUM_TYPE, value.type);
    trk_buf_printf(&text, "type%" PRIu64, value.type);
    return hand_out(record, &text);
}

/* By its name, if that leads back to it. */
static const char *attribute_key(const trk_record *record, uint64_t attribute)
{
    trk_catalog *c = record->catalog;
    const char *name = trk_defs_name(c->defs, TRK_ATTRIBUTES, attribute);
    trk_buf key = { 0 };
    trk_error err = { 0 };
    uint64_t found;

    if (name && *name && trk_catalog_by_name(c, TRK_ATTRIBUTES, name, &found, &err) == TRK_OK)
        trk_buf_printf(&key, "@%s", name);
    else
        trk_buf_printf(&key, "@#%" PRIu64, trk_shown_id(c->defs, TRK_ATTRIBUTES, attribute));
    key.failed |= err.code == TRK_E_MEMORY;
    return hand_out(record, &key);
}

const char *trk_record_field(const trk_record *record, size_t index)
{
    if (!record || record->home >= TRK_IN_WRITER)
        return NULL;

    const trk_schema *schema = record->view.schema;
    trk_payload payload = record->view.payload;
    const trk_field *field = schema->fields;
    size_t group = 0, stride = trk_schema_repeat_words(schema);

    if (trk_schema_has_id(schema) && index-- == 0)
        return "id";
    for (; field->name && !(field->flags & TRK_REPEATS); field++)
        if (!(field->flags & TRK_DERIVED) && index-- == 0)
            return field->name;
    while (field[group].name)
        group++;

    size_t repeated =
        group ? (payload.field_words - trk_schema_fixed_words(schema)) / stride * group : 0;
    if (group && index < repeated) {
        trk_buf key = { 0 };
        trk_buf_printf(&key, "%s[%zu]", field[index % group].name, index / group);
        return hand_out(record, &key);
    }
    index -= repeated;
    return index < payload.attribute_count
               ? attribute_key(record, payload.attributes[index * TRK_ATTR_WORDS + TRK_ATTR_REF])
               : NULL;
}
