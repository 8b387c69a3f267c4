/* Processes, threads and streams, and the definitions that they become. */
#include "formats/nsys/reader.h"

#if TRK_WITH_SQLITE

#include "lib/base/number.h"
#include "lib/io/path.h"
#include "lib/model/ranks.h"

/* The profiler puts some marks on thread 0, which stands for the process. */
nsys_track_key trk_nsys_thread_key(int64_t global_tid)
{
    uint64_t process = (uint64_t)global_tid >> NSYS_ID_BITS;
    uint64_t thread = (uint64_t)global_tid & NSYS_ID_MASK;

    return (nsys_track_key){ process, NSYS_THREAD, 0, thread ? thread : process & NSYS_ID_MASK };
}

trk_status trk_nsys_find_track(nsys_reader *r, nsys_track_key key, uint32_t *track, trk_error *err)
{
    *track = trk_intern_add(&r->track_keys, &key, sizeof key);
    if (*track < r->tracks.count)
        return TRK_OK;
    if (*track == TRK_MAX_LOCATIONS)
        return trk_fail(err, TRK_E_UNSUPPORTED, "%s: there are over %u threads and streams",
                        r->file, TRK_MAX_LOCATIONS);

    uint32_t process = trk_intern_add(&r->process_keys, &key.process, sizeof key.process);
    if (*track == TRK_NONE || process == TRK_NONE ||
        !trk_vec_push(&r->tracks, (nsys_track){ .key = key }) ||
        (process == r->processes.count &&
         !trk_vec_push(&r->processes, (nsys_process){ .rank = TRK_NONE, .master = TRK_NONE })))
        return trk_fail_memory(err);
    return TRK_OK;
}

nsys_track *trk_nsys_track(const nsys_reader *r, nsys_track_key key)
{
    uint32_t index = trk_intern_find(&r->track_keys, &key, sizeof key);

    return index < r->tracks.count ? &r->tracks.items[index] : NULL;
}

nsys_process *trk_nsys_process(const nsys_reader *r, uint64_t process)
{
    uint32_t index = trk_intern_find(&r->process_keys, &process, sizeof process);

    return index < r->processes.count ? &r->processes.items[index] : NULL;
}

static trk_status keep_name(nsys_reader *r, const char *text, const char **name, trk_error *err)
{
    if (text && *text && !(*name = trk_arena_string(&r->names, text)))
        return trk_fail_memory(err);
    return TRK_OK;
}

static void set_rank(nsys_reader *r, nsys_track_key thread, uint64_t rank)
{
    nsys_process *process = trk_nsys_process(r, thread.process);
    const nsys_track *track = trk_nsys_track(r, thread);

    if (!process || !track || rank >= INT32_MAX)
        return;
    process->rank = (uint32_t)rank;
    process->master = (uint32_t)(track - r->tracks.items);
}

/* Before it had tables for MPI, the profiler told the rank only in the name of a thread. */
static trk_status name_thread(void *self, const nsys_row *row, trk_error *err)
{
    static const char prefix[] = "MPI Rank ";
    nsys_reader *r = self;
    nsys_track *track = trk_nsys_track(r, trk_nsys_thread_key(row->values[0]));
    const char *name;
    uint64_t rank;

    if (!track || !trk_nsys_has(row, 1))
        return TRK_OK;
    TRK_TRY(trk_nsys_string(r->db, row->values[1], &name, err));
    TRK_TRY(keep_name(r, name, &track->name, err));
    if (name && strncmp(name, prefix, strlen(prefix)) == 0) {
        name += strlen(prefix);
        if (trk_parse_u64(&name, &rank) && !*name)
            set_rank(r, track->key, rank);
    }
    return TRK_OK;
}

static trk_status take_rank(void *self, const nsys_row *row, trk_error *err)
{
    (void)err;
    if (trk_nsys_has(row, 1))
        set_rank(self, trk_nsys_thread_key(row->values[0]), (uint64_t)row->values[1]);
    return TRK_OK;
}

static trk_status name_process(void *self, const nsys_row *row, trk_error *err)
{
    nsys_process *process = trk_nsys_process(self, (uint64_t)row->values[0] >> NSYS_ID_BITS);

    if (!process || !row->texts[1])
        return TRK_OK;
    return keep_name(self, trk_base_name(row->texts[1]), &process->name, err);
}

/* The table also holds the recorder's environment, which must not get into a trace. */
static trk_status take_host(void *self, const nsys_row *row, trk_error *err)
{
    nsys_reader *r = self;

    if (r->host || !row->texts[0] || strcmp(row->texts[0], "Hostname") != 0)
        return TRK_OK;
    return keep_name(r, row->texts[1], &r->host, err);
}

static trk_status take_epoch(void *self, const nsys_row *row, trk_error *err)
{
    (void)err;
    ((nsys_reader *)self)->epoch = row->values[0];
    return TRK_OK;
}

trk_status trk_nsys_read_names(nsys_reader *r, trk_error *err)
{
    static const struct {
        const char *table, *columns[2];
        nsys_row_fn *take;
    } tables[] = {
        { "ThreadNames", { "globalTid", "nameId" }, name_thread },
        { "MPI_RANKS", { "globalTid", "rank" }, take_rank },
        { "PROCESSES", { "globalPid", "name" }, name_process },
        { "TARGET_INFO_SYSTEM_ENV", { "name", "value" }, take_host },
        { "TARGET_INFO_SESSION_START_TIME", { "utcEpochNs" }, take_epoch },
    };

    for (size_t i = 0; i < TRK_COUNT(tables); i++)
        TRK_TRY(trk_nsys_read_table(r->db, tables[i].table, tables[i].columns, 2, tables[i].take, r,
                                    err));
    return TRK_OK;
}

typedef struct {
    nsys_track *track;
    const nsys_process *process;
    bool is_master;
} listed_track;

static int compare_tracks(const void *first, const void *second)
{
    const listed_track *a = first, *b = second;
    const nsys_track_key *x = &a->track->key, *y = &b->track->key;

    TRK_ORDER_BY(a->process->rank, b->process->rank);
    TRK_ORDER_BY(x->process, y->process);
    TRK_ORDER_BY(b->is_master, a->is_master);
    TRK_ORDER_BY(x->kind, y->kind);
    TRK_ORDER_BY(x->device, y->device);
    TRK_ORDER_BY(x->id, y->id);
    return 0;
}

/* The name that r->text holds, which is empty again afterwards. */
static const char *take_name(nsys_reader *r)
{
    const char *name = trk_buf_string(&r->text);

    r->input.defs->failed |= r->text.failed;
    r->text.len = 0;
    return name;
}

static uint64_t define_process(nsys_reader *r, const listed_track *at, uint64_t node)
{
    if (at->process->rank != TRK_NONE)
        trk_buf_printf(&r->text, "MPI Rank %u", at->process->rank);
    else
        trk_buf_printf(&r->text, "%s %llu", at->process->name ? at->process->name : "process",
                       (unsigned long long)(at->track->key.process & NSYS_ID_MASK));
    return trk_build_process(&r->build, trk_defs_count(r->input.defs, TRK_LOCATION_GROUPS),
                             take_name(r), node);
}

static void define_levels(nsys_reader *r, nsys_track *track, uint64_t group)
{
    static const char *const kinds[] = { "thread", "ranges of thread", "stream" };

    track->location = trk_defs_count(r->input.defs, TRK_LOCATIONS);
    for (uint32_t level = 0; level < track->levels; level++) {
        if (track->name)
            trk_buf_text(&r->text, track->name);
        else
            trk_buf_printf(&r->text, "%s %llu", kinds[track->key.kind],
                           (unsigned long long)track->key.id);
        if (level)
            trk_buf_printf(&r->text, " (overlap %u)", level);
        trk_build_location(&r->build, track->location + level, take_name(r),
                           track->key.kind == NSYS_STREAM ? TRK_LOCATION_IS_ACCELERATOR_STREAM
                                                          : TRK_LOCATION_IS_CPU_THREAD,
                           group);
    }
}

static void define_processes(nsys_reader *r, const listed_track *list, size_t count)
{
    uint64_t machine = trk_build_machine(&r->build, 0, "machine");
    uint64_t node = trk_build_node(&r->build, 1, r->host ? r->host : "node", machine);
    uint64_t process = 0, group = 0;

    r->text.len = 0;
    for (const listed_track *at = list; at < list + count; at++) {
        const nsys_track_key *key = &at->track->key;
        if (at == list || at->process != at[-1].process)
            group = process = define_process(r, at, node);
        if (key->kind == NSYS_STREAM &&
            (group == process || key->device != at[-1].track->key.device)) {
            trk_buf_printf(&r->text, "GPU %llu", (unsigned long long)key->device);
            group = trk_build_device(&r->build, group + 1, take_name(r), node, process);
        }
        define_levels(r, at->track, group);
    }
}

/* The world has the ranks that the file holds. Each states its rank, so that a merge can put
 * the files of a run together. Only messages and collectives need a communicator. */
static void define_world(nsys_reader *r, const listed_track *list, size_t count)
{
    trk_defs *defs = r->input.defs;
    uint32_t size = 0, ranks = 0;

    for (const listed_track *at = list; at < list + count; at++) {
        if (!at->is_master || at->process->rank == TRK_NONE)
            continue;
        r->mpi_unclear |= at->process->rank != size++;
        trk_build_property(
            &r->build, TRK_DEF_LOCATION_GROUP_PROPERTY,
            trk_defs_word(defs, TRK_LOCATIONS, at->track->location, TRK_LOCATION_GROUP),
            TRK_STATED_RANK_PROPERTY, TRK_TYPE_UINT32, at->process->rank);
        trk_build_push(&r->build, at->track->location);
    }
    for (size_t i = 0; i < r->processes.count; i++)
        r->mpi_unclear |= r->processes.items[i].has_comm && r->processes.items[i].rank == TRK_NONE;
    r->mpi_unclear |= size < 2 || r->highest_peer >= size;
    if (!size)
        return;
    trk_build_group(&r->build, 0, "", TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_MPI);
    if (r->mpi_unclear)
        return;
    while (ranks < size)
        trk_build_push(&r->build, ranks++);
    trk_build_comm(&r->build, 0, TRK_WORLD_NAME,
                   trk_build_group(&r->build, 1, "", TRK_GROUP_OF_COMM_GROUP, TRK_PARADIGM_MPI));
}

trk_status trk_nsys_define_locations(nsys_reader *r, trk_error *err)
{
    listed_track *list = trk_zeroed(r->tracks.count, sizeof *list);
    uint64_t locations = 0;

    if (!list)
        return trk_fail_memory(err);
    for (size_t i = 0; i < r->tracks.count; i++) {
        nsys_track *track = &r->tracks.items[i];
        const nsys_process *process = trk_nsys_process(r, track->key.process);
        list[i] = (listed_track){ track, process, process->master == i };
        track->levels = TRK_MAX(track->levels, 1);
        locations += track->levels;
    }
    qsort(list, r->tracks.count, sizeof *list, compare_tracks);
    if (locations <= TRK_MAX_LOCATIONS)
        define_processes(r, list, r->tracks.count);
    if (locations <= TRK_MAX_LOCATIONS && !r->input.defs->failed)
        define_world(r, list, r->tracks.count);
    free(list);
    if (locations > TRK_MAX_LOCATIONS)
        return trk_fail(err, TRK_E_UNSUPPORTED, "%s: its calls need over %u locations to nest",
                        r->file, TRK_MAX_LOCATIONS);
    return TRK_OK;
}

#endif
