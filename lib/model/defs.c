#include "lib/model/defs.h"

#include <fnmatch.h>

#include "lib/model/batch.h"
#include "lib/model/placeholder.h"
#include "lib/model/ranks.h"

#define MOST_DEFINITIONS (1u << 28) /* in one table */
#define LONGEST_STRING (32 * TRK_MIB)

trk_defs *trk_defs_new(void)
{
    trk_defs *defs = calloc(1, sizeof *defs);

    if (!defs)
        return NULL;
    defs->clock = (trk_clock){ .resolution = TRK_NANOSECONDS,
                               .start = UINT64_MAX,
                               .date = UINT64_MAX,
                               .declared_end = UINT64_MAX };
    defs->late = trk_late_new();
    defs->owns_late = true;
    if (defs->late)
        return defs;
    free(defs);
    return NULL;
}

trk_defs *trk_defs_copy(const trk_defs *defs)
{
    trk_defs *copy = calloc(1, sizeof *copy);

    if (!copy)
        return NULL;
    copy->clock = defs->clock;
    copy->late = defs->late;
    for (size_t i = 0; i < defs->strings.keys.count; i++)
        trk_defs_add_string(copy, defs->strings.keys.items[i].bytes);
    for (size_t i = 0; i < defs->texts.keys.count; i++)
        trk_defs_add_text(copy, defs->texts.keys.items[i].bytes);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (size_t i = 0; i < defs->tables[table].count; i++) {
            const trk_def *def = &defs->tables[table].items[i];
            uint32_t index = trk_defs_add(copy, def->kind, def->id, def->words, def->count);
            if (index != TRK_NONE)
                copy->tables[table].items[index].placeholder = def->placeholder;
        }
    }
    if (copy->failed) {
        trk_defs_free(copy);
        return NULL;
    }
    return copy;
}

static trk_status check_counts(const trk_defs *defs, trk_error *err)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        uint32_t limit = table == TRK_LOCATIONS ? TRK_MAX_LOCATIONS : MOST_DEFINITIONS;
        if (trk_defs_count(defs, table) > limit)
            return trk_fail(err, TRK_E_UNSUPPORTED,
                            "the trace has %u %s definitions; the limit is %u",
                            trk_defs_count(defs, table), trk_table_names[table], limit);
    }
    return TRK_OK;
}

static trk_status check_lengths(const trk_intern *strings, trk_error *err)
{
    for (size_t i = 0; i < strings->keys.count; i++)
        if (strings->keys.items[i].len > LONGEST_STRING)
            return trk_fail(err, TRK_E_UNSUPPORTED,
                            "the string '%.20s...' is longer than the limit of %zu MiB",
                            strings->keys.items[i].bytes, LONGEST_STRING / TRK_MIB);
    return TRK_OK;
}

trk_status trk_defs_seal(trk_defs *defs, trk_error *err)
{
    TRK_TRY(check_counts(defs, err));
    TRK_TRY(check_lengths(&defs->strings, err));
    TRK_TRY(check_lengths(&defs->texts, err));
    trk_arena_free(&defs->ranks_arena);
    defs->ranks = defs->failed ? NULL : trk_ranks_new(defs, &defs->ranks_arena);
    return defs->ranks ? TRK_OK : trk_fail_memory(err);
}

void trk_defs_free(trk_defs *defs)
{
    if (!defs)
        return;
    trk_arena_free(&defs->ranks_arena);
    if (defs->owns_late)
        trk_late_free(defs->late);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        free(defs->tables[table].items);
    trk_intern_free(&defs->strings);
    trk_intern_free(&defs->texts);
    trk_arena_free(&defs->arena);
    free(defs);
}

uint32_t trk_defs_add(trk_defs *defs, trk_def_kind kind, uint64_t id, const uint64_t *words,
                      size_t count)
{
    trk_def_vec *table = &defs->tables[trk_def_schema[kind].table];
    trk_def def = { .id = id, .count = (uint32_t)count, .kind = (uint8_t)kind };

    if (count < UINT32_MAX && table->count < INT32_MAX)
        def.words = trk_arena_alloc(&defs->arena, count * sizeof *words);
    if (!def.words || !trk_vec_push(table, def)) {
        defs->failed = true;
        return TRK_NONE;
    }
    memcpy(def.words, words, count * sizeof *words);
    return (uint32_t)table->count - 1;
}

static uint32_t intern(trk_defs *defs, trk_intern *table, const char *text)
{
    uint32_t index = trk_intern_add(table, text, strlen(text));

    defs->failed |= index == TRK_NONE;
    return index;
}

uint32_t trk_defs_add_string(trk_defs *defs, const char *string)
{
    return intern(defs, &defs->strings, string);
}

uint32_t trk_defs_add_text(trk_defs *defs, const char *text)
{
    return intern(defs, &defs->texts, text);
}

const trk_def *trk_defs_get(const trk_defs *defs, trk_table table, uint64_t ref)
{
    return trk_is_late(ref) ? trk_late_def(defs, table, ref) : trk_defs_listed(defs, table, ref);
}

uint64_t trk_defs_word(const trk_defs *defs, trk_table table, uint64_t ref, size_t word)
{
    const trk_def *def = trk_defs_get(defs, table, ref);

    return def ? def->words[word] : TRK_NONE;
}

const char *trk_defs_string(const trk_defs *defs, uint64_t ref)
{
    if (ref < defs->strings.keys.count)
        return defs->strings.keys.items[ref].bytes;
    return trk_is_late(ref) ? trk_late_name(defs, TRK_STRINGS, ref) : NULL;
}

const char *trk_defs_name(const trk_defs *defs, trk_table table, uint64_t ref)
{
    if (table == TRK_STRINGS)
        return trk_defs_string(defs, ref);

    const trk_def *def = trk_defs_get(defs, table, ref);
    if (!def)
        return NULL;
    trk_walk name = trk_schema_field(&trk_def_schema[def->kind], "name");
    if (!name.field || name.field->type != TRK_F_REF)
        return NULL;
    return trk_defs_string(defs, def->words[name.at]);
}

const char *trk_name_or_empty(const trk_defs *defs, trk_table table, uint64_t ref)
{
    const char *name = trk_defs_name(defs, table, ref);

    return name ? name : "";
}

uint32_t trk_find_named(const trk_defs *defs, trk_table table, const char *name)
{
    for (uint32_t i = 0; i < trk_defs_count(defs, table); i++)
        if (strcmp(trk_name_or_empty(defs, table, i), name) == 0)
            return i;
    return TRK_NONE;
}

uint32_t trk_match_regions(const trk_defs *defs, const char *glob, bool *matched)
{
    uint32_t count = 0;

    for (uint32_t region = 0; region < trk_defs_count(defs, TRK_REGIONS); region++) {
        const char *name = trk_defs_name(defs, TRK_REGIONS, region);
        /* A pasted name such as "operator[]" or "f(int [3])" would not match itself. */
        if (name && (strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0)) {
            matched[region] = true;
            count++;
        }
    }
    return count;
}

uint32_t trk_find_location(const trk_defs *defs, uint64_t id)
{
    const trk_def_vec *table = &defs->tables[TRK_LOCATIONS];

    if (id < table->count && table->items[id].id == id)
        return (uint32_t)id;
    if (table->count == 0)
        return TRK_NONE;

    const trk_def *found = bsearch(&id, table->items, table->count, sizeof *found, trk_compare_u64);
    return found ? (uint32_t)(found - table->items) : TRK_NONE;
}

const trk_def *trk_metric_class(const trk_defs *defs, uint64_t metric)
{
    const trk_def *def = trk_defs_get(defs, TRK_METRICS, metric);

    if (def && def->kind == TRK_DEF_METRIC_INSTANCE)
        def = trk_defs_get(defs, TRK_METRICS, def->words[TRK_INSTANCE_CLASS]);
    return def && def->kind == TRK_DEF_METRIC_CLASS ? def : NULL;
}

const trk_def *trk_comm_group(const trk_defs *defs, uint64_t comm)
{
    return trk_defs_get(defs, TRK_GROUPS, trk_defs_word(defs, TRK_COMMS, comm, TRK_COMM_GROUP));
}

uint32_t trk_window_comm(const trk_defs *defs, uint64_t window)
{
    return (uint32_t)trk_defs_word(defs, TRK_RMA_WINS, window, TRK_WIN_COMM);
}

const trk_def *trk_find_detail(const trk_defs *defs, trk_def_kind kind)
{
    const trk_def_vec *details = &defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++)
        if (details->items[i].kind == kind)
            return &details->items[i];
    return NULL;
}
