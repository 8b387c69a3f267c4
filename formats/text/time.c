/* Parsing and spelling times, and choosing a clock for a text that has none. */
#include "formats/text/syntax.h"

#include <stdio.h>

#include "lib/base/number.h"

/* A clock that adapts counts picoseconds at best, and nanoseconds once a time is far from zero.
 * Negative times may go back as far. */
enum { LEAST_DECIMALS = 9, MOST_DECIMALS = 12, FAR_SECONDS = 1000000 };

char *trk_text_put_time(char *at, const trk_text_clock *clock, uint64_t time)
{
    bool early = time < clock->origin;

    if (clock->ticks)
        return trk_put_u64(at, time);
    *at = '-';
    return trk_put_seconds(at + early, early ? clock->origin - time : time - clock->origin,
                           clock->resolution, clock->decimals);
}

const char *trk_text_scan_time(const trk_text_clock *clock, const char *at, uint64_t *time)
{
    uint64_t whole, fraction = 0;
    size_t decimals = 0;

    if (!trk_parse_u64(&at, clock->ticks ? time : &whole))
        return NULL;
    if (clock->ticks)
        return at;
    if (*at++ != '.')
        return NULL;
    for (unsigned digit; (digit = (unsigned)at[decimals] - '0') < 10; decimals++)
        fraction = fraction * 10 + digit;
    if (decimals > clock->decimals)
        return NULL;
    if (trk_powers_of_ten[decimals] != clock->resolution)
        fraction = trk_rescale(fraction, trk_powers_of_ten[decimals], clock->resolution);

    trk_u128 ticks = (trk_u128)whole * clock->resolution + fraction + clock->origin;
    *time = (uint64_t)ticks;
    return ticks <= UINT64_MAX ? at + decimals : NULL;
}

static void adapt(trk_text_clock *clock, trk_decimal seconds, bool negative)
{
    int needed = TRK_MAX(-seconds.exponent, (int)clock->decimals);
    bool raised = clock->origin || (negative && seconds.digits);
    uint64_t whole;

    clock->far |= !trk_decimal_scale(seconds, 1, &whole) || whole >= FAR_SECONDS;

    unsigned decimals = (unsigned)TRK_MIN(needed, clock->far ? LEAST_DECIMALS : MOST_DECIMALS);
    uint64_t origin = raised ? FAR_SECONDS * trk_powers_of_ten[decimals] : 0;
    clock->changed |= decimals != clock->decimals || origin != clock->origin;
    clock->decimals = decimals;
    clock->resolution = trk_powers_of_ten[decimals];
    clock->origin = origin;
}

static trk_status parse_any_seconds(trk_text_clock *clock, trk_substr text, uint64_t *time,
                                    trk_error *err)
{
    /* The copy keeps the next field from passing for a unit. */
    char copy[128];
    snprintf(copy, sizeof copy, "%.*s", TRK_SUBSTR_ARGS(text));

    bool negative = copy[0] == '-';
    const char *at = copy + (negative || copy[0] == '+');
    trk_decimal seconds;
    uint64_t ticks;

    if (!trk_parse_seconds(&at, &seconds) || (size_t)(at - copy) != text.len)
        return trk_fail(err, TRK_E_CORRUPT, "'%s' is not a time in seconds%s", copy,
                        trk_comma_hint(text));
    if (clock->adapts)
        adapt(clock, seconds, negative);
    if (trk_decimal_scale(seconds, clock->resolution, &ticks) &&
        !(negative ? __builtin_sub_overflow(clock->origin, ticks, time)
                   : __builtin_add_overflow(clock->origin, ticks, time)))
        return TRK_OK;
    return trk_fail(err, TRK_E_CORRUPT, "%s seconds is outside the range of the clock; %s", copy,
                    seconds.exponent || negative
                        ? "give another in a line '#clock resolution=N offset=N'"
                        : "if these are ticks, start with the lines '#clock resolution=N' and "
                          "'#events unit=ticks'");
}

trk_status trk_text_parse_time(trk_text_clock *clock, trk_substr text, uint64_t *time,
                               trk_error *err)
{
    if (trk_text_scan_time(clock, text.at, time) == trk_substr_end(text))
        return TRK_OK;
    return clock->ticks ? trk_parse_number(TRK_TYPE_UINT64, text, time, err)
                        : parse_any_seconds(clock, text, time, err);
}
