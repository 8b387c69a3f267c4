/* The steps of a search, in their order. See workspace.h. */
#include "lib/analysis/waits/causes.h"
#include "lib/analysis/waits/replay.h"
#include "lib/analysis/waits/sharing.h"
#include "lib/base/thread_pool.h"

/* The least memory that is worth another thread, and the most that the block store keeps in
 * memory. */
#define MEMORY_PER_THREAD (4 * TRK_MIB)
#define AMPLE_STORE (16 * TRK_MIB)

typedef struct {
    trk_search *search;
    trk_task_fn *run;
    uint32_t count;
    atomic_uint next;
    atomic_bool stopped, lacks_memory;
} step;

static void take_tasks(void *shared)
{
    step *s = shared;
    trk_workspace *ws = trk_workspace_take(s->search);

    if (!ws) {
        s->stopped = s->lacks_memory = true;
        return;
    }
    trk_learn_paths(ws);
    for (uint32_t task; !trk_workspace_failed(ws) && !s->stopped && (task = s->next++) < s->count;)
        s->run(ws, task);
    trk_bucket_writer_flush(&ws->writer);
    if (trk_workspace_failed(ws))
        s->stopped = true;
    trk_workspace_give_back(ws);
}

/* Runs the tasks from 0 up to `count` on all threads, and delivers what they have sent. */
static trk_status run_step(trk_search *search, trk_task_fn *run, uint32_t count, trk_error *err)
{
    size_t useful = TRK_MIN(count, search->ctx->memory / MEMORY_PER_THREAD);
    step s = { search, run, .count = count };

    trk_run_parallel((unsigned)TRK_CLAMP(useful, 1, search->ctx->threads), take_tasks, &s);
    TRK_TRY(s.lacks_memory ? trk_fail_memory(err) : trk_search_flush(search, err));
    return trk_exchange_records(search, err);
}

static trk_status find_waits(trk_search *s, trk_error *err)
{
    uint32_t processes = s->w->defs->ranks->process_count;

    TRK_TRY(run_step(s, trk_match_messages, processes, err));
    TRK_TRY(run_step(s, trk_match_epochs, processes, err));
    TRK_TRY(run_step(s, trk_match_collectives, TRK_SHARED_BUCKETS, err));
    TRK_TRY(run_step(s, trk_match_phase_calls, 1, err));
    TRK_TRY(run_step(s, trk_judge_needs, s->w->locations, err));
    if (s->owners)
        TRK_TRY(run_step(s, trk_receive_charges, s->w->locations, err));
    return trk_share_found(s, err);
}

/* The own times of a part of the trace are those of the timeline. */
static void restrict_own_times(trk_workspace *ws, uint32_t location)
{
    trk_waits *w = ws->w;
    trk_path_times *times = trk_workspace_times(ws, 1);

    if (!times || !trk_reports_on(w, location))
        return;
    trk_timeline_open(&ws->timeline, ws->search->tracks[location]);
    trk_timeline_profile(&ws->timeline, w->part.from, w->part.to, times);
    pthread_mutex_lock(&ws->search->lock);
    for (uint32_t i = 0; i < times->count; i++)
        trk_waits_add(w, &w->paths.items[times->paths[i]].own, location,
                      (uint64_t)times->ticks[times->paths[i]]);
    pthread_mutex_unlock(&ws->search->lock);
    trk_path_times_clear(times);
}

static trk_status find_causes(trk_search *s, trk_error *err)
{
    uint32_t locations = s->w->locations;

    if (trk_has_part(s->w))
        TRK_TRY(run_step(s, restrict_own_times, locations, err));
    trk_keep_time_of_threads(s->w);
    if (s->w->gpus.has_streams)
        TRK_TRY(run_step(s, trk_charge_idle_devices, locations, err));
    trk_divide_time(s);
    trk_charge_serial_time(s);
    TRK_TRY(run_step(s, trk_profile_waiters, locations, err));
    TRK_TRY(run_step(s, trk_explain_waits, locations, err));
    TRK_TRY(run_step(s, trk_sweep_backwards, 1, err));
    TRK_TRY(run_step(s, trk_charge_delays, locations, err));
    TRK_TRY(run_step(s, trk_charge_critical_path, locations, err));
    TRK_TRY(run_step(s, trk_collect_segments, 1, err));
    TRK_TRY(trk_add_up_ranks(s, err));
    TRK_TRY(trk_link_cells(s, err));
    if (trk_is_root_rank(s->ctx))
        trk_add_critical_imbalance(s->w);
    return trk_waits_serve(s->w, err);
}

/* A window keeps the clock's start, so its first event comes well after that. One from the very
 * start has MPI_Init but no MPI_Finalize, as has the trace of a run that was killed. */
static void note_cuts(trk_waits *w)
{
    const trk_def_vec *details = &w->defs->tables[TRK_DETAILS];
    bool starts = false, ends = false;

    for (size_t i = 0; i < w->regions.count; i++) {
        starts |= w->regions.items[i].kind == TRK_REGION_IS_INIT;
        ends |= w->regions.items[i].kind == TRK_REGION_IS_FINALIZE;
    }
    w->warnings[TRK_CUT_IN_TIME] =
        starts ? !ends : w->first - w->start > (w->last - w->first) / 100;
    for (size_t i = 0; i < details->count; i++)
        w->warnings[TRK_CUT_BY_RANK] |= trk_is_original_rank(w->defs, &details->items[i]);
}

static trk_status search_all(trk_search *s, trk_pipeline *pipeline, trk_error *err)
{
    trk_waits *w = s->w;
    trk_thread_pool pool;

    TRK_TRY(trk_pipeline_owners(pipeline, &s->owners, err));
    TRK_TRY(trk_replay_processes(s, pipeline, err));
    TRK_TRY(trk_search_flush(s, err));
    TRK_TRY(trk_exchange_records(s, err));
    w->first = TRK_MIN(w->first, w->last);
    w->start = TRK_MIN(w->start, w->first);
    if (w->part.from > w->last)
        return trk_fail(
            err, TRK_E_USAGE, "--time: the window starts at %s, but the trace ends at %s",
            trk_describe_duration(w->part.from - w->start, w->defs->clock.resolution).text,
            trk_describe_duration(w->last - w->start, w->defs->clock.resolution).text);
    note_cuts(w);

    trk_thread_pool_begin(&pool, s->ctx->threads);
    trk_status st = find_waits(s, err);
    if (st == TRK_OK)
        st = find_causes(s, err);
    trk_thread_pool_end(&pool);
    TRK_TRY(st);
    if (!trk_is_root_rank(s->ctx))
        return TRK_OK;
    trk_waits_arrange_properties(w);
    return w->failed || !trk_waits_sort_paths(w) ? trk_fail_memory(err)
                                                 : trk_spill_check(&w->spill, err);
}

static bool prepare(trk_search *s)
{
    trk_waits *w = s->w;

    s->buckets_per_topic =
        TRK_MAX(TRK_MAX(w->locations, w->defs->ranks->process_count), TRK_SHARED_BUCKETS);
    s->buckets.store = &s->store;
    s->buckets.count = TRK_TOPICS * s->buckets_per_topic;
    s->buckets.newest = trk_zeroed(s->buckets.count, sizeof *s->buckets.newest);
    s->tracks = trk_zeroed(w->locations, sizeof *s->tracks);
    s->workers = trk_zeroed(w->locations, sizeof *s->workers);
    w->leader = trk_nones(w->locations);
    w->start = w->defs->clock.start;
    s->caller_line = trk_caller_line_attribute(w->defs);
    for (uint32_t i = 0; i < w->properties.count; i++)
        if (!(w->only_scalasca && w->properties.items[i].own) &&
            !trk_vec_push(&s->patterns[w->properties.items[i].on], i))
            return false;
    if (!w->only_scalasca && !trk_gpu_tables_init(&w->gpus, w->defs, &w->arena))
        return false;
    return trk_block_store_init(&s->store, TRK_MIN(s->ctx->memory / 16, AMPLE_STORE)) &&
           s->buckets.newest && s->tracks && s->workers && w->leader && trk_name_regions(s);
}

trk_status trk_waits_run(trk_waits *w, trk_pipeline *pipeline, trk_error *err)
{
    trk_search s = { .w = w,
                     .ctx = pipeline->ctx,
                     .buckets.lock = PTHREAD_MUTEX_INITIALIZER,
                     .lock = PTHREAD_MUTEX_INITIALIZER };
    trk_status st = prepare(&s) ? search_all(&s, pipeline, err) : trk_fail_memory(err);

    trk_search_free_workspaces(&s);
    for (size_t i = 0; i < TRK_AT_COUNT; i++)
        trk_vec_free(&s.patterns[i]);
    trk_block_store_free(&s.store);
    free(s.buckets.newest);
    free(s.tracks);
    free(s.workers);
    free(s.owners);
    trk_vec_free(&s.own_path);
    trk_vec_free(&s.root_path);
    trk_intern_free(&s.region_names);
    trk_vec_free(&s.named);
    return st;
}
