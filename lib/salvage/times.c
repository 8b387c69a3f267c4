/* Where a location's time falls, either the timestamps before the fall are wild or those after it:
 * whichever are fewer. Their events stay, so that calls and messages keep their partners. */
#include "lib/salvage/stages.h"

/* The events that are weighed on each side of a fall. */
enum { REACH = 64 };

/* No later event exposes a location's last timestamp, so only such a leap makes it wild. */
enum { SECONDS_A_YEAR = 365 * 24 * 3600 };

typedef struct {
    trk_stage stage;
    trk_gaps *gaps;
} times_stage;

typedef struct {
    trk_batch held;
    size_t judged; /* of those */
    uint64_t replaced;
} times_lane;

/* Gives the events from `first` to before `end` the time of the one before, or else after them. */
static void replace(times_stage *t, times_lane *state, size_t first, size_t end)
{
    trk_event *events = state->held.events;
    bool leads = first == 0 || (trk_is_gap(&events[first - 1]) && events[first - 1].time == 0);
    uint64_t from = leads ? UINT64_MAX : events[first - 1].time;
    uint64_t to = end < state->held.count ? events[end].time : UINT64_MAX;

    if (state->replaced < TRK_MOST_DAMAGE_NOTES)
        trk_gaps_add(t->gaps, "a wild timestamp", trk_location(events), from,
                     leads || to >= from ? to : from);
    for (size_t i = first; i < end; i++) {
        state->replaced += !trk_is_gap(&events[i]);
        events[i].time = leads ? to : from;
    }
}

/* Returns the position of the next event to judge. */
static size_t judge_fall(times_stage *t, times_lane *state, size_t at)
{
    const trk_event *events = state->held.events;
    size_t first = at, end = at, most = TRK_MIN(at + REACH, state->held.count), same = at;
    size_t high = 0, low = 0;

    for (; first > 0 && at - first < REACH && events[first - 1].time > events[at].time; first--)
        high += events[first - 1].time != events[first].time;
    for (; end < most && events[end].time < events[at - 1].time; end++)
        low += events[end].time != events[end - 1].time;

    bool recovers = end < most && !trk_is_gap(&events[end]);
    if (at - first < REACH && low >= high + recovers) {
        replace(t, state, first, at);
        return at + 1;
    }
    while (same < most && events[same].time == events[at].time)
        same++;
    replace(t, state, at, same);
    return same;
}

static void judge(times_stage *t, times_lane *state, size_t end)
{
    trk_event *events = state->held.events;
    size_t at = state->judged;

    while (at < end) {
        uint64_t before = at ? events[at - 1].time : 0;
        if (trk_is_gap(&events[at]))
            events[at].time = before;
        at = events[at].time < before ? judge_fall(t, state, at) : at + 1;
    }
    state->judged = at;
}

static trk_status times_batch(trk_lane *lane, trk_batch *batch)
{
    times_lane *state = lane->state;
    trk_batch *held = &state->held;

    for (size_t i = 0; i < batch->count; i++)
        trk_batch_copy(held, batch, &batch->events[i]);
    if (held->failed)
        return trk_fail_memory(lane->err);
    judge(lane->self, state, held->count - TRK_MIN(held->count, REACH));

    size_t released = state->judged - TRK_MIN(state->judged, REACH + 1);
    trk_batch_swap(batch, held);
    trk_batch_clear(held);
    for (size_t i = released; i < batch->count; i++)
        trk_batch_copy(held, batch, &batch->events[i]);
    batch->count = released;
    state->judged -= released;
    return trk_lane_status(lane, held->failed);
}

static trk_status times_flush(trk_lane *lane, trk_batch *batch)
{
    times_lane *state = lane->state;
    const trk_event *events = state->held.events;
    size_t count = state->held.count;

    judge(lane->self, state, count);
    for (size_t at = count > REACH ? count - REACH : 1; at < count; at++) {
        uint64_t leap = events[at].time - events[at - 1].time;
        if (events[at - 1].time && leap / lane->defs->clock.resolution > SECONDS_A_YEAR)
            replace(lane->self, state, at, count);
    }
    trk_batch_swap(batch, &state->held);
    return TRK_END;
}

static void times_end(trk_lane *lane)
{
    times_lane *state = lane->state;

    trk_lose(lane->ctx, state->replaced, "wild timestamps; their events have a neighbour's time");
    trk_batch_free(&state->held);
}

trk_status trk_salvage_times(trk_pipeline *pipeline, trk_gaps *gaps, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(times_stage),
                                       .lane_size = sizeof(times_lane),
                                       .batch = times_batch,
                                       .flush = times_flush,
                                       .end = times_end };

    TRK_TRY(trk_pipeline_add(pipeline, &ops, &(times_stage){ .gaps = gaps }, err));
    pipeline->input->overhead += 8 * TRK_KIB; /* the events that a lane holds back */
    return TRK_OK;
}
