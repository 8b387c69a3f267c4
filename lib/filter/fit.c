/* --max-size. The grades say how many events each step of the scale leaves. What those take in the
 * output only its writer can tell, so trial writes correct the estimate and confirm the choice. */
#include <inttypes.h>

#include "lib/filter/grades.h"
#include "lib/open/dry_run.h"

/* 1ns, 1.5ns, 2ns, 3ns, 5ns, 7ns, 10ns and so on, up to 700000s. */
static const unsigned tenths[] = { 10, 15, 20, 30, 50, 70 };
enum { PER_DECADE = TRK_COUNT(tenths), STEPS = 15 * PER_DECADE };

/* The estimate before the first trial. */
enum { USUAL_EVENT_BYTES = 12 };
/* After this many trials that followed an estimate, the search halves its range instead. */
enum { ESTIMATED_TRIALS = 4 };

/* One for each different output, from the largest to the smallest. */
typedef struct {
    unsigned bar;
    uint64_t events;
    uint64_t bytes; /* once tried */
} candidate;

typedef struct {
    candidate items[STEPS + 1];
    unsigned count;
    unsigned low, high; /* those below low are too large, and those from high on fit */
    unsigned trials;
    const candidate *tried[2]; /* the last two, the latest first */
} search;

void trk_set_size_steps(trk_criteria *criteria, uint64_t resolution)
{
    criteria->step_count = STEPS;
    for (unsigned step = 0; step < STEPS; step++) {
        trk_decimal seconds = { tenths[step % PER_DECADE], (int)(step / PER_DECADE) - 10 };
        if (!trk_decimal_scale(seconds, resolution, &criteria->steps[step]))
            criteria->steps[step] = UINT64_MAX;
    }
}

static trk_duration_text describe_bar(unsigned bar)
{
    unsigned step = bar - TRK_GRADE_PASS - 1;
    uint64_t amount = tenths[step % PER_DECADE];

    for (unsigned decade = 0; decade < step / PER_DECADE; decade++)
        amount *= 10;
    return trk_describe_duration(amount, (uint64_t)10 * TRK_NANOSECONDS);
}

static void list_candidates(const trk_grades *grades, search *s)
{
    uint64_t events = 0;

    for (unsigned grade = TRK_GRADE_PASS; grade <= TRK_GRADE_TOP; grade++)
        events += grades->events[grade];
    s->items[s->count++] = (candidate){ TRK_GRADE_PASS, events, 0 };
    for (unsigned grade = TRK_GRADE_PASS; grade < TRK_GRADE_PASS + STEPS; grade++) {
        events -= TRK_MIN(grades->events[grade], events);
        if (grades->events[grade])
            s->items[s->count++] = (candidate){ grade + 1, events, 0 };
    }
    s->high = s->count;
}

/* By the line through the last two trials, or through the only one and zero. */
static double estimate(const search *s, uint64_t events)
{
    const candidate *a = s->tried[0], *b = s->tried[1];

    if (!a)
        return (double)events * USUAL_EVENT_BYTES;

    double run = (double)a->events - (b ? (double)b->events : 0);
    double rise = (double)a->bytes - (b ? (double)b->bytes : 0);
    return (double)a->bytes + (run == 0 ? 0 : rise / run * ((double)events - (double)a->events));
}

static unsigned next_trial(const search *s, uint64_t limit)
{
    unsigned at = s->low;

    if (s->trials >= ESTIMATED_TRIALS)
        return (s->low + s->high) / 2;
    while (at + 1 < s->high && estimate(s, s->items[at].events) > (double)limit)
        at++;
    return at;
}

/* Adds the filters that follow `after`, and writes what they leave to nowhere. */
static trk_status measure(trk_filtering filtering, const trk_filter *after, uint64_t *bytes,
                          trk_error *err)
{
    const trk_filter *const *filter = trk_filters;
    trk_buf unheard = { 0 };
    trk_status st = TRK_OK;
    trk_dry_run run;

    TRK_TRY(trk_dry_run_begin(&run, filtering.pipeline, err));
    filtering.summary = &unheard;
    while (*filter != after)
        filter++;
    while (st == TRK_OK && *++filter)
        st = (*filter)->add(&filtering, err);
    if (st == TRK_OK)
        st = trk_dry_run_write(&run, filtering.target, bytes, err);
    trk_dry_run_end(&run);
    trk_buf_free(&unheard);
    return st;
}

trk_status trk_fit_size(trk_filtering *filtering, const trk_filter *filter,
                        const trk_grades *grades, uint64_t limit, unsigned *bar, trk_error *err)
{
    const char *wanted = trk_settings_get(&filtering->pipeline->ctx->settings, "max-size");
    search s = { 0 };

    list_candidates(grades, &s);
    for (; s.low < s.high; s.trials++) {
        unsigned at = next_trial(&s, limit);
        *bar = s.items[at].bar;
        TRK_TRY(measure(*filtering, filter, &s.items[at].bytes, err));
        s.tried[1] = s.tried[0];
        s.tried[0] = &s.items[at];
        if (s.items[at].bytes <= limit)
            s.high = at;
        else
            s.low = at + 1;
    }
    if (s.high == s.count)
        return trk_fail(err, TRK_E_USAGE,
                        "--max-size %s: nothing fits, since no --min-duration makes the output "
                        "smaller than %" PRIu64 " bytes; cut it with --time, --ranks or --drop too",
                        wanted, s.items[s.count - 1].bytes);
    *bar = s.items[s.high].bar;
    if (s.high == 0)
        trk_note(filtering->pipeline->ctx, "--max-size %s: the output fits as it is", wanted);
    else
        trk_note(filtering->pipeline->ctx, "--max-size %s: picked --min-duration %s", wanted,
                 describe_bar(*bar).text);
    return TRK_OK;
}
