#include "lib/index/scan.h"

#include "lib/pipeline/plan.h"

static trk_status find_processes(trk_scan *scan, trk_error *err)
{
    const trk_input *input = &scan->input->input;

    scan->reads_process = trk_zeroed(input->defs->ranks->process_count, sizeof(bool));
    if (!scan->reads_process)
        return trk_fail_memory(err);
    for (uint32_t location = 0; location < trk_defs_count(input->defs, TRK_LOCATIONS); location++) {
        uint32_t stream = input->stream_of[location];
        if (stream != TRK_NONE && (!scan->reads || scan->reads[stream]))
            scan->reads_process[input->defs->ranks->process_of[location]] = true;
    }
    return TRK_OK;
}

static trk_status read_events(trk_scan *scan, trk_pipeline *chain, trk_error *err)
{
    TRK_TRY(trk_add_stream_scan(chain, scan, err));
    return trk_pipeline_pass(chain, scan->profile ? TRK_FINAL_PASS : TRK_SURVEY, &trk_group_scan,
                             scan, err);
}

trk_status trk_scan_run(trk_scan *scan, const char *name, trk_error *err)
{
    trk_excerpt_input *x = scan->input;
    trk_pipeline chain;

    trk_entries_init(&scan->entries, x->input.ctx);
    scan->entries.only_for_root = scan->profile != NULL;
    trk_operations_init(scan);
    TRK_TRY(find_processes(scan, err));
    if (!(x->positions = trk_zeroed(x->input.stream_count, sizeof *x->positions)))
        return trk_fail_memory(err);
    trk_pipeline_start(&chain, &x->input, name);

    trk_status st = read_events(scan, &chain, err);
    trk_plan_cut_back(&chain, &x->input);
    for (uint32_t i = 0; i < x->input.stream_count; i++)
        trk_buf_free(&x->positions[i]);
    free(x->positions);
    x->positions = NULL;
    TRK_TRY(st);
    TRK_TRY(trk_resolve_series(scan, err));
    trk_shuffle_free(&scan->operations);
    return trk_shuffle_exchange(&scan->entries, err);
}

void trk_scan_free(trk_scan *scan)
{
    trk_shuffle_free(&scan->entries);
    trk_shuffle_free(&scan->operations);
    free(scan->found.has_lifetime[0]);
    free(scan->found.has_lifetime[1]);
    free(scan->reads_process);
}
