/* What the search knows about each region and each call path. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "lib/analysis/waits/replay.h"
#include "lib/model/plain.h"
#include "lib/model/region_class.h"

/* What the globs of a category match: "mpi_send", "omp_set_lock", "omp:barrier", "overhead", or ""
 * for the program's own code. */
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

/* Producers write "MPI_Send", "MPI_SEND", "mpi_send_" or "MPI_Send()". */
static region_key function_key(const char *name)
{
    size_t len = TRK_MIN(strcspn(name, " ("), sizeof(region_key) - 1);
    region_key key = { "" };

    while (len && name[len - 1] == '_')
        len--;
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

static region_key key_of(const char *name, trk_region_class class)
{
    region_key key = function_key(name);
    const char *construct = trk_enum_name(TRK_ENUM_ROLE, class.role);

    if (class.code == TRK_CODE_MPI)
        return strncmp(key.text, "mpi_", 4) == 0 ? key : (region_key){ "mpi_" };
    if (class.code == TRK_CODE_THREADS && strncmp(key.text, "pthread_", 8) == 0)
        return key;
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
                                .openmp = class.code == TRK_CODE_OPENMP };
    region_key key = key_of(name, class);

    if (def) {
        region.file = trk_defs_string(w->defs, def->words[TRK_REGION_FILE]);
        region.begin = line_of(def->words[TRK_REGION_BEGIN]);
        region.end = line_of(def->words[TRK_REGION_END]);
    }
    region.category = deepest_match(w, &key, TRK_UNIT_SECONDS);
    region.counter = deepest_match(w, &key, TRK_UNIT_NUMBERS);
    region.kind = (uint8_t)kind_of(&key);
    region.synchronises =
        region.mpi || class.waits ||
        trk_property_holds(w, trk_waits_property(w, "omp_synchronization"), region.category) ||
        trk_property_holds(w, trk_waits_property(w, "pthread_synchronization"), region.category);
    return region;
}

uint32_t trk_replay_region(trk_replay *r, uint32_t ref)
{
    trk_waits *w = r->w;
    trk_name_room room;
    const char *name =
        ref == TRK_NONE ? "(no region)" : trk_plain_name(w->defs, TRK_REGIONS, ref, &room);
    uint32_t number = trk_vec_reserve(&w->regions, 1)
                          ? trk_intern_add(&r->region_names, name, strlen(name))
                          : TRK_NONE;

    if (number == w->regions.count) {
        name = name == room.text ? trk_arena_string(&w->arena, name) : name;
        if (!name)
            number = TRK_NONE;
        else
            w->regions.items[w->regions.count++] = describe_region(w, ref, name);
    }
    w->failed |= number == TRK_NONE;
    return number;
}

/* Fills in what the search keeps about the tree's newest path. */
static bool add_path(trk_waits *w, uint32_t parent, const trk_waits_region *region)
{
    trk_call_path path = { .kind = region->kind,
                           .in_parallel = region->kind == TRK_REGION_IS_PARALLEL };

    if (parent != TRK_NONE) {
        const trk_call_path *caller = &w->paths.items[parent];
        path.in_parallel |= caller->in_parallel;
        path.in_openmp = caller->in_openmp || trk_path_region(w, parent)->openmp;
    }
    w->has_openmp |= region->openmp;
    return trk_vec_push(&w->paths, path);
}

uint32_t trk_replay_path(trk_replay *r, uint32_t parent, uint32_t region)
{
    trk_waits *w = r->w;
    const uint64_t *known = trk_map_find(&r->path_of, (uint64_t)parent << 32 | region);

    if (known)
        return (uint32_t)*known;

    uint32_t number = trk_replay_region(r, region), caller = parent;
    if (w->failed)
        return TRK_NONE;
    if (parent != TRK_NONE && w->tree.nodes.items[parent].depth == TRK_DEEPEST_PATH)
        caller = trk_path_parent(w, parent);

    uint32_t path = trk_call_tree_child(&w->tree, caller, number);
    w->failed = path == TRK_NONE ||
                (path == w->paths.count && !add_path(w, caller, &w->regions.items[number])) ||
                !trk_map_put(&r->path_of, (uint64_t)parent << 32 | region, path);
    return w->failed ? TRK_NONE : path;
}
