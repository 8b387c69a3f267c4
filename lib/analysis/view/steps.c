/* A value over time, as steps in leaves, with a list that sums up each leaf. A query reads only the
 * leaves in which a bin ends. */
#include <math.h>

#include "lib/analysis/view/parts.h"

enum { LEAF_STEPS = 256 };

static void add_sum(trk_step_sum *to, trk_step_sum more)
{
    if (more.ticks == 0)
        return;
    to->least = to->ticks ? fmin(to->least, more.least) : more.least;
    to->greatest = to->ticks ? fmax(to->greatest, more.greatest) : more.greatest;
    to->integral += more.integral;
    to->ticks += more.ticks;
}

static trk_step_sum sum_of(double value, uint64_t ticks)
{
    return (trk_step_sum){ value, value, value * (double)ticks, ticks };
}

static trk_status close_leaf(trk_view *view, trk_step_writer *out, trk_error *err)
{
    TRK_TRY(trk_view_store(view, &out->steps, &out->open.steps, err));
    trk_buf_add(&out->leaves, &out->open, sizeof out->open);
    out->open = (trk_step_leaf){ 0 };
    return TRK_OK;
}

trk_status trk_steps_add(trk_view *view, trk_step_writer *out, trk_view_step step, trk_error *err)
{
    out->open.start = out->steps.len ? TRK_MIN(out->open.start, step.start) : step.start;
    out->open.end = TRK_MAX(out->open.end, step.end);
    add_sum(&out->open.all, sum_of(step.value, step.end - step.start));
    trk_buf_add(&out->steps, &step, sizeof step);
    return out->steps.len == LEAF_STEPS * sizeof step ? close_leaf(view, out, err) : TRK_OK;
}

/* The list ends with the open leaf, even if that is empty. */
trk_status trk_steps_finish(trk_view *view, trk_step_writer *out, trk_stored *list, trk_error *err)
{
    TRK_TRY(close_leaf(view, out, err));
    return trk_view_store(view, &out->leaves, list, err);
}

void trk_steps_free(trk_step_writer *out)
{
    trk_buf_free(&out->steps);
    trk_buf_free(&out->leaves);
}

static bool take(trk_cursor *c, void *item, size_t size)
{
    if (trk_cursor_left(c) < size)
        return false;
    memcpy(item, c->data + c->pos, size);
    c->pos += size;
    return true;
}

static void spread_step(trk_bins bins, trk_step_sum *sums, const trk_view_step *s)
{
    uint64_t end = TRK_MIN(((s->end - 1) >> bins.level) + 1, bins.first + bins.count);

    for (uint64_t bin = TRK_MAX(s->start >> bins.level, bins.first); bin < end; bin++)
        add_sum(&sums[bin - bins.first],
                sum_of(s->value, TRK_MIN(s->end, (bin + 1) << bins.level) -
                                     TRK_MAX(s->start, bin << bins.level)));
}

trk_status trk_steps_spread(trk_view *view, trk_stored list, trk_bins bins, trk_step_sum *sums,
                            trk_error *err)
{
    trk_cursor leaves, steps;

    TRK_TRY(trk_view_load(view, &view->table, list, &leaves, err));
    for (trk_step_leaf leaf; take(&leaves, &leaf, sizeof leaf);) {
        uint64_t first = leaf.start >> bins.level, last = (leaf.end - 1) >> bins.level;
        if (last < bins.first || first >= bins.first + bins.count)
            continue;
        if (first == last) {
            add_sum(&sums[first - bins.first], leaf.all);
            continue;
        }
        TRK_TRY(trk_view_load(view, &view->content, leaf.steps, &steps, err));
        for (trk_view_step step; take(&steps, &step, sizeof step);)
            spread_step(bins, sums, &step);
    }
    return TRK_OK;
}

trk_status trk_steps_find(trk_view *view, trk_stored list, uint64_t time, trk_view_step *step,
                          trk_error *err)
{
    trk_cursor leaves, steps;

    TRK_TRY(trk_view_load(view, &view->table, list, &leaves, err));
    for (trk_step_leaf leaf; take(&leaves, &leaf, sizeof leaf);) {
        if (time < leaf.start || time >= leaf.end)
            continue;
        TRK_TRY(trk_view_load(view, &view->content, leaf.steps, &steps, err));
        while (take(&steps, step, sizeof *step))
            if (step->start <= time && time < step->end)
                return TRK_OK;
    }
    *step = (trk_view_step){ 0 };
    return TRK_OK;
}
