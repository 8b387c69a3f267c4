/* Writing Thrift's compact protocol, in which Parquet has its page headers and its footer.
 *
 * Each function takes the number of a field, which has to be 1 to 15 above the last one of its
 * struct, or TRK_THRIFT_ITEM for an item of a list and for the outermost struct. */
#ifndef TRK_PARQUET_THRIFT_H
#define TRK_PARQUET_THRIFT_H

#include "lib/base/varint.h"

enum { TRK_THRIFT_ITEM = 0 };

enum {
    TRK_THRIFT_I32 = 5,
    TRK_THRIFT_I64 = 6,
    TRK_THRIFT_BYTES = 8,
    TRK_THRIFT_LIST = 9,
    TRK_THRIFT_STRUCT = 12
};

/* Set `out` only. */
typedef struct {
    trk_buf *out;
    uint64_t last; /* a byte for each open struct, the innermost lowest: its latest field */
} trk_thrift;

static inline void trk_thrift_field(trk_thrift *t, unsigned field, unsigned type)
{
    if (field == TRK_THRIFT_ITEM)
        return;
    trk_buf_char(t->out, (char)((field - (uint8_t)t->last) << 4 | type));
    t->last = (t->last >> 8 << 8) | field;
}

static inline void trk_thrift_i32(trk_thrift *t, unsigned field, uint64_t value)
{
    trk_thrift_field(t, field, TRK_THRIFT_I32);
    trk_add_num(t->out, trk_zigzag(value));
}

static inline void trk_thrift_i64(trk_thrift *t, unsigned field, uint64_t value)
{
    trk_thrift_field(t, field, TRK_THRIFT_I64);
    trk_add_num(t->out, trk_zigzag(value));
}

static inline void trk_thrift_bytes(trk_thrift *t, unsigned field, const void *bytes, size_t len)
{
    trk_thrift_field(t, field, TRK_THRIFT_BYTES);
    trk_add_num(t->out, len);
    trk_buf_add(t->out, bytes, len);
}

static inline void trk_thrift_text(trk_thrift *t, unsigned field, const char *text)
{
    trk_thrift_bytes(t, field, text, strlen(text));
}

/* The items follow. */
static inline void trk_thrift_list(trk_thrift *t, unsigned field, unsigned type, size_t count)
{
    trk_thrift_field(t, field, TRK_THRIFT_LIST);
    trk_buf_char(t->out, (char)(TRK_MIN(count, 15) << 4 | type));
    if (count >= 15)
        trk_add_num(t->out, count);
}

static inline void trk_thrift_open(trk_thrift *t, unsigned field)
{
    trk_thrift_field(t, field, TRK_THRIFT_STRUCT);
    t->last <<= 8;
}

static inline void trk_thrift_close(trk_thrift *t)
{
    trk_buf_char(t->out, 0);
    t->last >>= 8;
}

#endif
