/* The bytes of one field. Its encoding follows from its type in the schema. */
#ifndef TRK_OTF2_WIRE_H
#define TRK_OTF2_WIRE_H

#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/model/link.h"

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
    unsigned size = value ? (71 - (unsigned)__builtin_clzll(value)) / 8 : 0;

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

/* The id of a definition of this table, or TRK_NO_ID. */
static inline uint64_t otf2_get_id(trk_cursor *c, trk_table table)
{
    unsigned width = table == TRK_LOCATIONS ? 8 : table == TRK_IO_PARADIGMS ? 1 : 4;
    uint64_t id = width == 1 ? trk_get_u8(c) : otf2_get_number(c, width);

    return id == otf2_all_ones(width) ? TRK_NO_ID : id;
}

/* The bits of a typed value. A reference is an id, as from otf2_get_id. */
uint64_t trk_otf2_get_value(trk_cursor *c, uint64_t type);

/* Reads any field but a text into its one or two words. A reference stays an id. */
static TRK_ALWAYS_INLINE void otf2_get_field(trk_cursor *c, const trk_field *field, uint64_t *word)
{
    switch (field->type) {
    case TRK_F_U32:
    case TRK_F_FLAGS:
    case TRK_F_RANK:
        *word = otf2_get_number(c, 4);
        break;
    case TRK_F_ENUM:
        *word = trk_get_u8(c);
        break;
    case TRK_F_REF:
        *word = otf2_get_id(c, (trk_table)field->of);
        break;
    case TRK_F_VALUE:
        word[0] = trk_get_u8(c);
        word[1] = trk_otf2_get_value(c, word[0]);
        break;
    case TRK_F_SAMPLE:
        word[0] = trk_get_u8(c);
        word[1] = otf2_get_number(c, 8);
        break;
    default:
        *word = otf2_get_number(c, 8);
    }
}

/* The most that otf2_put functions write or scribble on for each word of a record. */
enum { OTF2_BYTES_PER_WORD = 10 };

/* The id that the output gives a reference, or TRK_NO_ID. */
uint64_t trk_otf2_id(const trk_defs *defs, trk_table table, uint64_t ref);

char *trk_otf2_put_reference(char *at, const trk_defs *defs, trk_table table, uint64_t ref);
char *trk_otf2_put_value(char *at, const trk_defs *defs, uint64_t type, uint64_t bits);

/* Writes any field of a record but a text. */
char *trk_otf2_put_field(char *at, const trk_defs *defs, const trk_schema *schema, trk_walk walk,
                         const uint64_t *words);

/* A record with a length: the first call returns its start in buf, for the second one, which
 * follows the fields. */
size_t trk_otf2_begin_record(trk_buf *buf, unsigned type);
void trk_otf2_end_record(trk_buf *buf, size_t start);

#endif
