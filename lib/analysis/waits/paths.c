/* What the search knows about each region and each call path. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

#include "lib/analysis/waits/replay.h"
#include "lib/model/plain.h"
#include "lib/model/region_class.h"

/* What the globs of a category match: "mpi_send", "omp_set_lock", "omp:barrier", "overhead", "gpu",
 * or "" for the program's own code. */
typedef struct {
    char text[64];
} region_key;

static bool matches(const char *globs, const region_key *key)
{
    region_key glob;

    for (size_t len; *globs; globs += len + (globs[len] == ' ')) {
        len = strcspn(globs, " ");
        snprintf(glob.text, sizeof glob.text, "%.*s", (int)len, globs);
        if (fnmatch(glob.text, key->text, 0) == 0)
            return true;
    }
    return false;
}

/* Producers write "MPI_Send", "MPI_SEND", "mpi_send_" or "MPI_Send()". MPI_Send_c is the same
 * function with large counts. */
static region_key function_key(const char *name)
{
    size_t len = TRK_MIN(strcspn(name, " ("), sizeof(region_key) - 1);
    region_key key = { "" };

    while (len && name[len - 1] == '_')
        len--;
    if (len > 2 && strncasecmp(name + len - 2, "_c", 2) == 0)
        len -= 2;
    while (len--)
        key.text[len] = (char)tolower((unsigned char)name[len]);
    return key;
}

static uint32_t deepest_match(const trk_waits *w, const region_key *key, trk_unit unit)
{
    const trk_property *all = w->properties.items;
    uint32_t best = TRK_NONE;

    for (uint32_t i = 0; i < w->properties.count; i++)
        if (all[i].regions && all[i].unit == unit &&
            (best == TRK_NONE || all[i].depth >= all[best].depth) && matches(all[i].regions, key))
            best = i;
    return best;
}

static trk_region_kind kind_of(const region_key *key)
{
    static const char *const globs[] = {
        [TRK_REGION_IS_TEST] = "mpi_test* mpi_iprobe mpi_improbe",
        [TRK_REGION_IS_PROBE] = "mpi_probe mpi_mprobe",
        [TRK_REGION_IS_INIT] = "mpi_init mpi_init_thread",
        [TRK_REGION_IS_FINALIZE] = "mpi_finalize",
        [TRK_REGION_IS_RENDEZVOUS] =
            "mpi_send mpi_ssend mpi_wait mpi_waitany mpi_waitall mpi_waitsome",
        [TRK_REGION_IS_EXCHANGE] = "mpi_sendrecv*",
        [TRK_REGION_IS_NEIGHBOURHOOD] = "mpi_*neighbor_*",
        [TRK_REGION_IS_FENCE] = "mpi_win_fence",
        [TRK_REGION_IS_POST] = "mpi_win_post",
        [TRK_REGION_IS_START] = "mpi_win_start",
        [TRK_REGION_IS_COMPLETE] = "mpi_win_complete",
        [TRK_REGION_IS_WINDOW_WAIT] = "mpi_win_wait",
        [TRK_REGION_IS_WINDOW_TEST] = "mpi_win_test",
        [TRK_REGION_IS_CRITICAL] = "omp:critical",
        [TRK_REGION_IS_LOCK] = "omp_*_lock",
        [TRK_REGION_IS_MUTEX] = "pthread_mutex_lock pthread_mutex_timedlock",
        [TRK_REGION_IS_CONDITION] = "pthread_cond_*wait",
        [TRK_REGION_IS_TASK_WAIT] = "omp:task_wait",
        [TRK_REGION_IS_PARALLEL] = "omp:parallel",
        [TRK_REGION_IS_BARRIER] = "omp:barrier",
        [TRK_REGION_IS_IMPLICIT_BARRIER] = "omp:implicit_barrier",
    };

    for (size_t kind = TRK_REGION_IS_OTHER + 1; kind < TRK_COUNT(globs); kind++)
        if (matches(globs[kind], key))
            return (trk_region_kind)kind;
    return TRK_REGION_IS_OTHER;
}

static region_key key_of(const trk_waits *w, const char *name, trk_region_class class)
{
    region_key key = function_key(name);
    const char *construct = trk_enum_name(TRK_ENUM_ROLE, class.role);

    if (class.code == TRK_CODE_MPI)
        return strncmp(key.text, "mpi_", 4) == 0 ? key : (region_key){ "mpi_" };
    if (class.code == TRK_CODE_THREADS && strncmp(key.text, "pthread_", 8) == 0)
        return key;
    if (class.code == TRK_CODE_GPU_CALL && !w->only_scalasca)
        return (region_key){ "gpu" };
    if (class.code != TRK_CODE_OPENMP)
        return class.code == TRK_CODE_OVERHEAD ? (region_key){ "overhead" } : (region_key){ "" };
    if (strncmp(key.text, "omp_", 4) != 0)
        snprintf(key.text, sizeof key.text, "omp:%s", construct ? construct : "");
    return key;
}

static uint32_t line_of(uint64_t word)
{
    return word < UINT32_MAX ? (uint32_t)word : 0;
}

static trk_waits_region describe_region(const trk_waits *w, uint32_t ref, const char *name)
{
    const trk_def *def = trk_defs_get(w->defs, TRK_REGIONS, ref);
    trk_region_class class = trk_classify_region(w->defs, ref);
    trk_waits_region region = { .name = name,
                                .ref = ref,
                                .mpi = class.code == TRK_CODE_MPI,
                                .openmp = class.code == TRK_CODE_OPENMP,
                                .gpu_call = class.code == TRK_CODE_GPU_CALL };
    region_key key = key_of(w, name, class);

    if (def) {
        region.file = trk_defs_string(w->defs, def->words[TRK_REGION_FILE]);
        region.begin = line_of(def->words[TRK_REGION_BEGIN]);
        region.end = line_of(def->words[TRK_REGION_END]);
    }
    region.category = deepest_match(w, &key, TRK_UNIT_SECONDS);
    region.counter = deepest_match(w, &key, TRK_UNIT_NUMBERS);
    region.kind = (uint8_t)kind_of(&key);
    if (w->gpus.has_streams)
        region.work = ref == TRK_COPY_TO_GPU || ref == TRK_COPY_FROM_GPU
                          ? TRK_WORK_COPIES
                          : trk_gpu_meaning_of(&w->gpus, ref).work;
    region.synchronises =
        region.mpi || class.waits ||
        (class.code == TRK_CODE_GPU_CALL && class.role == TRK_ROLE_DATA_TRANSFER) ||
        trk_property_holds(w, trk_waits_property(w, "omp_synchronization"), region.category) ||
        trk_property_holds(w, trk_waits_property(w, "pthread_synchronization"), region.category);
    return region;
}

/* The first definition of a name stands for all. */
typedef struct trk_named_region {
    uint32_t ref;
    uint32_t region; /* its index in w->regions, once it has occurred; else TRK_NONE */
} named_region;

/* NULL if memory runs out. */
static named_region *find_name(trk_search *s, uint32_t ref, const char *name)
{
    uint32_t number = trk_vec_reserve(&s->named, 1)
                          ? trk_intern_add(&s->region_names, name, strlen(name))
                          : TRK_NONE;

    if (number == s->named.count)
        s->named.items[s->named.count++] = (named_region){ ref, TRK_NONE };
    return number == TRK_NONE ? NULL : &s->named.items[number];
}

bool trk_name_regions(trk_search *s)
{
    trk_name_room room;

    for (uint32_t ref = 0; ref < trk_defs_count(s->w->defs, TRK_REGIONS); ref++)
        if (!find_name(s, ref, trk_plain_name(s->w->defs, TRK_REGIONS, ref, &room)))
            return false;
    return true;
}

/* With the lock: the index into w->regions for a reference. TRK_NONE if memory runs out. */
static uint32_t find_region(trk_search *s, uint32_t ref)
{
    trk_waits *w = s->w;
    trk_name_room room;
    const char *name = ref == TRK_NONE          ? "(no region)"
                       : ref == TRK_COPY_TO_GPU ? "(copy to the GPU)"
                       : ref == TRK_COPY_FROM_GPU
                           ? "(copy from the GPU)"
                           : trk_plain_name(w->defs, TRK_REGIONS, ref, &room);
    named_region *named = find_name(s, ref, name);

    if (named && named->region == TRK_NONE) {
        name = name == room.text ? trk_arena_string(&w->arena, name) : name;
        if (name && trk_vec_push(&w->regions, describe_region(w, named->ref, name)))
            named->region = (uint32_t)w->regions.count - 1;
    }
    return named ? named->region : TRK_NONE;
}

uint8_t trk_replay_kind(trk_replay *r, uint32_t region)
{
    trk_workspace *ws = r->ws;
    uint64_t *kind = trk_map_slot_for(&ws->kind_of, region);

    if (kind && !*kind) {
        pthread_mutex_lock(&ws->search->lock);

        uint32_t number = find_region(ws->search, region);
        if (number != TRK_NONE)
            *kind = 1 + (uint64_t)ws->w->regions.items[number].kind;
        pthread_mutex_unlock(&ws->search->lock);
    }
    ws->failed |= !kind || !*kind;
    return ws->failed ? TRK_REGION_IS_OTHER : (uint8_t)(*kind - 1);
}

/* Fills in what the search keeps about the tree's newest path. There is room for it. */
static void add_path(trk_waits *w, uint32_t parent, const trk_waits_region *region)
{
    trk_call_path path = { .kind = region->kind,
                           .first = { UINT64_MAX, TRK_NONE, 0 },
                           .in_parallel = region->kind == TRK_REGION_IS_PARALLEL };

    if (parent != TRK_NONE) {
        const trk_call_path *caller = &w->paths.items[parent];
        path.in_parallel |= caller->in_parallel;
        path.in_openmp = caller->in_openmp || trk_path_region(w, parent)->openmp;
    }
    w->has_openmp |= region->openmp;
    w->paths.items[w->paths.count++] = path;
}

/* With the lock. TRK_NONE if memory runs out. */
static uint32_t find_path(trk_search *s, uint32_t parent, uint32_t region)
{
    trk_waits *w = s->w;
    uint32_t number = find_region(s, region);

    if (number == TRK_NONE || !trk_vec_reserve(&w->paths, 1))
        return TRK_NONE;
    parent = trk_limit_depth(&w->tree, parent);

    uint32_t path = trk_call_tree_child(&w->tree, parent, number);
    if (path == w->paths.count)
        add_path(w, parent, &w->regions.items[number]);
    return path;
}

uint32_t trk_replay_path(trk_replay *r, uint32_t location, uint32_t parent, uint32_t region)
{
    trk_workspace *ws = r->ws;
    uint64_t key = (uint64_t)parent << 32 | region;
    uint32_t path = (uint32_t)trk_map_get(&ws->path_of, key, TRK_NONE);

    if (path == TRK_NONE && !ws->failed) {
        pthread_mutex_lock(&ws->search->lock);
        path = find_path(ws->search, parent, region);
        trk_learn_paths(ws);
        pthread_mutex_unlock(&ws->search->lock);
        ws->failed |= path == TRK_NONE || !trk_map_put(&ws->path_of, key, path);
    }
    if (!ws->failed && !ws->paths.items[path].visit) {
        trk_first_visit first = { r->threads[location].now, location, (uint32_t)r->paths.count };
        ws->failed = !trk_vec_push(&r->paths, (trk_lane_path){ path, .first = first });
        ws->paths.items[path].visit = (uint32_t)r->paths.count;
    }
    return ws->failed ? TRK_NONE : path;
}

void trk_replay_note_length(trk_replay *r, const trk_call *call, const trk_frame *frame)
{
    trk_known_path *path = &r->ws->paths.items[call->path];

    if (call->own <= path->longest_own ||
        !trk_touches_part(r->w, call->location, call->enter, call->leave))
        return;

    trk_lane_path *seen = &r->paths.items[path->visit - 1];
    path->longest_own = call->own;
    seen->site = frame ? trk_replay_site(r, call->location, frame) : (trk_call_site){ 0 };
    seen->team_before = r->threads[call->location].last_team;
    seen->longest = (trk_worst){ call->own, call->enter,         call->leave,      call->location,
                                 TRK_NONE,  .from = call->enter, .to = call->leave };
}

/* A trace may have only the calls of MPI or of a GPU's runtime. What a master does between them is
 * the program's own work, and is what others wait for. */
void trk_replay_end_gap(trk_replay *r, uint32_t location)
{
    trk_thread *t = &r->threads[location];
    uint64_t from = TRK_MAX(t->last_leave, t->track.end);

    if (!t->runs_between_calls || !t->has_left || from >= t->now || t->stack.task.id)
        return;

    uint32_t path = trk_replay_path(r, location, TRK_NONE, TRK_NONE);
    if (path == TRK_NONE)
        return;
    trk_replay_assign(r, location, path, from, t->now);
    trk_replay_count(r, &r->ws->paths.items[path], t, t->now - from, 0);
    trk_replay_note_length(
        r, &(trk_call){ from, t->now, t->now - from, .location = location, .path = path }, NULL);
}

static int compare_visits(const trk_first_visit *a, const trk_first_visit *b)
{
    TRK_ORDER_BY(a->time, b->time);
    TRK_ORDER_BY(a->location, b->location);
    return (a->order > b->order) - (a->order < b->order);
}

/* The own times of a part of the trace come later, from the timeline. */
void trk_replay_deliver_paths(trk_replay *r)
{
    trk_waits *w = r->ws->w;
    uint32_t count = 2 * (uint32_t)r->locations.count;

    for (size_t i = 0; i < r->paths.count; i++) {
        const trk_lane_path *seen = &r->paths.items[i];
        trk_call_path *path = &w->paths.items[seen->path];
        trk_cells sums = r->ws->paths.items[seen->path].sums;
        if (compare_visits(&seen->first, &path->first) < 0)
            path->first = seen->first;
        if (trk_is_worse(&seen->longest, &path->longest)) {
            path->longest = seen->longest;
            path->site = seen->site;
            path->team_before = seen->team_before;
        }
        for (uint32_t at = 0; (at = trk_next_cell(sums, count, at)) != TRK_NONE; at++)
            if (at % 2 || !trk_has_part(w))
                trk_waits_add(w, at % 2 ? &path->visits : &path->own, r->locations.items[at / 2],
                              trk_cell(sums, at));
    }
}

/* A path on its way to another rank. */
typedef struct {
    uint32_t parent, region;
    trk_call_path path;
} sent_path;

/* Takes the longest call, and what describes it, from the other if that is longer. The earlier
 * first visit counts, and the sums of this rank stay. */
static void merge_path(trk_call_path *path, const trk_call_path *other)
{
    trk_call_path own = *path;

    if (trk_is_worse(&other->longest, &own.longest))
        *path = *other;
    path->first = compare_visits(&other->first, &own.first) < 0 ? other->first : own.first;
    path->own = own.own;
    path->visits = own.visits;
    path->found = own.found;
}

/* Sets root_path to the inverse of own_path, or empties both if they would change nothing. */
static bool invert_numbers(trk_search *s)
{
    bool same = true;

    if (!trk_vec_reserve(&s->root_path, s->own_path.count))
        return false;
    for (uint32_t i = 0; i < s->own_path.count; i++) {
        s->root_path.items[s->own_path.items[i]] = i;
        same &= s->own_path.items[i] == i;
    }
    s->root_path.count = s->own_path.count = same ? 0 : s->own_path.count;
    return true;
}

void trk_combine_paths(trk_search *s, trk_reduce_buffer *buffer)
{
    trk_waits *w = s->w;

    for (uint64_t i = 0, count = trk_transfer_word(buffer, w->paths.count); i < count; i++) {
        uint32_t path = (uint32_t)i;
        sent_path sent = { 0 };
        if (buffer->use == TRK_PACKING)
            sent = (sent_path){ trk_path_parent(w, path), trk_path_region(w, path)->ref,
                                w->paths.items[path] };
        if (!trk_transfer(buffer, &sent, sizeof sent))
            continue;
        path = find_path(s, trk_path_number(&s->own_path, sent.parent), sent.region);
        if ((buffer->failed = path == TRK_NONE || !trk_vec_push(&s->own_path, path)))
            return;
        merge_path(&w->paths.items[path], &sent.path);
    }
    if (buffer->use == TRK_ADOPTING && !buffer->exhausted)
        buffer->failed |= !invert_numbers(s);
    else
        s->own_path.count = 0;
}

typedef struct {
    trk_first_visit first;
    uint32_t depth, path;
    const char *name;
} path_key;

static int by_first_visit(const void *left, const void *right)
{
    const path_key *a = left, *b = right;
    int order = compare_visits(&a->first, &b->first);

    if (order)
        return order;
    TRK_ORDER_BY(a->depth, b->depth);
    return strcmp(a->name, b->name);
}

/* A worker may reach a path before its master reaches the caller. The caller still has to come
 * first. */
static void order_paths(const trk_waits *w, path_key *keys, uint32_t *order)
{
    for (uint32_t path = 0; path < w->paths.count; path++) {
        const trk_path_node *node = &w->tree.nodes.items[path];
        keys[path] = (path_key){ w->paths.items[path].first, node->depth, path,
                                 trk_path_region(w, path)->name };
        if (node->parent != TRK_NONE &&
            compare_visits(&keys[path].first, &keys[node->parent].first) < 0)
            keys[path].first = keys[node->parent].first;
    }
    qsort(keys, w->paths.count, sizeof *keys, by_first_visit);
    for (size_t i = 0; i < w->paths.count; i++)
        order[i] = keys[i].path;
}

static bool sort_regions(trk_waits *w, const uint32_t *order)
{
    uint32_t *numbers = trk_nones(w->regions.count), count = 0;
    trk_waits_region *sorted = trk_zeroed(w->regions.count, sizeof *sorted);
    bool ok = numbers && sorted;

    for (size_t i = 0; ok && i < w->paths.count; i++) {
        uint32_t *region = &w->tree.nodes.items[order[i]].region;
        if (numbers[*region] == TRK_NONE)
            sorted[numbers[*region] = count++] = w->regions.items[*region];
        *region = numbers[*region];
    }
    for (w->regions.count = 0; w->regions.count < count; w->regions.count++)
        w->regions.items[w->regions.count] = sorted[w->regions.count];
    free(numbers);
    free(sorted);
    return ok;
}

bool trk_waits_sort_paths(trk_waits *w)
{
    path_key *keys = trk_zeroed(w->paths.count, sizeof *keys);
    uint32_t *order = trk_zeroed(w->paths.count, sizeof *order);

    if (keys && order)
        order_paths(w, keys, order);

    bool ok = keys && order && sort_regions(w, order) &&
              trk_call_tree_sort(&w->tree, order, w->paths.items, sizeof *w->paths.items);
    for (uint32_t path = 0; path < w->paths.count; path++)
        for (trk_found *found = w->paths.items[path].found; found; found = found->next)
            found->path = path;
    free(keys);
    free(order);
    return ok;
}
