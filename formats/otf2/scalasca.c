#include "formats/otf2/scalasca.h"

#include "lib/base/buf.h"
#include "lib/base/map.h"
#include "lib/model/collective_ops.h"
#include "lib/model/ranks.h"
#include "lib/model/region_class.h"

typedef struct {
    const trk_defs *defs;
    trk_defs *copy; /* once something has to change */
    bool failed;
} amendment;

static trk_defs *copy_of(amendment *a)
{
    if (!a->copy && !a->failed)
        a->failed = !(a->copy = trk_defs_copy(a->defs));
    return a->copy;
}

static const char *text_of(const trk_defs *defs, uint64_t string)
{
    return trk_name_or_empty(defs, TRK_STRINGS, string);
}

static void set_text(amendment *a, uint32_t region, size_t word, const char *text)
{
    if (copy_of(a))
        a->copy->tables[TRK_REGIONS].items[region].words[word] = trk_defs_add_string(a->copy, text);
}

/* Scalasca knows the functions of a runtime by their file, and then by their canonical name. */
static void amend_region(amendment *a, trk_context *ctx, uint32_t region)
{
    static const struct {
        trk_code code;
        const char *file;
    } runtimes[] = { [TRK_PARADIGM_MPI] = { TRK_CODE_MPI, "MPI" },
                     [TRK_PARADIGM_OPENMP] = { TRK_CODE_OPENMP, "OMP" },
                     [TRK_PARADIGM_PTHREAD] = { TRK_CODE_THREADS, "PTHREAD" } };
    const uint64_t *words = trk_defs_get(a->defs, TRK_REGIONS, region)->words;
    const char *name = text_of(a->defs, words[TRK_REGION_NAME]);
    const char *file = text_of(a->defs, words[TRK_REGION_FILE]);
    uint32_t paradigm = trk_paradigm_of_name(name);

    if (paradigm >= TRK_COUNT(runtimes) || !runtimes[paradigm].file ||
        trk_classify_region(a->defs, region).code != runtimes[paradigm].code)
        return;
    if (!*text_of(a->defs, words[TRK_REGION_CANONICAL]))
        set_text(a, region, TRK_REGION_CANONICAL, name);
    /* A directive goes by its name. A function that was sampled, or that is the program's own,
     * has a true file, and no events of the runtime inside. */
    if (*name == '!' || strcmp(file, runtimes[paradigm].file) == 0 ||
        (*file && words[TRK_REGION_PARADIGM] != paradigm))
        return;
    set_text(a, region, TRK_REGION_FILE, runtimes[paradigm].file);
    trk_lose(ctx, *file != '\0', "source files of MPI, OpenMP and POSIX thread functions");
}

static bool lies_in(const trk_defs *defs, uint64_t node, const char *class)
{
    /* The count ends a cycle. */
    for (uint32_t left = trk_defs_count(defs, TRK_NODES); left && node != TRK_NONE; left--) {
        const uint64_t *words = trk_defs_get(defs, TRK_NODES, node)->words;
        if (strcmp(text_of(defs, words[TRK_NODE_CLASS]), class) == 0)
            return true;
        node = words[TRK_NODE_PARENT];
    }
    return false;
}

/* Adds the levels that are missing above a process, and returns the lowest. Each repeats the name
 * of its parent, since nothing else is known of it. */
static uint64_t add_levels(amendment *a, uint64_t node)
{
    static const char *const classes[] = { "machine", "node" };
    const char *name = node == TRK_NONE ? *classes : trk_name_or_empty(a->defs, TRK_NODES, node);
    const trk_def *host = trk_defs_listed(a->copy, TRK_NODES, node);

    /* Parents come first, so a node at the top becomes the machine of a new node. */
    if (host && host->words[TRK_NODE_PARENT] == TRK_NONE && lies_in(a->copy, node, "node"))
        host->words[TRK_NODE_CLASS] = trk_defs_add_string(a->copy, "machine");
    for (size_t i = 0; i < TRK_COUNT(classes); i++) {
        if (lies_in(a->copy, node, classes[i]))
            continue;
        uint32_t class = trk_defs_add_string(a->copy, classes[i]);
        node = trk_defs_emit(a->copy, TRK_DEF_NODE, trk_defs_count(a->copy, TRK_NODES),
                             trk_defs_add_string(a->copy, name), class, node);
    }
    return node;
}

/* Clock correction asks for the machine and the node of each MPI process, by their classes. */
static void amend_nodes(amendment *a)
{
    const trk_def_vec *groups = &a->defs->tables[TRK_LOCATION_GROUPS];
    trk_map lowest = { 0 }; /* by a node of the input */

    for (size_t i = 0; i < groups->count; i++) {
        uint64_t node = groups->items[i].words[TRK_LOCATION_GROUP_NODE];
        if ((lies_in(a->defs, node, "node") && lies_in(a->defs, node, "machine")) || !copy_of(a))
            continue;
        if (!trk_map_find(&lowest, node))
            a->failed |= !trk_map_put(&lowest, node, add_levels(a, node));
        a->copy->tables[TRK_LOCATION_GROUPS].items[i].words[TRK_LOCATION_GROUP_NODE] =
            trk_map_get(&lowest, node, TRK_NONE);
    }
    trk_map_free(&lowest);
}

/* ViTE aborts if a location group has both the name and the id of a location. */
static void amend_group_name(amendment *a, uint32_t group)
{
    const char *name = trk_name_or_empty(a->defs, TRK_LOCATION_GROUPS, group);
    const char *other = trk_defs_name(a->defs, TRK_LOCATIONS, trk_find_location(a->defs, group));

    if (!other || strcmp(name, other) != 0 || !copy_of(a))
        return;

    char *text = trk_strf("%s (group)", name);
    a->failed |= !text;
    if (text)
        a->copy->tables[TRK_LOCATION_GROUPS].items[group].words[TRK_LOCATION_GROUP_NAME] =
            trk_defs_add_string(a->copy, text);
    free(text);
}

trk_status trk_otf2_conform(trk_context *ctx, const trk_defs *defs, trk_defs **out, trk_error *err)
{
    amendment a = { .defs = defs };

    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_REGIONS); i++)
        amend_region(&a, ctx, i);
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_LOCATION_GROUPS); i++)
        amend_group_name(&a, i);
    if (defs->ranks->worlds[TRK_PARADIGM_MPI])
        amend_nodes(&a);
    *out = a.copy;
    if (a.failed)
        return trk_fail_memory(err);
    return a.copy ? trk_defs_seal(a.copy, err) : TRK_OK;
}

/* The list has each program's fields, and then their number. */
bool trk_otf2_note_program(trk_u64_vec *programs, trk_payload begin)
{
    size_t count = begin.field_words, size = count * sizeof *begin.fields;

    if (programs->count && programs->items[programs->count - 1] == count &&
        memcmp(programs->items + programs->count - 1 - count, begin.fields, size) == 0)
        return true;
    if (!trk_vec_reserve(programs, count + 1))
        return false;
    memcpy(programs->items + programs->count, begin.fields, size);
    programs->count += count;
    programs->items[programs->count++] = count;
    return true;
}

/* The name of a program's region is that of its file, and the canonical name its command line. */
static void spell_program(const trk_defs *defs, const uint64_t *fields, size_t count, trk_buf *key)
{
    const char *path = text_of(defs, fields[TRK_PROGRAM_NAME]), *slash = strrchr(path, '/');

    key->len = 0;
    trk_buf_terminated(key, slash ? slash + 1 : path);
    trk_buf_text(key, path);
    for (size_t i = TRK_PROGRAM_ARGUMENTS; i < count; i++)
        trk_buf_printf(key, " %s", text_of(defs, fields[i]));
}

static bool add_key(trk_intern *keys, const trk_buf *key)
{
    return !key->failed && trk_intern_add(keys, key->data, key->len) != TRK_NONE;
}

static int compare_programs(const void *a, const void *b)
{
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;

    return strcmp(x, y) ? strcmp(x, y) : strcmp(x + strlen(x) + 1, y + strlen(y) + 1);
}

bool trk_otf2_missing_programs(const trk_defs *defs, const trk_u64_vec *programs, trk_intern *keys,
                               otf2_program_vec *missing)
{
    trk_buf key = { 0 };
    bool ok = true;

    for (uint32_t i = 0; ok && i < trk_defs_count(defs, TRK_REGIONS); i++) {
        const uint64_t *region = trk_defs_get(defs, TRK_REGIONS, i)->words;
        if (region[TRK_REGION_ROLE] != TRK_ROLE_ARTIFICIAL ||
            region[TRK_REGION_PARADIGM] != TRK_PARADIGM_MEASUREMENT_SYSTEM)
            continue;
        key.len = 0;
        trk_buf_terminated(&key, text_of(defs, region[TRK_REGION_NAME]));
        trk_buf_text(&key, text_of(defs, region[TRK_REGION_CANONICAL]));
        ok = add_key(keys, &key);
    }

    size_t defined = keys->keys.count;
    for (size_t end = programs->count; ok && end > 0;) {
        size_t count = programs->items[end - 1];
        end -= count + 1;
        spell_program(defs, programs->items + end, count, &key);
        ok = add_key(keys, &key);
    }
    for (size_t i = defined; ok && i < keys->keys.count; i++)
        ok = trk_vec_push(missing, keys->keys.items[i].bytes);
    /* The lanes have joined their lists in any order. */
    if (missing->count)
        qsort(missing->items, missing->count, sizeof *missing->items, compare_programs);
    trk_buf_free(&key);
    return ok;
}
