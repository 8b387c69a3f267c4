#include "lib/model/link.h"

#include "lib/model/builder.h"
#include "lib/model/placeholder.h"
#include "lib/model/ranks.h"
#include "lib/model/references.h"

/* The visitor may add definitions, which are then visited too. */
static void visit_all(trk_builder *b, trk_ref_visitor *visit)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (size_t i = 0; i < b->defs->tables[table].count; i++) {
            trk_def def = b->defs->tables[table].items[i];
            trk_visit_record(&trk_def_schema[def.kind], def.words, def.count, visit, b);
        }
    }
}

void trk_ids_enter(trk_ids *ids, trk_defs *defs)
{
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS; table++)
        for (size_t i = 0; i < defs->tables[table].count; i++)
            defs->failed |= !trk_map_put(&ids->index_of[table], defs->tables[table].items[i].id, i);
}

static void resolve_string(void *self, trk_table table, uint64_t *ref)
{
    trk_builder *b = self;
    uint64_t id = *ref;

    if (table != TRK_STRINGS || id == TRK_NO_ID || !b->ids->numbered_strings)
        return;
    *ref = trk_ids_find(b->ids, table, id);
    if (*ref == TRK_NONE) {
        *ref = trk_defs_add_string(b->defs, trk_name_missing(table, id).text);
        b->defs->failed |= !trk_map_put(&b->ids->index_of[table], id, *ref);
    }
}

static void add_if_missing(void *self, trk_table table, uint64_t *ref)
{
    trk_builder *b = self;

    if (table == TRK_STRINGS || *ref == TRK_NO_ID || b->defs->failed || trk_built(b, table, *ref))
        return;

    trk_numbered_name name = trk_name_missing(table, *ref);
    trk_build_placeholder(b, table, *ref, trk_defs_add_string(b->defs, name.text), name.text);
}

static void resolve_rest(void *self, trk_table table, uint64_t *ref)
{
    if (*ref == TRK_NO_ID)
        *ref = TRK_NONE;
    else if (table != TRK_STRINGS)
        *ref = trk_ids_find(((trk_builder *)self)->ids, table, *ref);
}

/* The definition of its own table that def refers to, or TRK_NONE. No kind has two such fields.
 * A communicator's group counts in the world of its paradigm. */
static uint32_t parent_of(const trk_defs *defs, const trk_ids *ids, const trk_def *const *worlds,
                          const trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];

    if (def->kind == TRK_DEF_GROUP && def->words[TRK_GROUP_TYPE] >= TRK_GROUP_OF_COMM_GROUP) {
        const trk_def *world = worlds[(uint8_t)def->words[TRK_GROUP_PARADIGM]];
        return world ? (uint32_t)(world - defs->tables[TRK_GROUPS].items) : TRK_NONE;
    }
    TRK_EACH_FIELD(walk, schema, trk_schema_fixed_words(schema))
        if (walk.field->type == TRK_F_REF && walk.field->of == schema->table)
            return trk_ids_find(ids, schema->table, def->words[walk.at]);
    return TRK_NONE;
}

static void order_table(trk_defs *defs, trk_ids *ids, trk_table table)
{
    trk_def_vec *old = &defs->tables[table], sorted = { 0 };
    trk_sort_key *keys = trk_zeroed(old->count, sizeof *keys);
    uint32_t *chain = trk_zeroed(old->count, sizeof *chain), *moved_to = trk_nones(old->count);
    const trk_def *worlds[TRK_PARADIGM_LIMIT] = { 0 };

    if (!keys || !chain || !moved_to || !trk_vec_reserve(&sorted, old->count)) {
        defs->failed = true;
        goto out;
    }
    for (size_t i = 0; i < old->count; i++)
        keys[i] = (trk_sort_key){ old->items[i].id, i };
    trk_find_worlds(defs, worlds);
    qsort(keys, old->count, sizeof *keys, trk_compare_keys);

    for (size_t i = 0; i < old->count; i++) {
        uint32_t next = (uint32_t)keys[i].index;
        if (table == TRK_LOCATIONS && trk_ids_find(ids, table, keys[i].key) != next)
            continue;
        /* Marking each ancestor on the way up ends the walk on a cycle too. */
        size_t length = 0;
        for (; next != TRK_NONE && moved_to[next] == TRK_NONE; length++) {
            moved_to[next] = 0;
            chain[length] = next;
            next = parent_of(defs, ids, worlds, &old->items[next]);
        }
        while (length--) {
            moved_to[chain[length]] = (uint32_t)sorted.count;
            sorted.items[sorted.count++] = old->items[chain[length]];
        }
    }
    for (size_t i = 0; i < ids->index_of[table].capacity; i++) {
        trk_map_slot *slot = &ids->index_of[table].slots[i];
        if (slot->used)
            slot->value = moved_to[slot->value];
    }
    free(old->items);
    *old = sorted;
out:
    free(keys);
    free(chain);
    free(moved_to);
}

trk_status trk_defs_link(trk_defs *defs, trk_ids *ids, trk_error *err)
{
    trk_builder b = { .defs = defs, .ids = ids };

    trk_ids_enter(ids, defs);
    /* Strings go first, because a placeholder's name has an index and no id. */
    visit_all(&b, resolve_string);
    visit_all(&b, add_if_missing);
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS && !defs->failed; table++)
        order_table(defs, ids, table);
    if (defs->failed)
        return trk_fail_memory(err);
    visit_all(&b, resolve_rest);
    return TRK_OK;
}

void trk_ids_free(trk_ids *ids)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        trk_map_free(&ids->index_of[table]);
}
