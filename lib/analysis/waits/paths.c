/* What regions are, and the tree of call paths. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "lib/analysis/waits/replay.h"
#include "lib/model/collective_ops.h"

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
        [TRK_REGION_IS_TEST] = "mpi_test*",
        [TRK_REGION_IS_RENDEZVOUS] = "mpi_send mpi_ssend mpi_wait mpi_waitany",
        [TRK_REGION_IS_FENCE] = "mpi_win_fence",
        [TRK_REGION_IS_POST] = "mpi_win_post",
        [TRK_REGION_IS_START] = "mpi_win_start",
        [TRK_REGION_IS_COMPLETE] = "mpi_win_complete",
        [TRK_REGION_IS_WINDOW_WAIT] = "mpi_win_wait",
        [TRK_REGION_IS_WINDOW_TEST] = "mpi_win_test",
        [TRK_REGION_IS_CRITICAL] = "omp:critical",
        [TRK_REGION_IS_LOCK] = "omp_*_lock",
        [TRK_REGION_IS_PARALLEL] = "omp:parallel",
        [TRK_REGION_IS_BARRIER] = "omp:barrier",
        [TRK_REGION_IS_IMPLICIT_BARRIER] = "omp:implicit_barrier",
    };

    for (size_t kind = TRK_REGION_IS_OTHER + 1; kind < TRK_COUNT(globs); kind++)
        if (matches(globs[kind], key))
            return (trk_region_kind)kind;
    return TRK_REGION_IS_OTHER;
}

/* Not every producer gives MPI and OpenMP regions their paradigm, so the name has a say. But a
 * program's own function may be called mpi_setup. */
static uint64_t paradigm_of(const char *name, uint64_t declared)
{
    uint32_t named = trk_paradigm_of_name(name);
    bool own = declared == TRK_PARADIGM_COMPILER || declared == TRK_PARADIGM_USER;

    if (named == TRK_PARADIGM_UNKNOWN || (own && islower((unsigned char)*name)))
        return declared;
    return named;
}

static region_key key_of(const trk_waits_region *region, uint64_t role)
{
    region_key key = function_key(region->name);

    if (region->mpi && strncmp(key.text, "mpi_", 4) != 0)
        return (region_key){ "mpi_" };
    if (region->mpi || (region->openmp && strncmp(key.text, "omp_", 4) == 0))
        return key;
    if (region->openmp) {
        const char *construct = trk_enum_name(
            TRK_ENUM_ROLE, *region->name == '!' ? trk_role_of_name(region->name) : role);
        snprintf(key.text, sizeof key.text, "omp:%s", construct ? construct : "");
        return key;
    }
    if (strcmp(region->name, "TRACING") == 0 || strcmp(region->name, "TRACE BUFFER FLUSH") == 0)
        return (region_key){ "overhead" };
    return (region_key){ "" };
}

static uint32_t line_of(uint64_t word)
{
    return word < UINT32_MAX ? (uint32_t)word : 0;
}

static trk_waits_region describe_region(const trk_waits *w, uint32_t ref, const char *name)
{
    const trk_def *def = trk_defs_get(w->defs, TRK_REGIONS, ref);
    uint64_t paradigm = paradigm_of(name, def ? def->words[TRK_REGION_PARADIGM] : 0);
    trk_waits_region region = { .name = name,
                                .ref = ref,
                                .mpi = paradigm == TRK_PARADIGM_MPI,
                                .openmp = paradigm == TRK_PARADIGM_OPENMP };
    region_key key = key_of(&region, def ? def->words[TRK_REGION_ROLE] : 0);

    if (def) {
        region.file = trk_defs_string(w->defs, def->words[TRK_REGION_FILE]);
        region.begin = line_of(def->words[TRK_REGION_BEGIN]);
        region.end = line_of(def->words[TRK_REGION_END]);
    }
    region.category = deepest_match(w, &key, TRK_UNIT_SECONDS);
    region.counter = deepest_match(w, &key, TRK_UNIT_NUMBERS);
    region.kind = (uint8_t)kind_of(&key);
    return region;
}

uint32_t trk_replay_region(trk_replay *r, uint32_t ref)
{
    trk_waits *w = r->w;
    const char *name = trk_defs_name(w->defs, TRK_REGIONS, ref);

    name = name ? name : "(no region)";
    uint32_t number = trk_vec_reserve(&w->regions, 1)
                          ? trk_intern_add(&r->region_names, name, strlen(name))
                          : TRK_NONE;
    if (number == w->regions.count)
        w->regions.items[w->regions.count++] = describe_region(w, ref, name);
    w->failed |= number == TRK_NONE;
    return number;
}

static uint32_t add_path(trk_waits *w, uint32_t parent, uint32_t number)
{
    const trk_waits_region *region = &w->regions.items[number];
    trk_call_path path = { .parent = parent,
                           .region = number,
                           .kind = region->kind,
                           .in_parallel = region->kind == TRK_REGION_IS_PARALLEL };

    if (parent != TRK_NONE) {
        const trk_call_path *caller = &w->paths.items[parent];
        path.depth = caller->depth + 1;
        path.in_parallel |= caller->in_parallel;
        path.in_openmp = caller->in_openmp || trk_path_region(w, parent)->openmp;
    }
    w->has_openmp |= region->openmp;
    return trk_vec_push(&w->paths, path) ? (uint32_t)w->paths.count - 1 : TRK_NONE;
}

uint32_t trk_replay_new_path(trk_replay *r, uint32_t parent, uint32_t region)
{
    trk_waits *w = r->w;
    uint32_t number = trk_replay_region(r, region), path;

    if (number == TRK_NONE)
        return TRK_NONE;
    if (parent != TRK_NONE && w->paths.items[parent].depth == TRK_DEEPEST_PATH)
        path = trk_replay_path(r, w->paths.items[parent].parent, region);
    else if (w->regions.items[number].ref != region)
        path = trk_replay_path(r, parent, w->regions.items[number].ref);
    else
        path = add_path(w, parent, number);
    if (path != TRK_NONE && trk_map_put(&r->path_of, (uint64_t)parent << 32 | region, path))
        return path;
    w->failed = true;
    return TRK_NONE;
}

/* A parent always comes before its callees, so two sweeps give each path its place. */
void trk_waits_arrange_paths(trk_waits *w)
{
    size_t count = w->paths.count;
    trk_call_path *old = w->paths.items, *sorted = trk_zeroed(count, sizeof *sorted);
    struct {
        uint32_t own, next_callee;
    } *places = trk_zeroed(count, sizeof *places);
    uint32_t next_root = 0;

    if (sorted && places) {
        for (size_t i = count; i-- > 0;)
            if (old[i].parent != TRK_NONE)
                old[old[i].parent].descendants += 1 + old[i].descendants;
        for (size_t i = 0; i < count; i++) {
            uint32_t parent = old[i].parent;
            uint32_t *next = parent == TRK_NONE ? &next_root : &places[parent].next_callee;
            places[i].own = *next;
            places[i].next_callee = *next + 1;
            *next += 1 + old[i].descendants;
            old[i].parent = parent == TRK_NONE ? TRK_NONE : places[parent].own;
            sorted[places[i].own] = old[i];
        }
        for (size_t i = 0; i < count; i++)
            old[i] = sorted[i];
    }
    w->failed |= !sorted || !places;
    free(sorted);
    free(places);
}
