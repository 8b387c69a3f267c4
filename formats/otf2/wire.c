#include "formats/otf2/wire.h"

#include "lib/model/placeholder.h"

typedef struct {
    uint8_t width;
    bool fixed, is_signed;
} number_form;

static number_form form_of(uint64_t type)
{
    static const number_form forms[] = {
        [TRK_TYPE_NONE] = { 8, false, false },   [TRK_TYPE_UINT8] = { 1, true, false },
        [TRK_TYPE_UINT16] = { 2, true, false },  [TRK_TYPE_UINT32] = { 4, false, false },
        [TRK_TYPE_UINT64] = { 8, false, false }, [TRK_TYPE_INT8] = { 1, true, true },
        [TRK_TYPE_INT16] = { 2, true, true },    [TRK_TYPE_INT32] = { 4, false, true },
        [TRK_TYPE_INT64] = { 8, false, true },   [TRK_TYPE_FLOAT] = { 4, true, false },
        [TRK_TYPE_DOUBLE] = { 8, true, false },
    };

    /* Types of later versions are read like this one, which lets them pass. */
    return forms[type < TRK_COUNT(forms) ? type : TRK_TYPE_UINT64];
}

uint64_t trk_otf2_get_value(trk_cursor *c, uint64_t type)
{
    trk_table table = trk_type_table(type);

    if (table != TRK_NO_TABLE)
        return otf2_get_id(c, table);

    number_form form = form_of(type);
    uint64_t bits = form.fixed ? trk_get_uint(c, form.width) : otf2_get_number(c, form.width);
    bool negative = form.is_signed && bits >> (8 * form.width - 1);
    return negative ? bits | ~otf2_all_ones(form.width) : bits;
}

uint64_t trk_otf2_id(const trk_defs *defs, trk_table table, uint64_t ref)
{
    if (ref == TRK_NONE)
        return TRK_NO_ID;
    return table == TRK_LOCATIONS ? trk_defs_get(defs, table, ref)->id
                                  : trk_dense_ref(defs, table, ref);
}

char *trk_otf2_put_reference(char *at, const trk_defs *defs, trk_table table, uint64_t ref)
{
    uint64_t id = trk_otf2_id(defs, table, ref);

    return table == TRK_IO_PARADIGMS ? trk_store(at, id, 1) : otf2_put_number(at, id, 8);
}

char *trk_otf2_put_value(char *at, const trk_defs *defs, uint64_t type, uint64_t bits)
{
    trk_table table = trk_type_table(type);
    number_form form = form_of(type);

    *at++ = (char)type;
    if (table != TRK_NO_TABLE)
        return trk_otf2_put_reference(at, defs, table, bits);
    bits &= otf2_all_ones(form.width);
    if (form.fixed)
        return trk_store(at, bits, form.width);
    return form.is_signed ? otf2_put_digits(at, bits) : otf2_put_number(at, bits, form.width);
}

char *trk_otf2_put_field(char *at, const trk_defs *defs, const trk_schema *schema, trk_walk walk,
                         const uint64_t *words)
{
    const uint64_t *word = words + walk.at;
    trk_table table;

    switch (walk.field->type) {
    case TRK_F_U32:
    case TRK_F_FLAGS:
    case TRK_F_RANK:
        return otf2_put_number(at, (uint32_t)*word, 4);
    case TRK_F_I64:
        return otf2_put_digits(at, *word);
    case TRK_F_ENUM:
        return trk_store(at, *word, 1);
    case TRK_F_REF:
        return trk_otf2_put_reference(at, defs, (trk_table)walk.field->of, *word);
    case TRK_F_MEMBER:
        table = trk_walk_table(schema, walk, words);
        return otf2_put_number(at, table == TRK_NO_TABLE ? *word : trk_otf2_id(defs, table, *word),
                               8);
    case TRK_F_VALUE:
        return trk_otf2_put_value(at, defs, word[0], word[1]);
    case TRK_F_SAMPLE:
        return otf2_put_number(trk_store(at, word[0], 1), word[1], 8);
    default:
        return otf2_put_number(at, *word, 8);
    }
}

size_t trk_otf2_begin_record(trk_buf *buf, unsigned type)
{
    size_t start = buf->len;

    trk_buf_add(buf, (const uint8_t[]){ (uint8_t)type, 0 }, 2);
    return start;
}

void trk_otf2_end_record(trk_buf *buf, size_t start)
{
    if (buf->failed)
        return;

    size_t length = buf->len - start - 2;
    if (length >= OTF2_ALL_ONES && trk_buf_room(buf, 8)) {
        char *body = buf->data + start + 2;
        memmove(body + 8, body, length);
        trk_store(body, length, 8);
        buf->len += 8;
    }
    buf->data[start + 1] = (char)TRK_MIN(length, OTF2_ALL_ONES);
}
