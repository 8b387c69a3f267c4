#include "lib/analysis/check/far_times.h"

#include <inttypes.h>
#include <stdio.h>

/* A location with more periods than this has more than a few stray timestamps. Its last period then
 * takes all further events. */
enum { MOST_PERIODS = 256, LENGTHS_AWAY = 1000 };

static uint64_t distance(trk_period a, trk_period b)
{
    return a.first > b.last ? a.first - b.last : b.first > a.last ? b.first - a.last : 0;
}

static trk_period join(trk_period a, trk_period b)
{
    return (trk_period){ TRK_MIN(a.first, b.first), TRK_MAX(a.last, b.last), a.events + b.events,
                         a.location };
}

bool trk_add_period(trk_periods *periods, trk_period period, uint64_t day)
{
    for (size_t i = periods->count; period.events && i-- > 0;) {
        if (periods->count == MOST_PERIODS || distance(periods->items[i], period) <= day) {
            periods->items[i] = join(periods->items[i], period);
            return true;
        }
    }
    return !period.events || trk_vec_push(periods, period);
}

static int compare_periods(const void *first, const void *second)
{
    const trk_period *a = first, *b = second;

    TRK_ORDER_BY(a->first, b->first);
    TRK_ORDER_BY(a->location, b->location);
    return 0;
}

/* Joins the periods from *at on that follow each other within a day, and moves past them. */
static trk_period next_period(const trk_period *periods, size_t count, size_t *at, uint64_t day)
{
    trk_period whole = periods[(*at)++];

    while (*at < count && distance(whole, periods[*at]) <= day)
        whole = join(whole, periods[(*at)++]);
    return whole;
}

trk_period trk_find_run(trk_period *periods, size_t count, uint64_t day)
{
    trk_period run = { 0 }, all = { 0, UINT64_MAX, 0, 0 };
    size_t first = 0, end = 0;

    if (count)
        qsort(periods, count, sizeof *periods, compare_periods);
    for (size_t at = 0; at < count;) {
        size_t start = at;
        trk_period period = next_period(periods, count, &at, day);
        all.events += period.events;
        if (period.events > run.events) {
            run = period;
            first = start;
            end = at;
        }
    }
    for (;;) {
        trk_u128 reach = TRK_MAX((trk_u128)(run.last - run.first) * LENGTHS_AWAY, day);
        if (first > 0 && distance(run, periods[first - 1]) <= reach)
            run = join(run, periods[--first]);
        else if (end < count && distance(run, periods[end]) <= reach)
            run = join(run, periods[end++]);
        else
            return all.events - run.events > run.events / 2 || all.events == run.events ? all : run;
    }
}

trk_far_text trk_describe_far(trk_period period, trk_period run, const trk_clock *clock)
{
    uint64_t days = distance(period, run) / trk_day(clock);
    trk_far_text far = { "" };

    if (distance(period, run))
        snprintf(far.text, sizeof far.text,
                 "%" PRIu64 " %s %" PRIu64 " %s %s the rest, which lasts %s", period.events,
                 period.events == 1 ? "event lies" : "events lie", days, days == 1 ? "day" : "days",
                 period.first < run.first ? "before" : "after",
                 trk_describe_duration(run.last - run.first, clock->resolution).text);
    return far;
}
