#include "lib/api/argument.h"

#include "lib/base/number.h"
#include "lib/model/spelling.h"

static bool is_undefined(trk_argument given)
{
    return given.type == TRK_TYPE_STRING
               ? !given.text
               : given.type == TRK_TYPE_UINT64 && given.bits == UINT64_MAX;
}

/* Numbers go through their text, so that one parser knows the range of each type. */
static trk_substr as_text(trk_argument given, char room[TRK_NUMBER_MAX + 1])
{
    char *end = room;

    if (given.type == TRK_TYPE_STRING)
        return trk_substr_of(given.text ? given.text : "-");
    if (given.type == TRK_TYPE_DOUBLE)
        end = trk_put_double(room, trk_bits_to_double(given.bits));
    else if (given.type == TRK_TYPE_INT64)
        end = trk_put_i64(room, (int64_t)given.bits);
    else
        end = trk_put_u64(room, given.bits);
    *end = '\0';
    return trk_substr_between(room, end);
}

static trk_status to_number(uint64_t type, trk_argument given, uint64_t *bits, trk_error *err)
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

static trk_status to_text(trk_defs *defs, trk_argument given, uint64_t *index, trk_error *err)
{
    if (given.type != TRK_TYPE_STRING)
        return fail_string(err);
    *index = trk_defs_add_text(defs, given.text ? given.text : "");
    return *index == TRK_NONE ? trk_fail_memory(err) : TRK_OK;
}

static trk_status to_reference(trk_catalog *c, trk_table table, trk_argument given, uint64_t *ref,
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

trk_status trk_argument_bits(trk_catalog *c, trk_field_value target, trk_argument given,
                             uint64_t *bits, trk_error *err)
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
