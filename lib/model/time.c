#include "lib/model/time.h"

#include <stdio.h>
#include <strings.h>

#include "lib/base/number.h"

void trk_clock_move_start(trk_clock *clock, uint64_t start)
{
    if (clock->date != UINT64_MAX && clock->start != UINT64_MAX) {
        bool later = start > clock->start;
        uint64_t ticks = later ? start - clock->start : clock->start - start;
        uint64_t moved = trk_rescale(ticks, clock->resolution, TRK_NANOSECONDS);
        bool overflow = later ? __builtin_add_overflow(clock->date, moved, &clock->date)
                              : __builtin_sub_overflow(clock->date, moved, &clock->date);
        if (overflow)
            clock->date = UINT64_MAX;
    }
    clock->start = start;
}

void trk_clock_settle(trk_clock *clock, uint64_t first_event)
{
    if (clock->settled)
        return;
    if (first_event < clock->start)
        trk_clock_move_start(clock, first_event);
    if (clock->start == UINT64_MAX)
        clock->start = 0;
    clock->settled = true;
}

uint64_t trk_rescale(uint64_t value, uint64_t from, uint64_t to)
{
    if (from == to)
        return value;

    trk_u128 scaled = ((trk_u128)value * to + from / 2) / from;
    return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

unsigned trk_seconds_decimals(uint64_t resolution)
{
    unsigned decimals = 0;

    while (decimals < 19 && trk_powers_of_ten[decimals] < resolution)
        decimals++;
    return decimals;
}

char *trk_put_seconds(char *at, uint64_t ticks, uint64_t resolution, unsigned decimals)
{
    uint64_t one = trk_powers_of_ten[decimals];
    uint64_t fraction = trk_rescale(ticks % resolution, resolution, one);
    bool carry = fraction == one;

    at = trk_put_u64(at, ticks / resolution + carry);
    if (decimals == 0)
        return at;
    *at = '.';
    return trk_put_padded(at + 1, carry ? 0 : fraction, decimals);
}

void trk_buf_time(trk_buf *out, const trk_clock *clock, uint64_t time, unsigned decimals)
{
    char *at = trk_buf_room(out, TRK_SECONDS_MAX + 1);
    bool early = time < clock->start;
    uint64_t ticks = early ? clock->start - time : time - clock->start;

    if (!at)
        return;
    *at = '-';
    trk_buf_commit(out, trk_put_seconds(at + early, ticks, clock->resolution, decimals));
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool trk_parse_decimal(const char **text, trk_decimal *value)
{
    /* Digits past this many are below any tick. The spare bits are for trk_parse_seconds. */
    const trk_u128 full = (trk_u128)1 << 110;
    const char *at = *text;
    bool fraction = false;

    if (!is_digit(at[*at == '.']))
        return false;
    *value = (trk_decimal){ 0, 0 };
    for (; is_digit(*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
        } else if (value->digits < full) {
            value->digits = value->digits * 10 + (unsigned)(*at - '0');
            value->exponent -= fraction;
        } else {
            value->exponent += !fraction;
        }
    }
    if (*at == 'e' || *at == 'E') {
        const char *power = at + 1 + (at[1] == '-' || at[1] == '+');
        uint64_t size;
        if (trk_parse_u64(&power, &size) && size < 1000) {
            value->exponent += at[1] == '-' ? -(int)size : (int)size;
            at = power;
        }
    }
    *text = at;
    return true;
}

bool trk_parse_seconds(const char **text, trk_decimal *seconds)
{
    static const struct {
        const char *name;
        unsigned factor;
        int exponent;
    } units[] = {
        { "h", 3600, 0 },     { "min", 60, 0 }, { "s", 1, 0 },
        { "ms", 1, -3 },      { "us", 1, -6 },  { "\u00b5s", 1, -6 },
        { "\u03bcs", 1, -6 }, { "ns", 1, -9 },  { "ps", 1, -12 },
    };

    if (!trk_parse_decimal(text, seconds))
        return false;

    const char *unit = *text + (**text == ' ');
    for (size_t i = 0; i < TRK_COUNT(units); i++) {
        if (strncasecmp(unit, units[i].name, strlen(units[i].name)) == 0) {
            seconds->digits *= units[i].factor;
            seconds->exponent += units[i].exponent;
            *text = unit + strlen(units[i].name);
            break;
        }
    }
    return true;
}

bool trk_decimal_scale(trk_decimal value, uint64_t factor, uint64_t *product)
{
    for (; value.exponent > 0 && value.digits <= UINT64_MAX; value.exponent--)
        value.digits *= 10;

    /* The fraction is scaled 19 decimals at a time, from its far end, to stay within 128 bits. */
    trk_u128 carried = 0;
    while (value.exponent < 0) {
        int decimals = (-value.exponent - 1) % 19 + 1;
        uint64_t one = trk_powers_of_ten[decimals];
        value.exponent += decimals;
        carried = (value.digits % one * factor + carried + (value.exponent ? 0 : one / 2)) / one;
        value.digits /= one;
    }
    if (value.digits > UINT64_MAX || value.digits * factor + carried > UINT64_MAX)
        return false;
    *product = (uint64_t)(value.digits * factor + carried);
    return true;
}

trk_duration_text trk_describe_duration(uint64_t ticks, uint64_t resolution)
{
    static const char *const units[] = { "s", "ms", "us", "ns" };
    double amount = (double)ticks / (double)resolution;
    trk_duration_text out;
    size_t unit = 0;

    for (; ticks && amount < 1 && unit + 1 < TRK_COUNT(units); unit++)
        amount *= 1000;
    snprintf(out.text, sizeof out.text, "%.6g%s", amount, units[unit]);
    return out;
}
