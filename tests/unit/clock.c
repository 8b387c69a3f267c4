/* Ticks, seconds and the clock. */
#include "tests/unit/check.h"

#include "lib/model/time.h"

#define REFUSED UINT64_MAX

static uint64_t ticks_of(const char *text, uint64_t resolution)
{
    trk_decimal seconds;
    uint64_t ticks;

    if (!trk_parse_seconds(&text, &seconds) || *text)
        return REFUSED;
    return trk_decimal_scale(seconds, resolution, &ticks) ? ticks : REFUSED;
}

static const char *seconds_of(uint64_t ticks, uint64_t resolution, unsigned decimals)
{
    static char text[TRK_SECONDS_MAX];

    *trk_put_seconds(text, ticks, resolution, decimals) = '\0';
    return text;
}

static void every_tick_survives_as_seconds(void)
{
    static const uint64_t usual[] = {
        1, 3, 1000, 1001, 1000000000, 2095078331, TRK_MAX_RESOLUTION
    };

    for (size_t i = 0; i < 100000; i++) {
        uint64_t resolution =
            i % 2 ? usual[i % TRK_COUNT(usual)] : check_any_width() % TRK_MAX_RESOLUTION + 1;
        uint64_t ticks = i % 5 ? check_any_width() : UINT64_MAX - 1 - check_below(9);
        const char *text = seconds_of(ticks, resolution, trk_seconds_decimals(resolution));
        if (ticks_of(text, resolution) != ticks)
            FAIL("%" PRIu64 " at %" PRIu64 " Hz is lost as %s", ticks, resolution, text);
    }
}

static void seconds_round_to_nearest(void)
{
    CHECK_STR(seconds_of(231274, 1000000000, 9), "0.000231274");
    CHECK_STR(seconds_of(2, 3, 3), "0.667");
    CHECK_STR(seconds_of(1999999, 1000000, 3), "2.000");
    CHECK_STR(seconds_of(5, 2, 0), "3");
    CHECK_EQ(trk_seconds_decimals(1), 0);
    CHECK_EQ(trk_seconds_decimals(1000), 3);
    CHECK_EQ(trk_seconds_decimals(1001), 4);
}

static void durations_read_as_users_type_them(void)
{
    static const struct {
        const char *text;
        uint64_t nanoseconds;
    } rows[] = {
        { "2", 2000000000 },
        { "1.5s", 1500000000 },
        { ".5", 500000000 },
        { "130.52ms", 130520000 },
        { "500 US", 500000 },
        { "3\u00b5s", 3000 },
        { "1e-6", 1000 },
        { "2.5E+3ns", 2500 },
        { "1499ps", 1 },
        { "1500ps", 2 },
        { "1.5min", 90000000000 },
        { "2h", 7200000000000 },
        { "1e-999", 0 },
        { "0.00000000149999999999999999999999999999999999999999999999", 1 },
        { "0000000000000000000000000000000000000000000000007ns", 7 },
        { "18446744073.709551614", UINT64_MAX - 1 },
        { "18446744073.709551616", REFUSED },
        { "99999999999999999999999999999999999999999999h", REFUSED },
        { "1e999", REFUSED },
        { "", REFUSED },
        { ".", REFUSED },
        { "-1", REFUSED },
        { "1e", REFUSED },
        { "1.2.3", REFUSED },
        { "1,5s", REFUSED },
    };

    for (size_t i = 0; i < TRK_COUNT(rows); i++)
        if (ticks_of(rows[i].text, TRK_NANOSECONDS) != rows[i].nanoseconds)
            FAIL("'%s' is %" PRIu64, rows[i].text, ticks_of(rows[i].text, TRK_NANOSECONDS));
}

static void rescaling_is_nearest_and_saturates(void)
{
    for (int i = 0; i < 50000; i++) {
        uint64_t value = check_any_width(), from = check_any_width() | 1, to = check_any_width();
        trk_u128 exact = (trk_u128)value * to, want = exact / from + (exact % from > from / 2);
        CHECK_EQ(trk_rescale(value, from, to), TRK_MIN(want, UINT64_MAX));
    }
}

static void described_durations_read_back(void)
{
    CHECK_STR(trk_describe_duration(130520, 1000000).text, "130.52ms");
    CHECK_STR(trk_describe_duration(0, 1000).text, "0s");
    for (int i = 0; i < 5000; i++) {
        uint64_t ticks = check_any_width() >> 1, resolution = check_any_width() >> 1 | 1;
        uint64_t back = ticks_of(trk_describe_duration(ticks, resolution).text, resolution);
        CHECK(TRK_MAX(back, ticks) - TRK_MIN(back, ticks) <= ticks / 100000);
    }
}

static void settling_lowers_the_start_and_the_date_once(void)
{
    const trk_clock declared = { .resolution = 1000, .start = 500, .date = 7000000000 };
    trk_clock clock = declared;

    trk_clock_settle(&clock, 600);
    CHECK(clock.settled && clock.start == 500 && clock.date == 7000000000);
    clock = declared;
    trk_clock_settle(&clock, 400);
    trk_clock_settle(&clock, 300);
    CHECK(clock.start == 400 && clock.date == 6900000000);

    clock = (trk_clock){ .resolution = 1, .start = 9, .date = 5 };
    trk_clock_settle(&clock, 0);
    CHECK_EQ(clock.date, UINT64_MAX);
    clock = (trk_clock){ .resolution = 1, .start = UINT64_MAX, .date = UINT64_MAX };
    trk_clock_settle(&clock, UINT64_MAX);
    CHECK_EQ(clock.start, 0);
}

CHECK_MAIN(CASE(every_tick_survives_as_seconds), CASE(seconds_round_to_nearest),
           CASE(durations_read_as_users_type_them), CASE(rescaling_is_nearest_and_saturates),
           CASE(described_durations_read_back), CASE(settling_lowers_the_start_and_the_date_once))
