/* Only the writer can tell how many bytes some events take, so each plan is tried in a dry run.
 *
 * Short calls go first. The bins say how many events each duration leaves, so each round estimates
 * which duration is enough. If none is, further things go, one after the other, and the search
 * halves the range of each. */
#include "lib/filter/fit.h"

#include "lib/base/size_text.h"
#include "lib/filter/thinning.h"
#include "lib/open/dry_run.h"

/* The estimate before the first dry run. */
enum { USUAL_EVENT_BYTES = 12 };
/* After this many rounds that followed an estimate, the search halves its range instead. */
enum { ESTIMATED_ROUNDS = 4 };

/* One for each different output, from the largest to the smallest. */
typedef struct {
    unsigned least_bin;
    uint64_t events;
    uint64_t bytes; /* once it is tried */
} candidate;

/* Returns their number. */
static unsigned list_candidates(const trk_duration_bins *bins, candidate *list)
{
    unsigned count = 1;

    *list = (candidate){ .least_bin = TRK_BIN_SHORTEST };
    for (unsigned bin = TRK_BIN_SHORTEST; bin <= TRK_BIN_STAYS; bin++)
        list->events += bins->events[bin];
    for (unsigned bin = TRK_BIN_SHORTEST; bin < TRK_BIN_SHORTEST + TRK_BIN_BOUNDS; bin++) {
        if (bins->events[bin]) {
            list[count] = (candidate){ bin + 1, list[count - 1].events - bins->events[bin], 0 };
            count++;
        }
    }
    return count;
}

/* The bytes of so many events, by the line through two candidates. */
static double estimate(candidate a, candidate b, uint64_t events)
{
    double run = (double)a.events - (double)b.events, rise = (double)a.bytes - (double)b.bytes;

    return (double)a.bytes + (run == 0 ? 0 : rise / run * ((double)events - (double)a.events));
}

/* What goes. The higher a number, the smaller the output. */
typedef struct {
    unsigned least_bin;
    /* If not 0, samples are thinned to one in the shortest duration of this bin or of least_bin,
     * whichever is higher. */
    unsigned sample_bin;
    unsigned size_step; /* see least_bytes */
    unsigned classes;   /* of events that go. Samples of calling contexts are only thinned. */
} plan;

enum { SIZE_STEPS = 81 };

/* 0, 1, 2, 3, 4, 6, 8, 12 and so on, up to a terabyte. */
static uint64_t least_bytes(unsigned step)
{
    return step < 2 ? step : (uint64_t)(2 + step % 2) << (step / 2 - 1);
}

/* What the trace holds. */
typedef struct {
    uint64_t first, last, largest_message;
    unsigned classes; /* the narrowest of each kind */
} contents;

typedef struct {
    trk_filtering *filtering;
    const trk_duration_bins *bins;
    unsigned *least_bin;
    trk_setting limit;
    uint64_t bytes; /* of the plan that was tried last */
    contents found;
} search;

static uint64_t shortest_ticks(const search *s, unsigned bin)
{
    return bin > TRK_BIN_SHORTEST ? s->bins->bounds[bin - TRK_BIN_SHORTEST - 1] : 0;
}

/* The step at which no message stays. */
static unsigned last_size_step(const search *s)
{
    unsigned step = 1;

    while (step < SIZE_STEPS && least_bytes(step) <= s->found.largest_message)
        step++;
    return step;
}

static trk_thinning thinning_of(const search *s, plan p)
{
    return (trk_thinning){ .interval = shortest_ticks(s, TRK_MAX(p.least_bin, p.sample_bin)),
                           .thins_samples = p.classes & TRK_CLASS_SAMPLE,
                           .least_bytes = least_bytes(p.size_step),
                           .classes = (p.classes & ~(unsigned)TRK_CLASS_SAMPLE) |
                                      (p.size_step == last_size_step(s) ? TRK_CLASS_P2P : 0) };
}

static trk_status apply(const search *s, trk_filtering *filtering, plan p, trk_error *err)
{
    trk_duration_bins again = { .min_ticks =
                                    TRK_MAX(shortest_ticks(s, p.least_bin), s->bins->min_ticks),
                                .max_depth = s->bins->max_depth };

    *s->least_bin = p.least_bin;
    if (p.sample_bin)
        TRK_TRY(trk_add_thinning(filtering, thinning_of(s, p), err));
    if (!p.size_step && !p.classes)
        return TRK_OK;
    /* A short call that no longer contains communication can now go too. */
    TRK_TRY(trk_repair_so_far(filtering, err));
    return trk_add_bin_cut(filtering, again, &(const trk_duration_bins *){ NULL },
                           &(unsigned *){ NULL }, err);
}

/* Adds the plan's stages and the filters that follow, and writes what they leave to nowhere. */
static trk_status measure_once(search *s, plan p, bool packed, trk_error *err)
{
    trk_filtering filtering = *s->filtering;
    trk_buf summary = { 0 };
    const trk_target *target = filtering.target;
    trk_dry_run run;

    TRK_TRY(trk_dry_run_begin(&run, filtering.pipeline, err));
    filtering.summary = &summary;

    trk_status st = apply(s, &filtering, p, err);
    if (st == TRK_OK)
        st = trk_add_filters(&filtering, TRK_SIZE_FILTER + 1, TRK_FILTER_COUNT, err);
    if (st == TRK_OK)
        st = packed ? trk_target_measure_packed(target, filtering.pipeline, target->bundle.path,
                                                &s->bytes, err)
                    : trk_target_measure(target, filtering.pipeline, &s->bytes, err);
    trk_dry_run_end(&run);
    trk_buf_free(&summary);
    return st;
}

/* A bundle has to fit both ways. Its headers can make it larger than its files. */
static trk_status measure(search *s, plan p, trk_error *err)
{
    TRK_TRY(measure_once(s, p, false, err));

    uint64_t unpacked = s->bytes;
    if (unpacked <= s->limit.number && trk_target_is_bundle_file(s->filtering->target))
        TRK_TRY(measure_once(s, p, true, err));
    s->bytes = TRK_MAX(s->bytes, unpacked);
    return TRK_OK;
}

/* The shortest duration in a bin. */
static trk_duration_text describe(unsigned bin)
{
    const uint64_t resolution = (uint64_t)10 * TRK_NANOSECONDS;
    uint64_t ticks = 0;

    trk_decimal_scale(trk_bin_bound(bin - TRK_BIN_SHORTEST - 1), resolution, &ticks);
    return trk_describe_duration(ticks, resolution);
}

/* Stores the least bin that is enough by itself, or 0. */
static trk_status search_calls(search *s, unsigned *least_bin, trk_error *err)
{
    candidate list[1 + TRK_BIN_BOUNDS];
    /* The last two that were tried. At first the line goes through zero and a usual event. */
    candidate latest = { 0 }, before = { .events = 1, .bytes = USUAL_EVENT_BYTES };
    /* Those below `low` are too large, and those from `high` on fit. */
    unsigned count = list_candidates(s->bins, list), low = 0, high = count;

    for (unsigned round = 0; low < high; round++) {
        unsigned at = round < ESTIMATED_ROUNDS ? low : (low + high) / 2;
        while (round < ESTIMATED_ROUNDS && at + 1 < high &&
               estimate(latest, before, list[at].events) > (double)s->limit.number)
            at++;
        TRK_TRY(measure(s, (plan){ .least_bin = list[at].least_bin }, err));
        list[at].bytes = s->bytes;
        before = latest;
        latest = list[at];
        if (latest.bytes <= s->limit.number)
            high = at;
        else
            low = at + 1;
    }
    *least_bin = high < count ? list[high].least_bin : 0;
    return TRK_OK;
}

static trk_status try_plan(search *s, plan p, bool *fits, trk_error *err)
{
    TRK_TRY(measure(s, p, err));
    *fits = s->bytes <= s->limit.number;
    return TRK_OK;
}

/* Lowers one member of a plan that fits as far as it still does, but not below `low`. */
static trk_status relax(search *s, plan *p, unsigned *member, unsigned low, trk_error *err)
{
    unsigned high = *member;

    while (low < high) {
        bool fits;
        *member = (low + high) / 2;
        TRK_TRY(try_plan(s, *p, &fits, err));
        if (fits)
            high = *member;
        else
            low = *member + 1;
    }
    *member = high;
    return TRK_OK;
}

/* The highest bin whose shortest duration is at most this many ticks. */
static unsigned bin_up_to(const trk_duration_bins *bins, uint64_t ticks)
{
    unsigned reached = 0;

    while (reached < TRK_BIN_BOUNDS && bins->bounds[reached] <= ticks)
        reached++;
    return TRK_BIN_SHORTEST + reached;
}

static trk_status note_contents(trk_lane *lane, trk_batch *batch)
{
    contents *found = lane->results;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        found->first = TRK_MIN(found->first, ev->time);
        found->last = TRK_MAX(found->last, ev->time);
        if (trk_has_envelope(trk_kind(ev)))
            found->largest_message =
                TRK_MAX(found->largest_message, trk_fields(batch, ev)[TRK_MSG_BYTES]);
        found->classes |= 1u << (31 - __builtin_clz(trk_event_schema[trk_kind(ev)].classes));
    }
    return TRK_OK;
}

static trk_status survey_contents(search *s, trk_error *err)
{
    static const trk_reduction reductions[] = { TRK_REDUCE(TRK_MINIMUM, contents, first),
                                                TRK_REDUCE(TRK_MAXIMUM, contents, last),
                                                TRK_REDUCE(TRK_MAXIMUM, contents, largest_message),
                                                TRK_REDUCE(TRK_UNION, contents, classes),
                                                { 0 } };
    static const trk_stage_ops consumer = { .results = TRK_RESULTS(search, found, reductions),
                                            .batch = note_contents };

    return trk_pipeline_survey(s->filtering->pipeline, &consumer, s, err);
}

/* Keeps a class of events after all, if the plan still fits then. */
static trk_status spare_class(search *s, plan *p, unsigned class, trk_error *err)
{
    plan milder = *p;
    bool fits = false;

    milder.classes &= ~class;
    if (p->classes & class)
        TRK_TRY(try_plan(s, milder, &fits, err));
    if (fits)
        *p = milder;
    return TRK_OK;
}

/* Makes a plan that fits as mild as it can be. Calls and samples first get one duration, so that
 * neither takes all the room. */
static trk_status relax_all(search *s, plan *p, trk_error *err)
{
    TRK_TRY(spare_class(s, p, TRK_CLASS_METRIC, err));
    for (unsigned bit = 0; bit < TRK_CLASS_COUNT; bit++)
        if (1u << bit != TRK_CLASS_METRIC)
            TRK_TRY(spare_class(s, p, 1u << bit, err));
    if (!p->classes)
        TRK_TRY(relax(s, p, &p->size_step, 0, err));
    TRK_TRY(relax(s, p, &p->least_bin, TRK_BIN_SHORTEST, err));
    if (!(s->found.classes & (TRK_CLASS_METRIC | TRK_CLASS_SAMPLE)))
        return TRK_OK;

    /* Often not even the next shorter calls fit, which one run can tell. */
    unsigned shared = p->sample_bin = p->least_bin;
    TRK_TRY(relax(s, p, &p->least_bin, TRK_MAX(shared - 1, TRK_BIN_SHORTEST), err));
    return p->least_bin < shared ? relax(s, p, &p->least_bin, TRK_BIN_SHORTEST, err) : TRK_OK;
}

/* Tries ever more severe plans. If messages or other events have to go anyway, it prefers a plan
 * that keeps the calls that a timeline of the whole trace would show. */
static trk_status search_further(search *s, plan *p, trk_error *err)
{
    enum { PIXELS = 1000 };
    bool fits;

    TRK_TRY(survey_contents(s, err));

    uint64_t length = s->found.last - TRK_MIN(s->found.first, s->found.last);
    unsigned visible = bin_up_to(s->bins, length / PIXELS),
             coarse = bin_up_to(s->bins, length / 10);
    unsigned messages = s->found.classes & TRK_CLASS_P2P ? last_size_step(s) : 0;
    unsigned others =
        s->found.classes & ~(unsigned)(TRK_CLASS_REGION | TRK_CLASS_P2P | TRK_CLASS_PROGRAM);
    const plan plans[] = {
        { coarse, TRK_BIN_SHORTEST, 0, 0 },
        { visible, TRK_BIN_SHORTEST, messages, 0 },
        { coarse, TRK_BIN_SHORTEST, messages, 0 },
        { visible, TRK_BIN_SHORTEST, messages, others & ~(unsigned)TRK_CLASS_METRIC },
        { coarse, TRK_BIN_SHORTEST, messages, others & ~(unsigned)TRK_CLASS_METRIC },
        { bin_up_to(s->bins, length / 2), TRK_BIN_SHORTEST, messages, others },
    };
    for (size_t i = 0; i < TRK_COUNT(plans); i++) {
        TRK_TRY(try_plan(s, *p = plans[i], &fits, err));
        if (fits)
            return relax_all(s, p, err);
    }
    return trk_fail(
        err, TRK_E_USAGE,
        "--max-size %s: nothing fits, since the definitions and the longest calls alone "
        "take %s; add --prune, or select with --ranks",
        s->limit.text, trk_describe_size(s->bytes).text);
}

static trk_status report(const search *s, plan p, trk_error *err)
{
    trk_thinning t = thinning_of(s, p);
    bool counters = s->found.classes & ~t.classes & TRK_CLASS_METRIC;
    trk_buf text = { 0 };

    if (p.least_bin > TRK_BIN_SHORTEST)
        trk_buf_printf(&text, ", picked --min-duration %s", describe(p.least_bin).text);
    if (t.interval && (counters || t.thins_samples))
        trk_buf_printf(&text, ", thinned %s to one sample in %s",
                       !counters         ? "the stacks"
                       : t.thins_samples ? "counters and stacks"
                                         : "counters",
                       describe(TRK_MAX(p.least_bin, p.sample_bin)).text);
    if (p.size_step && !(t.classes & TRK_CLASS_P2P))
        trk_buf_printf(&text, ", removed the messages below %s",
                       trk_describe_size(t.least_bytes).text);
    for (unsigned bit = 0, listed = 0; bit < TRK_CLASS_COUNT; bit++)
        if (t.classes >> bit & 1)
            trk_buf_printf(&text, "%s%s", listed++ ? "," : ", added --drop ", trk_class_names[bit]);
    trk_note(s->filtering->pipeline->ctx, "--max-size %s: %s", s->limit.text,
             text.len ? trk_buf_string(&text) + strlen(", ") : "the output fits as it is");

    bool failed = text.failed;
    trk_buf_free(&text);
    return failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_fit_size(trk_filtering *filtering, const trk_duration_bins *bins,
                        unsigned *least_bin, trk_error *err)
{
    search s = { filtering, bins, least_bin,
                 .limit = trk_settings_last(&filtering->pipeline->ctx->settings, "max-size") };
    plan p = { 0 };

    TRK_TRY(search_calls(&s, &p.least_bin, err));
    if (!p.least_bin)
        TRK_TRY(search_further(&s, &p, err));
    TRK_TRY(report(&s, p, err));
    return apply(&s, filtering, p, err);
}
