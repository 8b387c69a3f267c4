#include "lib/calls/profile_run.h"

/* Whether the event after an enter is its leave. */
static inline bool is_leaf(const trk_event *ev, const trk_event *end, uint32_t region,
                           uint64_t last)
{
    return ev + 1 < end && ev[1].head == (ev->head & ~(uint32_t)TRK_WIDE) + 1 &&
           ev[1].data == region && ev[1].time - ev->time <= last - ev->time;
}

/* A call without events inside it never goes onto the stack. */
size_t trk_profiler_take_run(trk_profiler *p, uint32_t slot, const trk_profiled_run *run,
                             const trk_event *ev)
{
    trk_profiled_location *at = &p->locations[slot];
    trk_frame *top = trk_stack_top(&at->stack), *frames = at->stack.task.frames.items;

    if (!top || at->metrics || slot >= p->table_slots || p->failed)
        return 0;

    const uint32_t head = trk_event_head(trk_location(ev), 0) | TRK_WIDE;
    const trk_frame *highest = frames + at->stack.task.frames.capacity - 1;
    const trk_event *start = ev, *end = run->batch->events + run->batch->count;
    trk_profile_row *rows = p->profile.rows.items;
    uint32_t *running = p->running.items + slot;
    size_t stride = p->table_slots, depth = trk_stack_depth(&at->stack), others = 0;
    uint64_t now = at->now, last = run->last, number = run->number;
    uint64_t own = 0; /* the exclusive time of the top that its row lacks */

    for (; ev < end && ev->time >= now && ev->time <= last; now = ev++->time) {
        uint32_t row = trk_profiled_row(top), kind = (ev->head | TRK_WIDE) ^ head;
        if (kind == TRK_EV_ENTER) {
            uint32_t region = trk_region(run->batch, ev);
            uint32_t callee = region < p->regions ? p->row_of[region] : TRK_NONE;
            if (callee == TRK_NONE || top == highest)
                break;
            own += ev->time - now;
            rows[callee].calls++;
            if (is_leaf(ev, end, region, last)) {
                uint64_t length = ev[1].time - ev->time;
                rows[callee].events += 2;
                rows[callee].exclusive += length;
                rows[callee].inclusive += running[callee * stride] ? 0 : length;
                ev++;
                continue;
            }
            rows[callee].events++;
            rows[callee].inclusive -= running[callee * stride]++ ? 0 : ev->time;
            *++top = (trk_frame){ ev->time, region, TRK_NONE,
                                  .user = { callee | TRK_FRAME_RUNS, number } };
        } else if (kind == TRK_EV_LEAVE) {
            if (top == frames || top->region != trk_region(run->batch, ev) || top->implied ||
                top->user[TRK_FRAME_ROW] < TRK_FRAME_RUNS)
                break;
            own += ev->time - now;
            rows[row].events++;
            rows[row].inclusive += --running[row * stride] ? 0 : ev->time;
            top--;
        } else {
            if (kind >= TRK_EV_COUNT || kind == TRK_EV_METRIC || trk_stack_heeds(kind))
                break;
            own += ev->time - now;
            rows[row].events++;
            p->profile.kinds[kind]++;
            number += run->counts[kind];
            others++;
            continue;
        }
        rows[row].exclusive += own;
        own = 0;
    }
    rows[trk_profiled_row(top)].exclusive += own;
    at->now = now;
    at->stack.task.frames.count = (size_t)(top - frames) + 1;

    size_t calls = (size_t)(ev - start) - others;
    size_t enters = (calls + trk_stack_depth(&at->stack) - depth) / 2;
    p->profile.kinds[TRK_EV_ENTER] += enters;
    p->profile.kinds[TRK_EV_LEAVE] += calls - enters;
    return calls + others;
}
