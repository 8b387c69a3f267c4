/* An experiment directory with global ids and times. Its epik.map has nothing but the number of
 * records of each rank, by which a reader can tell that a file is cut short. */
#include "formats/epilog/encoder.h"

typedef struct {
    const trk_elg_writer *w;
    trk_buf *counts; /* by pid: its records for epik.map; empty until its file is written */
} directory;

/* A lane may hold many processes. */
typedef struct {
    trk_elg_encoder encoder;
    trk_u32_vec pids;
    trk_elg_event_file *files; /* like pids */
} directory_lane;

/* Takes over the member's name, which is NULL if its allocation failed. */
static trk_status create(const trk_elg_writer *w, char *member, trk_sink *sink, trk_error *err)
{
    trk_status st = member ? trk_output_create(w->out, member, sink, err) : trk_fail_memory(err);

    free(member);
    return st;
}

static trk_status open_rank(const trk_elg_writer *w, uint32_t pid, trk_elg_event_file *file,
                            trk_error *err)
{
    trk_elg_put_header(&file->buf);
    return create(w, trk_strf("%s/" EPIK_RANK_FILE, w->out->name, pid), &file->sink, err);
}

static trk_status finish_rank(trk_elg_event_file *file, trk_buf *counts, trk_error *err)
{
    char types[ELG_COUNTED], values[4 * ELG_COUNTED + 8];
    uint64_t count = 0;

    for (unsigned i = 0; i < ELG_COUNTED; i++) {
        if (file->counts[i]) {
            trk_store(values + 4 * count, file->counts[i], 4);
            types[count++] = (char)(ELG_FIRST_COUNTED + i);
        }
    }
    trk_elg_put_def(counts, ELG_EVENT_TYPES, &count, types, count, 1);
    trk_elg_put_def(counts, ELG_EVENT_COUNTS, &count, values, 4 * count, 1);
    if (counts->failed)
        return trk_fail_memory(err);
    TRK_TRY(trk_sink_drain(&file->sink, &file->buf, err));
    return trk_sink_finish(&file->sink, err);
}

static void close_rank(trk_elg_event_file *file)
{
    trk_sink_close(&file->sink);
    trk_buf_free(&file->buf);
}

/* Gives each thread of the lane the file of its process. */
static trk_status open_ranks(const trk_elg_writer *w, trk_lane *lane, trk_map *file_of,
                             trk_error *err)
{
    directory_lane *l = lane->state;

    for (uint32_t slot = 0; slot < lane->count; slot++) {
        uint32_t pid = w->pids[lane->locations[slot]];
        if (pid != TRK_NONE && !trk_map_find(file_of, pid) &&
            !(trk_map_put(file_of, pid, l->pids.count) && trk_vec_push(&l->pids, pid)))
            return trk_fail_memory(err);
    }
    l->files = trk_zeroed(l->pids.count, sizeof *l->files);
    if (!l->files)
        return trk_fail_memory(err);
    TRK_TRY(trk_elg_encoder_init(&l->encoder, w, lane, TRK_MAX(l->pids.count, 1), err));
    for (trk_elg_thread_state *t = l->encoder.threads; t < l->encoder.threads + lane->count; t++)
        if (t->pid != TRK_NONE)
            t->file = &l->files[*trk_map_find(file_of, t->pid)];
    for (size_t i = 0; i < l->pids.count; i++)
        TRK_TRY(open_rank(w, l->pids.items[i], &l->files[i], err));
    return TRK_OK;
}

static trk_status begin(trk_lane *lane)
{
    trk_map file_of = { 0 };
    trk_status st = open_ranks(((directory *)lane->self)->w, lane, &file_of, lane->err);

    trk_map_free(&file_of);
    return st;
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    directory_lane *l = lane->state;

    trk_elg_encode(&l->encoder, batch, batch->events, batch->events + batch->count);
    return trk_elg_encoder_check(&l->encoder, lane->err);
}

static trk_status finish(trk_lane *lane)
{
    const directory *d = lane->self;
    directory_lane *l = lane->state;

    for (size_t i = 0; i < l->pids.count; i++)
        TRK_TRY(finish_rank(&l->files[i], &d->counts[l->pids.items[i]], lane->err));
    return trk_elg_encoder_finish(&l->encoder, lane->err);
}

static void end(trk_lane *lane)
{
    directory_lane *l = lane->state;

    for (size_t i = 0; l->files && i < l->pids.count; i++)
        close_rank(&l->files[i]);
    trk_elg_encoder_free(&l->encoder);
    trk_vec_free(&l->pids);
    free(l->files);
}

static void combine(void *self, trk_reduce_buffer *buffer)
{
    const directory *d = self;

    for (trk_buf *counts = d->counts; counts < d->counts + d->w->masters.count; counts++) {
        size_t len = counts->len;
        const char *passed = trk_transfer_items(buffer, counts->data, &len, 1);
        if (len && counts->len == 0)
            trk_buf_add(counts, passed, len);
        buffer->failed |= counts->failed;
    }
}

/* A process without a stream is in no lane. */
static trk_status write_silent_ranks(const directory *d, trk_error *err)
{
    for (uint32_t pid = 0; pid < d->w->masters.count; pid++) {
        trk_elg_event_file file = { 0 };
        if (d->counts[pid].len)
            continue;
        trk_status st = open_rank(d->w, pid, &file, err);
        if (st == TRK_OK)
            st = finish_rank(&file, &d->counts[pid], err);
        close_rank(&file);
        TRK_TRY(st);
    }
    return TRK_OK;
}

static trk_status write_member(const trk_elg_writer *w, const char *name, trk_buf *content,
                               trk_error *err)
{
    trk_sink sink = { 0 };
    trk_status st = create(w, trk_join_path(w->out->name, name), &sink, err);

    if (st == TRK_OK)
        st = trk_sink_drain(&sink, content, err);
    if (st == TRK_OK)
        st = trk_sink_finish(&sink, err);
    trk_sink_close(&sink);
    return st;
}

static trk_status write_definitions(const directory *d, trk_error *err)
{
    trk_buf definitions = { 0 }, map = { 0 };

    trk_elg_put_header(&definitions);
    trk_elg_put_header(&map);
    for (uint32_t pid = 0; pid < d->w->masters.count; pid++) {
        trk_elg_emit_def(&definitions, ELG_MAP_OFFSET, pid, map.len);
        trk_elg_emit_def(&map, ELG_MAP_SECTION, pid);
        trk_buf_add(&map, d->counts[pid].data, d->counts[pid].len);
    }
    trk_elg_put_definitions(d->w, &definitions);

    trk_status st = write_member(d->w, EPIK_MAP, &map, err);
    if (st == TRK_OK)
        st = write_member(d->w, EPIK_DEFINITIONS, &definitions, err);
    trk_buf_free(&definitions);
    trk_buf_free(&map);
    return st;
}

static trk_status write_rest(void *self, trk_error *err)
{
    TRK_TRY(write_silent_ranks(self, err));
    return write_definitions(self, err);
}

static trk_status write_members(directory *d, const char *rank_folder, trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_PROCESS,
                                            .lane_size = sizeof(directory_lane),
                                            .begin = begin,
                                            .batch = take_batch,
                                            .finish = finish,
                                            .end = end,
                                            .combine = combine,
                                            .write_once = write_rest };
    trk_output *out = d->w->out;

    TRK_TRY(trk_output_make_folder(out, out->name, err));
    TRK_TRY(trk_output_make_folder(out, rank_folder, err));
    return trk_pipeline_run(d->w->pipeline, &consumer, d, err);
}

trk_status trk_elg_write_directory(trk_elg_writer *w, trk_error *err)
{
    directory d = { w, trk_zeroed(w->masters.count, sizeof *d.counts) };
    char *rank_folder = trk_join_path(w->out->name, EPIK_RANK_FOLDER);
    trk_status st =
        d.counts && rank_folder ? write_members(&d, rank_folder, err) : trk_fail_memory(err);

    if (strncmp(w->out->name, EPIK_PREFIX, strlen(EPIK_PREFIX)) != 0)
        trk_note(w->pipeline->ctx, "%s: Scalasca takes only a name that starts with " EPIK_PREFIX,
                 w->out->path);
    for (size_t pid = 0; d.counts && pid < w->masters.count; pid++)
        trk_buf_free(&d.counts[pid]);
    free(d.counts);
    free(rank_folder);
    return st;
}
