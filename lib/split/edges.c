#include "lib/split/edges.h"

#include <inttypes.h>

#include "lib/base/number.h"
#include "lib/filter/filter.h"

enum { MOST_CANDIDATES = 1 << 16 };

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool trk_parse_split_rule(const char *text, trk_split_rule *rule)
{
    const char *at;

    *rule = (trk_split_rule){ text, TRK_SPLIT_BY_RANK, .number = 1 };
    if ((at = after(text, "rank:")))
        return trk_parse_u64(&at, &rule->number) && !*at && rule->number;
    if ((at = after(text, "time:"))) {
        rule->by = TRK_SPLIT_BY_TIME;
        return trk_parse_seconds(&at, &rule->seconds) && !*at && rule->seconds.digits;
    }
    if ((at = after(text, "size:"))) {
        rule->by = TRK_SPLIT_BY_SIZE;
        return trk_parse_size(at, &rule->number) && rule->number;
    }
    if ((rule->region = after(text, "region:"))) {
        rule->by = TRK_SPLIT_BY_REGION;
        return *rule->region;
    }
    return strcmp(text, "rank") == 0;
}

typedef struct {
    const trk_split_rule *rule;
    const char *name;
    uint64_t start, length; /* of the intervals, in ticks */
    bool *matched;          /* by region */
    trk_u64_vec *times;
} search;

typedef struct {
    trk_u64_vec times; /* by region: the earliest start of each iteration */
    uint64_t stride;   /* by size: the events from one time to the next, less 1 */
    uint64_t events, time, interval_end;
} search_lane;

typedef struct {
    trk_stack stack;
    uint64_t iterations;
} search_slot;

static trk_status too_many(const search *s, trk_error *err)
{
    return trk_fail(err, TRK_E_USAGE, "--by '%s': that makes more than %d pieces of %s",
                    s->rule->text, TRK_MOST_PIECES, s->name);
}

void trk_keep_distinct(trk_u64_vec *times)
{
    size_t kept = 0;

    trk_vec_sort(times, trk_compare_u64);
    for (size_t i = 0; i < times->count; i++)
        if (!kept || times->items[i] != times->items[kept - 1])
            times->items[kept++] = times->items[i];
    times->count = kept;
}

static trk_status add_interval(const search *s, trk_u64_vec *times, uint64_t time, trk_error *err)
{
    if (times->count && times->items[times->count - 1] == time)
        return TRK_OK;
    if (times->count == 2 * (size_t)TRK_MOST_PIECES) {
        trk_keep_distinct(times);
        if (times->count > TRK_MOST_PIECES)
            return too_many(s, err);
    }
    return trk_vec_push(times, time) ? TRK_OK : trk_fail_memory(err);
}

static trk_status add_iteration(const search *s, trk_u64_vec *times, uint64_t number, uint64_t time,
                                trk_error *err)
{
    if (number >= TRK_MOST_PIECES - 1)
        return too_many(s, err);
    if (number == times->count && !trk_vec_push(times, time))
        return trk_fail_memory(err);
    times->items[number] = TRK_MIN(times->items[number], time);
    return TRK_OK;
}

/* A frame's first user word says whether it is or lies within a call of the region. */
static inline void open_frame(void *self, trk_frame *frame)
{
    trk_visit *v = self;
    const search *s = v->filter;
    search_slot *at = v->slot;

    frame->user[0] = trk_stack_depth(&at->stack) && frame[-1].user[0];
    if (frame->user[0] || frame->region >= trk_defs_count(v->lane->defs, TRK_REGIONS) ||
        !s->matched[frame->region] || v->status != TRK_OK)
        return;
    frame->user[0] = true;
    v->status = add_iteration(s, &((search_lane *)v->lane->state)->times, at->iterations++,
                              frame->time, v->lane->err);
}

static bool add_candidate(search_lane *own, uint64_t time)
{
    if (own->times.count == MOST_CANDIDATES) {
        for (size_t i = 0; i < MOST_CANDIDATES / 2; i++)
            own->times.items[i] = own->times.items[2 * i];
        own->times.count /= 2;
        own->stride = 2 * own->stride + 1;
    }
    return trk_vec_push(&own->times, time);
}

static trk_status fail_falling(const trk_lane *lane, const trk_event *ev, uint64_t before)
{
    return trk_fail(lane->err, TRK_E_UNSUPPORTED,
                    "%s: time goes back on location %" PRIu64 " after tick %" PRIu64
                    ", so only a split by rank works; --salvage puts it in order",
                    ((const search *)lane->self)->name,
                    trk_location_id(lane->defs, trk_location(ev)), before);
}

static trk_status search_batch(trk_lane *lane, trk_batch *batch)
{
    static const trk_walker walker = { .open = open_frame };
    const search *s = lane->self;
    search_lane *own = lane->state;
    bool by_size = s->rule->by == TRK_SPLIT_BY_SIZE;
    uint64_t time = own->time, interval_end = s->length ? own->interval_end : UINT64_MAX;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        if (ev->time < time)
            return fail_falling(lane, ev, time);
        time = ev->time;
        if (time >= interval_end && s->length) {
            uint64_t from = time - (time - TRK_MIN(s->start, time)) % s->length;
            interval_end = from + TRK_MIN(s->length, UINT64_MAX - from);
            TRK_TRY(add_interval(s, &own->times, from, lane->err));
        }
        if (by_size && !(own->events++ & own->stride) && !add_candidate(own, time))
            return trk_fail_memory(lane->err);
    }
    own->time = time;
    own->interval_end = interval_end;
    return s->matched ? trk_walk_batch(&walker, lane, sizeof(search_slot), batch) : TRK_OK;
}

static trk_status gather_times(trk_lane *lane)
{
    const search *s = lane->self;
    const trk_u64_vec *own = &((search_lane *)lane->state)->times;

    for (size_t i = 0; i < own->count; i++)
        TRK_TRY(s->length    ? add_interval(s, s->times, own->items[i], lane->err)
                : s->matched ? add_iteration(s, s->times, i, own->items[i], lane->err)
                             : trk_lane_status(lane, !trk_vec_push(s->times, own->items[i])));
    return TRK_OK;
}

static void end_lane(trk_lane *lane)
{
    trk_vec_free(&((search_lane *)lane->state)->times);
}

static trk_status survey(search *s, trk_pipeline *pipeline, trk_error *err)
{
    const trk_split_rule *rule = s->rule;
    const trk_stage_ops ops = { rule->by == TRK_SPLIT_BY_SIZE ? TRK_BY_TIME : TRK_BY_LOCATION,
                                .lane_size = sizeof(search_lane),
                                .slot_size = sizeof(search_slot),
                                .batch = search_batch,
                                .gather = gather_times,
                                .end = end_lane,
                                .end_slot = trk_stack_free };
    const trk_defs *defs = pipeline->input->defs;

    s->start = defs->clock.start;
    if (rule->by == TRK_SPLIT_BY_TIME &&
        !trk_decimal_scale(rule->seconds, defs->clock.resolution, &s->length))
        s->length = UINT64_MAX;
    if (rule->by == TRK_SPLIT_BY_TIME && s->length == 0)
        return trk_fail(err, TRK_E_USAGE, "--by '%s': that is less than a tick of %s", rule->text,
                        s->name);
    if (rule->region && !(s->matched = trk_zeroed(trk_defs_count(defs, TRK_REGIONS), sizeof(bool))))
        return trk_fail_memory(err);
    if (rule->region && !trk_match_regions(defs, rule->region, s->matched))
        return trk_fail(err, TRK_E_USAGE, "--by '%s': no region of %s has this name", rule->text,
                        s->name);
    return trk_pipeline_survey(pipeline, &ops, s, err);
}

trk_status trk_find_edges(trk_pipeline *pipeline, const trk_split_rule *rule, trk_u64_vec *times,
                          trk_error *err)
{
    search s = { .rule = rule, .name = pipeline->name, .times = times };
    trk_status st = survey(&s, pipeline, err);

    free(s.matched);
    TRK_TRY(st);
    if (rule->region && !times->count)
        return trk_fail(err, TRK_E_USAGE, "--by '%s': %s has no call of that region", rule->text,
                        s.name);
    if (rule->region) {
        TRK_TRY(trk_pipeline_measure(pipeline, TRK_FIRST_EVENT, err));
        if (!trk_vec_push(times, pipeline->input->extent.first))
            return trk_fail_memory(err);
    }
    if (rule->by != TRK_SPLIT_BY_SIZE)
        trk_keep_distinct(times);
    return times->count > TRK_MOST_PIECES ? too_many(&s, err) : TRK_OK;
}
