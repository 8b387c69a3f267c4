#include "lib/model/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/base/number.h"

/* The bits of a plain "nan". Any other one is written with its bits, as "nan(0x...)". */
#define FLOAT_NAN 0x7fc00000u
#define DOUBLE_NAN 0x7ff8000000000000u

bool trk_substr_number(trk_substr part, uint64_t *value)
{
    const char *at = part.at;

    return trk_parse_u64(&at, value) && at == trk_substr_end(part);
}

trk_substr trk_substr_after_last(trk_substr part, char mark)
{
    for (size_t i = part.len; i > 0; i--)
        if (part.at[i - 1] == mark)
            return (trk_substr){ part.at + i, part.len - i };
    return (trk_substr){ NULL, 0 };
}

unsigned trk_kind_named(const trk_schema *rows, unsigned count, trk_substr name)
{
    unsigned kind = 0;

    while (kind < count && !trk_substr_is(name, rows[kind].name))
        kind++;
    return kind;
}

static uint64_t largest(const trk_field *field)
{
    if (field->type == TRK_F_ENUM)
        return UINT8_MAX;
    return field->type == TRK_F_U64 || field->type == TRK_F_MEMBER ? UINT64_MAX : UINT32_MAX;
}

static void put_flags(trk_buf *out, trk_enum set, uint64_t flags)
{
    const char *separator = "", *name;

    if (flags == 0)
        trk_buf_text(out, "none");
    for (unsigned bit = 0; (name = trk_enum_name(set, bit)); bit++) {
        if (flags >> bit & 1) {
            trk_buf_text(out, separator);
            trk_buf_text(out, name);
            flags ^= (uint64_t)1 << bit;
            separator = ",";
        }
    }
    if (flags)
        trk_buf_printf(out, "%s%" PRIu64, separator, flags);
}

void trk_spell_scalar(trk_buf *out, const trk_field *field, uint64_t word)
{
    const char *name = field->type == TRK_F_ENUM ? trk_enum_name(field->of, word) : NULL;

    if (name)
        trk_buf_text(out, name);
    else if (field->type == TRK_F_FLAGS)
        put_flags(out, field->of, word);
    else if (field->type == TRK_F_I64)
        trk_buf_i64(out, (int64_t)word);
    else if (field->type != TRK_F_ENUM && word == largest(field))
        trk_buf_char(out, '-');
    else
        trk_buf_u64(out, word);
}

static bool read_integer(trk_substr text, bool is_signed, uint64_t most, uint64_t *bits)
{
    bool negative = text.len && text.at[0] == '-';
    size_t sign = negative || (text.len && text.at[0] == '+');

    if (!trk_substr_number((trk_substr){ text.at + sign, text.len - sign }, bits) ||
        (negative && !is_signed) || *bits > most + negative)
        return false;
    *bits = negative ? 0 - *bits : *bits;
    return true;
}

static trk_status parse_integer(trk_substr text, bool is_signed, uint64_t most, uint64_t *bits,
                                trk_error *err)
{
    if (TRK_LIKELY(read_integer(text, is_signed, most, bits)))
        return TRK_OK;
    return trk_fail(err, TRK_E_CORRUPT, "'%.*s' is not a whole number from %" PRId64 " to %" PRIu64,
                    TRK_SUBSTR_ARGS(text), is_signed ? -(int64_t)most - 1 : 0, most);
}

/* The value of an enumeration, or the mask of a flag. */
static trk_status parse_name(const trk_field *field, trk_substr text, uint64_t *word,
                             trk_error *err)
{
    uint32_t value = trk_enum_find(field->of, text.at, text.len);

    if (value != TRK_NONE) {
        *word = field->type == TRK_F_FLAGS ? (uint64_t)1 << value : value;
        return TRK_OK;
    }
    if (read_integer(text, false, largest(field), word))
        return TRK_OK;
    trk_error_set(err, TRK_E_CORRUPT, "'%.*s' is neither a number nor one of",
                  TRK_SUBSTR_ARGS(text));
    for (value = 0; value <= UINT8_MAX; value++)
        if (trk_enum_name(field->of, value))
            trk_error_append(err, " %s", trk_enum_name(field->of, value));
    return TRK_ERROR;
}

static trk_status parse_flags(const trk_field *field, trk_substr text, uint64_t *word,
                              trk_error *err)
{
    *word = 0;
    if (trk_substr_is(text, "none"))
        return TRK_OK;
    for (const char *at = text.at, *end = trk_substr_end(text), *comma; at < end; at = comma + 1) {
        uint64_t mask;
        comma = memchr(at, ',', (size_t)(end - at));
        comma = comma ? comma : end;
        TRK_TRY(parse_name(field, trk_substr_between(at, comma), &mask, err));
        *word |= mask;
    }
    return TRK_OK;
}

trk_status trk_parse_scalar(const trk_field *field, trk_substr text, uint64_t *word, trk_error *err)
{
    if (field->type == TRK_F_ENUM)
        return parse_name(field, text, word, err);
    if (field->type == TRK_F_FLAGS)
        return parse_flags(field, text, word, err);
    if (field->type == TRK_F_I64)
        return parse_integer(text, true, INT64_MAX, word, err);
    *word = largest(field);
    return trk_substr_is(text, "-") ? TRK_OK : parse_integer(text, false, *word, word, err);
}

static void put_real(trk_buf *out, bool single, uint64_t bits)
{
    char *at = trk_buf_room(out, TRK_NUMBER_MAX);
    double wide = trk_bits_to_double(bits);
    float narrow = trk_bits_to_float((uint32_t)bits);

    if (bits == (single ? FLOAT_NAN : DOUBLE_NAN))
        trk_buf_text(out, "nan");
    else if (single ? isnan(narrow) : isnan(wide))
        trk_buf_printf(out, "nan(0x%" PRIx64 ")", bits);
    else if (at)
        trk_buf_commit(out, single ? trk_put_float(at, narrow) : trk_put_double(at, wide));
}

static bool read_real(trk_substr text, bool single, uint64_t *bits)
{
    char *end;

    /* strtod would skip white space, into the next field. */
    if (text.len == 0 || (unsigned char)text.at[0] <= ' ')
        return false;
    if (text.len > 7 && strncasecmp(text.at, "nan(0x", 6) == 0) {
        *bits = strtoull(text.at + 4, &end, 16);
        return *end++ == ')' && end == trk_substr_end(text) && (!single || *bits <= UINT32_MAX);
    }
    *bits = single ? trk_float_to_bits(strtof(text.at, &end))
                   : trk_double_to_bits(strtod(text.at, &end));
    return end == trk_substr_end(text);
}

void trk_spell_number(trk_buf *out, uint64_t type, uint64_t bits)
{
    if (trk_type_is_real(type))
        put_real(out, type == TRK_TYPE_FLOAT, bits);
    else if (trk_type_is_signed(type))
        trk_buf_i64(out, (int64_t)bits);
    else
        trk_buf_u64(out, bits);
}

const char *trk_comma_hint(trk_substr text)
{
    if (memchr(text.at, ';', text.len))
        return "; separate columns by tabs or spaces";
    if (memchr(text.at, ',', text.len))
        return "; a comma may mark decimals, thousands or columns, so write a point for decimals "
               "and a tab between columns";
    return "";
}

trk_status trk_parse_number(uint64_t type, trk_substr text, uint64_t *bits, trk_error *err)
{
    static const uint64_t most[] = {
        UINT64_MAX, UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX,
        INT8_MAX,   INT16_MAX, INT32_MAX,  INT64_MAX,
    };

    if (type != TRK_TYPE_FLOAT && type != TRK_TYPE_DOUBLE)
        return parse_integer(text, trk_type_is_signed(type),
                             most[type < TRK_COUNT(most) ? type : 0], bits, err);
    if (read_real(text, type == TRK_TYPE_FLOAT, bits))
        return TRK_OK;
    return trk_fail(err, TRK_E_CORRUPT, "'%.*s' is not a number%s", TRK_SUBSTR_ARGS(text),
                    trk_comma_hint(text));
}

uint32_t trk_guess_type(trk_substr text)
{
    uint64_t bits;

    if (read_integer(text, false, UINT64_MAX, &bits))
        return TRK_TYPE_UINT64;
    if (read_integer(text, true, INT64_MAX, &bits))
        return TRK_TYPE_INT64;
    /* An address such as 0x7ffd is no hexadecimal fraction. */
    bool hexadecimal = text.len > 1 && (text.at[1] == 'x' || text.at[1] == 'X');
    return !hexadecimal && read_real(text, false, &bits) ? TRK_TYPE_DOUBLE : TRK_TYPE_STRING;
}

uint32_t trk_split_type(trk_substr *key)
{
    trk_substr name = trk_substr_after_last(*key, ':');

    if (!name.at)
        return TRK_NONE;

    uint64_t type = trk_enum_find(TRK_ENUM_TYPE, name.at, name.len);
    if (type == TRK_NONE && name.len > 4 && strncasecmp(name.at, "type", 4) == 0)
        if (!trk_substr_number((trk_substr){ name.at + 4, name.len - 4 }, &type) ||
            type > UINT8_MAX)
            return TRK_NONE;
    if (type != TRK_NONE)
        key->len -= name.len + 1;
    return (uint32_t)type;
}
