/* OTF1's numbers are lower-case hexadecimal. These handle eight digits at a time. */
#ifndef TRK_OTF1_HEX_H
#define TRK_OTF1_HEX_H

#include "lib/base/cursor.h"

#define OTF1_BYTES(byte) (0x0101010101010101u * (byte))

/* The characters for eight values of 0 to 15, one a byte. */
static inline uint64_t otf1_hex_characters(uint64_t nibbles)
{
    uint64_t letters = (nibbles + OTF1_BYTES(6)) >> 4 & OTF1_BYTES(1);

    return nibbles + OTF1_BYTES('0') + letters * ('a' - '0' - 10);
}

/* The reverse. Only a digit comes back from the two as itself. */
static inline uint64_t otf1_nibbles(uint64_t text)
{
    return ((text & OTF1_BYTES(15)) + 9 * (text >> 6 & OTF1_BYTES(1))) & OTF1_BYTES(15);
}

/* The number that the first count of them spell, 0 to 8. */
static inline uint64_t otf1_pack(uint64_t nibbles, unsigned count)
{
    nibbles = (nibbles << 4 | nibbles >> 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles << 8 | nibbles >> 16) & 0x0000ffff0000ffff;
    return (uint64_t)(uint32_t)(nibbles << 16 | nibbles >> 32) >> (32 - 4 * count);
}

/* Reads up to eight digits and returns their count. Eight bytes must be readable. */
static TRK_ALWAYS_INLINE unsigned otf1_get_hex8(const char *at, uint64_t *value)
{
    uint64_t text = trk_load((const uint8_t *)at, 8, false), nibbles = otf1_nibbles(text);
    uint64_t others = otf1_hex_characters(nibbles) ^ text;
    unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;

    *value = otf1_pack(nibbles, count);
    return count;
}

/* The same for up to sixteen. */
static TRK_ALWAYS_INLINE unsigned otf1_get_hex16(const char *at, uint64_t *value)
{
    unsigned count = otf1_get_hex8(at, value);
    uint64_t low;

    if (count < 8)
        return count;
    count = otf1_get_hex8(at + 8, &low);
    *value = *value << 4 * count | low;
    return 8 + count;
}

/* Writes the last count digits, 1 to 8, and may scribble on eight bytes. */
static TRK_ALWAYS_INLINE char *otf1_put_digits(char *at, uint64_t value, unsigned count)
{
    uint64_t nibbles = value << (32 - 4 * count) & 0xffffffff;

    nibbles = (nibbles >> 16 | nibbles << 32) & 0x0000ffff0000ffff;
    nibbles = (nibbles >> 8 | nibbles << 16) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles >> 4 | nibbles << 8) & OTF1_BYTES(15);
    return trk_store(at, otf1_hex_characters(nibbles), count);
}

/* Writes a number without leading zeros, and may scribble on sixteen bytes. */
static TRK_ALWAYS_INLINE char *otf1_put_hex(char *at, uint64_t value)
{
    unsigned count = (67 - (unsigned)__builtin_clzll(value | 1)) / 4;

    if (count <= 8)
        return otf1_put_digits(at, value, count);
    return otf1_put_digits(otf1_put_digits(at, value >> 32, count - 8), value, 8);
}

#endif
