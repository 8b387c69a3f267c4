/* Processes and tracks, and the location groups and locations that they become. */
#include "formats/chrome/reader.h"
#include "lib/base/number.h"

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
                           .location = TRK_NO_ID };
    TRK_TRY(find_process(r, pid, &fresh.process, err));
    return trk_vec_push(&r->tracks, fresh) ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_chrome_find_thread(chrome_reader *r, const chrome_object *object, uint32_t *track,
                                  trk_error *err)
{
    return trk_chrome_find_track(r, trk_chrome_member(object, CHROME_PID, "0"), CHROME_THREAD,
                                 trk_chrome_member(object, CHROME_TID, "0"), track, err);
}

static const char *arg_text(const chrome_object *object, const char *key)
{
    const chrome_arg *arg = trk_chrome_find_arg(object, key);

    return arg && arg->type != CHROME_NULL && *arg->text ? arg->text : NULL;
}

static const char *keep_name(chrome_reader *r, const char *name)
{
    uint32_t number = trk_intern_add(&r->names, name, strlen(name));

    r->input.defs->failed |= number == TRK_NONE;
    return number == TRK_NONE ? NULL : r->names.keys.items[number].bytes;
}

/* rocprof puts a sort index beside the arguments of a name. */
static void describe(chrome_reader *r, const chrome_object *object, chrome_identity *identity)
{
    const char *name = arg_text(object, "name"), *index = arg_text(object, "sort_index");

    index = index ? index : object->members[CHROME_SORT_INDEX];
    if (name)
        identity->name = keep_name(r, name);
    if (index)
        identity->sort_index = strtoll(index, NULL, 10);
}

/* Gives a thread of ours its location, unless another has it, and its process that one's group. */
static void claim_location(chrome_reader *r, chrome_track *track, const char *text)
{
    uint64_t id;
    const trk_def *def = trk_parse_u64(&text, &id) ? trk_built(&r->build, TRK_LOCATIONS, id) : NULL;
    chrome_process *process = &r->processes.items[track->process];

    if (!def || trk_map_find(&r->claimed, id))
        return;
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

    if (strcmp(what, "thread_name") == 0 || strcmp(what, "thread_sort_index") == 0) {
        TRK_TRY(trk_chrome_find_thread(r, object, &index, err));
        describe(r, object, &r->tracks.items[index].identity);
        if (location)
            claim_location(r, &r->tracks.items[index], location);
    } else if (strcmp(what, "process_name") == 0 || strcmp(what, "process_sort_index") == 0 ||
               strcmp(what, "process_labels") == 0) {
        TRK_TRY(find_process(r, pid, &index, err));
        describe(r, object, &r->processes.items[index].identity);
        if (labels)
            r->processes.items[index].labels = keep_name(r, labels);
    } else {
        r->lost.phases['M']++;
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

static int compare_rows(const void *first, const void *second)
{
    const row *a = first, *b = second;

    if (a->process != b->process)
        return compare_identities(&a->process->identity, &b->process->identity);
    TRK_ORDER_BY(a->track->kind, b->track->kind);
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

static void add_property(chrome_reader *r, trk_def_kind kind, uint64_t owner, const char *name,
                         const char *value)
{
    uint64_t key = trk_chrome_id(r, TRK_STRINGS, name);

    trk_defs_emit(r->input.defs, kind, 0, owner, key, TRK_TYPE_STRING,
                  trk_chrome_id(r, TRK_STRINGS, value));
}

static void define_group(chrome_reader *r, chrome_process *process, uint64_t *node)
{
    if (*node == TRK_NO_ID)
        *node = trk_build_machine(&r->build, trk_chrome_new_id(r, TRK_NODES), "machine");
    if (process->identity.name)
        trk_buf_text(&r->key, process->identity.name);
    else
        trk_buf_printf(&r->key, "process %s", process->identity.id);
    if (process->labels)
        trk_buf_printf(&r->key, " (%s)", process->labels);
    process->group = trk_build_process(&r->build, trk_chrome_new_id(r, TRK_LOCATION_GROUPS),
                                       take_name(r), *node);
    add_property(r, TRK_DEF_LOCATION_GROUP_PROPERTY, process->group, "chrome::pid",
                 process->identity.id);
}

static const char *name_level(chrome_reader *r, const chrome_track *track, uint32_t level)
{
    static const char *const kinds[] = { "thread", "async", "counters" };
    const char *id = track->identity.id;

    if (track->identity.name)
        trk_buf_text(&r->key, track->identity.name);
    else
        trk_buf_printf(&r->key, "%s%s%s", kinds[track->kind], *id ? " " : "", id);
    if (level)
        trk_buf_printf(&r->key, " (overlap %u)", level);
    return take_name(r);
}

/* *next is no greater than the least id that is free. */
static uint64_t define_level(chrome_reader *r, const row *at, uint32_t level, uint64_t *next)
{
    uint64_t type =
        at->track->kind == CHROME_COUNTERS ? TRK_LOCATION_IS_METRIC : TRK_LOCATION_IS_CPU_THREAD;

    while (trk_built(&r->build, TRK_LOCATIONS, *next))
        ++*next;
    trk_build_location(&r->build, *next, name_level(r, at->track, level), type, at->process->group);
    if (at->track->kind == CHROME_THREAD)
        add_property(r, TRK_DEF_LOCATION_PROPERTY, *next, "chrome::tid", at->track->identity.id);
    return *next;
}

trk_status trk_chrome_define_locations(chrome_reader *r, trk_error *err)
{
    row *rows = trk_zeroed(r->tracks.count, sizeof *rows);
    uint64_t node = TRK_NO_ID, next = 0;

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
            if (id == TRK_NO_ID && at->process->group == TRK_NO_ID)
                define_group(r, at->process, &node);
            if (id == TRK_NO_ID)
                id = define_level(r, at, level, &next);
            r->input.defs->failed |= !trk_vec_push(&r->levels, id);
        }
    }
    free(rows);
    return r->input.defs->failed ? trk_fail_memory(err) : TRK_OK;
}
