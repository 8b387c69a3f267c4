#include "formats/otf2/wire.h"

otf2_form trk_otf2_reference_form(trk_table table)
{
    uint8_t width = table == TRK_LOCATIONS ? 8 : table == TRK_IO_PARADIGMS ? 1 : 4;

    return (otf2_form){ width, width == 1, OTF2_REFERENCE, (uint8_t)table };
}

otf2_form trk_otf2_value_form(uint64_t type)
{
    static const uint8_t widths[] = {
        [TRK_TYPE_NONE] = 8,   [TRK_TYPE_UINT8] = 1, [TRK_TYPE_UINT16] = 2, [TRK_TYPE_UINT32] = 4,
        [TRK_TYPE_UINT64] = 8, [TRK_TYPE_INT8] = 1,  [TRK_TYPE_INT16] = 2,  [TRK_TYPE_INT32] = 4,
        [TRK_TYPE_INT64] = 8,  [TRK_TYPE_FLOAT] = 4, [TRK_TYPE_DOUBLE] = 8,
    };
    /* Types of later versions are read like a uint64, which lets them pass. */
    uint8_t width = type < TRK_COUNT(widths) ? widths[type] : 8;

    if (trk_type_table(type) != TRK_NO_TABLE)
        return trk_otf2_reference_form(trk_type_table(type));
    return (otf2_form){ .width = width,
                        .fixed = width < 4 || trk_type_is_real(type),
                        .meaning = trk_type_is_signed(type) ? OTF2_SIGNED : OTF2_UNSIGNED };
}

otf2_form trk_otf2_field_form(const trk_field *field)
{
    switch (field->type) {
    case TRK_F_U32:
    case TRK_F_FLAGS:
    case TRK_F_RANK:
        return (otf2_form){ .width = 4 };
    case TRK_F_I64:
        return (otf2_form){ .width = 8, .meaning = OTF2_SIGNED };
    case TRK_F_TIME:
        return (otf2_form){ .width = 8, .fixed = true, .meaning = OTF2_TIME };
    case TRK_F_ENUM:
        return (otf2_form){ .width = 1, .fixed = true };
    case TRK_F_REF:
        return trk_otf2_reference_form((trk_table)field->of);
    default:
        return (otf2_form){ .width = 8 };
    }
}

/* A definition compresses its times, and an event does not. */
static otf2_form definition_form(const trk_field *field)
{
    return field->type == TRK_F_TIME ? (otf2_form){ .width = 8 } : trk_otf2_field_form(field);
}

static uint64_t get_word(trk_cursor *c, otf2_form form)
{
    return otf2_widen(form.fixed ? trk_get_uint(c, form.width) : otf2_get_number(c, form.width),
                      form);
}

uint64_t trk_otf2_get_id(trk_cursor *c, trk_table table)
{
    return get_word(c, trk_otf2_reference_form(table));
}

void trk_otf2_get_field(trk_cursor *c, const trk_field *field, uint64_t *word)
{
    if (field->type == TRK_F_VALUE) {
        word[0] = trk_get_u8(c);
        word[1] = get_word(c, trk_otf2_value_form(word[0]));
    } else {
        *word = get_word(c, definition_form(field));
    }
}

uint64_t trk_otf2_id(const trk_defs *defs, trk_table table, uint64_t ref)
{
    if (ref == TRK_NONE)
        return TRK_NO_ID;
    return trk_shown_id(defs, table, ref);
}

char *trk_otf2_put_word(char *at, const trk_defs *defs, otf2_form form, uint64_t word)
{
    if (form.meaning == OTF2_REFERENCE)
        word = trk_otf2_id(defs, (trk_table)form.table, word);
    word &= otf2_all_ones(form.width);
    if (form.fixed)
        return trk_store(at, word, form.width);
    return form.meaning == OTF2_SIGNED ? otf2_put_digits(at, word)
                                       : otf2_put_number(at, word, form.width);
}

char *trk_otf2_put_reference(char *at, const trk_defs *defs, trk_table table, uint64_t ref)
{
    return trk_otf2_put_word(at, defs, trk_otf2_reference_form(table), ref);
}

char *trk_otf2_put_field(char *at, const trk_defs *defs, const trk_schema *schema, trk_walk walk,
                         const uint64_t *words)
{
    trk_table table = trk_walk_table(schema, walk, words);
    otf2_form form = definition_form(walk.field);

    if (walk.field->type == TRK_F_VALUE) {
        *at++ = (char)words[walk.at];
        form = trk_otf2_value_form(words[walk.at]);
    } else if (walk.field->type == TRK_F_MEMBER && table != TRK_NO_TABLE) {
        form = (otf2_form){ .width = 8, .meaning = OTF2_REFERENCE, .table = (uint8_t)table };
    }
    return trk_otf2_put_word(at, defs, form, words[trk_walk_last(walk)]);
}

size_t trk_otf2_begin_record(trk_buf *buf, unsigned type)
{
    size_t start = buf->len;

    trk_buf_add(buf, (const uint8_t[]){ (uint8_t)type, 0 }, 2);
    return start;
}

void trk_otf2_end_record(trk_buf *buf, size_t start)
{
    char *end = buf->failed ? NULL : trk_buf_room(buf, 8);

    if (end)
        trk_buf_commit(buf, otf2_put_length(buf->data + start + 2, end));
}
