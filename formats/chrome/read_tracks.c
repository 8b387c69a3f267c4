/* Processes and tracks, and the location groups and locations that they become. */
#include "formats/chrome/reader.h"
#include "lib/base/number.h"
#include "lib/model/ranks.h"

static trk_status find_process(chrome_reader *r, const char *pid, uint32_t *process, trk_error *err)
{
    *process = trk_intern_add(&r->process_keys, pid, strlen(pid));
    if (*process == TRK_NONE)
        return trk_fail_memory(err);
    if (*process < r->processes.count)
        return TRK_OK;

    chrome_process fresh = { .identity = { r->process_keys.keys.items[*process].bytes, NULL, 0 },
                             .group = TRK_NO_ID };
    return trk_vec_push(&r->processes, fresh) ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_chrome_find_track(chrome_reader *r, const char *pid, chrome_track_kind kind,
                                 const char *id, uint32_t *track, trk_error *err)
{
    size_t pid_size = strlen(pid) + 1;

    r->key.len = 0;
    trk_buf_add(&r->key, pid, pid_size);
    trk_buf_char(&r->key, (char)kind);
    trk_buf_text(&r->key, id);
    *track = r->key.failed ? TRK_NONE : trk_intern_add(&r->track_keys, r->key.data, r->key.len);
    if (*track == TRK_NONE)
        return trk_fail_memory(err);
    if (*track < r->tracks.count)
        return TRK_OK;
    if (*track >= TRK_MAX_LOCATIONS)
        return trk_fail(err, TRK_E_CORRUPT, "%s: there are over %u threads", r->file,
                        TRK_MAX_LOCATIONS);

    chrome_track fresh = { .identity = { r->track_keys.keys.items[*track].bytes + pid_size + 1,
                                         NULL, 0 },
                           .kind = kind,
                           .location = TRK_NO_ID,
                           .overlapped = TRK_NO_ID };
    TRK_TRY(find_process(r, pid, &fresh.process, err));

    uint32_t tid = kind == CHROME_THREAD ? trk_intern_add(&r->tids, id, strlen(id)) : 0;
    if (tid == TRK_NONE || (kind == CHROME_THREAD && tid == r->process_of_tid.count &&
                            !trk_vec_push(&r->process_of_tid, fresh.process)))
        return trk_fail_memory(err);
    return trk_vec_push(&r->tracks, fresh) ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_chrome_find_thread(chrome_reader *r, const chrome_object *object, uint32_t *track,
                                  trk_error *err)
{
    return trk_chrome_find_track(r, trk_chrome_member(object, CHROME_PID, "0"), CHROME_THREAD,
                                 trk_chrome_tid(object), track, err);
}

static const char *arg_text(const chrome_object *object, const char *key)
{
    return trk_chrome_text(object, CHROME_ARGUMENT, key);
}

/* rocprof puts a sort index beside the arguments of a name. */
static void describe(chrome_reader *r, const chrome_object *object, chrome_identity *identity)
{
    const char *name = arg_text(object, "name"), *index = arg_text(object, "sort_index");

    index = index ? index : trk_chrome_text(object, CHROME_MEMBER, "sort_index");
    if (name)
        identity->name = trk_chrome_keep_name(r, name);
    if (index)
        identity->sort_index = strtoll(index, NULL, 10);
}

/* Gives a thread of ours its location, unless another has it, and its process that one's group. */
static void claim_location(chrome_reader *r, chrome_track *track, const char *text)
{
    uint64_t id;
    const trk_def *def = trk_parse_u64(&text, &id) ? trk_built(&r->build, TRK_LOCATIONS, id) : NULL;
    chrome_process *process = &r->processes.items[track->process];

    if (!def)
        return;
    if (trk_map_find(&r->claimed, id)) {
        track->overlapped = id;
        return;
    }
    r->input.defs->failed |= !trk_map_put(&r->claimed, id, 1);
    track->location = id;
    if (process->group == TRK_NO_ID)
        process->group = def->words[TRK_LOCATION_GROUP];
}

trk_status trk_chrome_read_metadata(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    const char *what = trk_chrome_member(object, CHROME_NAME, "");
    const char *pid = trk_chrome_member(object, CHROME_PID, "0");
    const char *labels = arg_text(object, "labels"), *location = arg_text(object, "location");
    uint32_t index;

    TRK_TRY(find_process(r, pid, &index, err));
    if (!r->own)
        trk_chrome_keep_metadata(r, object, &r->processes.items[index].metadata);
    if (strcmp(what, "thread_name") == 0 || strcmp(what, "thread_sort_index") == 0) {
        TRK_TRY(trk_chrome_find_thread(r, object, &index, err));
        describe(r, object, &r->tracks.items[index].identity);
        if (location)
            claim_location(r, &r->tracks.items[index], location);
    } else if (strcmp(what, "process_name") == 0 || strcmp(what, "process_sort_index") == 0 ||
               strcmp(what, "process_labels") == 0) {
        describe(r, object, &r->processes.items[index].identity);
        if (labels)
            r->processes.items[index].labels = trk_chrome_keep_name(r, labels);
    } else {
        r->lost.phases['M'] += r->own;
    }
    return TRK_OK;
}

/* By sort index, then numbers in their order, then the other ids. */
static int compare_identities(const chrome_identity *a, const chrome_identity *b)
{
    bool a_counts = *a->id >= '0' && *a->id <= '9', b_counts = *b->id >= '0' && *b->id <= '9';

    TRK_ORDER_BY(a->sort_index, b->sort_index);
    TRK_ORDER_BY(b_counts, a_counts);
    if (a_counts)
        TRK_ORDER_BY(strlen(a->id), strlen(b->id));
    return strcmp(a->id, b->id);
}

typedef struct {
    chrome_process *process;
    chrome_track *track;
} row;

static bool is_main_thread(const row *at)
{
    return at->process->role == CHROME_HOST &&
           strcmp(at->process->identity.id, at->track->identity.id) == 0;
}

static int compare_rows(const void *first, const void *second)
{
    const row *a = first, *b = second;

    TRK_ORDER_BY(a->process->role, b->process->role);
    if (a->process != b->process)
        return compare_identities(&a->process->identity, &b->process->identity);
    TRK_ORDER_BY(a->track->kind, b->track->kind);
    TRK_ORDER_BY(is_main_thread(b), is_main_thread(a));
    return compare_identities(&a->track->identity, &b->track->identity);
}

/* The name that r->key holds, which is empty again afterwards. */
static const char *take_name(chrome_reader *r)
{
    const char *name = trk_buf_string(&r->key);

    r->input.defs->failed |= r->key.failed;
    r->key.len = 0;
    return name;
}

/* The keys of a file that is one process go with that process, and so stay apart in a merge. */
static uint64_t define_node(chrome_reader *r)
{
    uint64_t node = trk_build_machine(&r->build, trk_chrome_new_id(r, TRK_NODES), "machine");

    if (!r->kineto.process)
        trk_chrome_define_keys(r, TRK_DEF_NODE_PROPERTY, node);
    if (r->kineto.host)
        node = trk_build_node(&r->build, trk_chrome_new_id(r, TRK_NODES), r->kineto.host, node);
    r->key.len = 0;
    return node;
}

static void define_group(chrome_reader *r, chrome_process *process, uint64_t *node)
{
    const chrome_process *host = r->kineto.process;
    uint64_t id = trk_chrome_new_id(r, TRK_LOCATION_GROUPS);
    bool is_device = process->role == CHROME_DEVICE;

    if (*node == TRK_NO_ID)
        *node = define_node(r);
    /* Kineto gives each device the name of the program. */
    if (is_device && process->labels)
        trk_buf_text(&r->key, process->labels);
    else if (process->identity.name)
        trk_buf_text(&r->key, process->identity.name);
    else
        trk_buf_printf(&r->key, "%s %s", is_device ? "GPU" : "process", process->identity.id);
    if (process->labels && !is_device)
        trk_buf_printf(&r->key, " (%s)", process->labels);
    process->group = is_device ? trk_build_device(&r->build, id, take_name(r), *node,
                                                  host ? host->group : TRK_NO_ID)
                               : trk_build_process(&r->build, id, take_name(r), *node);
    trk_chrome_add_property(r, TRK_DEF_LOCATION_GROUP_PROPERTY, id, CHROME_PREFIX "pid",
                            process->identity.id);
    if (process == host)
        trk_chrome_define_keys(r, TRK_DEF_LOCATION_GROUP_PROPERTY, id);
    if (r->kineto.rank != TRK_NONE && !r->own && (!is_device || !host))
        trk_build_property(&r->build, TRK_DEF_LOCATION_GROUP_PROPERTY, id, TRK_STATED_RANK_PROPERTY,
                           TRK_TYPE_UINT32, r->kineto.rank);
    r->key.len = 0;
}

/* The metadata of a process without a group goes with that of the first one. */
static void define_metadata(chrome_reader *r, chrome_process *first)
{
    chrome_process *end = r->processes.items + r->processes.count;

    for (const chrome_process *p = r->processes.items; p < end; p++) {
        if (p == first || p->group != TRK_NO_ID || !p->metadata.len)
            continue;
        trk_buf_add(&first->metadata, ",", first->metadata.len > 0);
        trk_buf_add(&first->metadata, p->metadata.data, p->metadata.len);
    }
    for (chrome_process *p = r->processes.items; p < end; p++) {
        r->input.defs->failed |= p->metadata.failed;
        if (p->group == TRK_NO_ID || !p->metadata.len)
            continue;
        trk_buf_printf(&r->key, "[%s]", trk_buf_string(&p->metadata));
        trk_chrome_add_property(r, TRK_DEF_LOCATION_GROUP_PROPERTY, p->group, CHROME_METADATA,
                                take_name(r));
    }
}

/* The samples of a thread have its name. */
static const char *name_of(chrome_reader *r, const chrome_track *track)
{
    trk_buf_terminated(&r->key, r->processes.items[track->process].identity.id);
    trk_buf_printf(&r->key, "%c%s", CHROME_THREAD, track->identity.id);

    uint32_t thread = track->kind == CHROME_SAMPLED && !r->key.failed
                          ? trk_intern_find(&r->track_keys, r->key.data, r->key.len)
                          : TRK_NONE;
    r->key.len = 0;
    return (thread == TRK_NONE ? track : &r->tracks.items[thread])->identity.name;
}

static const char *name_level(chrome_reader *r, const chrome_track *track, uint32_t level)
{
    static const char *const kinds[] = { "thread", "thread", "async", "counters", "" };
    const char *id = track->identity.id, *name = name_of(r, track);
    const chrome_process *process = &r->processes.items[track->process];
    const char *kind = kinds[track->kind];

    if (track->kind == CHROME_THREAD && process->role == CHROME_DEVICE)
        kind = "stream";
    else if (track->kind == CHROME_THREAD && process->role == CHROME_NOTES)
        kind = process->identity.name ? process->identity.name : "notes";
    if (name)
        trk_buf_text(&r->key, name);
    else
        trk_buf_printf(&r->key, "%s%s%s", kind, *id ? " " : "", id);
    if (track->kind == CHROME_SAMPLED)
        trk_buf_text(&r->key, " (samples)");
    if (level)
        trk_buf_printf(&r->key, " (overlap %u)", level);
    return take_name(r);
}

/* *next is no greater than the least id that is free. The profiler's notes are neither a thread nor
 * a stream, and only a metric location is left out wherever those are counted. */
static uint64_t define_level(chrome_reader *r, const row *at, uint32_t level, uint64_t *next)
{
    chrome_track_kind kind = at->track->kind;
    bool is_note = at->process->role == CHROME_NOTES;
    uint64_t type = kind == CHROME_COUNTERS || is_note   ? TRK_LOCATION_IS_METRIC
                    : at->process->role == CHROME_DEVICE ? TRK_LOCATION_IS_ACCELERATOR_STREAM
                                                         : TRK_LOCATION_IS_CPU_THREAD;
    const trk_def *like = trk_built(&r->build, TRK_LOCATIONS, at->track->overlapped);
    uint64_t group = (is_note ? r->kineto.process : at->process)->group;

    if (like) {
        type = like->words[TRK_LOCATION_TYPE];
        group = like->words[TRK_LOCATION_GROUP];
    }
    while (trk_built(&r->build, TRK_LOCATIONS, *next))
        ++*next;
    trk_build_location(&r->build, *next, name_level(r, at->track, level), type, group);
    if (is_note)
        trk_chrome_add_property(r, TRK_DEF_LOCATION_PROPERTY, *next, CHROME_PREFIX "pid",
                                at->process->identity.id);
    if (kind <= CHROME_SAMPLED)
        trk_chrome_add_property(r, TRK_DEF_LOCATION_PROPERTY, *next, CHROME_PREFIX "tid",
                                at->track->identity.id);
    if (kind == CHROME_SAMPLED || (kind == CHROME_THREAD && level))
        trk_chrome_add_property(r, TRK_DEF_LOCATION_PROPERTY, *next, CHROME_TRACK,
                                level ? CHROME_OVERLAP_TRACK : CHROME_SAMPLE_TRACK);
    return *next;
}

/* The file's share of the world, which a merge puts together. */
static void define_world(chrome_reader *r, uint64_t master)
{
    trk_build_push(&r->build, master);
    trk_build_group(&r->build, trk_chrome_new_id(r, TRK_GROUPS), "", TRK_GROUP_OF_COMM_LOCATIONS,
                    TRK_PARADIGM_MPI);
}

trk_status trk_chrome_define_locations(chrome_reader *r, trk_error *err)
{
    row *rows = trk_zeroed(r->tracks.count, sizeof *rows);
    uint64_t node = TRK_NO_ID, next = 0;
    chrome_process *first = NULL;

    if (!rows)
        return trk_fail_memory(err);
    for (size_t i = 0; i < r->tracks.count; i++)
        rows[i] = (row){ &r->processes.items[r->tracks.items[i].process], &r->tracks.items[i] };
    qsort(rows, r->tracks.count, sizeof *rows, compare_rows);
    r->key.len = 0;
    for (const row *at = rows; at < rows + r->tracks.count; at++) {
        at->track->first_level = r->levels.count;
        for (uint32_t level = 0; level < at->track->levels; level++) {
            uint64_t id = level ? TRK_NO_ID : at->track->location;
            if (id == TRK_NO_ID && at->process->group == TRK_NO_ID &&
                at->process->role != CHROME_NOTES)
                define_group(r, at->process, &node);
            first = first ? first : at->process;
            if (id == TRK_NO_ID)
                id = define_level(r, at, level, &next);
            r->input.defs->failed |= !trk_vec_push(&r->levels, id);
        }
    }
    free(rows);
    if (first)
        define_metadata(r, first);
    if (r->levels.count && r->kineto.rank != TRK_NONE && !r->own)
        define_world(r, r->levels.items[0]);
    if (node == TRK_NO_ID && r->key_values.count)
        define_node(r);
    return r->input.defs->failed ? trk_fail_memory(err) : TRK_OK;
}
