/* Counter tracks. A display has few of them, and all together would be larger than the trace. So
 * those of a location are gathered when one is first asked for. */
#include <float.h>
#include <math.h>

#include "lib/analysis/view/parts.h"
#include "lib/calls/metrics.h"

typedef struct trk_counter_track {
    trk_stored values, rates;
    trk_view_trend trend;
} track;

bool trk_view_note_metrics(const trk_view_worker *w, trk_view_band *band)
{
    uint64_t unused;

    for (size_t i = 0; w->view->profile.kinds[TRK_EV_METRIC] && i < w->batch.count; i++) {
        const trk_event *ev = &w->batch.events[i];
        if (trk_kind(ev) != TRK_EV_METRIC)
            continue;
        trk_payload metric = trk_event_payload(&w->batch, ev, &unused);
        uint64_t *most = trk_map_slot_for(&band->metrics, (uint64_t)trk_location(ev) << 32 |
                                                              metric.fields[TRK_METRIC_REF]);
        if (!most)
            return false;
        *most = TRK_MAX(*most, trk_plain_samples(metric));
    }
    return true;
}

static bool add_counters(trk_view *view, const trk_map_slot *noted)
{
    const trk_defs *defs = view->facts.defs;
    trk_payload metric = { .fields = &(uint64_t){ (uint32_t)noted->key } };

    for (uint32_t position = 0; position < noted->value; position++) {
        trk_view_counter counter = { (uint32_t)(noted->key >> 32), (uint32_t)noted->key, position,
                                     .member = trk_plain_member(defs, metric, position) };
        if (counter.member == TRK_NONE)
            continue;
        counter.accumulates =
            trk_member_meaning(defs, counter.member) & (TRK_RUNNING_TOTAL | TRK_AMOUNTS);
        if (!trk_vec_push(&view->counters, counter))
            return false;
    }
    return true;
}

static int compare_counters(const void *a, const void *b)
{
    const trk_view_counter *x = a, *y = b;

    TRK_ORDER_BY(x->location, y->location);
    TRK_ORDER_BY(x->metric, y->metric);
    return (x->position > y->position) - (x->position < y->position);
}

trk_status trk_view_list_counters(trk_view *view, trk_error *err)
{
    for (trk_view_band *band = view->bands; band < view->bands + view->input->stream_count;
         band++) {
        for (size_t i = 0; i < band->metrics.capacity; i++)
            if (band->metrics.slots[i].used && !add_counters(view, &band->metrics.slots[i]))
                return trk_fail_memory(err);
        trk_map_free(&band->metrics);
    }
    TRK_TRY(trk_allgather(view->ctx, &view->counters, err));
    trk_vec_sort(&view->counters, compare_counters);
    view->facts.counters = view->counters.items;
    view->facts.counter_count = view->counters.count;
    view->tracks = trk_zeroed(view->counters.count, sizeof *view->tracks);
    return view->tracks ? TRK_OK : trk_fail_memory(err);
}

/* One counter of the location that is being gathered. */
typedef struct {
    const trk_view_counter *counter;
    trk_meaning meaning;
    double scale;
    bool has_sample;
    trk_view_step last; /* the last sample, whose value is not scaled */
    double gain;        /* since the last rate */
    track result;
    trk_step_writer values, rates;
} series;

/* Whether a sample is about the time since the one before. */
static bool looks_back(const series *s)
{
    return s->meaning & (TRK_GAUGE_SINCE | TRK_AMOUNT_SINCE);
}

/* Adds a step from the last sample on. */
static trk_status add_step(trk_view *view, const series *s, trk_step_writer *out,
                           trk_view_step step, uint64_t end, trk_error *err)
{
    if (!s->has_sample || end <= s->last.time || !isfinite(step.value * s->scale))
        return TRK_OK;
    step.start = s->last.time;
    step.end = end;
    step.value = TRK_CLAMP(step.value * s->scale, -FLT_MAX, FLT_MAX);
    return trk_steps_add(view, out, step, err);
}

/* Integers beyond 2^53 are subtracted before they are rounded. */
static double growth(const trk_view_step *from, const trk_view_step *to)
{
    if (from->sample[0] == TRK_TYPE_UINT64 && to->sample[0] == TRK_TYPE_UINT64 &&
        to->sample[1] >= from->sample[1])
        return (double)(to->sample[1] - from->sample[1]);
    return to->value - from->value;
}

/* What a counter gains within one tick counts for the next step. */
static trk_status add_rate(trk_view *view, series *s, const trk_view_step *next, trk_error *err)
{
    double gain = s->meaning == TRK_AMOUNT_SINCE   ? next->value
                  : s->meaning == TRK_AMOUNT_UNTIL ? s->last.value
                                                   : growth(&s->last, next);

    s->result.trend |= gain > 0 ? TRK_VIEW_GROWS : 0;
    s->result.trend |= gain < 0 && s->meaning == TRK_RUNNING_TOTAL ? TRK_VIEW_FALLS : 0;
    s->gain += gain;
    if (next->time == s->last.time)
        return TRK_OK;

    double seconds = (double)(next->time - s->last.time) / (double)view->profile.resolution;
    trk_view_step rate = { .value = s->gain / seconds, .time = next->time };
    s->gain = 0;
    return add_step(view, s, &s->rates, rate, next->time, err);
}

static trk_status add_sample(trk_view *view, series *s, uint64_t time, const uint64_t *typed,
                             trk_error *err)
{
    trk_view_step next = { 0, 0, trk_plain_double(typed), { typed[0], typed[1] }, time };

    if (s->counter->accumulates && s->has_sample)
        TRK_TRY(add_rate(view, s, &next, err));
    TRK_TRY(add_step(view, s, &s->values, looks_back(s) ? next : s->last, time, err));
    s->has_sample = true;
    s->last = next;
    return TRK_OK;
}

typedef struct {
    series *all; /* one for each of the location's counters */
    size_t count;
    uint64_t now;
} gathering;

static trk_status gather_events(trk_view_worker *w, gathering *g, trk_error *err)
{
    uint64_t unused;

    for (; w->next != w->last; w->next++) {
        g->now = TRK_MAX(g->now, trk_view_time(w->view, w->next->time));
        if (trk_kind(w->next) != TRK_EV_METRIC)
            continue;
        trk_payload metric = trk_event_payload(&w->batch, w->next, &unused);
        for (series *s = g->all; s < g->all + g->count; s++) {
            size_t position = s->counter->position;
            if (s->counter->metric == metric.fields[TRK_METRIC_REF] &&
                position < trk_plain_samples(metric))
                TRK_TRY(add_sample(w->view, s, g->now,
                                   metric.fields + TRK_METRIC_VALUES + 2 * position, err));
        }
    }
    return TRK_OK;
}

static trk_status finish_series(trk_view *view, series *s, uint64_t end, trk_error *err)
{
    if (!looks_back(s))
        TRK_TRY(add_step(view, s, &s->values, s->last, end, err));
    TRK_TRY(trk_steps_finish(view, &s->values, &s->result.values, err));
    TRK_TRY(trk_steps_finish(view, &s->rates, &s->result.rates, err));
    view->tracks[s->counter - view->counters.items] = s->result;
    return TRK_OK;
}

static trk_status gather_blocks(trk_view_worker *w, gathering *g, uint32_t location, trk_error *err)
{
    const trk_view_band *band = &w->view->bands[w->view->input->stream_of[location]];

    for (size_t i = 0; i < band->blocks.count; i++) {
        TRK_TRY(trk_view_read(w, band->blocks.items[i].source, err));
        trk_view_find_events(w, location);
        TRK_TRY(gather_events(w, g, err));
    }
    for (series *s = g->all; s < g->all + g->count; s++)
        TRK_TRY(finish_series(w->view, s, g->now, err));
    return TRK_OK;
}

static trk_status gather_location(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    size_t first = *(const uint32_t *)task;
    const trk_view_counter *counters = w->view->counters.items;
    const trk_defs *defs = w->view->facts.defs;
    uint32_t location = counters[first].location;
    gathering g = { 0 };

    (void)number;
    while (first && counters[first - 1].location == location)
        first--;
    while (first + g.count < w->view->counters.count &&
           counters[first + g.count].location == location)
        g.count++;
    if (!(g.all = trk_zeroed(g.count, sizeof *g.all)))
        return trk_fail_memory(err);
    for (size_t i = 0; i < g.count; i++) {
        const trk_view_counter *own = &counters[first + i];
        g.all[i] = (series){ own, trk_member_meaning(defs, own->member),
                             .scale = trk_plain_scale(defs, own->member) };
    }

    trk_status st = gather_blocks(w, &g, location, err);
    for (size_t i = 0; i < g.count; i++) {
        trk_steps_free(&g.all[i].values);
        trk_steps_free(&g.all[i].rates);
    }
    free(g.all);
    return st;
}

static trk_status find_steps(trk_view *view, trk_view_series of, trk_stored *list, trk_error *err)
{
    const track *own = &view->tracks[of.counter];

    if (own->values.size == 0)
        TRK_TRY(trk_view_run(view, 1, gather_location, &of.counter, err));
    *list = of.rate ? own->rates : own->values;
    return TRK_OK;
}

/* The other ranks answer with zeros, which a union replaces. */
static bool owns_counter(const trk_view *view, uint32_t counter)
{
    return view->bands[view->input->stream_of[view->counters.items[counter].location]].own;
}

static trk_view_range range_of(trk_step_sum s)
{
    if (s.ticks == 0)
        return (trk_view_range){ NAN, NAN, NAN };
    return (trk_view_range){ (float)s.least,
                             (float)TRK_CLAMP(s.integral / (double)s.ticks, s.least, s.greatest),
                             (float)s.greatest };
}

static trk_status own_track(trk_view *view, trk_bins bins, trk_view_series of,
                            trk_view_range *ranges, trk_error *err)
{
    trk_stored list;

    TRK_TRY(find_steps(view, of, &list, err));

    trk_step_sum *sums = trk_zeroed(bins.count, sizeof *sums);
    trk_status st = sums ? trk_steps_spread(view, list, bins, sums, err) : trk_fail_memory(err);
    for (uint32_t i = 0; st == TRK_OK && i < bins.count; i++)
        ranges[i] = range_of(sums[i]);
    free(sums);
    return st;
}

trk_status trk_view_track(trk_view *view, trk_bins bins, trk_view_series of, trk_view_range *ranges,
                          trk_error *err)
{
    for (uint32_t i = 0; i < bins.count; i++)
        ranges[i] = (trk_view_range){ 0 };
    if (owns_counter(view, of.counter))
        TRK_TRY(own_track(view, bins, of, ranges, err));
    return trk_allreduce_values(view->ctx, TRK_UNION, ranges, bins.count * sizeof *ranges, err);
}

trk_status trk_view_step_at(trk_view *view, trk_view_series of, uint64_t time, trk_view_step *step,
                            trk_error *err)
{
    trk_stored list;

    *step = (trk_view_step){ 0 };
    if (owns_counter(view, of.counter)) {
        TRK_TRY(find_steps(view, of, &list, err));
        TRK_TRY(trk_steps_find(view, list, time, step, err));
    }
    return trk_allreduce_values(view->ctx, TRK_UNION, step, sizeof *step, err);
}

trk_status trk_view_add_trend(trk_view *view, uint32_t counter, trk_view_trend *trend,
                              trk_error *err)
{
    trk_stored list;

    if (owns_counter(view, counter))
        TRK_TRY(find_steps(view, (trk_view_series){ counter, true }, &list, err));
    *trend |= view->tracks[counter].trend;
    return trk_allreduce_values(view->ctx, TRK_UNION, trend, sizeof *trend, err);
}
