#include "lib/split/piece.h"

#include "lib/model/ranks.h"
#include "lib/repair/subset.h"
#include "lib/split/carry.h"

typedef struct {
    trk_stage stage;
    const trk_piece *piece;
    trk_selection selection;
} selecting;

/* Unlike in tfilter, a metric goes with its recorder, so that each location is in one piece. */
static trk_status select_processes(trk_stage *stage, trk_error *err)
{
    selecting *s = (selecting *)stage;
    const trk_defs *defs = s->selection.defs = stage->input_defs;
    uint32_t count = trk_defs_count(defs, TRK_LOCATIONS);
    const trk_def_vec *metrics = &defs->tables[TRK_METRICS];
    uint8_t *fates = s->selection.fates = trk_arena_alloc(&stage->arena, count);
    bool *keep = s->selection.keep[TRK_METRICS] = trk_arena_alloc(&stage->arena, metrics->count);

    stage->location_map = trk_arena_alloc(&stage->arena, count * sizeof(uint32_t));
    if (!fates || !keep || !stage->location_map)
        return trk_fail_memory(err);
    for (uint32_t i = s->piece->first; i < s->piece->end; i++) {
        const trk_process *process = &defs->ranks->processes[defs->ranks->by_rank[i]];
        for (uint32_t k = 0; k < process->count; k++)
            fates[process->locations[k]] = TRK_CHOSEN;
    }
    for (uint32_t location = 0; location < count; location++)
        stage->location_map[location] = fates[location] ? location : TRK_NONE;
    for (size_t i = 0; i < metrics->count; i++) {
        const trk_def *metric = &metrics->items[i];
        keep[i] = metric->kind != TRK_DEF_METRIC_INSTANCE ||
                  metric->words[TRK_INSTANCE_RECORDER] == TRK_NONE ||
                  fates[metric->words[TRK_INSTANCE_RECORDER]];
    }
    return trk_subset_derive(&s->selection, &stage->arena) ? TRK_OK : trk_fail_memory(err);
}

static trk_status add_processes(trk_filtering *filtering, const trk_piece *piece,
                                trk_piece_share *share, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(selecting), .prepare = select_processes };
    trk_pipeline *pipeline = filtering->pipeline;
    const trk_stored_trace *store = (trk_stored_trace *)pipeline->input;

    share->source = *pipeline;
    TRK_TRY(trk_pipeline_add(pipeline, &ops, &(selecting){ .piece = piece }, err));
    filtering->selection = &((selecting *)trk_input_stage(pipeline->input))->selection;
    for (uint32_t location = 0; location < store->location_count; location++)
        if (filtering->selection->fates[location])
            trk_add_contents(&share->contents, &store->locations[location].contents);
    return TRK_OK;
}

/* The survey of the repair, the final pass and the comparison with the originals all read the
 * excerpt. It gets a store of its own, which as a rule stays in memory. */
static trk_status add_window(trk_filtering *filtering, const trk_piece *piece,
                             trk_piece_share *share, trk_error *err)
{
    trk_pipeline *pipeline = filtering->pipeline;

    TRK_TRY(trk_add_excerpt(piece->excerpts, pipeline, piece->window, err));
    TRK_TRY(trk_add_store(pipeline, piece->window, err));
    share->source = *pipeline;
    share->contents = trk_store_contents((trk_stored_trace *)pipeline->input);
    return trk_window_add(filtering, piece->window, "--by", err);
}

trk_status trk_add_piece(trk_filtering *filtering, trk_piece *piece, trk_error *err)
{
    trk_piece_share share = { .window = piece->window };

    TRK_TRY((piece->excerpts ? add_window : add_processes)(filtering, piece, &share, err));
    piece->label.digest = share.contents.digest;
    TRK_TRY(trk_repair_so_far(filtering, err));
    TRK_TRY(trk_count_estimates(filtering, err));
    return filtering->format->lossless
               ? trk_add_carrying(filtering->pipeline, &share, piece->label, err)
               : TRK_OK;
}
