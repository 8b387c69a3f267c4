/* How people spell the values of fields, and what an omitted one means. */
#ifndef TRK_MODEL_SPELLING_H
#define TRK_MODEL_SPELLING_H

#include "lib/base/buf.h"
#include "lib/base/error.h"
#include "lib/model/schema.h"

/* A part of a line. What follows it in memory never continues a number. */
typedef struct {
    const char *at;
    size_t len;
} trk_substr;

/* The arguments of "%.*s" in a message. */
#define TRK_SUBSTR_ARGS(part) (int)TRK_MIN((part).len, 100), (part).at

static inline trk_substr trk_substr_of(const char *text)
{
    return (trk_substr){ text, strlen(text) };
}

static inline trk_substr trk_substr_between(const char *start, const char *end)
{
    return (trk_substr){ start, (size_t)(end - start) };
}

static inline const char *trk_substr_end(trk_substr part)
{
    return part.at + part.len;
}

/* Whether a substring is this lower-case word, in any letter case. */
static inline bool trk_substr_is(trk_substr part, const char *word)
{
    for (size_t i = 0; i < part.len; i++) {
        char c = part.at[i];
        if (!word[i] || (c != word[i] && !(c >= 'A' && c <= 'Z' && c - 'A' + 'a' == word[i])))
            return false;
    }
    return !word[part.len];
}

/* Whether a substring is a decimal number of 64 bits and nothing else. */
bool trk_substr_number(trk_substr part, uint64_t *value);

/* What follows the last mark in a substring. Its `at` is NULL if there is no mark. */
trk_substr trk_substr_after_last(trk_substr part, char mark);

/* The first of these rows of a schema that has this name, or `count`. */
unsigned trk_kind_named(const trk_schema *rows, unsigned count, trk_substr name);

/* For any field that is no reference, text, time or typed value. */
void trk_spell_scalar(trk_buf *out, const trk_field *field, uint64_t word);
trk_status trk_parse_scalar(const trk_field *field, trk_substr text, uint64_t *word,
                            trk_error *err);

/* For a typed value that is no reference. One of an unknown type is its bits, in decimal. */
void trk_spell_number(trk_buf *out, uint64_t type, uint64_t bits);
trk_status trk_parse_number(uint64_t type, trk_substr text, uint64_t *bits, trk_error *err);

/* The first of uint64, int64, double and string that can hold a value. */
uint32_t trk_guess_type(trk_substr text);

/* The type by which a metric's sample is spelled: all 64 bits count, whatever it claims to be. */
static inline uint64_t trk_sample_type(uint64_t type)
{
    if (trk_type_is_signed(type))
        return TRK_TYPE_INT64;
    return type == TRK_TYPE_DOUBLE ? TRK_TYPE_DOUBLE : TRK_TYPE_UINT64;
}

/* Takes ":TYPE" off the end of a key and returns the type, or TRK_NONE if there is none. */
uint32_t trk_split_type(trk_substr *key);

/* The end of a message about a number that does not parse, or "". */
const char *trk_comma_hint(trk_substr text);

/* The text that an omitted field stands for, given the record's name as it is spelled. Its `at`
 * is NULL for a field that has to be there. */
trk_substr trk_field_default(const trk_schema *schema, const trk_field *field, trk_substr name);

#endif
