/* An experiment directory with global ids and times. Its epik.map has nothing but the number of
 * records of each rank, by which a reader can tell that a file is cut short. */
#include "formats/epilog/encoder.h"

/* Each word is pid << 40 | type << 32 | its number of records. The type 0 says that the file of
 * that process is written. */
typedef struct {
    trk_u64_vec words;
} record_counts;

typedef struct {
    const trk_elg_writer *w;
    record_counts counts;
} directory;

/* A lane may hold many processes. */
typedef struct {
    trk_elg_encoder encoder;
    trk_u32_vec pids;
    trk_elg_event_file *files; /* like pids */
    trk_map file_of;           /* by pid, its position there */
} directory_lane;

static trk_path rank_file(const trk_elg_writer *w, uint32_t pid)
{
    return trk_pathf("%s/" EPIK_RANK_FILE, w->out->name, pid);
}

/* Gives each thread of the lane the file of its process. */
static trk_status begin(trk_lane *lane)
{
    const trk_elg_writer *w = ((directory *)lane->self)->w;
    directory_lane *l = lane->state;
    trk_map *file_of = &l->file_of;

    for (uint32_t slot = 0; slot < lane->count; slot++) {
        uint32_t pid = w->pids[lane->locations[slot]];
        if (pid != TRK_NONE && !trk_map_find(file_of, pid) &&
            !(trk_map_put(file_of, pid, l->pids.count) && trk_vec_push(&l->pids, pid)))
            return trk_fail_memory(lane->err);
    }
    l->files = trk_zeroed(l->pids.count, sizeof *l->files);
    if (!l->files)
        return trk_fail_memory(lane->err);
    TRK_TRY(trk_elg_encoder_init(&l->encoder, w, lane, TRK_MAX(l->pids.count, 1)));
    for (trk_elg_thread_state *t = l->encoder.threads; t < l->encoder.threads + lane->count; t++)
        if (t->pid != TRK_NONE)
            t->file = &l->files[*trk_map_find(file_of, t->pid)];
    for (size_t i = 0; i < l->pids.count; i++) {
        trk_elg_put_header(&l->files[i].buf);
        TRK_TRY(trk_output_create(w->out, rank_file(w, l->pids.items[i]).text, &l->files[i].sink,
                                  lane->err));
    }
    return TRK_OK;
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    directory_lane *l = lane->state;

    trk_elg_encode(&l->encoder, batch, batch->events, batch->events + batch->count);
    return trk_elg_encoder_check(&l->encoder);
}

static trk_status finish(trk_lane *lane)
{
    directory_lane *l = lane->state;
    trk_u64_vec *words = &((record_counts *)lane->results)->words;

    for (size_t i = 0; i < l->pids.count; i++) {
        trk_elg_event_file *file = &l->files[i];
        uint64_t pid = l->pids.items[i];
        l->encoder.failed |= !trk_vec_push(words, pid << 40);
        for (uint64_t k = 0; k < ELG_COUNTED; k++)
            if (file->counts[k])
                l->encoder.failed |= !trk_vec_push(
                    words, pid << 40 | (ELG_FIRST_COUNTED + k) << 32 | file->counts[k]);
        TRK_TRY(trk_sink_conclude(&file->sink, TRK_OK, &file->buf, lane->err));
    }
    return trk_elg_encoder_finish(&l->encoder);
}

static void end(trk_lane *lane)
{
    directory_lane *l = lane->state;

    for (size_t i = 0; l->files && i < l->pids.count; i++) {
        trk_sink_close(&l->files[i].sink);
        trk_buf_free(&l->files[i].buf);
    }
    trk_elg_encoder_free(&l->encoder);
    trk_vec_free(&l->pids);
    trk_map_free(&l->file_of);
    free(l->files);
}

static trk_status write_member(const trk_elg_writer *w, const char *member, trk_buf *content,
                               trk_error *err)
{
    trk_sink sink = { 0 };

    return trk_sink_conclude(&sink, trk_output_create(w->out, member, &sink, err), content, err);
}

/* Takes the counts of a process from *next on, for its section of the map. False if it has none. */
static bool put_section(const trk_u64_vec *counts, size_t *next, uint32_t pid, trk_buf *map)
{
    char types[ELG_COUNTED], values[4 * ELG_COUNTED + 8];
    uint64_t count = 0;
    size_t first = *next;

    for (; *next < counts->count && counts->items[*next] >> 40 == pid; ++*next) {
        if (*next == first)
            continue;
        trk_store(values + 4 * count, counts->items[*next], 4);
        types[count++] = (char)(counts->items[*next] >> 32);
    }
    trk_elg_emit_def(map, ELG_MAP_SECTION, pid);
    trk_elg_put_def(map, ELG_EVENT_TYPES, &count, types, count, 1);
    trk_elg_put_def(map, ELG_EVENT_COUNTS, &count, values, 4 * count, 1);
    return *next > first;
}

/* A process without a stream is in no lane, so it gets its empty file here. */
static trk_status write_definitions(void *self, trk_error *err)
{
    directory *d = self;
    const trk_elg_writer *w = d->w;
    trk_buf definitions = { 0 }, map = { 0 }, empty = { 0 };
    trk_status st = TRK_OK;
    size_t next = 0;

    trk_vec_sort(&d->counts.words, trk_compare_u64);
    trk_elg_put_header(&definitions);
    trk_elg_put_header(&map);
    for (uint32_t pid = 0; pid < w->masters.count && st == TRK_OK; pid++) {
        trk_elg_emit_def(&definitions, ELG_MAP_OFFSET, pid, map.len);
        if (put_section(&d->counts.words, &next, pid, &map))
            continue;
        trk_elg_put_header(&empty);
        st = write_member(w, rank_file(w, pid).text, &empty, err);
    }
    trk_elg_put_definitions(w, &definitions);
    if (st == TRK_OK)
        st = write_member(w, trk_join_path(w->out->name, EPIK_MAP).text, &map, err);
    if (st == TRK_OK)
        st = write_member(w, trk_join_path(w->out->name, EPIK_DEFINITIONS).text, &definitions, err);
    trk_buf_free(&definitions);
    trk_buf_free(&map);
    trk_buf_free(&empty);
    return st;
}

trk_status trk_elg_write_directory(trk_elg_writer *w, trk_error *err)
{
    static const trk_reduction reductions[] = { TRK_REDUCE(TRK_CONCATENATION, record_counts, words),
                                                { 0 } };
    static const trk_stage_ops consumer = { .order = TRK_BY_PROCESS,
                                            .lane_size = sizeof(directory_lane),
                                            .results = TRK_RESULTS(directory, counts, reductions),
                                            .begin = begin,
                                            .batch = take_batch,
                                            .finish = finish,
                                            .end = end,
                                            .write_once = write_definitions };
    directory d = { .w = w };
    trk_status st = trk_output_make_folder(w->out, w->out->name, err);

    if (st == TRK_OK)
        st =
            trk_output_make_folder(w->out, trk_join_path(w->out->name, EPIK_RANK_FOLDER).text, err);
    if (st == TRK_OK)
        st = trk_pipeline_run(w->pipeline, &consumer, &d, err);
    if (strncmp(w->out->name, EPIK_PREFIX, strlen(EPIK_PREFIX)) != 0)
        trk_note(w->pipeline->ctx, "%s: Scalasca takes only a name that starts with " EPIK_PREFIX,
                 w->out->path);
    trk_vec_free(&d.counts.words);
    return st;
}
