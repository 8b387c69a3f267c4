/* Bounded reading of binary records in either byte order. Running past the end sticks, so a
 * decoder reads a whole record and tests `failed` once, before it uses any value. */
#ifndef TRK_BASE_CURSOR_H
#define TRK_BASE_CURSOR_H

#include <string.h>

#include "lib/base/common.h"

#define TRK_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* Eight readable bytes must follow data[len], as they do in a trk_source. */
typedef struct {
    const uint8_t *data;
    size_t pos, len;
    bool big_endian, failed;
} trk_cursor;

/* Loads eight bytes and gives the number in the first size of them, 0 to 8. */
static inline uint64_t trk_load(const uint8_t *at, unsigned size, bool big_endian)
{
    static const uint64_t masks[] = {
        0,          0xff,         0xffff,         0xffffff,
        0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
        UINT64_MAX,
    };
    uint64_t word;

    memcpy(&word, at, 8);
    if (big_endian != TRK_HOST_BIG_ENDIAN)
        word = __builtin_bswap64(word);
    return (big_endian ? word >> ((64 - 8 * size) & 63) : word) & masks[size];
}

/* Stores eight bytes, little-endian, and returns the end of the first size of them. */
static inline char *trk_store(char *at, uint64_t value, unsigned size)
{
    if (TRK_HOST_BIG_ENDIAN)
        value = __builtin_bswap64(value);
    memcpy(at, &value, 8);
    return at + size;
}

static inline size_t trk_cursor_left(const trk_cursor *c)
{
    return c->len - c->pos;
}

/* An unsigned number of size bytes, 0 to 8. */
static inline uint64_t trk_get_uint(trk_cursor *c, unsigned size)
{
    if (TRK_UNLIKELY(size > trk_cursor_left(c))) {
        c->failed = true;
        return 0;
    }
    c->pos += size;
    return trk_load(c->data + c->pos - size, size, c->big_endian);
}

static inline uint8_t trk_get_u8(trk_cursor *c)
{
    if (TRK_UNLIKELY(c->pos >= c->len)) {
        c->failed = true;
        return 0;
    }
    return c->data[c->pos++];
}

/* A string with its terminator, in place. */
static inline const char *trk_get_string(trk_cursor *c)
{
    const uint8_t *start = c->data + c->pos, *end = memchr(start, 0, trk_cursor_left(c));

    if (!end) {
        c->failed = true;
        return "";
    }
    c->pos += (size_t)(end - start) + 1;
    return (const char *)start;
}

#endif
