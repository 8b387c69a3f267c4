/* Counter tracks. A display has few of them, and all together would be larger than the trace. So
 * those of a location are gathered when one is first asked for: as steps, in leaves, with a list
 * that sums up each leaf. A query then reads only the leaves in which a bin ends. */
#include <float.h>
#include <math.h>

#include "lib/analysis/view/parts.h"
#include "lib/model/plain.h"

enum { LEAF_STEPS = 256 };

/* A metric's mode is what its values are, and for which time. Accumulated ones are running totals
 * whatever their timing: lo2s writes those as accumulated_last. */
enum { MODE_PROPERTY = 15, MODE_ACCUMULATED = 0, TIMING_LAST = 32 };

/* Finite values, each for some ticks. A zeroed one has none. */
typedef struct {
    double least, greatest, integral;
    uint64_t ticks;
} summary;

typedef struct {
    uint64_t start, end;
    double value;
} step;

typedef struct {
    uint64_t start, end;
    summary all;
    trk_stored steps;
} leaf;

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

static uint64_t mode_of(const trk_defs *defs, uint32_t member)
{
    return trk_defs_get(defs, TRK_METRIC_MEMBERS, member)->words[TRK_MEMBER_MODE];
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
        counter.is_rate = (mode_of(defs, counter.member) & MODE_PROPERTY) == MODE_ACCUMULATED;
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
    trk_vec_sort(&view->counters, compare_counters);
    view->facts.counters = view->counters.items;
    view->facts.counter_count = view->counters.count;
    view->tracks = trk_zeroed(view->counters.count, sizeof *view->tracks);
    return view->tracks ? TRK_OK : trk_fail_memory(err);
}

static void add_summary(summary *to, summary more)
{
    if (more.ticks == 0)
        return;
    to->least = to->ticks ? fmin(to->least, more.least) : more.least;
    to->greatest = to->ticks ? fmax(to->greatest, more.greatest) : more.greatest;
    to->integral += more.integral;
    to->ticks += more.ticks;
}

static summary summary_of(double value, uint64_t ticks)
{
    return (summary){ value, value, value * (double)ticks, ticks };
}

/* One counter of the location that is being gathered. */
typedef struct {
    const trk_view_counter *counter;
    bool looks_back; /* a sample is about the time since the one before */
    double scale;
    bool has_sample;
    uint64_t time; /* of the last sample */
    double sample;
    leaf open;
    trk_buf steps, leaves;
} series;

static trk_status close_leaf(trk_view *view, series *s, trk_error *err)
{
    TRK_TRY(trk_view_store(view, &s->steps, &s->open.steps, err));
    trk_buf_add(&s->leaves, &s->open, sizeof s->open);
    s->open = (leaf){ 0 };
    return TRK_OK;
}

static trk_status add_step(trk_view *view, series *s, uint64_t end, double value, trk_error *err)
{
    step next = { s->time, end, TRK_CLAMP(value * s->scale, -FLT_MAX, FLT_MAX) };

    if (!s->has_sample || end <= s->time || !isfinite(value * s->scale))
        return TRK_OK;
    s->open.start = s->steps.len ? s->open.start : next.start;
    s->open.end = end;
    add_summary(&s->open.all, summary_of(next.value, end - next.start));
    trk_buf_add(&s->steps, &next, sizeof next);
    return s->steps.len == LEAF_STEPS * sizeof next ? close_leaf(view, s, err) : TRK_OK;
}

static trk_status add_sample(trk_view *view, series *s, uint64_t time, double sample,
                             trk_error *err)
{
    double value = s->looks_back ? sample : s->sample;

    if (s->counter->is_rate && s->has_sample) {
        /* What a total gains within one tick counts for the next step. */
        if (time == s->time)
            return TRK_OK;
        value = (sample - s->sample) * (double)view->profile.resolution / (double)(time - s->time);
    }
    TRK_TRY(add_step(view, s, time, value, err));
    s->has_sample = true;
    s->time = time;
    s->sample = sample;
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
                TRK_TRY(add_sample(
                    w->view, s, g->now,
                    trk_plain_double(metric.fields + TRK_METRIC_VALUES + 2 * position), err));
        }
    }
    return TRK_OK;
}

/* The list of leaves ends with the open one, even if that is empty, so it has a size. */
static trk_status finish_series(trk_view *view, series *s, uint64_t end, trk_error *err)
{
    trk_stored leaves;

    if (!s->counter->is_rate && !s->looks_back)
        TRK_TRY(add_step(view, s, end, s->sample, err));
    TRK_TRY(close_leaf(view, s, err));
    TRK_TRY(trk_view_store(view, &s->leaves, &leaves, err));
    view->tracks[s->counter - view->counters.items] = leaves;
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
    size_t first = *(const size_t *)task;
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
        g.all[i] =
            (series){ own, (mode_of(defs, own->member) & ~(uint64_t)MODE_PROPERTY) == TIMING_LAST,
                      .scale = trk_plain_scale(defs, own->member) };
    }

    trk_status st = gather_blocks(w, &g, location, err);
    for (size_t i = 0; i < g.count; i++) {
        trk_buf_free(&g.all[i].steps);
        trk_buf_free(&g.all[i].leaves);
    }
    free(g.all);
    return st;
}

typedef struct {
    trk_bins bins;
    summary *summaries; /* by bin */
} track;

static void spread_step(const track *q, step s)
{
    unsigned level = q->bins.level;
    uint64_t end = TRK_MIN(((s.end - 1) >> level) + 1, q->bins.first + q->bins.count);

    for (uint64_t bin = TRK_MAX(s.start >> level, q->bins.first); bin < end; bin++)
        add_summary(&q->summaries[bin - q->bins.first],
                    summary_of(s.value, TRK_MIN(s.end, (bin + 1) << level) -
                                            TRK_MAX(s.start, bin << level)));
}

static trk_status spread_leaf(trk_view *view, const track *q, const leaf *l, trk_error *err)
{
    uint64_t first = l->start >> q->bins.level, last = (l->end - 1) >> q->bins.level;
    trk_cursor c;
    step s;

    if (last < q->bins.first || first >= q->bins.first + q->bins.count)
        return TRK_OK;
    if (first == last) {
        add_summary(&q->summaries[first - q->bins.first], l->all);
        return TRK_OK;
    }
    TRK_TRY(trk_view_load(view, &view->content, l->steps, &c, err));
    for (size_t at = 0; at < c.len; at += sizeof s) {
        memcpy(&s, c.data + at, sizeof s);
        spread_step(q, s);
    }
    return TRK_OK;
}

static trk_view_range range_of(summary s)
{
    if (s.ticks == 0)
        return (trk_view_range){ NAN, NAN, NAN };
    return (trk_view_range){ (float)s.least,
                             (float)TRK_CLAMP(s.integral / (double)s.ticks, s.least, s.greatest),
                             (float)s.greatest };
}

trk_status trk_view_track(trk_view *view, trk_bins bins, size_t counter, trk_view_range *ranges,
                          trk_error *err)
{
    trk_cursor c;
    leaf l;

    if (view->tracks[counter].size == 0)
        TRK_TRY(trk_view_run(view, 1, gather_location, &counter, err));
    TRK_TRY(trk_view_load(view, &view->table, view->tracks[counter], &c, err));

    track q = { bins, trk_zeroed(bins.count, sizeof *q.summaries) };
    trk_status st = q.summaries ? TRK_OK : trk_fail_memory(err);
    for (size_t at = 0; st == TRK_OK && at < c.len; at += sizeof l) {
        memcpy(&l, c.data + at, sizeof l);
        st = spread_leaf(view, &q, &l, err);
    }
    for (uint32_t i = 0; st == TRK_OK && i < bins.count; i++)
        ranges[i] = range_of(q.summaries[i]);
    free(q.summaries);
    return st;
}
