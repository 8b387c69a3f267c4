/* A view's threads and its scratch file. */
#include "lib/analysis/view/parts.h"
#include "lib/base/thread_pool.h"

/* A read takes at least this much, which serves the next parts of a sheet too. */
enum { READ_AHEAD = 4096 };

typedef struct {
    trk_view *view;
    trk_view_job *job;
    void *task;
    uint32_t count;
    atomic_uint next_worker, next_job;
    atomic_bool failed;
    trk_error *err;
} job_list;

static trk_status equip(trk_view_worker *w, trk_view *view, trk_error *err)
{
    w->view = view;
    trk_profiler_init(&w->profiler, view->facts.defs, 1);
    trk_profiler_adopt_rows(&w->profiler, &view->profile);
    if (w->profiler.failed)
        return trk_fail_memory(err);
    return view->input->ops->open(view->input, view->first_band, TRK_MIB, &w->stream, err);
}

void trk_view_free_worker(trk_view_worker *w)
{
    trk_stream_close(w->stream);
    trk_batch_free(&w->batch);
    trk_buf_free(&w->table.bytes);
    trk_buf_free(&w->content.bytes);
    trk_profiler_free(&w->profiler);
    *w = (trk_view_worker){ 0 };
}

static void take_jobs(void *shared)
{
    job_list *c = shared;
    trk_view_worker *w = &c->view->workers[c->next_worker++];
    trk_error err;
    trk_status st = w->view ? TRK_OK : equip(w, c->view, &err);

    for (uint32_t number; st == TRK_OK && !c->failed && (number = c->next_job++) < c->count;)
        st = c->job(w, number, c->task, &err);
    if (st == TRK_OK)
        return;
    trk_view_free_worker(w);
    if (!atomic_exchange(&c->failed, true))
        *c->err = err;
}

trk_status trk_view_run(trk_view *view, uint32_t count, trk_view_job *job, void *task,
                        trk_error *err)
{
    job_list c = { .view = view, .job = job, .task = task, .count = count, .err = err };
    unsigned threads = TRK_MIN(view->ctx->threads, count);
    trk_thread_pool pool;

    trk_thread_pool_begin(&pool, threads);
    trk_run_parallel(threads, take_jobs, &c);
    trk_thread_pool_end(&pool);
    return c.failed ? TRK_ERROR : TRK_OK;
}

trk_status trk_view_store(trk_view *view, trk_buf *bytes, trk_stored *stored, trk_error *err)
{
    if (bytes->failed)
        return trk_fail_memory(err);
    stored->size = bytes->len;
    bytes->len = 0;
    stored->offset = trk_scratch_reserve(&view->scratch, stored->size);
    return trk_scratch_write(&view->scratch, stored->offset, bytes->data, stored->size, err);
}

/* Reads no further than the end of `whole`, since what follows may not be written yet. */
static trk_status load(trk_view *view, trk_view_cache *cache, trk_stored whole, uint64_t start,
                       size_t size, trk_cursor *c, trk_error *err)
{
    uint64_t offset = whole.offset + start;

    *c = (trk_cursor){ 0 };
    if (size == 0)
        return TRK_OK;
    if (offset < cache->offset || offset + size > cache->offset + cache->bytes.len) {
        size_t wanted = TRK_CLAMP(READ_AHEAD, size, whole.size - start);
        cache->bytes.len = 0;
        if (!trk_buf_room(&cache->bytes, wanted))
            return trk_fail_memory(err);
        TRK_TRY(trk_scratch_read(&view->scratch, offset, cache->bytes.data, wanted, err));
        cache->offset = offset;
        cache->bytes.len = wanted;
    }
    c->data = (const uint8_t *)cache->bytes.data + (offset - cache->offset);
    c->len = size;
    return TRK_OK;
}

trk_status trk_view_load(trk_view *view, trk_view_cache *cache, trk_stored stored, trk_cursor *c,
                         trk_error *err)
{
    return load(view, cache, stored, 0, stored.size, c, err);
}

static void note_offset(trk_buf *sheet, uint32_t entry)
{
    if (!sheet->failed)
        memcpy(sheet->data + entry * sizeof sheet->len, &sheet->len, sizeof sheet->len);
}

void trk_sheet_begin(trk_buf *sheet, uint32_t parts)
{
    size_t size = ((size_t)parts + 1) * sizeof sheet->len;

    if (trk_buf_room(sheet, size))
        sheet->len = size;
    note_offset(sheet, 0);
}

void trk_sheet_end_part(trk_buf *sheet, uint32_t part)
{
    note_offset(sheet, part + 1);
}

trk_status trk_sheet_load(trk_view_worker *w, trk_stored sheet, uint32_t part, trk_cursor *c,
                          trk_error *err)
{
    size_t offsets[2];

    TRK_TRY(load(w->view, &w->table, sheet, part * sizeof *offsets, sizeof offsets, c, err));
    memcpy(offsets, c->data, sizeof offsets);
    return load(w->view, &w->content, sheet, offsets[0], offsets[1] - offsets[0], c, err);
}
