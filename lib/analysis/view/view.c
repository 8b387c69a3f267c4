/* Opens a view and summarises it, with one pass over each band and one more for the messages. */
#include "lib/analysis/view/parts.h"
#include "lib/model/gpu.h"
#include "lib/model/ranks.h"
#include "lib/model/region_class.h"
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

    for (uint32_t number = view->input->stream_count; number-- > 0;) {
        view->bands[number].lane = trk_input_lane(view->input, number, 0);
        if ((view->bands[number].own = trk_takes_stream(view->input, number)))
            view->first_band = number;
    }
    for (size_t i = 0; i < index->blocks.count; i++) {
        const trk_block *source = &index->blocks.items[i];
        trk_view_band *band = &view->bands[source->stream];
        uint64_t start = band->blocks.count ? band->blocks.items[band->blocks.count - 1].end : 0;
        trk_view_block block = { .start = start,
                                 .end = TRK_MAX(start, trk_view_time(view, source->latest)),
                                 .source = source };
        if (band->own && !trk_vec_push(&band->blocks, block))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

typedef struct {
    trk_view_band *band;
    trk_pyramid *pyramid;
    trk_stack *stacks; /* by slot */
    trk_buf sheet;
    trk_cost_log costs;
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
    trk_cost_log_prepare(&p->costs, w);
    trk_pyramid_take(p->pyramid, w, block, slot);
    TRK_TRY(trk_replay_end(w, block->end, err));
    trk_cost_log_take(&p->costs, w, slot);
    w->view->has_calls[location] = p->costs.sums[slot].len > 0;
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
    trk_sheet_begin(&p->sheet, slots);
    trk_cost_log_begin(&p->costs, p->band);
    for (uint32_t slot = 0; slot < slots; slot++)
        TRK_TRY(pass_location(w, p, block, slot, err));
    TRK_TRY(trk_cost_log_end(&p->costs, w, p->band, block, err));
    TRK_TRY(trk_view_store(w->view, &p->sheet, &block->after, err));
    return trk_pyramid_end_block(p->pyramid, w->view, block, err);
}

static trk_status pass_band(trk_view_worker *w, trk_view_band *band, trk_error *err)
{
    band_pass p = { .band = band,
                    .pyramid = trk_pyramid_new(w->view, band),
                    .stacks = trk_zeroed(band->lane.count, sizeof *p.stacks),
                    .costs.sums = trk_zeroed(band->lane.count, sizeof *p.costs.sums) };
    trk_status st = p.pyramid && p.stacks && p.costs.sums ? TRK_OK : trk_fail_memory(err);

    trk_view_clear_costs(w);
    for (size_t i = 0; i < band->blocks.count && st == TRK_OK; i++)
        st = pass_block(w, &p, &band->blocks.items[i], err);
    for (uint32_t slot = 0; p.stacks && slot < band->lane.count; slot++)
        trk_stack_free(&p.stacks[slot]);
    for (uint32_t slot = 0; p.costs.sums && slot < band->lane.count; slot++)
        trk_buf_free(&p.costs.sums[slot]);
    free(p.stacks);
    free(p.costs.sums);
    trk_buf_free(&p.costs.sheet);
    trk_vec_free(&p.costs.regions);
    trk_pyramid_free(p.pyramid);
    trk_buf_free(&p.sheet);
    return st;
}

static bool has_arrows(const trk_view *view)
{
    const trk_def_vec *locations = &view->facts.defs->tables[TRK_LOCATIONS];

    for (size_t i = 0; i < locations->count; i++)
        if (locations->items[i].words[TRK_LOCATION_TYPE] == TRK_LOCATION_IS_ACCELERATOR_STREAM)
            return true;
    return view->profile.kinds[TRK_EV_MPI_SEND] || view->profile.kinds[TRK_EV_MPI_ISEND];
}

/* The messages take longest, so they start first. */
static trk_status open_part(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    trk_view_band *band = number ? &w->view->bands[number - 1] : NULL;

    if (band)
        return band->own ? pass_band(w, band, err) : TRK_OK;
    return task ? trk_matching_read(task, w, err) : TRK_OK;
}

static trk_status read_bands(trk_view *view, trk_matching **messages, trk_error *err)
{
    if (has_arrows(view))
        TRK_TRY(trk_matching_begin(view, messages, err));
    trk_plan_begin_pass(view->pipeline);
    if (*messages)
        view->ctx->pass_bytes += view->ctx->pass_bytes;
    TRK_TRY(trk_view_run(view, view->input->stream_count + 1, open_part, *messages, err));
    return *messages ? trk_matching_finish(*messages, err) : TRK_OK;
}

static void combine_facts(void *self, trk_reduce_buffer *buffer)
{
    static const trk_reduction list[] = { TRK_REDUCE_BY(TRK_LOCATIONS, TRK_SUM, trk_view, events),
                                          TRK_REDUCE_BY(TRK_LOCATIONS, TRK_UNION, trk_view,
                                                        has_calls),
                                          TRK_REDUCE(TRK_SUM, trk_view, facts.messages),
                                          TRK_REDUCE(TRK_SUM, trk_view, facts.launches),
                                          TRK_REDUCE(TRK_MAXIMUM, trk_view, sample_levels),
                                          { 0 } };

    trk_combine_results(buffer, list, self, ((trk_view *)self)->facts.defs);
}

trk_status trk_view_summarise(trk_view *view, trk_error *err)
{
    trk_matching *messages = NULL;

    memset(view->events, 0, trk_defs_count(view->facts.defs, TRK_LOCATIONS) * sizeof *view->events);

    trk_status st = read_bands(view, &messages, err);
    trk_matching_free(messages);
    TRK_TRY(trk_allreduce_status(view->ctx, st, TRK_NONE, combine_facts, view, err));
    view->facts.summarised = true;
    return trk_view_list_counters(view, err);
}

static trk_view_class class_of_row(const trk_defs *defs, const trk_profile_row *row)
{
    static const trk_view_class classes[TRK_CODE_COUNT] = {
        [TRK_CODE_USER] = TRK_VIEW_APPLICATION,        [TRK_CODE_GPU_KERNEL] = TRK_VIEW_KERNELS,
        [TRK_CODE_MPI] = TRK_VIEW_COMMUNICATION,       [TRK_CODE_PGAS] = TRK_VIEW_COMMUNICATION,
        [TRK_CODE_OPENMP] = TRK_VIEW_THREADS,          [TRK_CODE_THREADS] = TRK_VIEW_THREADS,
        [TRK_CODE_GPU_CALL] = TRK_VIEW_GPU_CALLS,      [TRK_CODE_IO] = TRK_VIEW_IO,
        [TRK_CODE_MEASUREMENT] = TRK_VIEW_MEASUREMENT, [TRK_CODE_OVERHEAD] = TRK_VIEW_MEASUREMENT,
    };
    trk_view_class class = classes[trk_classify_region(defs, row->region).code];

    return class == TRK_VIEW_KERNELS && trk_is_gpu_communication(row->name) ? TRK_VIEW_COMMUNICATION
                                                                            : class;
}

/* Finds a region that each process calls once, for most of the trace. Of several, it takes the one
 * with the most exclusive time, which is usually the innermost. */
static uint32_t find_main(const trk_view *view)
{
    uint32_t processes = view->facts.defs->ranks->process_count;
    const trk_profile_row *best = NULL;

    for (uint32_t region = 0; region < view->regions; region++) {
        const trk_profile_row *row = &view->profile.rows.items[region];
        if (row->calls == processes && row->inclusive / processes > view->facts.length / 10 * 9 &&
            (!best || row->exclusive > best->exclusive))
            best = row;
    }
    return best ? best->region : TRK_NONE;
}

static trk_status fill(trk_view *view, trk_pipeline *pipeline, trk_error *err)
{
    trk_input *input = view->input = pipeline->input;
    const trk_defs *defs = input->defs;

    view->pipeline = pipeline;
    view->ctx = pipeline->ctx;
    view->name = pipeline->name;
    view->start = defs->clock.start;
    view->profile.resolution = defs->clock.resolution;
    view->events = trk_zeroed(trk_defs_count(defs, TRK_LOCATIONS), sizeof *view->events);
    view->has_calls = trk_zeroed(trk_defs_count(defs, TRK_LOCATIONS), sizeof *view->has_calls);
    view->bands = trk_zeroed(input->stream_count, sizeof *view->bands);
    if (!view->events || !view->has_calls || !view->bands ||
        !trk_profile_copy_in_order(&view->profile, defs, &input->index->profile))
        return trk_fail_memory(err);
    view->regions = (uint32_t)view->profile.rows.count;
    if (!(view->class_of = trk_zeroed(view->regions, sizeof *view->class_of)))
        return trk_fail_memory(err);
    for (uint32_t region = 0; region < view->regions; region++)
        view->class_of[region] = (uint8_t)class_of_row(defs, &view->profile.rows.items[region]);
    view->facts = (trk_view_facts){ .defs = defs,
                                    .length = trk_view_time(view, view->profile.last) + 1,
                                    .profile = &view->profile,
                                    .class_of = view->class_of,
                                    .events = view->events,
                                    .has_calls = view->has_calls };
    for (uint32_t location = 0; location < trk_defs_count(defs, TRK_LOCATIONS); location++)
        view->events[location] = input->index->ends[location] > 0;
    view->main = find_main(view);
    return list_blocks(view, err);
}

trk_status trk_view_open(trk_pipeline *pipeline, trk_view **out, trk_error *err)
{
    if (!trk_view_possible(pipeline))
        return trk_fail(err, TRK_E_USAGE, "%s: the trace has no index", pipeline->name);
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    TRK_TRY(trk_plan_split(pipeline, err));

    trk_view *view = calloc(1, sizeof *view);
    if (!view)
        return trk_fail_memory(err);
    view->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    view->sketching = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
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
    for (size_t level = 0; level < TRK_VIEW_SAMPLE_LEVELS; level++)
        trk_vec_free(&view->samples[level]);
    for (size_t height = 0; height < TRK_VIEW_HEIGHTS; height++)
        trk_vec_free(&view->sums[height]);
    trk_buf_free(&view->table.bytes);
    trk_buf_free(&view->content.bytes);
    trk_vec_free(&view->counters);
    trk_profile_free(&view->profile);
    trk_scratch_free(&view->scratch);
    free(view->tracks);
    free(view->marks);
    free(view->class_of);
    free(view->events);
    free(view->has_calls);
    free(view->bands);
    free(view);
}
