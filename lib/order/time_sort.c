/* A radix sort on the leading bits of the times. So many bits are taken that few events share them,
 * and those that do are put right afterwards. Unlike a merge, this costs the same for any number of
 * locations. */
#include "lib/order/time_sort.h"

enum { MOST_DIGIT_BITS = 11, MOST_INSERTED = 24 };

/* The leading bits of an event's time, or of its location if all times are equal. */
typedef struct {
    bool of_location;
    uint64_t least;
    unsigned shift, digit_bits;
} prefix;

static TRK_ALWAYS_INLINE uint32_t prefix_of(prefix p, const trk_event *ev)
{
    return (uint32_t)(((p.of_location ? trk_location(ev) : ev->time) - p.least) >> p.shift);
}

static unsigned bit_length(uint64_t value)
{
    return 64 - (unsigned)__builtin_clzll(value | 1);
}

static prefix choose_prefix(trk_bounds times, const trk_event *events, size_t count)
{
    bool of_location = times.least == times.most;
    trk_bounds keys = of_location ? TRK_NO_BOUNDS : times;

    for (size_t i = 0; of_location && i < count; i++)
        trk_bounds_include(&keys, trk_location(&events[i]));

    unsigned bits = bit_length(keys.most - keys.least);
    unsigned wanted = TRK_MIN(bit_length(count) + 7, bits);
    unsigned digit_bits = TRK_MIN((wanted + 1) / 2, MOST_DIGIT_BITS);

    return (prefix){ of_location, keys.least, bits - TRK_MIN(bits, 2 * digit_bits), digit_bits };
}

/* Its counts are large, and so stay out of the frames of the recursion. */
static __attribute__((noinline)) void sort_by_prefix(trk_event *events, size_t count,
                                                     trk_event *scratch, prefix p)
{
    uint32_t low[1 << MOST_DIGIT_BITS], high[1 << MOST_DIGIT_BITS];
    const uint32_t mask = (1u << p.digit_bits) - 1;

    memset(low, 0, sizeof *low << p.digit_bits);
    memset(high, 0, sizeof *high << p.digit_bits);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = prefix_of(p, &events[i]);
        low[bits & mask]++;
        high[bits >> p.digit_bits]++;
    }
    for (uint32_t digit = 0, lows = 0, highs = 0; digit <= mask; digit++) {
        lows += low[digit];
        low[digit] = lows - low[digit];
        highs += high[digit];
        high[digit] = highs - high[digit];
    }
    for (size_t i = 0; i < count; i++)
        scratch[low[prefix_of(p, &events[i]) & mask]++] = events[i];
    for (size_t i = 0; i < count; i++)
        events[high[prefix_of(p, &scratch[i]) >> p.digit_bits]++] = scratch[i];
}

static void sort_any(trk_event *events, size_t count, trk_event *scratch)
{
    trk_bounds times = TRK_NO_BOUNDS;

    if (count > MOST_INSERTED) {
        for (size_t i = 0; i < count; i++)
            trk_bounds_include(&times, events[i].time);
        trk_sort_by_time(events, count, times, scratch);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        trk_event ev = events[i];
        size_t at = i;
        for (; at > 0 && trk_precedes(&ev, &events[at - 1]); at--)
            events[at] = events[at - 1];
        events[at] = ev;
    }
}

void trk_sort_by_time(trk_event *events, size_t count, trk_bounds times, trk_event *scratch)
{
    const prefix p = choose_prefix(times, events, count);

    sort_by_prefix(events, count, scratch, p);
    for (size_t i = 1; i < count; i++) {
        if (TRK_LIKELY(!trk_precedes(&events[i], &events[i - 1])))
            continue;

        uint32_t shared = prefix_of(p, &events[i]);
        size_t first = i - 1;
        while (first > 0 && prefix_of(p, &events[first - 1]) == shared)
            first--;
        while (i + 1 < count && prefix_of(p, &events[i + 1]) == shared)
            i++;
        sort_any(events + first, i + 1 - first, scratch);
    }
}
