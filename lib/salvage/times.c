/* Where a location's time falls, either the timestamps before the fall are wild or those after it:
 * whichever are fewer. Their events stay, so that calls and messages keep their partners. */
#include "lib/calls/synthetic.h"
#include "lib/salvage/salvage.h"

/* The events that are weighed on each side of a fall. */
enum { REACH = 64 };

/* Time cannot fall after a location's last timestamp, so that is wild only if it jumps by a
 * year. */
enum { SECONDS_A_YEAR = 365 * 24 * 3600 };

typedef struct {
    trk_stage stage;
    trk_gaps *gaps;
} times_stage;

/* Gives the events from `first` to before `end` the time of the one before, or else after them. */
static void replace(trk_lane *lane, trk_batch *batch, size_t first, size_t end)
{
    trk_event *events = batch->events;
    bool leads = first == 0 || (trk_is_gap(&events[first - 1]) && events[first - 1].time == 0);
    uint64_t from = leads ? UINT64_MAX : events[first - 1].time;
    uint64_t to = end < batch->count ? events[end].time : UINT64_MAX;

    if (lane->lost < TRK_MOST_DAMAGE_NOTES)
        trk_gaps_add(((times_stage *)lane->self)->gaps, "a wild timestamp", trk_location(events),
                     from, leads || to >= from ? to : from);
    for (size_t i = first; i < end; i++) {
        lane->lost += !trk_is_gap(&events[i]);
        events[i].time = leads ? to : from;
    }
}

/* Returns the position of the next event to judge. */
static size_t judge_fall(trk_lane *lane, trk_batch *batch, size_t at)
{
    const trk_event *events = batch->events;
    size_t first = at, end = at, most = TRK_MIN(at + REACH, batch->count), same = at;
    size_t high = 0, low = 0;

    for (; first > 0 && at - first < REACH && events[first - 1].time > events[at].time; first--)
        high += events[first - 1].time != events[first].time;
    for (; end < most && events[end].time < events[at - 1].time; end++)
        low += events[end].time != events[end - 1].time;

    bool recovers = end < most && !trk_is_gap(&events[end]);
    if (at - first < REACH && low >= high + recovers) {
        replace(lane, batch, first, at);
        return at + 1;
    }
    while (same < most && events[same].time == events[at].time)
        same++;
    replace(lane, batch, at, same);
    return same;
}

/* The state of a lane is how many events of the batch are judged. */
static void judge(trk_lane *lane, trk_batch *batch, size_t end)
{
    trk_event *events = batch->events;
    size_t at = *(size_t *)lane->state;

    while (at < end) {
        uint64_t before = at ? events[at - 1].time : 0;
        if (trk_is_gap(&events[at]))
            events[at].time = before;
        at = events[at].time < before ? judge_fall(lane, batch, at) : at + 1;
    }
    *(size_t *)lane->state = at;
}

static trk_status times_batch(trk_lane *lane, trk_batch *batch)
{
    size_t *judged = lane->state;

    trk_resume_held(batch, lane->spare);
    TRK_TRY(trk_lane_status(lane, batch->failed));
    judge(lane, batch, batch->count - TRK_MIN(batch->count, REACH));
    trk_hold_back(batch, *judged - TRK_MIN(*judged, REACH + 1), lane->spare);
    *judged -= batch->count;
    return TRK_OK;
}

static trk_status times_flush(trk_lane *lane, trk_batch *batch)
{
    const trk_event *events = lane->spare->events;
    size_t count = lane->spare->count;

    trk_batch_swap(batch, lane->spare);
    judge(lane, batch, count);
    for (size_t at = count > REACH ? count - REACH : 1; at < count; at++) {
        uint64_t leap = events[at].time - events[at - 1].time;
        if (events[at - 1].time && leap / lane->defs->clock.resolution > SECONDS_A_YEAR)
            replace(lane, batch, at, count);
    }
    return TRK_END;
}

trk_status trk_salvage_times(trk_pipeline *pipeline, trk_gaps *gaps, trk_error *err)
{
    static const trk_stage_ops ops = {
        .size = sizeof(times_stage),
        .lane_size = sizeof(size_t),
        .batch = times_batch,
        .flush = times_flush,
        .loss = "wild timestamps; their events have a neighbour's time"
    };

    TRK_TRY(trk_pipeline_add(pipeline, &ops, &(times_stage){ .gaps = gaps }, err));
    pipeline->input->overhead += 8 * TRK_KIB; /* the events that a lane holds back */
    return TRK_OK;
}
