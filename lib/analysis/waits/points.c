#include "lib/analysis/waits/points.h"

#include "lib/model/ranks.h"

/* In the sort, a point is its key and then the rest. One that is no wait or fork needs less. */
enum {
    LOCATION,
    AT,
    ROLE,
    KEY_WORDS,
    PATH_AND_PARTNER = KEY_WORDS,
    BEFORE,
    PARTNERS,
    SHORT_WORDS,
    WAIT = SHORT_WORDS,
    CAUSE_AT,
    CAUSE,
    LONG_WORDS
};

/* More memory than this makes nothing faster. */
#define AMPLE (8 * TRK_MIB)

bool trk_points_init(trk_points *points, uint32_t locations, size_t memory)
{
    size_t share = TRK_MIN(memory / 16, AMPLE), block_size = 16 * TRK_KIB;

    while (block_size > 256 && block_size * locations > share)
        block_size /= 2;
    *points = (trk_points){
        .spill.room = TRK_MIN(memory / 8, AMPLE + 32 * TRK_KIB * locations),
        .timeline = { .tracks = trk_zeroed(locations, sizeof(trk_track)),
                      .block_size = block_size / sizeof(trk_stretch),
                      .spill = &points->spill },
        .unsorted = trk_external_sort_new(KEY_WORDS, share),
        .sorted = TRK_SPILL_ARRAY(&points->spill, trk_point),
        .first = trk_zeroed((size_t)locations + 1, sizeof *points->first),
        .waits = trk_external_sort_new(1, share),
    };
    return points->timeline.tracks && points->first;
}

void trk_points_free(trk_points *points, uint32_t locations)
{
    trk_timeline_free(&points->timeline, locations);
    free(points->timeline.tracks);
    trk_external_sort_free(&points->unsorted);
    trk_spill_array_free(&points->sorted);
    free(points->first);
    trk_external_sort_free(&points->waits);
}

static uint64_t *add_record(trk_points *points, trk_external_sort *sort, size_t words)
{
    uint64_t *record = NULL;

    TRK_SPILL_TRY(&points->spill,
                  trk_external_sort_add(sort, words, &record, &points->spill.error));
    return points->spill.failed ? points->spill.spare : record;
}

static bool has_cause(const trk_point *point)
{
    return point->role == TRK_POINT_WAITS || point->partners == TRK_WITH_FORK;
}

static bool is_for_one(const trk_point *point)
{
    return point->role == TRK_POINT_CAUSES && point->partners == TRK_WITH_PROCESS;
}

void trk_points_add(trk_points *points, const trk_point *point)
{
    uint64_t *record =
        add_record(points, &points->unsorted, has_cause(point) ? LONG_WORDS : SHORT_WORDS);

    record[LOCATION] = point->location;
    record[AT] = point->at;
    record[ROLE] = (uint64_t)point->role << 32 | (is_for_one(point) ? point->partner + 1 : 0);
    record[PATH_AND_PARTNER] = (uint64_t)point->path << 32 | point->partner;
    record[BEFORE] = point->before;
    record[PARTNERS] =
        (uint64_t)point->property << 32 | (uint64_t)point->overlapped << 8 | point->partners;
    if (!has_cause(point))
        return;
    record[WAIT] = point->wait;
    record[CAUSE_AT] = point->cause_at;
    record[CAUSE] = (uint64_t)point->cause_path << 32 | point->cause;
}

static trk_point point_of(const uint64_t *record)
{
    trk_point point = { .location = (uint32_t)record[LOCATION],
                        .at = record[AT],
                        .role = (uint8_t)(record[ROLE] >> 32),
                        .path = (uint32_t)(record[PATH_AND_PARTNER] >> 32),
                        .partner = (uint32_t)record[PATH_AND_PARTNER],
                        .before = record[BEFORE],
                        .property = (uint32_t)(record[PARTNERS] >> 32),
                        .overlapped = record[PARTNERS] >> 8 & 1,
                        .partners = (uint8_t)record[PARTNERS] };

    if (has_cause(&point)) {
        point.wait = record[WAIT];
        point.cause_at = record[CAUSE_AT];
        point.cause_path = (uint32_t)(record[CAUSE] >> 32);
        point.cause = (uint32_t)record[CAUSE];
    }
    return point;
}

void trk_points_sort(trk_points *points, uint32_t locations)
{
    trk_spill *spill = &points->spill;
    trk_sorted *sorted = NULL;
    const uint64_t *record = NULL;
    trk_point last = { 0 };

    TRK_SPILL_TRY(spill, trk_sorted_open(&points->unsorted, &sorted, &spill->error));
    for (uint64_t index = 0;; index++) {
        TRK_SPILL_TRY(spill, trk_sorted_next(sorted, &record, &spill->error));
        if (spill->failed || !record)
            break;

        trk_point point = point_of(record);
        if (is_for_one(&point) && is_for_one(&last) && point.location == last.location &&
            point.at == last.at)
            point.fellows = last.fellows + 1;
        *trk_point_at(points, index) = last = point;
        points->first[point.location + 1]++;
        if (point.role == TRK_POINT_WAITS) {
            uint64_t *wait = add_record(points, &points->waits, 2);
            wait[0] = ~point.cause_at;
            wait[1] = index;
        }
    }
    trk_sorted_close(sorted);
    trk_external_sort_free(&points->unsorted);
    for (uint32_t l = 0; l < locations; l++)
        points->first[l + 1] += points->first[l];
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
    trk_waits *w = in->waits;
    uint64_t ticks = trk_charge_after(in, wait.call, wait.after, wait.ticks, wait.cause);
    trk_delay delay = trk_delay_of(w, in->property);

    if (!ticks || !delay)
        return;

    /* Unless the pattern knows better, two calls are in step once the first has returned. */
    uint64_t in_step = in->in_step ? in->in_step : TRK_MIN(wait.cause->leave, wait.call->leave);
    trk_point point = point_in(in, wait, ticks, in_step);
    if (delay == TRK_DELAY_THREAD) {
        trk_points_add(w->points, &point);
        return;
    }
    point.partners = TRK_WITH_PROCESS;
    point.partner = w->defs->ranks->process_of[wait.cause->location];
    trk_points_add(w->points, &point);
    point = point_in(in, (trk_wait){ wait.cause, wait.cause, 0, 0 }, 0, in_step);
    point.partners = TRK_WITH_PROCESS;
    point.partner = w->defs->ranks->process_of[wait.call->location];
    trk_points_add(w->points, &point);
}

void trk_charge_member(trk_instance *in, trk_wait wait, trk_point_partners partners,
                       uint64_t in_step)
{
    trk_point point = point_in(
        in, wait, trk_charge_after(in, wait.call, wait.after, wait.ticks, wait.cause), in_step);

    point.partners = (uint8_t)partners;
    point.partner = in->comm;
    if (trk_delay_of(in->waits, in->property))
        trk_points_add(in->waits->points, &point);
}
