/* One clock for several traces. A common multiple of their resolutions loses nothing. */
#include <inttypes.h>

#include "lib/merge/part.h"

/* Other tools keep ticks in signed numbers. */
#define LAST_TICK ((trk_u128)INT64_MAX)

typedef struct {
    trk_join_part *parts;
    size_t count;
    trk_alignment alignment;
    bool dated;
} placement;

/* The least common multiple, or 0 if it is too large. */
static uint64_t common_multiple(uint64_t a, uint64_t b)
{
    uint64_t divisor = a;

    for (uint64_t rest = b; rest;) {
        uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }

    trk_u128 multiple = (trk_u128)(a / divisor) * b;
    return multiple > TRK_MAX_RESOLUTION ? 0 : (uint64_t)multiple;
}

static trk_u128 scale(uint64_t ticks, uint64_t from, uint64_t to)
{
    return ((trk_u128)ticks * to + from / 2) / from;
}

/* Where a trace starts, in the given ticks and from a zero that all share. */
static trk_u128 position(const placement *p, const trk_clock *clock, uint64_t resolution)
{
    if (p->alignment == TRK_ALIGN_START)
        return 0;
    return p->dated ? scale(clock->date, TRK_NANOSECONDS, resolution)
                    : scale(clock->start, clock->resolution, resolution);
}

/* Places the parts on a clock of this resolution. False if their times do not fit. */
static bool place(const placement *p, uint64_t resolution, trk_clock *united)
{
    const trk_clock *first = &p->parts[0].defs->clock;
    trk_u128 length = 0;

    for (size_t i = 1; i < p->count; i++)
        if (position(p, &p->parts[i].defs->clock, resolution) < position(p, first, resolution))
            first = &p->parts[i].defs->clock;
    for (trk_join_part *part = p->parts; part < p->parts + p->count; part++) {
        const trk_clock *own = &part->defs->clock;
        trk_u128 delay = position(p, own, resolution) - position(p, first, resolution);
        trk_u128 duration =
            scale(TRK_MAX(part->pipeline->input->extent.latest, own->start) - own->start,
                  own->resolution, resolution);
        /* Halving the resolution ends at 1, where the times saturate. */
        if (resolution > 1 && (delay > UINT64_MAX || delay + duration > UINT64_MAX))
            return false;
        length = TRK_MAX(length, delay + duration);
        part->resolution = resolution;
        part->start = (uint64_t)TRK_MIN(delay, UINT64_MAX);
    }
    if (length > LAST_TICK && resolution > first->resolution)
        return false;

    /* The first trace keeps its timestamps, if there is room for them. */
    trk_u128 start = scale(first->start, first->resolution, resolution);
    if (start + length > (resolution == first->resolution ? UINT64_MAX : LAST_TICK))
        start = 0;
    for (size_t i = 0; i < p->count; i++)
        p->parts[i].start += (uint64_t)start;
    *united = (trk_clock){ .resolution = resolution,
                           .start = (uint64_t)start,
                           .date = first->date,
                           .settled = true,
                           .declared_end = UINT64_MAX };
    return true;
}

/* A date and a timestamp have different zeros. */
static trk_status check_dates(const trk_join_part *parts, size_t count, trk_error *err)
{
    for (size_t i = 1; i < count; i++) {
        bool dated = parts[i].defs->clock.date != UINT64_MAX;
        if (dated != (parts[0].defs->clock.date != UINT64_MAX))
            return trk_fail(err, TRK_E_USAGE,
                            "%s has no date, but %s has one, so their distance in time is unknown; "
                            "--align start lets them begin together",
                            parts[dated ? 0 : i].pipeline->name,
                            parts[dated ? i : 0].pipeline->name);
    }
    return TRK_OK;
}

trk_status trk_join_set_clock(trk_join_part *parts, size_t count, trk_alignment alignment,
                              trk_clock *clock, trk_error *err)
{
    if (alignment == TRK_ALIGN_EITHER)
        alignment = parts->keeps_ranks ? TRK_ALIGN_CLOCK : TRK_ALIGN_START;
    if (alignment == TRK_ALIGN_CLOCK)
        TRK_TRY(check_dates(parts, count, err));

    placement p = { parts, count, alignment, true };
    uint64_t exact = 1, finest = 1;

    for (size_t i = 0; i < count; i++) {
        const trk_clock *own = &parts[i].defs->clock;
        p.dated &= own->date != UINT64_MAX;
        exact = exact ? common_multiple(exact, own->resolution) : 0;
        finest = TRK_MAX(finest, own->resolution);
    }
    if (exact && place(&p, exact, clock))
        return TRK_OK;
    while (!place(&p, finest, clock))
        finest /= 2;
    for (size_t i = 0; i < count; i++)
        if (finest % parts[i].defs->clock.resolution)
            trk_lose(parts[i].pipeline->ctx, parts[i].pipeline->input->extent.events,
                     "exact times of %s, rounded to %" PRIu64 " ticks a second",
                     parts[i].pipeline->name, finest);
    return TRK_OK;
}

uint64_t trk_join_time(const trk_join_part *part, uint64_t time)
{
    const trk_clock *own = &part->defs->clock;
    uint64_t ticks = time < own->start ? own->start - time : time - own->start;

    ticks = trk_rescale(ticks, own->resolution, part->resolution);
    if (time < own->start)
        return part->start - TRK_MIN(ticks, part->start);
    return part->start + TRK_MIN(ticks, UINT64_MAX - part->start);
}
