#include "lib/analysis/profile/suggest.h"

#include <inttypes.h>

#include "lib/base/map.h"
#include "lib/base/utf8.h"
#include "lib/calls/metrics.h"
#include "lib/calls/walker.h"
#include "lib/model/region_class.h"

/* A region is frequent if it has LEAST_CALLS calls and 1 / LEAST_PART of all events. */
enum { LEAST_CALLS = 100, LEAST_PART = 1000 };

enum {
    COMMUNICATION = TRK_CLASS_MPI | TRK_CLASS_RMA | TRK_CLASS_THREAD | TRK_CLASS_LOCK | TRK_CLASS_IO
};

/* The words of a frame: its region's position in the lane, and whether it has to stay. */
enum { FRAME_REGION, FRAME_NEEDED };

typedef struct {
    const char *name;
    uint64_t calls, events; /* the second are those that a filter would remove */
    trk_u128 ticks;
    bool foreign, needed; /* it is not the user's code; it holds such code or communication */
} region;

typedef struct {
    TRK_VEC(region) regions;
    uint64_t events;
    trk_map positions; /* in a lane, by reference */
    trk_intern names;  /* in the whole, numbered like the regions */
    bool failed;
} region_list;

typedef struct {
    trk_stack stack;
    uint64_t now;
    uint64_t metrics; /* synchronous ones, directly before the next event */
} location;

typedef struct {
    const trk_lane *lane;
    region_list *c;
    location *at;
    const trk_batch *batch;
    const trk_event *ev;
} visit;

static TRK_COLD uint64_t add_region(region_list *c, const trk_defs *defs, uint32_t ref)
{
    region added = { trk_name_or_empty(defs, TRK_REGIONS, ref),
                     .foreign = trk_classify_region(defs, ref).code != TRK_CODE_USER };

    c->failed = c->failed || !trk_map_put(&c->positions, ref, c->regions.count) ||
                !trk_vec_push(&c->regions, added);
    return c->regions.count - 1;
}

/* Its position is valid unless the list has failed. */
static inline uint64_t find_region(const visit *v, uint32_t ref)
{
    const uint64_t *known = trk_map_find(&v->c->positions, ref);

    return known ? *known : add_region(v->c, v->lane->defs, ref);
}

static inline void open_frame(void *self, trk_frame *frame)
{
    const visit *v = self;
    uint64_t position = find_region(v, frame->region);

    if (v->c->failed)
        return;

    region *r = &v->c->regions.items[position];
    frame->time = v->at->now;
    frame->user[FRAME_REGION] = position;
    frame->user[FRAME_NEEDED] = r->foreign;
    r->calls += !frame->implied;
    r->events += frame->implied ? 0 : 1 + v->at->metrics;
}

/* A frame that has to stay passes that on to its caller. One that lacks its leave has to stay,
 * since what it holds is unknown. */
static inline void close_frame(void *self, const trk_frame *frame, bool left)
{
    const visit *v = self;
    trk_frame *caller = trk_stack_top(&v->at->stack);

    if (v->c->failed)
        return;

    region *r = &v->c->regions.items[frame->user[FRAME_REGION]];
    r->ticks += frame->implied ? 0 : v->at->now - frame->time;
    r->events += left ? 1 + v->at->metrics : 0;
    r->needed |= frame->user[FRAME_NEEDED] || (!left && !frame->implied);
    if (caller)
        caller->user[FRAME_NEEDED] |= frame->user[FRAME_NEEDED];
}

static inline void take_other(void *self, trk_step step)
{
    const visit *v = self;
    trk_frame *top = trk_stack_top(&v->at->stack);
    unsigned classes = trk_event_schema[trk_kind(v->ev)].classes;

    if (step.fault == TRK_NESTING_STRAY) {
        uint64_t position = find_region(v, trk_left_region(v->lane->defs, v->batch, v->ev));
        if (!v->c->failed)
            v->c->regions.items[position].events += 1 + v->at->metrics;
    }
    if (top && classes & COMMUNICATION)
        top->user[FRAME_NEEDED] = true;
    if (top && classes & TRK_CLASS_PARAMETER && !v->c->failed)
        v->c->regions.items[top->user[FRAME_REGION]].events++;
}

static const trk_walker walker = { .close = close_frame, .open = open_frame, .other = take_other };

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    region_list *c = lane->state;

    c->events += batch->count;
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        location *at = (location *)lane->slots + trk_slot(lane, ev);
        at->metrics = ev->time == at->now ? at->metrics : 0;
        at->now = TRK_MAX(at->now, ev->time);
        if (trk_kind(ev) == TRK_EV_METRIC) {
            at->metrics += trk_occurrence(lane->defs, batch, ev) != TRK_OCCURRENCE_ASYNCHRONOUS;
            continue;
        }
        if (!trk_walk_event(&walker, &(visit){ lane, c, at, batch, ev }, &at->stack, lane->defs,
                            batch, ev))
            return trk_fail_memory(lane->err);
        at->metrics = 0;
    }
    return trk_lane_status(lane, c->failed);
}

static trk_status finish_lane(trk_lane *lane)
{
    for (location *at = lane->slots; at < (location *)lane->slots + lane->count; at++)
        trk_walk_end(&walker, &(visit){ lane, lane->state, at, NULL, NULL }, &at->stack);
    return TRK_OK;
}

/* A filter goes by name, so regions of one name stay or go together. */
static bool add_to_whole(region_list *whole, const region *r)
{
    uint32_t number = trk_intern_add(&whole->names, r->name, strlen(r->name));

    if (number == TRK_NONE ||
        (number == whole->regions.count &&
         !trk_vec_push(&whole->regions, (region){ .name = whole->names.keys.items[number].bytes })))
        return false;

    region *sum = &whole->regions.items[number];
    sum->calls += r->calls;
    sum->events += r->events;
    sum->ticks += r->ticks;
    sum->needed |= r->needed;
    return true;
}

static trk_status gather_lane(trk_lane *lane)
{
    region_list *whole = lane->self;
    const region_list *c = lane->state;

    whole->events += c->events;
    for (size_t i = 0; i < c->regions.count; i++)
        if (!add_to_whole(whole, &c->regions.items[i]))
            return trk_fail_memory(lane->err);
    return TRK_OK;
}

static void combine(void *self, trk_reduce_buffer *buffer)
{
    region_list *whole = self;

    trk_combine_number(buffer, TRK_SUM, &whole->events);
    for (uint64_t i = 0, count = trk_transfer_word(buffer, whole->regions.count); i < count; i++) {
        region r = buffer->use == TRK_PACKING ? whole->regions.items[i] : (region){ 0 };
        const char *name = trk_transfer_text(buffer, r.name);
        if (trk_transfer(buffer, &r, sizeof r) && (r.name = name))
            buffer->failed = !add_to_whole(whole, &r);
    }
}

static void free_region_list(region_list *c)
{
    trk_vec_free(&c->regions);
    trk_map_free(&c->positions);
    trk_intern_free(&c->names);
}

static void end_lane(trk_lane *lane)
{
    free_region_list(lane->state);
}

static int most_events_first(const void *left, const void *right)
{
    const region *a = left, *b = right;

    TRK_ORDER_BY(b->events, a->events);
    return strcmp(a->name, b->name);
}

/* A filter file has no way to write a line break, and takes a no-break space for a blank. */
static bool can_be_written(const char *name)
{
    for (const char *at = name; *at; at += trk_utf8_printable(at))
        if (!trk_utf8_printable(at))
            return false;
    return *name && !strstr(name, "\xc2\xa0");
}

static void add_pattern(trk_buf *out, const char *name)
{
    static const char *const keywords[] = { "INCLUDE", "EXCLUDE", "MANGLED", "DEMANGLED" };
    bool is_keyword = strncmp(name, "SCOREP_", 7) == 0;

    for (size_t i = 0; i < TRK_COUNT(keywords); i++)
        is_keyword |= strcmp(name, keywords[i]) == 0;
    for (const char *at = name; *at; at++) {
        if (strchr(" #*?[]\\", *at) || (is_keyword && at == name))
            trk_buf_char(out, '\\');
        trk_buf_char(out, *at);
    }
}

static void write_file(const region_list *c, uint64_t resolution, trk_suggestion *s)
{
    trk_buf *out = &s->file;

    trk_buf_printf(out,
                   "# This filter saves %" PRIu64 " of %" PRIu64 " events (%.1f%%).\n"
                   "SCOREP_REGION_NAMES_BEGIN\n",
                   s->saved, s->events, s->events ? 100 * (double)s->saved / (double)s->events : 0);
    for (size_t i = 0; i < s->regions; i++) {
        const region *r = &c->regions.items[i];
        trk_buf_printf(out, "  # %" PRIu64 " calls of %s, %.1f%% of the events\n  EXCLUDE ",
                       r->calls,
                       trk_describe_duration((uint64_t)(r->ticks / r->calls), resolution).text,
                       100 * (double)r->events / (double)s->events);
        add_pattern(out, r->name);
        trk_buf_char(out, '\n');
    }
    trk_buf_text(out, "SCOREP_REGION_NAMES_END\n");
}

trk_status trk_suggest_filter(trk_pipeline *pipeline, trk_decimal limit, uint64_t top,
                              trk_suggestion *s, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(region_list),
                                            .slot_size = sizeof(location),
                                            .batch = take_batch,
                                            .finish = finish_lane,
                                            .gather = gather_lane,
                                            .end = end_lane,
                                            .end_slot = trk_stack_free,
                                            .combine = combine,
                                            .only_for_root = true };
    uint64_t resolution = pipeline->input->defs->clock.resolution, ticks;
    region_list c = { 0 };
    trk_status st = trk_pipeline_run(pipeline, &consumer, &c, err);

    *s = (trk_suggestion){ .events = c.events };
    if (!trk_decimal_scale(limit, resolution, &ticks))
        ticks = UINT64_MAX;
    trk_vec_sort(&c.regions, most_events_first);
    for (size_t i = 0; i < c.regions.count && s->regions < top; i++) {
        region r = c.regions.items[i];
        if (r.needed || r.calls < LEAST_CALLS || r.events < c.events / LEAST_PART ||
            r.ticks / r.calls >= ticks || !can_be_written(r.name))
            continue;
        c.regions.items[s->regions++] = r;
        s->saved += r.events;
    }
    if (st == TRK_OK)
        write_file(&c, resolution, s);
    free_region_list(&c);
    return st;
}
