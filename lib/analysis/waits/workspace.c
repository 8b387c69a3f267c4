#include "lib/analysis/waits/workspace.h"

#include "lib/analysis/waits/points.h"

/* More memory than this seldom makes anything faster. */
#define AMPLE_CHUNK (512 * TRK_KIB)
#define AMPLE_POINTS TRK_MIB
#define AMPLE_SORT (4 * TRK_MIB)

trk_status trk_workspace_check(const trk_workspace *ws, trk_error *err)
{
    TRK_TRY(trk_spill_check(&ws->spill, err));
    TRK_TRY(trk_spill_check(&ws->points_spill, err));
    return ws->failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_workspace *new_workspace(trk_search *s)
{
    size_t share = s->ctx->memory / s->ctx->threads;
    /* The interval of a wait may have a few points for each other location. */
    size_t points = TRK_MAX(AMPLE_POINTS, 8 * sizeof(trk_point) * s->w->locations);
    trk_workspace *ws = malloc(sizeof *ws);
    uint32_t *last_charged = trk_zeroed(s->w->properties.count, sizeof *last_charged);

    if (!ws || !last_charged) {
        free(ws);
        free(last_charged);
        return NULL;
    }
    *ws = (trk_workspace){
        .search = s,
        .w = s->w,
        .spill.room = share / 8,
        .last_charged = last_charged,
        .writer = { &s->buckets, &ws->spill,
                    .chunk_words = TRK_CLAMP(share / 32, 16 * TRK_KIB, AMPLE_CHUNK) / 8 },
        .sort = trk_external_sort_new(0, TRK_MIN(share / 8, AMPLE_SORT)),
        .points_spill.room = TRK_MIN(share / 16, points),
        .points = TRK_SPILL_ARRAY(&ws->points_spill, trk_point),
        .timeline = { .store = &s->store, .spill = &ws->spill },
    };
    return ws;
}

trk_workspace *trk_workspace_take(trk_search *s)
{
    pthread_mutex_lock(&s->lock);

    trk_workspace *ws = s->unused;
    if (ws)
        s->unused = ws->next;
    pthread_mutex_unlock(&s->lock);
    return ws ? ws : new_workspace(s);
}

void trk_workspace_give_back(trk_workspace *ws)
{
    pthread_mutex_lock(&ws->search->lock);
    ws->next = ws->search->unused;
    ws->search->unused = ws;
    pthread_mutex_unlock(&ws->search->lock);
}

trk_status trk_search_flush(trk_search *s, trk_error *err)
{
    for (trk_workspace *ws = s->unused; ws; ws = ws->next) {
        trk_deliver_charges(ws);
        trk_bucket_writer_flush(&ws->writer);
        for (size_t i = 0; i < TRK_WARNING_COUNT; i++)
            s->w->warnings[i] += ws->warnings[i];
        memset(ws->warnings, 0, sizeof ws->warnings);
        s->timed_waits += ws->timed_waits;
        ws->timed_waits = 0;
        TRK_TRY(trk_workspace_check(ws, err));
    }
    return s->w->failed ? trk_fail_memory(err) : TRK_OK;
}

void trk_search_free_workspaces(trk_search *s)
{
    for (trk_workspace *ws; (ws = s->unused); free(ws)) {
        s->unused = ws->next;
        trk_vec_free(&ws->paths);
        trk_map_free(&ws->path_of);
        trk_map_free(&ws->kind_of);
        trk_vec_free(&ws->charged);
        trk_map_free(&ws->charged_at);
        free(ws->last_charged);
        trk_bucket_writer_free(&ws->writer);
        trk_sorted_close(ws->sorted);
        trk_external_sort_free(&ws->sort);
        trk_buf_free(&ws->block);
        trk_spill_array_free(&ws->points);
        trk_timeline_free(&ws->timeline);
        for (size_t i = 0; i < ws->times.count; i++) {
            free(ws->times.items[i].ticks);
            free(ws->times.items[i].paths);
        }
        trk_vec_free(&ws->times);
        free(ws->largest_costs);
    }
}

void trk_learn_paths(trk_workspace *ws)
{
    while (ws->paths.count < ws->w->paths.count && !ws->failed) {
        const trk_waits_region *region = trk_path_region(ws->w, (uint32_t)ws->paths.count);
        ws->failed = !trk_vec_push(&ws->paths, (trk_known_path){ .kind = region->kind,
                                                                 .mpi = region->mpi,
                                                                 .gpu_call = region->gpu_call,
                                                                 .category = region->category,
                                                                 .name = region->name });
    }
}

trk_path_times *trk_workspace_times(trk_workspace *ws, size_t count)
{
    size_t paths = ws->w->paths.count;

    while (ws->times.count < count && !ws->failed) {
        if ((ws->failed = !trk_vec_reserve(&ws->times, 1)))
            break;

        trk_path_times times = { trk_zeroed(paths, sizeof(double)),
                                 trk_zeroed(paths + 1, sizeof(uint32_t)), 0 };
        ws->times.items[ws->times.count++] = times;
        ws->failed = !times.ticks || !times.paths;
    }
    return ws->failed ? NULL : ws->times.items;
}

bool trk_receive(trk_workspace *ws, trk_topic topic, uint32_t task, size_t key_words)
{
    trk_buckets *buckets = &ws->search->buckets;
    size_t bucket = trk_bucket_of(ws->search, topic, task);
    trk_spill *spill = &ws->spill;

    if (trk_bucket_is_empty(buckets, bucket))
        return false;
    trk_sorted_close(ws->sorted);
    ws->sorted = NULL;
    trk_external_sort_reset(&ws->sort, key_words);
    TRK_SPILL_TRY(spill, trk_bucket_read(buckets, bucket, &ws->sort, &ws->block, &spill->error));
    TRK_SPILL_TRY(spill, trk_sorted_open(&ws->sort, &ws->sorted, &spill->error));
    return !trk_workspace_failed(ws);
}
