/* When time leaves a bin, its stretches become one, which is then part of the bin above. A stretch
 * that passes over the boundary of a bin has no change in it, and so can be cut there. */
#include "lib/analysis/view/binner.h"

typedef struct trk_stretch {
    uint64_t start;
    size_t first; /* in the history's `ticks` */
} stretch;

typedef struct trk_region_ticks {
    uint64_t ticks;
    uint32_t region;
} region_ticks;

void trk_binner_init(trk_binner *b, const trk_view *view)
{
    b->idle = view->regions;
    b->class_of = view->class_of;
    b->ticks = trk_zeroed((size_t)b->idle + 1, sizeof *b->ticks);
    b->seen = trk_zeroed((size_t)b->idle + 2, sizeof *b->seen);
    b->failed = !b->ticks || !b->seen;
}

void trk_binner_free(trk_binner *b)
{
    free(b->ticks);
    free(b->seen);
}

void trk_history_free(trk_history *h)
{
    trk_vec_free(&h->stretches);
    trk_vec_free(&h->ticks);
}

static inline void add(trk_binner *b, uint32_t region, uint64_t ticks)
{
    b->seen[b->seen_count] = region;
    b->seen_count += (b->ticks[region] == 0) & (ticks > 0);
    b->ticks[region] += ticks;
}

/* Makes the history's last stretch part of the open one. */
static void reopen_last(trk_binner *b, trk_history *h)
{
    stretch last = h->stretches.items[--h->stretches.count];

    for (size_t i = last.first; i < h->ticks.count; i++)
        add(b, h->ticks.items[i].region, h->ticks.items[i].ticks);
    h->ticks.count = last.first;
    b->start = last.start;
}

/* Ends the open stretch, and appends it to the history if `keeps` is set. */
static void close_stretch(trk_binner *b, trk_history *h, bool keeps, uint64_t next_start)
{
    if (keeps && !(trk_vec_reserve(&h->ticks, b->seen_count) &&
                   trk_vec_push(&h->stretches, (stretch){ b->start, h->ticks.count }))) {
        b->failed = true;
        keeps = false;
    }
    for (uint32_t i = 0; i < b->seen_count; i++) {
        uint32_t region = b->seen[i];
        if (keeps)
            h->ticks.items[h->ticks.count++] = (region_ticks){ b->ticks[region], region };
        b->ticks[region] = 0;
    }
    b->seen_count = 0;
    b->start = next_start;
}

static void reach_back(trk_binner *b, trk_history *h, uint64_t start)
{
    while (b->start > start && h->stretches.count) {
        const stretch *last = &h->stretches.items[h->stretches.count - 1];
        if (last->start >= start || h->ticks.count - last->first != 1) {
            reopen_last(b, h);
            continue;
        }
        region_ticks *only = &h->ticks.items[last->first];
        add(b, only->region, b->start - start);
        only->ticks -= b->start - start;
        b->start = start;
    }
}

/* In 255ths of a bin, with `extra` added before they are rounded down. */
static inline uint64_t share_of(uint64_t ticks, unsigned level, uint64_t extra)
{
    return level < 56 ? (ticks * 255 + extra) >> level
                      : (uint64_t)(((trk_u128)ticks * 255 + extra) >> level);
}

static void cell_of_stretch(const trk_binner *b, unsigned level, trk_view_cell *cell)
{
    uint64_t most = 0, busy = 0, width = (uint64_t)1 << level, by_class[TRK_VIEW_CLASSES] = { 0 };
    uint32_t dominant = TRK_NONE;

    *cell = (trk_view_cell){ 0 };
    for (uint32_t i = 0; i < b->seen_count; i++) {
        uint32_t region = b->seen[i];
        if (region == b->idle)
            continue;

        uint64_t ticks = b->ticks[region];
        unsigned class = b->class_of[region];
        bool wins = (ticks > most) | ((ticks == most) & (region < dominant));
        dominant = wins ? region : dominant;
        most = wins ? ticks : most;
        busy += ticks;
        by_class[class] += ticks;
        cell->shares[class] = (uint8_t)share_of(by_class[class], level, width / 2);
    }
    cell->region = dominant;
    cell->busy = (uint8_t)share_of(busy, level, width - 1);
}

/* Closes all bins that hold the history's time and not this later one. */
static void cross(trk_binner *b, trk_history *h, uint64_t time)
{
    unsigned top = TRK_MIN(63 - (unsigned)__builtin_clzll(time ^ h->now), b->coarsest);
    uint64_t reached = h->now, next = time >> b->finest << b->finest;
    bool keeps = top < b->coarsest;
    trk_view_cell cell;

    for (unsigned level = b->finest; level <= top; level++) {
        uint64_t bin = h->now >> level, end = (bin + 1) << level;
        add(b, b->region, end - reached);
        reached = end;
        reach_back(b, h, bin << level);
        cell_of_stretch(b, level, &cell);
        b->put(b->self, level, bin, &cell, b->region == b->idle ? TRK_NONE : b->region);
    }
    close_stretch(b, h, keeps, reached);
    if (next > reached) {
        add(b, b->region, next - reached);
        close_stretch(b, h, keeps, next);
    }
    add(b, b->region, time - next);
}

static inline void advance(trk_binner *b, trk_history *h, uint64_t time)
{
    if (time <= h->now)
        return;
    if ((time ^ h->now) >> b->finest)
        cross(b, h, time);
    else
        add(b, b->region, time - h->now);
    h->now = time;
}

static inline uint32_t innermost(const trk_binner *b, const trk_stack *stack)
{
    const trk_frame *top = trk_stack_top(stack);

    return top ? TRK_MIN(trk_profiled_row(top), b->idle) : b->idle;
}

static void follow_calls(trk_binner *b, trk_history *h, trk_view_worker *w, uint64_t until)
{
    const trk_stack *stack = trk_replay_stack(w);

    b->region = innermost(b, stack);
    while (trk_replay_step(w, until + 1)) {
        uint32_t region = innermost(b, stack);
        if (region != b->region) {
            advance(b, h, trk_replay_now(w));
            b->region = region;
        }
    }
    advance(b, h, TRK_MIN(w->limit, until));
}

void trk_binner_replay(trk_binner *b, trk_history *h, trk_view_worker *w, uint64_t until)
{
    b->start = h->now;
    if (h->stretches.count)
        reopen_last(b, h);
    if (w)
        follow_calls(b, h, w, until);
    b->region = b->idle;
    advance(b, h, until);
    close_stretch(b, h, true, until);
}
