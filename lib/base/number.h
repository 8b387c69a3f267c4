/* Decimal numbers, without stdio's cost for each call. */
#ifndef TRK_BASE_NUMBER_H
#define TRK_BASE_NUMBER_H

#include <string.h>

#include "lib/base/cursor.h"

/* The room that each trk_put function needs. It returns the end of what it wrote, adds no
 * terminator, and may overwrite the rest of that room. */
#define TRK_NUMBER_MAX 32

extern const uint64_t trk_powers_of_ten[20];

/* The eight digits of a value below 10^8, each 0 to 9, with the first in the lowest byte. */
static inline uint64_t trk_eight_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t high = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = (fours - high * 100) << 16 | high;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

    return (twos - tens * 10) << 8 | tens;
}

/* Writes the last count of such digits, 1 to 8. */
static inline char *trk_put_last_digits(char *at, uint64_t digits, unsigned count)
{
    return trk_store(at, (digits | 0x3030303030303030) >> (64 - 8 * count), count);
}

/* Writes exactly width digits, 1 to 20, of a value below 10^width. */
static inline char *trk_put_padded(char *at, uint64_t value, unsigned width)
{
    const uint64_t e8 = 100000000;

    if (width > 16) {
        at = trk_put_last_digits(at, trk_eight_digits(value / e8 / e8), width - 16);
        value %= e8 * e8;
        width = 16;
    }
    if (width > 8) {
        at = trk_put_last_digits(at, trk_eight_digits(value / e8), width - 8);
        value %= e8;
        width = 8;
    }
    return trk_put_last_digits(at, trk_eight_digits(value), width);
}

static inline unsigned trk_count_digits(uint64_t value)
{
    /* 1233 / 4096 is log10(2), so this is the number of digits or one less. */
    unsigned width = (64 - (unsigned)__builtin_clzll(value | 1)) * 1233 >> 12;

    return width + ((value | 1) >= trk_powers_of_ten[width]);
}

static inline char *trk_put_u64(char *at, uint64_t value)
{
    return trk_put_padded(at, value, trk_count_digits(value));
}

static inline char *trk_put_i64(char *at, int64_t value)
{
    *at = '-';
    return trk_put_u64(at + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* Write the fewest digits that read back as the same number, and of those the nearest, laid out as
 * by printf's "%g": "0.1", "3", "1e+30", "inf", "nan". */
char *trk_put_double(char *at, double value);
char *trk_put_float(char *at, float value);

/* Reads the digits at *text and moves past them. False if there are none or too many. */
bool trk_parse_u64(const char **text, uint64_t *value);

/* Reads a whole string such as "200M", "1.5GiB" or "4096" as bytes; K is 1024. */
bool trk_parse_size(const char *text, uint64_t *bytes);

static inline double trk_bits_to_double(uint64_t bits)
{
    double value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t trk_double_to_bits(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float trk_bits_to_float(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t trk_float_to_bits(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#endif
