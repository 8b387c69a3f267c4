/* The steps of writing either shape, in their order. */
#include "formats/epilog/writer.h"

static void free_writer(trk_elg_writer *w)
{
    for (uint32_t i = 0; w->unclosed && i < trk_defs_count(w->defs, TRK_LOCATIONS); i++)
        trk_vec_free(&w->unclosed[i]);
    for (size_t i = 0; i < w->groups.count; i++)
        trk_vec_free(&w->groups.items[i].members);

    void *arrays[] = { w->regions,
                       w->unclosed,
                       w->pids,
                       w->lids,
                       w->gids,
                       w->wids,
                       w->comms,
                       w->columns,
                       w->masters.items,
                       w->threads.items,
                       w->uneven,
                       w->groups.items,
                       w->comm_list.items,
                       w->found.comms,
                       w->found.groups,
                       w->found.plain,
                       w->found.shapes,
                       w->found.team_exits };
    for (size_t i = 0; i < TRK_COUNT(arrays); i++)
        free(arrays[i]);
    trk_group_table_free(w->messages);
    trk_map_free(&w->ranks);
}

static trk_status write_trace(trk_elg_writer *w, trk_error *err)
{
    TRK_TRY(trk_elg_number_locations(w, err));
    if (w->masters.count == 0)
        return trk_fail(err, TRK_E_EMPTY, "%s: the trace has no thread, and EPILOG needs one",
                        w->pipeline->name);
    TRK_TRY(trk_elg_survey(w, err));
    TRK_TRY(trk_elg_number_comms(w, err));
    return w->merged ? trk_elg_write_merged(w, err) : trk_elg_write_directory(w, err);
}

trk_status trk_elg_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    trk_elg_writer w = { .pipeline = pipeline,
                         .defs = pipeline->input->defs,
                         .out = out,
                         .merged = !out->request.layout->key };
    trk_status st = write_trace(&w, err);

    free_writer(&w);
    return st;
}
