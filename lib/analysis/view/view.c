/* Opening a view: one pass over each band, and beside those one over the messages. */
#include "lib/analysis/view/parts.h"
#include "lib/pipeline/plan.h"

bool trk_view_possible(const trk_pipeline *pipeline)
{
    return pipeline->input->index && pipeline->input->index->read_block;
}

const trk_view_facts *trk_view_about(const trk_view *view)
{
    return &view->facts;
}

trk_bins trk_view_bins(uint64_t from, uint64_t to, uint32_t most)
{
    unsigned level = 0;

    to = TRK_MIN(to, TRK_VIEW_LONGEST + 1);
    if (from >= to)
        return (trk_bins){ 0 };
    while (((to - 1) >> level) - (from >> level) >= TRK_MAX(most, 2))
        level++;
    return (trk_bins){ from >> level, (uint32_t)(((to - 1) >> level) - (from >> level) + 1),
                       level };
}

static trk_status list_blocks(trk_view *view, trk_error *err)
{
    const trk_index *index = view->input->index;

    for (uint32_t number = 0; number < view->input->stream_count; number++)
        view->bands[number].lane = trk_input_lane(view->input, number, 0);
    for (size_t i = 0; i < index->blocks.count; i++) {
        const trk_block *source = &index->blocks.items[i];
        trk_view_band *band = &view->bands[source->stream];
        uint64_t start = band->blocks.count ? band->blocks.items[band->blocks.count - 1].end : 0;
        trk_view_block block = { .start = start,
                                 .end = TRK_MAX(start, trk_view_time(view, source->latest)),
                                 .source = source };
        if (!trk_vec_push(&band->blocks, block))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

typedef struct {
    trk_view_band *band;
    trk_pyramid *pyramid;
    trk_stack *stacks; /* by slot */
    trk_buf sheet;
} band_pass;

static void swap_stacks(trk_stack *a, trk_stack *b)
{
    trk_stack kept = *a;

    *a = *b;
    *b = kept;
}

static trk_status pass_location(trk_view_worker *w, band_pass *p, const trk_view_block *block,
                                uint32_t slot, trk_error *err)
{
    uint32_t location = p->band->lane.locations[slot];

    swap_stacks(trk_replay_stack(w), &p->stacks[slot]);
    trk_replay_continue(w, block, location);
    w->view->events[location] += w->next == w->last ? 0 : (uint64_t)(w->last - w->next);
    trk_pyramid_take(p->pyramid, w, block, slot);
    TRK_TRY(trk_replay_end(w, block->end, err));
    if (w->limit < block->end)
        trk_stack_free(trk_replay_stack(w));
    trk_replay_save(w, block, &p->sheet);
    trk_sheet_end_part(&p->sheet, slot);
    swap_stacks(trk_replay_stack(w), &p->stacks[slot]);
    return TRK_OK;
}

static trk_status pass_block(trk_view_worker *w, band_pass *p, trk_view_block *block,
                             trk_error *err)
{
    uint32_t slots = p->band->lane.count;

    TRK_TRY(trk_view_read(w, block->source, err));
    if (!trk_view_note_metrics(w, p->band))
        return trk_fail_memory(err);
    trk_sheet_begin(&p->sheet, slots + 1);
    for (uint32_t slot = 0; slot < slots; slot++)
        TRK_TRY(pass_location(w, p, block, slot, err));
    trk_view_save_costs(w, &p->sheet);
    trk_sheet_end_part(&p->sheet, slots);
    TRK_TRY(trk_view_store(w->view, &p->sheet, &block->after, err));
    return trk_pyramid_end_block(p->pyramid, w->view, block, err);
}

static trk_status pass_band(trk_view_worker *w, trk_view_band *band, trk_error *err)
{
    band_pass p = { .band = band,
                    .pyramid = trk_pyramid_new(w->view, band),
                    .stacks = trk_zeroed(band->lane.count, sizeof *p.stacks) };
    trk_status st = p.pyramid && p.stacks ? TRK_OK : trk_fail_memory(err);

    trk_view_clear_costs(w);
    for (size_t i = 0; i < band->blocks.count && st == TRK_OK; i++)
        st = pass_block(w, &p, &band->blocks.items[i], err);
    for (uint32_t slot = 0; p.stacks && slot < band->lane.count; slot++)
        trk_stack_free(&p.stacks[slot]);
    free(p.stacks);
    trk_pyramid_free(p.pyramid);
    trk_buf_free(&p.sheet);
    return st;
}

static bool has_messages(const trk_profile *profile)
{
    return profile->kinds[TRK_EV_MPI_SEND] || profile->kinds[TRK_EV_MPI_ISEND];
}

/* The messages take longest, so they start first. */
static trk_status open_part(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    (void)task;
    if (number)
        return pass_band(w, &w->view->bands[number - 1], err);
    return has_messages(&w->view->profile) ? trk_view_match_messages(w, err) : TRK_OK;
}

static trk_status fill(trk_view *view, trk_pipeline *pipeline, trk_error *err)
{
    trk_input *input = view->input = pipeline->input;
    const trk_defs *defs = input->defs;

    view->name = pipeline->name;
    view->start = defs->clock.start;
    view->profile.resolution = defs->clock.resolution;
    view->events = trk_zeroed(trk_defs_count(defs, TRK_LOCATIONS), sizeof *view->events);
    view->bands = trk_zeroed(input->stream_count, sizeof *view->bands);
    if (!view->events || !view->bands ||
        !trk_profile_add(&view->profile, defs, &input->index->profile))
        return trk_fail_memory(err);
    view->regions = (uint32_t)view->profile.rows.count;
    view->facts = (trk_view_facts){ .defs = defs,
                                    .length = trk_view_time(view, view->profile.last) + 1,
                                    .profile = &view->profile,
                                    .events = view->events };
    TRK_TRY(list_blocks(view, err));
    trk_plan_begin_pass(pipeline);
    if (has_messages(&view->profile))
        input->ctx->pass_bytes += input->ctx->pass_bytes;
    TRK_TRY(trk_view_run(view, input->stream_count + 1, open_part, NULL, err));
    return trk_view_list_counters(view, err);
}

trk_status trk_view_open(trk_pipeline *pipeline, trk_view **out, trk_error *err)
{
    if (!trk_view_possible(pipeline))
        return trk_fail(err, TRK_E_USAGE, "%s: the trace has no index", pipeline->name);
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));

    trk_view *view = calloc(1, sizeof *view);
    if (!view)
        return trk_fail_memory(err);
    if (fill(view, pipeline, err) != TRK_OK) {
        trk_view_close(view);
        return TRK_ERROR;
    }
    *out = view;
    return TRK_OK;
}

void trk_view_close(trk_view *view)
{
    if (!view)
        return;
    for (size_t i = 0; i < TRK_MAX_THREADS; i++)
        trk_view_free_worker(&view->workers[i]);
    for (uint32_t i = 0; view->bands && i < view->input->stream_count; i++) {
        trk_vec_free(&view->bands[i].blocks);
        for (size_t level = 0; level < TRK_VIEW_LEVELS; level++)
            trk_vec_free(&view->bands[i].levels[level]);
        trk_map_free(&view->bands[i].metrics);
    }
    for (size_t grade = 0; grade < TRK_VIEW_GRADES; grade++)
        trk_vec_free(&view->samples[grade]);
    for (size_t height = 0; height < TRK_VIEW_HEIGHTS; height++)
        trk_vec_free(&view->sums[height]);
    trk_buf_free(&view->table.bytes);
    trk_buf_free(&view->content.bytes);
    trk_vec_free(&view->counters);
    trk_profile_free(&view->profile);
    trk_scratch_free(&view->scratch);
    free(view->tracks);
    free(view->events);
    free(view->bands);
    free(view);
}
