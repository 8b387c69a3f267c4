/* The queries of a view against a naive pass over the events. */
#include <math.h>

#include "lib/analysis/view/view.h"
#include "lib/calls/metrics.h"
#include "lib/match/matcher.h"
#include "lib/model/enums.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/open/target.h"
#include "tests/unit/files.h"
#include "tests/unit/view_trace.h"

extern const trk_format trk_format_trk;

static trk_error err;

/* From one event of a location to the next. */
typedef struct {
    uint64_t start, end;
    uint32_t innermost;
    size_t first_running, running; /* its regions, each once */
    size_t first_call, depth;      /* the numbers of the running task's calls */
} interval;

typedef struct {
    uint64_t time;
    uint32_t metric, place;
    double value;
} sample;

typedef struct {
    trk_stack stack;
    uint64_t now, events;
    uint32_t started; /* calls at this tick */
    TRK_VEC(interval) intervals;
    TRK_VEC(sample) samples;
} past;

/* All that happens in a trace, in plain lists. */
typedef struct {
    trk_view *view;
    const trk_view_facts *facts;
    uint32_t locations, regions;
    past *pasts;
    trk_u32_vec numbers;
    trk_view_calls calls;
    trk_view_moments starts; /* of those */
    bool *shown;             /* for the window at hand */
    trk_spill spill;
    trk_matcher matcher;
    trk_view_messages messages;
} truth;

static void *zeroed(size_t count, size_t size)
{
    void *items = trk_zeroed(count, size);

    CHECK(items);
    return items;
}

static uint32_t region_of(const truth *t, uint32_t ref)
{
    trk_name_room room;
    const char *name = trk_plain_name(t->facts->defs, TRK_REGIONS, ref, &room);
    uint32_t region = trk_intern_find(&t->facts->profile->names, name, strlen(name));

    CHECK(region < t->regions);
    return region;
}

static void add_running(truth *t, interval *in, const trk_task *task)
{
    for (size_t i = 0; i < task->frames.count; i++) {
        uint32_t region = t->calls.items[task->frames.items[i].user[0]].region;
        bool known = false;
        for (size_t k = 0; k < in->running; k++)
            known |= t->numbers.items[in->first_running + k] == region;
        CHECK(known || trk_vec_push(&t->numbers, region));
        in->running += !known;
    }
}

static void add_interval(truth *t, past *p, uint64_t end)
{
    interval in = { p->now, end, TRK_NONE, .first_running = t->numbers.count };

    add_running(t, &in, &p->stack.task);
    for (size_t i = 0; i < p->stack.suspended.count; i++)
        if (p->stack.suspended.items[i].id == 0 || p->stack.suspended.items[i].teams)
            add_running(t, &in, &p->stack.suspended.items[i]);
    for (in.first_call = t->numbers.count; in.depth < trk_stack_depth(&p->stack); in.depth++) {
        uint32_t call = (uint32_t)p->stack.task.frames.items[in.depth].user[0];
        CHECK(trk_vec_push(&t->numbers, call));
        in.innermost = t->calls.items[call].region;
    }
    CHECK(trk_vec_push(&p->intervals, in));
    p->now = end;
    p->started = 0;
}

static void follow(truth *t, past *p, trk_step step)
{
    for (uint32_t i = 0; i < step.closed_count; i++)
        t->calls.items[step.closed[i].user[0]].end = p->now;
    for (uint32_t i = 0; i < step.opened_count; i++) {
        trk_frame *frame = trk_stack_top(&p->stack) - (step.opened_count - 1 - i);
        frame->user[0] = t->calls.count;
        CHECK(trk_vec_push(&t->calls, (trk_view_call){ region_of(t, frame->region), p->now, 0 }));
        CHECK(trk_vec_push(&t->starts,
                           (trk_view_moment){ p->now, (uint32_t)(p - t->pasts), ++p->started }));
    }
}

static void pair_ends(truth *t)
{
    uint64_t start = t->facts->defs->clock.start;

    for (const trk_match *match; (match = trk_matcher_next(&t->matcher));) {
        const trk_operation *from = match->ends[TRK_SEND], *to = match->ends[TRK_RECEIVE];
        if (match->kind != TRK_MATCH_MESSAGE || !from || from->key.receiver == TRK_NONE)
            continue;

        const trk_operation *end = to ? to : from;
        CHECK(trk_vec_push(
            &t->messages,
            (trk_view_message){
                from->time - start, end->time - start, TRK_MIN(from->time, end->post_time) - start,
                TRK_MAX(TRK_MAX(from->time, from->user[TRK_COMPLETION]), end->time) - start,
                from->bytes, from->location, to ? to->location : t->locations + from->key.receiver,
                from->key.comm, from->key.tag, to ? TRK_VIEW_MESSAGE : TRK_VIEW_LONE_SEND }));
    }
}

static void add_samples(past *p, trk_payload metric)
{
    for (size_t i = 0; i < trk_plain_samples(metric); i++)
        CHECK(trk_vec_push(
            &p->samples, (sample){ p->now, (uint32_t)metric.fields[TRK_METRIC_REF], (uint32_t)i,
                                   trk_plain_double(metric.fields + TRK_METRIC_VALUES + 2 * i) }));
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    truth *t = lane->self;
    const trk_defs *defs = t->facts->defs;
    uint64_t region;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        past *p = &t->pasts[trk_location(ev)];
        p->events++;
        if (ev->time - defs->clock.start > p->now)
            add_interval(t, p, ev->time - defs->clock.start);
        follow(t, p, trk_stack_step(&p->stack, defs, batch, ev));
        if (trk_kind(ev) == TRK_EV_METRIC)
            add_samples(p, trk_event_payload(batch, ev, &region));
        if (trk_is_request(trk_kind(ev)))
            trk_requests_take(&t->matcher.requests, batch, ev, ev->time);
        pair_ends(t);
    }
    return TRK_OK;
}

static void learn(truth *t, trk_pipeline *pipeline)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_TIME, .batch = take_batch };
    uint64_t last = 0, whole = 0;

    t->facts = trk_view_about(t->view);
    t->locations = trk_defs_count(t->facts->defs, TRK_LOCATIONS);
    t->regions = (uint32_t)t->facts->profile->rows.count;
    t->pasts = zeroed(t->locations, sizeof *t->pasts);
    t->shown = zeroed(t->locations, sizeof *t->shown);
    t->matcher = trk_matcher_new(t->facts->defs, &t->spill);
    CHECK_OK(trk_pipeline_survey(pipeline, &consumer, t, &err), &err);
    trk_matcher_finish(&t->matcher);
    pair_ends(t);
    for (past *p = t->pasts; p < t->pasts + t->locations; p++) {
        for (trk_step step = { .switched = true }; step.switched;)
            follow(t, p, step = trk_stack_drain(&p->stack));
        CHECK_EQ(t->facts->events[p - t->pasts], p->events);
        last = TRK_MAX(last, p->now);
    }
    CHECK_EQ(t->facts->length, last + 1);
    for (size_t i = 0; i < t->messages.count; i++)
        whole += t->messages.items[i].link == TRK_VIEW_MESSAGE;
    CHECK_EQ(t->facts->messages, whole);
}

static void forget(truth *t)
{
    for (past *p = t->pasts; p < t->pasts + t->locations; p++) {
        trk_stack_free(&p->stack);
        trk_vec_free(&p->intervals);
        trk_vec_free(&p->samples);
    }
    free(t->pasts);
    free(t->shown);
    trk_vec_free(&t->starts);
    trk_vec_free(&t->numbers);
    trk_vec_free(&t->calls);
    trk_vec_free(&t->messages);
    trk_matcher_free(&t->matcher);
}

static uint64_t overlap(uint64_t start, uint64_t end, uint64_t from, uint64_t to)
{
    return TRK_MIN(end, to) > TRK_MAX(start, from) ? TRK_MIN(end, to) - TRK_MAX(start, from) : 0;
}

static void check_row(const truth *t, const past *p, trk_bins bins, const trk_view_cell *cells)
{
    uint64_t *ticks = zeroed(t->regions, sizeof *ticks), width = (uint64_t)1 << bins.level;
    size_t first = 0;

    for (uint32_t bin = 0; bin < bins.count; bin++) {
        uint64_t from = (bins.first + bin) << bins.level, busy = 0, most = 0;
        uint64_t by_class[TRK_VIEW_CLASSES] = { 0 };
        uint32_t dominant = TRK_NONE;
        while (first < p->intervals.count && p->intervals.items[first].end <= from)
            first++;
        for (size_t i = first; i < p->intervals.count && p->intervals.items[i].start < from + width;
             i++) {
            const interval *in = &p->intervals.items[i];
            if (in->innermost != TRK_NONE)
                ticks[in->innermost] += overlap(in->start, in->end, from, from + width);
        }
        for (uint32_t region = 0; region < t->regions; ticks[region++] = 0) {
            busy += ticks[region];
            by_class[t->facts->class_of[region]] += ticks[region];
            dominant = ticks[region] > most ? region : dominant;
            most = TRK_MAX(most, ticks[region]);
        }
        CHECK_EQ(cells[bin].region, dominant);
        CHECK_EQ(cells[bin].busy, ((trk_u128)busy * 255 + width - 1) / width);
        for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++)
            CHECK_EQ(cells[bin].shares[class],
                     ((trk_u128)by_class[class] * 255 + width / 2) / width);
    }
    free(ticks);
}

typedef struct {
    const truth *t;
    trk_bins bins;
    bool *due;
} drawing;

static void take_row(void *self, uint32_t location, const trk_view_cell *cells)
{
    const drawing *d = self;

    CHECK(d->due[location]);
    d->due[location] = false;
    check_row(d->t, &d->t->pasts[location], d->bins, cells);
}

static void check_timeline(const truth *t, trk_bins bins)
{
    bool *shown = zeroed(t->locations, sizeof *shown);
    drawing d = { t, bins, zeroed(t->locations, sizeof *d.due) };

    for (uint32_t count = 1 + check_below(6); count; count--)
        shown[check_below(t->locations)] = true;
    memcpy(d.due, shown, t->locations);
    CHECK_OK(trk_view_timeline(t->view, bins, shown, take_row, &d, &err), &err);
    CHECK(!bins.count || !memchr(d.due, true, t->locations));
    free(shown);
    free(d.due);
}

static void check_profile(const truth *t, uint64_t from, uint64_t to)
{
    trk_view_cost *got = zeroed(t->regions, sizeof *got), *want = zeroed(t->regions, sizeof *want);

    CHECK_OK(trk_view_profile(t->view, from, to, t->shown, got, &err), &err);
    for (size_t i = 0; i < t->calls.count; i++)
        want[t->calls.items[i].region].calls +=
            from < to && t->shown[t->starts.items[i].location] && t->calls.items[i].end >= from &&
            t->calls.items[i].start < to;
    for (const past *p = t->pasts; p < t->pasts + t->locations; p++) {
        for (size_t i = 0; t->shown[p - t->pasts] && i < p->intervals.count; i++) {
            const interval *in = &p->intervals.items[i];
            uint64_t ticks = overlap(in->start, in->end, from, to);
            for (size_t k = 0; k < in->running; k++)
                want[t->numbers.items[in->first_running + k]].inclusive += ticks;
            if (in->innermost != TRK_NONE)
                want[in->innermost].exclusive += ticks;
        }
    }
    for (uint32_t region = 0; region < t->regions; region++) {
        const trk_profile_row *whole = &t->facts->profile->rows.items[region];
        CHECK_EQ(got[region].calls, want[region].calls);
        CHECK(got[region].exclusive == want[region].exclusive);
        CHECK(got[region].inclusive == want[region].inclusive);
        CHECK(from > 0 || to < t->facts->length || memchr(t->shown, false, t->locations) ||
              (got[region].calls == whole->calls && got[region].exclusive == whole->exclusive &&
               got[region].inclusive == whole->inclusive));
    }
    free(got);
    free(want);
}

static void check_stack(const truth *t, uint32_t location, uint64_t time)
{
    const past *p = &t->pasts[location];
    interval found = { 0 };
    trk_view_calls got = { 0 };

    for (size_t i = 0; i < p->intervals.count; i++)
        if (p->intervals.items[i].start <= time && time < p->intervals.items[i].end)
            found = p->intervals.items[i];
    CHECK_OK(trk_view_stack(t->view, (trk_view_moment){ time, location, 0 }, &got, &err), &err);
    CHECK_EQ(got.count, found.depth);
    for (size_t i = 0; i < got.count; i++) {
        const trk_view_call *want = &t->calls.items[t->numbers.items[found.first_call + i]];
        CHECK_EQ(got.items[i].region, want->region);
        CHECK_EQ(got.items[i].start, want->start);
        CHECK_EQ(got.items[i].end, want->end);
    }
    trk_vec_free(&got);
}

/* A call is counted, is among the starts of its tick, and is the innermost just after its own. */
static void check_call(const truth *t, size_t number)
{
    const trk_view_call *call = &t->calls.items[number];
    trk_view_moment at = t->starts.items[number];
    bool *sought = zeroed(t->regions, sizeof *sought), found = false;
    uint64_t got, before = 0, beside = 0;
    trk_view_moments starts = { 0 };
    trk_view_calls stack = { 0 };

    sought[call->region] = sought[check_below(t->regions)] = true;
    for (size_t i = 0; i < t->calls.count; i++) {
        bool counts = sought[t->calls.items[i].region] && t->shown[t->starts.items[i].location];
        before += counts && t->calls.items[i].start < at.time;
        beside += counts && t->calls.items[i].start == at.time;
    }
    CHECK_OK(trk_view_count(t->view, at.time, t->shown, sought, &got, &err), &err);
    CHECK_EQ(got, before);
    CHECK_OK(trk_view_starts(t->view, at.time, t->shown, sought, &starts, &err), &err);
    CHECK_EQ(starts.count, beside);
    for (size_t i = 0; i < starts.count; i++)
        found |= memcmp(&starts.items[i], &at, sizeof at) == 0;
    CHECK_EQ(found, t->shown[at.location]);
    CHECK_OK(trk_view_stack(t->view, at, &stack, &err), &err);
    CHECK(stack.count);
    CHECK_EQ(stack.items[stack.count - 1].region, call->region);
    CHECK_EQ(stack.items[stack.count - 1].start, call->start);
    CHECK_EQ(stack.items[stack.count - 1].end, call->end);
    trk_vec_free(&starts);
    trk_vec_free(&stack);
    free(sought);
}

static void check_arrows(const truth *t, uint64_t from, uint64_t to)
{
    bool *listed = zeroed(t->locations, sizeof *listed), all = check_below(2);
    const bool *shown = t->shown;
    size_t most = check_below(1u << check_below(12));
    trk_view_messages got = { 0 };
    uint64_t total, count = 0, as_low = 0, lower = 0, sum = 0;

    for (uint32_t i = 0; i < t->locations; i++)
        listed[i] = all || check_below(4);
    CHECK_OK(trk_view_arrows(t->view, from, to, shown, listed, most, &got, &total, &err), &err);

    /* Those below the last hash have to be all there are, and the same to the last field. */
    uint64_t last = got.count ? trk_view_hash(&got.items[got.count - 1]) : 0;
    for (size_t i = 0; i < t->messages.count; i++) {
        const trk_view_message *m = &t->messages.items[i];
        if (m->link != TRK_VIEW_MESSAGE || from >= to || TRK_MIN(m->sent, m->received) >= to ||
            TRK_MAX(m->sent, m->received) < from || !(shown[m->sender] || shown[m->receiver]) ||
            !listed[m->sender] || !listed[m->receiver])
            continue;
        count++;
        as_low += trk_view_hash(m) <= last;
        lower += trk_view_hash(m) < last;
        sum += trk_view_hash(m) < last ? trk_hash_u64(trk_view_hash(m) + m->bytes) + m->comm : 0;
    }
    for (size_t i = 0; i < got.count; i++) {
        const trk_view_message *m = &got.items[i];
        CHECK(i == 0 || trk_view_hash(m - 1) <= trk_view_hash(m));
        sum -= i < lower ? trk_hash_u64(trk_view_hash(m) + m->bytes) + m->comm : 0;
    }
    CHECK_EQ(got.count, TRK_MIN(count, most));
    CHECK(sum == 0 && as_low >= got.count);
    CHECK(count <= most ? total == count : total > most);
    CHECK(most < 200 || (total <= 2 * count && count <= 2 * total));
    trk_vec_free(&got);
    free(listed);
}

static void check_matrix(const truth *t, uint64_t from, uint64_t to)
{
    enum { GROUPS = 5 };
    uint32_t ends = t->locations + t->facts->defs->ranks->process_count;
    uint32_t *group_of = zeroed(ends, sizeof *group_of);
    trk_view_traffic got[GROUPS * GROUPS], want[GROUPS * GROUPS] = { 0 };

    for (uint32_t i = 0; i < ends; i++)
        group_of[i] = check_below(8) ? check_below(GROUPS) : TRK_NONE;
    CHECK_OK(trk_view_matrix(t->view, from, to, group_of, GROUPS, got, &err), &err);
    for (size_t i = 0; i < t->messages.count; i++) {
        const trk_view_message *m = &t->messages.items[i];
        uint32_t row = group_of[m->sender];
        uint32_t column = group_of[m->receiver];
        if (m->first >= from && m->last < to && row != TRK_NONE && column != TRK_NONE) {
            want[row * GROUPS + column].messages++;
            want[row * GROUPS + column].bytes += m->bytes;
        }
    }
    CHECK(memcmp(got, want, sizeof got) == 0);
    free(group_of);
}

typedef struct {
    double least, greatest, integral, ticks;
} spread;

static void add_value(spread *spreads, trk_bins bins, uint64_t start, uint64_t end, double value)
{
    for (uint64_t bin = TRK_MAX(start >> bins.level, bins.first);
         bin < bins.first + bins.count && bin << bins.level < end && start < end && isfinite(value);
         bin++) {
        spread *s = &spreads[bin - bins.first];
        double ticks = (double)overlap(start, end, bin << bins.level, (bin + 1) << bins.level);
        *s = (spread){ s->ticks > 0 ? fmin(s->least, value) : value,
                       s->ticks > 0 ? fmax(s->greatest, value) : value, s->integral + value * ticks,
                       s->ticks + ticks };
    }
}

/* Returns the value that holds at the start of the first bin, or NaN. */
static double spread_samples(const truth *t, trk_view_series of, trk_bins bins, spread *want)
{
    const trk_defs *defs = t->facts->defs;
    const trk_view_counter *c = &t->facts->counters[of.counter];
    const past *p = &t->pasts[c->location];
    uint64_t mode = trk_member_mode(defs, c->member), time = bins.first << bins.level;
    bool back = mode == TRK_MODE_ABSOLUTE_LAST || mode == TRK_MODE_RELATIVE_LAST ||
                mode == TRK_MODE_ACCUMULATED_LAST;
    double scale = trk_plain_scale(defs, c->member), gain = 0, at_start = NAN;
    const sample *last = NULL;

    CHECK_EQ(c->accumulates, mode % 16 == 0);
    for (size_t i = 0; i < p->samples.count; i++) {
        const sample *s = &p->samples.items[i];
        if (s->metric != c->metric || s->place != c->position)
            continue;
        if (last)
            gain += mode == TRK_MODE_ACCUMULATED_LAST   ? s->value
                    : mode == TRK_MODE_ACCUMULATED_NEXT ? last->value
                                                        : s->value - last->value;
        if (last && s->time > last->time) {
            double seconds = (double)(s->time - last->time) / (double)defs->clock.resolution;
            double value = scale * (of.rate ? gain / seconds : back ? s->value : last->value);
            add_value(want, bins, last->time, s->time, value);
            at_start = last->time <= time && time < s->time ? value : at_start;
            gain = 0;
        }
        last = s;
    }
    CHECK(last);
    if (of.rate || back)
        return at_start;
    add_value(want, bins, last->time, p->now, last->value * scale);
    return last->time <= time && time < p->now ? last->value * scale : at_start;
}

static void check_track(const truth *t, trk_bins bins, uint32_t counter)
{
    trk_view_series of = { counter, t->facts->counters[counter].accumulates && check_below(2) };
    trk_view_range *got = zeroed(bins.count, sizeof *got);
    spread *want = zeroed(bins.count, sizeof *want);
    double value = spread_samples(t, of, bins, want);
    trk_view_step step;

    CHECK_OK(trk_view_step_at(t->view, of, bins.first << bins.level, &step, &err), &err);
    CHECK(isfinite(value) ? step.end && fabs(step.value - value) <= 1e-9 * fabs(value) : !step.end);
    CHECK_OK(trk_view_track(t->view, bins, of, got, &err), &err);
    for (uint32_t i = 0; i < bins.count; i++) {
        double slack = 1e-6 * fmax(fabs(want[i].least), fabs(want[i].greatest));
        CHECK(want[i].ticks > 0 ? fabs(got[i].least - want[i].least) <= slack &&
                                      fabs(got[i].greatest - want[i].greatest) <= slack &&
                                      fabs(got[i].mean - want[i].integral / want[i].ticks) <= slack
                                : isnan(got[i].least) && isnan(got[i].mean));
    }
    free(got);
    free(want);
}

static void check_window(const truth *t, uint64_t from, uint64_t to)
{
    uint32_t most = 2 + check_below(1u << check_below(12));
    trk_bins bins = trk_view_bins(from, to, most);

    CHECK(from < to ? bins.count <= most && bins.first == from >> bins.level &&
                          bins.first + bins.count - 1 == (to - 1) >> bins.level &&
                          (bins.level == 0 || 2 * bins.count > most)
                    : bins.count == 0);
    for (uint32_t i = 0, all = check_below(2); i < t->locations; i++)
        t->shown[i] = all || check_below(3) == 0;
    if (t->calls.count)
        check_call(t, check_below(t->calls.count));
    check_timeline(t, bins);
    check_profile(t, from, to);
    check_stack(t, check_below(t->locations), from);
    if (!t->facts->launches)
        check_arrows(t, from, to);
    check_matrix(t, from, to);
    if (t->facts->counter_count)
        check_track(t, bins, check_below(t->facts->counter_count));
}

/* Windows have any width, and often start at an event. */
static void check_any_window(const truth *t)
{
    const past *p = &t->pasts[check_below(t->locations)];
    uint64_t length = t->facts->length, from = check_random() % (length + 9);
    uint64_t width =
        check_random() % (2 * length) >> check_below(64 - (unsigned)__builtin_clzll(length));

    if (p->intervals.count && check_below(4))
        from = p->intervals.items[check_below(p->intervals.count)].end;
    if (check_below(2))
        from -= TRK_MIN(from, width >> check_below(2));
    check_window(t, from, from + width);
}

/* Writes a trace to t.trk with slabs of that size, and makes the pipeline one of that file. */
static void index_trace(trk_pipeline *pipeline, uint32_t slab)
{
    trk_context *ctx = pipeline->ctx;
    char text[16];
    trk_target target;

    snprintf(text, sizeof text, "%u", slab);
    CHECK(
        trk_vec_push(&ctx->settings, (trk_setting){ trk_option_find(trk_format_trk.options, "slab"),
                                                    .text = text }));
    CHECK_OK(trk_settings_parse(&ctx->settings, &err), &err);
    CHECK_OK(trk_target_open(&target, ctx, "t.trk", NULL, &err), &err);
    CHECK_OK(trk_target_write(&target, pipeline, &err), &err);
    trk_target_close(&target);
    trk_pipeline_close(pipeline);
    ctx->settings.count = 0;
    ctx->threads = 1 + check_below(3);
    CHECK_OK(trk_pipeline_open(pipeline, ctx, "t.trk", NULL, &err), &err);
}

static void count_row(void *self, uint32_t location, const trk_view_cell *cells)
{
    CHECK_EQ(cells->region == TRK_NONE, cells->busy == 0);
    ((uint32_t *)self)[location]++;
}

/* tests/cmd/tview_server.bats holds what a sketch shows. */
static void check_sketch(trk_view *view)
{
    const trk_view_facts *facts = trk_view_about(view);
    uint32_t locations = trk_defs_count(facts->defs, TRK_LOCATIONS);
    uint32_t *rows = zeroed(locations, sizeof *rows);
    bool *shown = memset(zeroed(locations, sizeof *shown), true, locations);
    uint64_t from = check_random() % facts->length;

    CHECK_OK(trk_view_sketch(view,
                             trk_view_bins(from, from + 1 + (facts->length >> check_below(9)), 50),
                             shown, count_row, rows, &err),
             &err);
    for (uint32_t i = 0; i < locations; i++)
        CHECK_EQ(rows[i], 1);
    free(rows);
    free(shown);
}

/* Closes the pipeline and its context. Returns the number of counters. */
static size_t check_trace(trk_pipeline *pipeline, uint32_t slab, int windows)
{
    trk_context *ctx = pipeline->ctx;
    truth t = { 0 };

    index_trace(pipeline, slab);
    CHECK_OK(trk_view_open(pipeline, &t.view, &err), &err);
    check_sketch(t.view);
    CHECK_OK(trk_view_summarise(t.view, &err), &err);
    learn(&t, pipeline);
    check_window(&t, 0, t.facts->length);
    while (windows--)
        check_any_window(&t);

    size_t counters = t.facts->counter_count;
    forget(&t);
    trk_view_close(t.view);
    trk_pipeline_close(pipeline);
    trk_context_free(ctx);
    CHECK(remove("t.trk") == 0);
    return counters;
}

static size_t check_random_trace(recipe r, uint32_t slab, int windows)
{
    trk_context ctx;
    trk_pipeline pipeline;

    trk_context_init(&ctx);
    trk_pipeline_start(&pipeline, random_input(&ctx, r), "random");
    return check_trace(&pipeline, slab, windows);
}

static void random_traces_give_what_a_naive_pass_gives(void)
{
    size_t counters = 0;

    for (int round = 0; round < 80; round++) {
        recipe r = { .processes = 1 + check_below(1u << check_below(6)),
                     .threads = 1 + check_below(3),
                     .steps = check_below(1u << check_below(15)),
                     .message_share = 1 + check_below(4) };
        counters += check_random_trace(r, 1 + r.steps / (1 + check_below(60)), 40);
    }
    CHECK(counters > 0);
}

static void messages_between_more_pairs_than_a_node_holds(void)
{
    check_random_trace((recipe){ 700, 1, 420000, .message_share = 70 }, 100000, 8);
}

static void real_traces_give_what_a_naive_pass_gives(void)
{
    static const char *const names[] = { "lo2s-rome", "cloverleaf-openacc", "xeonphi-tasks",
                                         "pingpong-papi" };
    const char *shared = getenv("SHARED");

    for (size_t i = 0; shared && i < TRK_COUNT(names); i++) {
        char *path = trk_strf("%s/traces/public/otf2/%s", shared, names[i]);
        trk_context ctx;
        trk_pipeline pipeline;
        CHECK(path);
        if (access(path, R_OK) == 0) {
            trk_context_init(&ctx);
            CHECK_OK(trk_pipeline_open(&pipeline, &ctx, path, NULL, &err), &err);
            check_trace(&pipeline, 5000, 12);
        }
        free(path);
    }
}

static void invert_blocks(void)
{
    trk_buf bytes = { 0 };

    load("t.trk", &bytes);
    for (size_t i = bytes.len / 4; i < bytes.len / 4 * 3; i++)
        bytes.data[i] = (char)~bytes.data[i];
    save_bytes("t.trk", bytes.data, bytes.len);
    trk_buf_free(&bytes);
}

static void damage_fails_a_query_and_leaves_the_view_usable(void)
{
    trk_context ctx;
    trk_pipeline pipeline;
    trk_view_cost costs[NAMES + 1];
    trk_view *other;
    truth t = { 0 };
    int failures = 0;

    trk_context_init(&ctx);
    trk_pipeline_start(&pipeline, random_input(&ctx, (recipe){ 4, 1, 200000, 1 }), "random");
    index_trace(&pipeline, 2000);
    CHECK_OK(trk_view_open(&pipeline, &t.view, &err), &err);
    CHECK_OK(trk_view_summarise(t.view, &err), &err);
    learn(&t, &pipeline);
    memset(t.shown, true, t.locations);
    invert_blocks();
    CHECK_OK(trk_view_open(&pipeline, &other, &err), &err);
    CHECK_EQ(trk_view_summarise(other, &err), TRK_ERROR);
    trk_view_close(other);
    CHECK_HAS(err.message, "t.trk: byte ");
    for (size_t i = 0; i < t.calls.count; i += t.calls.count / 20)
        failures +=
            trk_view_profile(t.view, 0, t.calls.items[i].start, t.shown, costs, &err) == TRK_ERROR;
    CHECK(failures > 0 && err.code == TRK_E_CORRUPT);
    invert_blocks();
    for (int i = 0; i < 10; i++)
        check_any_window(&t);
    forget(&t);
    trk_view_close(t.view);
    trk_pipeline_close(&pipeline);
    trk_context_free(&ctx);
}

static void an_input_without_an_index_is_refused(void)
{
    trk_context ctx;
    trk_pipeline pipeline;
    trk_view *view;

    trk_context_init(&ctx);
    trk_pipeline_start(&pipeline, random_input(&ctx, (recipe){ 1, 1, 1, 1 }), "random");
    CHECK(!trk_view_possible(&pipeline));
    CHECK_EQ(trk_view_open(&pipeline, &view, &err), TRK_ERROR);
    CHECK_STR(err.message, "random: the trace has no index");
    trk_pipeline_close(&pipeline);
    trk_context_free(&ctx);
}

CHECK_MAIN(CASE(random_traces_give_what_a_naive_pass_gives),
           CASE(messages_between_more_pairs_than_a_node_holds),
           CASE(real_traces_give_what_a_naive_pass_gives),
           CASE(damage_fails_a_query_and_leaves_the_view_usable),
           CASE(an_input_without_an_index_is_refused))
