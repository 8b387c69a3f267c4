#include "lib/analysis/waits/points.h"

#include "lib/model/ranks.h"

/* The words of a record, which are all its key. The numbers of paths depend on the threads, so they
 * come last. */
enum { AT, ROLE, PARTNERS, CAUSE_AND_PARTNER, BEFORE, WAIT, CAUSE_AFTER, PATHS, WORDS };

static bool has_cause(const trk_point *point)
{
    return point->role == TRK_POINT_WAITS || point->partners == TRK_WITH_FORK;
}

static bool is_for_one(const trk_point *point)
{
    return point->role == TRK_POINT_CAUSES && point->partners == TRK_WITH_PROCESS;
}

void trk_send_point(trk_workspace *ws, const trk_point *point)
{
    uint64_t record[WORDS] = {
        [AT] = point->at,
        [ROLE] = (uint64_t)point->role << 32 | (is_for_one(point) ? point->partner + 1 : 0),
        [PARTNERS] =
            (uint64_t)point->property << 9 | (uint64_t)point->overlapped << 8 | point->partners,
        [CAUSE_AND_PARTNER] = point->partner,
        [BEFORE] = point->before,
        [PATHS] = point->path,
    };

    if (has_cause(point)) {
        record[CAUSE_AND_PARTNER] |= (uint64_t)point->cause << 32;
        record[WAIT] = point->wait;
        record[CAUSE_AFTER] = point->cause_at - point->at;
        record[PATHS] |= (uint64_t)point->cause_path << 32;
        ws->timed_waits++;
    }
    trk_send(ws, TRK_POINTS, point->location, record, sizeof record, 0);
}

static trk_point point_of(const uint64_t *record, uint32_t location)
{
    return (trk_point){ .at = record[AT],
                        .wait = record[WAIT],
                        .before = record[BEFORE],
                        .cause_at = record[AT] + record[CAUSE_AFTER],
                        .location = location,
                        .path = (uint32_t)record[PATHS],
                        .cause = (uint32_t)(record[CAUSE_AND_PARTNER] >> 32),
                        .cause_path = (uint32_t)(record[PATHS] >> 32),
                        .partner = (uint32_t)record[CAUSE_AND_PARTNER],
                        .property = (uint32_t)(record[PARTNERS] >> 9),
                        .partners = (uint8_t)record[PARTNERS],
                        .role = (uint8_t)(record[ROLE] >> 32),
                        .overlapped = record[PARTNERS] >> 8 & 1 };
}

uint64_t trk_load_points(trk_workspace *ws, uint32_t location)
{
    trk_point last = { 0 };
    uint64_t count = 0;

    if (!trk_receive(ws, TRK_POINTS, location, WORDS))
        return 0;
    for (const uint64_t *record; (record = trk_next_record(ws));) {
        trk_point point = point_of(record, location);
        if (is_for_one(&point) && is_for_one(&last) && point.at == last.at)
            point.earlier_of_call = last.earlier_of_call + 1;
        *(trk_point *)trk_spill_at(&ws->points, count++) = last = point;
    }
    return count;
}

static trk_point point_in(const trk_instance *in, trk_wait wait, uint64_t ticks, uint64_t in_step)
{
    const trk_call *call = wait.call;
    uint64_t at = call->enter + wait.after, end = call->end ? call->end : call->leave;

    return (trk_point){ .at = at,
                        .wait = ticks,
                        .before = trk_excess(call->leave - trk_excess(end, in_step), at),
                        .cause_at = wait.cause->enter,
                        .location = call->location,
                        .path = call->path,
                        .cause = wait.cause->location,
                        .cause_path = wait.cause->path,
                        .property = in->property,
                        .role = ticks                ? TRK_POINT_WAITS
                                : call == wait.cause ? TRK_POINT_CAUSES
                                                     : TRK_POINT_PASSES,
                        .overlapped = ticks < trk_excess(wait.cause->enter, at) / 2 &&
                                      call->own < call->leave - call->enter };
}

void trk_charge_wait(trk_instance *in, trk_wait wait)
{
    const trk_waits *w = in->waits;
    uint64_t ticks = trk_charge_after(in, wait.call, wait.after, wait.ticks, wait.cause);
    trk_delay delay = trk_delay_of(w, in->property);

    if (!ticks || !delay)
        return;

    /* Unless the pattern knows better, two calls are in step once the first has returned. */
    uint64_t in_step = in->in_step ? in->in_step : TRK_MIN(wait.cause->leave, wait.call->leave);
    trk_point point = point_in(in, wait, ticks, in_step);
    if (delay == TRK_DELAY_THREAD) {
        trk_send_point(in->workspace, &point);
        return;
    }
    point.partners = TRK_WITH_PROCESS;
    point.partner = w->defs->ranks->process_of[wait.cause->location];
    trk_send_point(in->workspace, &point);
    point = point_in(in, (trk_wait){ wait.cause, wait.cause, 0, 0 }, 0, in_step);
    point.partners = TRK_WITH_PROCESS;
    point.partner = w->defs->ranks->process_of[wait.call->location];
    trk_send_point(in->workspace, &point);
}

void trk_charge_member(trk_instance *in, trk_wait wait, trk_point_partners partners,
                       uint64_t in_step)
{
    trk_point point = point_in(
        in, wait, trk_charge_after(in, wait.call, wait.after, wait.ticks, wait.cause), in_step);

    point.partners = (uint8_t)partners;
    point.partner = in->comm;
    if (trk_delay_of(in->waits, in->property))
        trk_send_point(in->workspace, &point);
}

void trk_renumber_point(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    for (size_t half = 0; half < 2; half++)
        trk_renumber_path(record, words, (2 * PATHS + half) * sizeof(uint32_t), numbers);
}
