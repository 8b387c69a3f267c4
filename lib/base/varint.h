/* Numbers of seven bits a byte, the low ones first; the high bit says that more follow. */
#ifndef TRK_BASE_VARINT_H
#define TRK_BASE_VARINT_H

#include "lib/base/buf.h"
#include "lib/base/cursor.h"

enum { TRK_LONGEST_NUM = 10 };

static inline char *trk_put_num(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

static inline void trk_add_num(trk_buf *buf, uint64_t value)
{
    char *at = trk_buf_room(buf, TRK_LONGEST_NUM);

    if (at)
        trk_buf_commit(buf, trk_put_num(at, value));
}

static inline uint64_t trk_get_num(trk_cursor *c)
{
    uint64_t value = trk_get_u8(c);

    if (TRK_LIKELY(value < 0x80))
        return value;
    value &= 0x7f;
    for (unsigned shift = 7; shift < 64; shift += 7) {
        uint64_t byte = trk_get_u8(c);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    c->failed = true;
    return 0;
}

/* Two numbers, the low 64 bits first. */
static inline void trk_add_wide(trk_buf *out, trk_u128 value)
{
    trk_add_num(out, (uint64_t)value);
    trk_add_num(out, (uint64_t)(value >> 64));
}

static inline trk_u128 trk_get_wide(trk_cursor *c)
{
    uint64_t low = trk_get_num(c);

    return (trk_u128)trk_get_num(c) << 64 | low;
}

/* Maps differences near zero, of either sign, to small numbers. */
static inline uint64_t trk_zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t trk_unzigzag(uint64_t code)
{
    return code >> 1 ^ (0 - (code & 1));
}

#endif
