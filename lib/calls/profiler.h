/* What a trace holds: its events by kind, and calls, time and events by region, over all locations.
 *
 * Time counts once for a region however often it is on a location's stack. A task's calls count
 * while it runs, and towards the inclusive time of the location's own frames. Calls that are still
 * open end with their location's last event. For broken nesting see stack.h. */
#ifndef TRK_CALLS_PROFILER_H
#define TRK_CALLS_PROFILER_H

#include "lib/base/map.h"
#include "lib/calls/walker.h"

/* Regions of one name share a row, since some producers define them anew for each process. */
typedef struct {
    const char *name; /* "#ID" if it has none; it lives as long as the profile */
    uint32_t region;  /* one that has this name */
    uint64_t calls;   /* with samples, how often the region newly appeared on the stack */
    uint64_t events;  /* its enters and leaves with their metrics, and the others directly inside */
    trk_u128 inclusive, exclusive; /* ticks, whose sum over the locations may exceed 64 bits */
} trk_profile_row;

/* A zeroed one is empty. */
typedef struct {
    TRK_VEC(trk_profile_row) rows; /* of the regions that were called */
    trk_intern names;              /* numbered like the rows, until those are sorted */
    uint64_t events, kinds[TRK_EV_COUNT];
    uint64_t first, last; /* the times of the earliest and the latest event; 0 without events */
    uint64_t resolution;
} trk_profile;

/* The number of a region's row, which is added if it is new. TRK_NONE if memory runs out. */
uint32_t trk_profile_row_for(trk_profile *profile, const trk_defs *defs, uint32_t region);

/* Adds the profile of other locations. False if memory runs out. */
bool trk_profile_add(trk_profile *whole, const trk_defs *defs, const trk_profile *part);

/* Copies a profile into an empty one, with its rows in the order of the regions' definitions. That
 * does not depend on who met them first. False if memory runs out. */
bool trk_profile_copy_in_order(trk_profile *to, const trk_defs *defs, const trk_profile *from);

void trk_profile_free(trk_profile *profile);

typedef struct {
    trk_stack stack;
    uint64_t now;     /* never goes back, even if the events do */
    uint64_t metrics; /* at `now`, which belong to the event after them */
} trk_profiled_location;

/* The words of a frame on such a stack: its row, with TRK_FRAME_RUNS while it counts, and the
 * number of the event that opened it. */
enum { TRK_FRAME_ROW, TRK_FRAME_NUMBER };
#define TRK_FRAME_RUNS ((uint64_t)1 << 32)

static inline uint32_t trk_profiled_row(const trk_frame *frame)
{
    return (uint32_t)frame->user[TRK_FRAME_ROW];
}

/* Makes the profile of some locations, which it knows by their slots, from 0. */
typedef struct {
    const trk_defs *defs;
    trk_profile profile; /* until the end, only calls and exclusive times are those so far */
    uint32_t slots, regions;
    trk_profiled_location *locations;
    uint32_t *row_of; /* by region, once it was called */
    /* How many frames of a row run on a location: in a table for the first slots, which are all
     * that most lanes have, and by slot << 32 | row, without the zeros, for the others. */
    uint32_t table_slots;
    trk_u32_vec running;
    trk_map more_running;
    bool failed; /* running out of memory sticks, so test this once for a batch */
} trk_profiler;

void trk_profiler_init(trk_profiler *profiler, const trk_defs *defs, uint32_t slots);

/* From here to trk_profiler_take is what that function needs. */
typedef struct {
    trk_profiler *p;
    uint32_t slot;
    bool in_table; /* the slot is below table_slots */
    uint64_t now, number;
} trk_profiler_visit;

TRK_COLD uint32_t trk_profiler_add_row(trk_profiler *p, uint32_t region);
uint64_t trk_profiler_count_in_map(trk_profiler *p, uint32_t slot, uint32_t row, bool runs);
void trk_profiler_take_other(trk_profiler *p, uint32_t slot, const trk_batch *batch,
                             const trk_event *ev, uint64_t number);

/* Counts a frame in or out. Inclusive time is the sum of the times at which a row's last frame on a
 * location stops, less the sum of those at which its first one starts. */
static TRK_ALWAYS_INLINE void trk_profiler_count(const trk_profiler_visit *v, uint32_t row,
                                                 bool runs)
{
    trk_profiler *p = v->p;
    uint64_t others;

    if (v->in_table) {
        uint32_t *running = &p->running.items[(size_t)row * p->table_slots + v->slot];
        others = runs ? (*running)++ : --*running;
    } else {
        others = trk_profiler_count_in_map(p, v->slot, row, runs);
    }
    if (others == 0)
        p->profile.rows.items[row].inclusive += runs ? 0 - (trk_u128)v->now : v->now;
}

static inline void trk_profiler_open(void *self, trk_frame *frame)
{
    const trk_profiler_visit *v = self;
    trk_profiler *p = v->p;
    uint32_t row = frame->region < p->regions ? p->row_of[frame->region] : TRK_NONE;

    if (TRK_UNLIKELY(row == TRK_NONE) && (row = trk_profiler_add_row(p, frame->region)) == TRK_NONE)
        return;
    frame->user[TRK_FRAME_ROW] = row | TRK_FRAME_RUNS;
    frame->user[TRK_FRAME_NUMBER] = v->number;
    p->profile.rows.items[row].calls++;
    trk_profiler_count(v, row, true);
}

static inline void trk_profiler_close(void *self, const trk_frame *frame, bool left)
{
    const trk_profiler_visit *v = self;

    (void)left;
    if (TRK_LIKELY(frame->user[TRK_FRAME_ROW] >= TRK_FRAME_RUNS))
        trk_profiler_count(v, trk_profiled_row(frame), false);
}

/* Takes an event of any kind, with whatever number the caller gives it. */
static TRK_ALWAYS_INLINE void trk_profiler_take(trk_profiler *p, uint32_t slot,
                                                const trk_batch *batch, const trk_event *ev,
                                                uint64_t number)
{
    static const trk_walker walker = { .close = trk_profiler_close, .open = trk_profiler_open };
    trk_profiled_location *at = &p->locations[slot];
    const trk_frame *frame = trk_stack_top(&at->stack);
    trk_event_kind kind = trk_kind(ev);
    trk_profiler_visit v = { p, slot, true, ev->time, number };

    if (TRK_LIKELY(frame && !at->metrics && ev->time >= at->now && slot < p->table_slots &&
                   !p->failed)) {
        p->profile.rows.items[trk_profiled_row(frame)].exclusive += ev->time - at->now;
        at->now = ev->time;
        if (TRK_LIKELY(frame = trk_walk_plain(&walker, &v, &at->stack, ev))) {
            p->profile.kinds[kind]++;
            p->profile.rows.items[trk_profiled_row(frame)].events++;
            return;
        }
    }
    trk_profiler_take_other(p, slot, batch, ev, number);
}

/* Gives a new profiler the rows of another profile, with their numbers but no counts. */
void trk_profiler_adopt_rows(trk_profiler *profiler, const trk_profile *profile);

/* Brings all times of a location up to `now`, and counts no more. Its stack may then be put aside,
 * for any slot of a profiler with the same rows to go on with at any time. */
void trk_profiler_pause(trk_profiler *profiler, uint32_t slot, uint64_t now);
void trk_profiler_resume(trk_profiler *profiler, uint32_t slot, uint64_t now);

/* After the last event. */
void trk_profiler_finish(trk_profiler *profiler);

void trk_profiler_free(trk_profiler *profiler);

#endif
