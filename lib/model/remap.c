#include "lib/model/remap.h"

#include "lib/model/references.h"

static inline void renumber(void *remap, trk_table table, uint64_t *ref)
{
    *ref = trk_remap_ref(remap, table, *ref);
}

void trk_remap_record(const trk_remap *remap, const trk_schema *schema, uint64_t *words,
                      size_t count)
{
    trk_visit_record(schema, words, count, renumber, (void *)remap);
}

void trk_remap_batch(const trk_remap *remap, trk_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        trk_visit_event(batch, &batch->events[i], renumber, (void *)remap);
}

/* Drops the removed members of a group. False for a detail that refers to anything removed. */
static bool survives(const trk_remap *remap, trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];
    uint32_t kept = TRK_GROUP_MEMBERS;

    TRK_EACH_FIELD(walk, schema, def->count) {
        trk_table table = trk_walk_table(schema, walk, def->words);
        uint64_t ref = def->words[trk_walk_last(walk)];
        bool removed = table != TRK_NO_TABLE && ref != TRK_NONE &&
                       trk_remap_ref(remap, table, ref) == TRK_NONE;
        if (removed && schema->table == TRK_DETAILS)
            return false;
        if (!removed && walk.field->flags & TRK_REPEATS && def->kind == TRK_DEF_GROUP)
            def->words[kept++] = ref;
    }
    if (def->kind == TRK_DEF_GROUP)
        def->count = kept;
    return true;
}

static void select_entries(trk_def_vec *entries, trk_table table, const trk_remap *remap)
{
    size_t kept = 0;

    for (size_t i = 0; i < entries->count; i++) {
        trk_def def = entries->items[i];
        if (trk_remap_ref(remap, table, i) == TRK_NONE || !survives(remap, &def))
            continue;
        trk_remap_record(remap, &trk_def_schema[def.kind], def.words, def.count);
        entries->items[kept++] = def;
    }
    entries->count = kept;
}

static void select_strings(trk_defs *defs, const bool *keep)
{
    trk_intern old = defs->strings;

    defs->strings = (trk_intern){ 0 };
    for (size_t i = 0; i < old.keys.count; i++)
        if (keep[i])
            trk_defs_add_string(defs, old.keys.items[i].bytes);
    trk_intern_free(&old);
}

trk_status trk_defs_select(trk_defs *defs, bool *const keep[TRK_TABLE_COUNT], trk_remap *remap,
                           trk_error *err)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        if (!keep[table])
            continue;
        remap->counts[table] = trk_defs_count(defs, table);
        remap->index_of[table] = trk_nones(remap->counts[table]);
        if (!remap->index_of[table])
            return trk_fail_memory(err);
        for (uint32_t i = 0, next = 0; i < remap->counts[table]; i++)
            if (keep[table][i])
                remap->index_of[table][i] = next++;
    }
    if (keep[TRK_STRINGS])
        select_strings(defs, keep[TRK_STRINGS]);
    for (trk_table table = TRK_STRINGS + 1; table < TRK_TABLE_COUNT; table++)
        select_entries(&defs->tables[table], table, remap);
    return defs->failed ? trk_fail_memory(err) : TRK_OK;
}

void trk_remap_free(trk_remap *remap)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        free(remap->index_of[table]);
    *remap = (trk_remap){ 0 };
}
