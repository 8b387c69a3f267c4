/* The bytes of one field. Its encoding follows from its type in the schema. */
#ifndef TRK_OTF2_WIRE_H
#define TRK_OTF2_WIRE_H

#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/model/link.h"
#include "lib/model/placeholder.h"

/* The size byte of a compressed integer with all bits set, and the mark of a long length. */
enum { OTF2_ALL_ONES = 0xff };

static inline uint64_t otf2_all_ones(unsigned width)
{
    return UINT64_MAX >> (64 - 8 * width);
}

/* A compressed integer of a field that is 4 or 8 bytes wide. */
static inline uint64_t otf2_get_number(trk_cursor *c, unsigned width)
{
    unsigned size = trk_get_u8(c);

    if (TRK_LIKELY(size <= width))
        return trk_get_uint(c, size);
    c->failed |= size != OTF2_ALL_ONES;
    return otf2_all_ones(width);
}

/* Writes up to 9 bytes, without the short form for all ones, which signed fields do not use. */
static inline char *otf2_put_digits(char *at, uint64_t value)
{
    unsigned size = (63 ^ (unsigned)__builtin_clzll(value | 1)) / 8 + (value != 0);

    *at = (char)size;
    return trk_store(at + 1, value, size);
}

static inline char *otf2_put_number(char *at, uint64_t value, unsigned width)
{
    if (value != otf2_all_ones(width))
        return otf2_put_digits(at, value);
    *at = (char)OTF2_ALL_ONES;
    return at + 1;
}

typedef enum { OTF2_UNSIGNED, OTF2_REFERENCE, OTF2_SIGNED, OTF2_TIME } otf2_meaning;

/* How one word of the model is stored. */
typedef struct {
    uint8_t width; /* in bytes */
    bool fixed;    /* or else compressed */
    uint8_t meaning;
    uint8_t table; /* of a reference */
} otf2_form;

otf2_form trk_otf2_reference_form(trk_table table);
otf2_form trk_otf2_value_form(uint64_t type);

/* For a field of one word, and for the bits of a sample. */
otf2_form trk_otf2_field_form(const trk_field *field);

/* The word for the bits that were read. A reference is an id, or TRK_NO_ID. */
static inline uint64_t otf2_widen(uint64_t bits, otf2_form form)
{
    uint64_t ones = otf2_all_ones(form.width);

    if (form.meaning == OTF2_REFERENCE)
        return bits == ones ? TRK_NO_ID : bits;
    return form.meaning == OTF2_SIGNED && bits > ones / 2 ? bits | ~ones : bits;
}

/* The id of a definition of this table, or TRK_NO_ID. */
uint64_t trk_otf2_get_id(trk_cursor *c, trk_table table);

/* Reads any field of a definition but a text into its one or two words. A reference stays an id. */
void trk_otf2_get_field(trk_cursor *c, const trk_field *field, uint64_t *word);

/* The most that otf2_put functions write or scribble on for each word of a record. */
enum { OTF2_BYTES_PER_WORD = 10 };

/* The id that the output gives a reference, or TRK_NO_ID. */
uint64_t trk_otf2_id(const trk_defs *defs, trk_table table, uint64_t ref);

char *trk_otf2_put_word(char *at, const trk_defs *defs, otf2_form form, uint64_t word);

/* The same, with most words in line. A small reference is its id, except for a location. */
static TRK_ALWAYS_INLINE char *otf2_put_word(char *at, const trk_defs *defs, const otf2_form *form,
                                             uint64_t word)
{
    return TRK_LIKELY(word < TRK_LATE_FIRST && !form->fixed && form->table != TRK_LOCATIONS)
               ? otf2_put_digits(at, word)
               : trk_otf2_put_word(at, defs, *form, word);
}

char *trk_otf2_put_reference(char *at, const trk_defs *defs, trk_table table, uint64_t ref);

/* Writes any field of a definition but a text. */
char *trk_otf2_put_field(char *at, const trk_defs *defs, const trk_schema *schema, trk_walk walk,
                         const uint64_t *words);

/* Fills in the byte before a record's body, which is its length, and returns the record's end. A
 * long body moves up by 8 bytes. */
static inline char *otf2_put_length(char *body, char *end)
{
    size_t length = (size_t)(end - body);

    body[-1] = (char)TRK_MIN(length, OTF2_ALL_ONES);
    if (TRK_LIKELY(length < OTF2_ALL_ONES))
        return end;
    memmove(body + 8, body, length);
    return trk_store(body, length, 8) + length;
}

/* A record with a length: the first call returns its start in buf, for the second one, which
 * follows the fields. */
size_t trk_otf2_begin_record(trk_buf *buf, unsigned type);
void trk_otf2_end_record(trk_buf *buf, size_t start);

#endif
