/* The shortest decimal form of a double or a float, by Raffaello Giulietti's Schubfach method.
 *
 * The reals that round to a number form an interval. Scaled by the right power of ten, it is
 * between 1 and 10 long. So it holds at most one multiple of ten, which is then the shortest form,
 * and otherwise one of the two integers beside the number. */
#include <float.h>
#include <math.h>
#include <pthread.h>

#include "lib/base/number.h"

enum { LEAST_POWER = -292, GREATEST_POWER = 324 };

/* The leading 128 bits of each power of ten, rounded up. */
static trk_u128 powers[GREATEST_POWER - LEAST_POWER + 1];
static pthread_once_t powers_once = PTHREAD_ONCE_INIT;

/* An integer that is long enough for either end of the table, lowest word first. */
enum { WORDS = 21 };

static trk_u128 leading_bits(const uint64_t *words, bool inexact)
{
    size_t top = WORDS - 1;

    while (!words[top])
        top--;

    int shift = __builtin_clzll(words[top]);
    trk_u128 rest = (trk_u128)words[top - 2] << shift;
    for (size_t i = 0; i + 2 < top; i++)
        inexact |= words[i] != 0;
    return (((trk_u128)words[top] << 64 | words[top - 1]) << shift | rest >> 64) +
           (inexact || (uint64_t)rest);
}

static void compute_powers(void)
{
    uint64_t rising[WORDS] = { [2] = 1 }, falling[WORDS] = { [WORDS - 1] = 1 };

    for (int power = 0; power <= GREATEST_POWER; power++) {
        trk_u128 carry = 0;
        powers[power - LEAST_POWER] = leading_bits(rising, false);
        for (size_t i = 0; i < WORDS; i++, carry >>= 64)
            rising[i] = (uint64_t)(carry += (trk_u128)rising[i] * 10);
    }
    for (int power = -1; power >= LEAST_POWER; power--) {
        trk_u128 rest = 0;
        for (size_t i = WORDS; i-- > 0; rest %= 10) {
            rest = rest << 64 | falling[i];
            falling[i] = (uint64_t)(rest / 10);
        }
        powers[power - LEAST_POWER] = leading_bits(falling, true);
    }
}

/* The integer part of power * factor / 2^128, made odd if there is a fraction. That keeps its order
 * among even numbers. A fraction in the last bit comes only from rounding the power. */
static uint64_t scale(trk_u128 power, uint64_t factor)
{
    trk_u128 product = (power >> 64) * factor + ((trk_u128)(uint64_t)power * factor >> 64);

    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

typedef struct {
    uint64_t digits;
    int exponent;
} decimal;

/* For significand * 2^exponent. Below a power of two the neighbour is twice as near. */
static decimal shortest(uint64_t significand, int exponent, bool nearer_below)
{
    /* In fixed point, these are log10(2), log10(4/3) and log2(10). */
    int tens = (exponent * 1262611 - (nearer_below ? 524031 : 0)) >> 22;
    int shift = exponent + (-tens * 1741647 >> 19) + 1;
    trk_u128 power = powers[-tens - LEAST_POWER];

    /* All in quarters. A tie rounds to an even significand, so only that has its bounds. */
    uint64_t quarters = 4 * significand, odd = significand & 1;
    uint64_t low = scale(power, (quarters - 2 + nearer_below) << shift) + odd;
    uint64_t value = scale(power, quarters << shift);
    uint64_t high = scale(power, (quarters + 2) << shift) - odd;

    uint64_t whole = value / 4, tenth = whole / 10;
    bool down = low <= 40 * tenth, up = 40 * tenth + 40 <= high;
    if (tenth && down != up)
        return (decimal){ tenth + up, tens + 1 };
    down = low <= 4 * whole;
    up = 4 * whole + 4 <= high;
    return (decimal){ whole + (down != up ? up : value % 4 + whole % 2 > 2), tens };
}

/* As "%g" does with a precision of `usual`, or of all the digits if they are more. */
static char *lay_out(char *at, decimal number, int usual)
{
    for (; number.digits % 10000 == 0; number.exponent += 4)
        number.digits /= 10000;
    for (; number.digits % 10 == 0; number.exponent++)
        number.digits /= 10;

    int count = (int)trk_count_digits(number.digits), whole = count + number.exponent;
    bool scientific = whole < -3 || whole > TRK_MAX(usual, count);
    if (!scientific && number.exponent >= 0)
        return trk_put_u64(at, number.digits * trk_powers_of_ten[number.exponent]);
    if (!scientific && whole <= 0) {
        memcpy(at, "0.000", 6);
        return trk_put_padded(at + 2 - whole, number.digits, (unsigned)count);
    }

    char *end = trk_put_padded(at + 1, number.digits, (unsigned)count);
    for (int left = scientific ? 1 : whole; left > 0; left--, at++)
        at[0] = at[1];
    *at = '.';
    if (!scientific)
        return end;

    unsigned magnitude = (unsigned)(whole > 0 ? whole - 1 : 1 - whole);
    end -= count == 1;
    *end++ = 'e';
    *end++ = whole > 0 ? '+' : '-';
    return trk_put_padded(end, magnitude, magnitude < 100 ? 2 : 3);
}

/* `word` has the bits of the magnitude in its own type, which has so many bits of precision, and
 * whose least number is 2^least. */
static TRK_ALWAYS_INLINE char *put_real(char *at, double value, uint64_t word, int bits, int least,
                                        int usual)
{
    const uint64_t hidden = (uint64_t)1 << (bits - 1);

    *at = '-';
    at += signbit(value) != 0;
    value = fabs(value);
    /* Counters are mostly whole numbers. */
    if (value < (double)trk_powers_of_ten[usual] && value == (double)(int64_t)value)
        return trk_put_u64(at, (uint64_t)(int64_t)value);
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "nan" : "inf");

    uint64_t fraction = word % hidden;
    int biased = (int)(word / hidden);
    pthread_once(&powers_once, compute_powers);
    return lay_out(at,
                   shortest(biased ? hidden | fraction : fraction, least + TRK_MAX(biased, 1) - 1,
                            fraction == 0 && biased > 1),
                   usual);
}

char *trk_put_double(char *at, double value)
{
    return put_real(at, value, trk_double_to_bits(fabs(value)), DBL_MANT_DIG,
                    DBL_MIN_EXP - DBL_MANT_DIG, DBL_DIG);
}

char *trk_put_float(char *at, float value)
{
    return put_real(at, value, trk_float_to_bits(fabsf(value)), FLT_MANT_DIG,
                    FLT_MIN_EXP - FLT_MANT_DIG, FLT_DIG);
}
