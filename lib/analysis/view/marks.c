/* Where the search for waits finds them, and where the critical path runs. */
#include "lib/analysis/view/parts.h"
#include "lib/analysis/waits/waits.h"

typedef struct {
    trk_view *view;
    trk_step_writer *writers; /* by location */
    atomic_bool failed;
    trk_error err;
} marking;

/* An empty stretch is the last of its location. */
static void add_mark(marking *m, trk_view_mark mark, trk_segment at)
{
    trk_step_writer *out = &m->writers[at.location];
    trk_view_step step = { trk_view_time(m->view, at.from), trk_view_time(m->view, at.to),
                           .value = 1 };
    trk_status st = TRK_OK;
    trk_error err;

    if (step.start < step.end)
        st = trk_steps_add(m->view, out, step, &err);
    if (at.from == at.to && (out->steps.len || out->leaves.len)) {
        st = trk_steps_finish(m->view, out, &m->view->marks[at.location][mark], &err);
        trk_steps_free(out);
        *out = (trk_step_writer){ 0 };
    }
    if (st != TRK_OK && !atomic_exchange(&m->failed, true))
        m->err = err;
}

static void add_wait(void *self, trk_segment wait)
{
    add_mark(self, TRK_VIEW_WAITS, wait);
}

trk_status trk_view_analyse(trk_view *view, trk_waits *waits, trk_error *err)
{
    marking m = { view, .writers = trk_zeroed(waits->locations, sizeof *m.writers) };

    view->marks = trk_zeroed(waits->locations, sizeof *view->marks);
    waits->take_wait = add_wait;
    waits->taker = &m;

    trk_status st =
        m.writers && view->marks ? trk_waits_run(waits, view->pipeline, err) : trk_fail_memory(err);
    for (uint64_t i = 0; st == TRK_OK && i < waits->segment_count; i++)
        add_mark(&m, TRK_VIEW_CRITICAL_PATH, *(trk_segment *)trk_spill_at(&waits->segments, i));
    for (uint32_t location = 0; m.writers && location < waits->locations; location++) {
        if (st == TRK_OK)
            add_mark(&m, TRK_VIEW_CRITICAL_PATH, (trk_segment){ .location = location });
        trk_steps_free(&m.writers[location]);
    }
    free(m.writers);
    waits->taker = NULL;
    TRK_TRY(st);
    if (m.failed)
        *err = m.err;
    return m.failed ? TRK_ERROR : trk_spill_check(&waits->spill, err);
}

/* The waits stay with the rank of their location, and the root rank has the critical path. */
bool trk_view_has_marks(const trk_view *view, trk_view_mark mark, uint32_t location)
{
    return view->marks[location][mark].size > 0;
}

trk_status trk_view_marks(trk_view *view, trk_bins bins, trk_view_mark mark, uint32_t location,
                          uint64_t *ticks, trk_error *err)
{
    trk_step_sum *sums = trk_zeroed(bins.count, sizeof *sums);
    trk_status st = sums ? trk_steps_spread(view, view->marks[location][mark], bins, sums, err)
                         : trk_fail_memory(err);

    for (uint32_t i = 0; st == TRK_OK && i < bins.count; i++)
        ticks[i] = TRK_MIN(sums[i].ticks, (uint64_t)1 << bins.level);
    free(sums);
    return st;
}
