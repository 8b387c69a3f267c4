#include "lib/model/link.h"

#include "lib/model/placeholder.h"

typedef void reference_visitor(trk_defs *defs, trk_ids *ids, trk_table table, uint64_t *ref);

/* The visitor may add definitions, which are then visited too. */
static void visit_references(trk_defs *defs, trk_ids *ids, reference_visitor *visit)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (size_t i = 0; i < defs->tables[table].count; i++) {
            trk_def def = defs->tables[table].items[i];
            const trk_schema *schema = &trk_def_schema[def.kind];
            TRK_EACH_FIELD(walk, schema, def.count) {
                trk_table target = trk_walk_table(schema, walk, def.words);
                if (target != TRK_NO_TABLE)
                    visit(defs, ids, target, &def.words[trk_walk_last(walk)]);
            }
        }
    }
}

static void index_table(trk_defs *defs, trk_ids *ids, trk_table table)
{
    for (size_t i = 0; i < defs->tables[table].count; i++)
        defs->failed |= !trk_map_put(&ids->index_of[table], defs->tables[table].items[i].id, i);
}

static void resolve_string(trk_defs *defs, trk_ids *ids, trk_table table, uint64_t *ref)
{
    if (table != TRK_STRINGS)
        return;

    uint64_t id = *ref;
    if (id == TRK_NO_ID) {
        *ref = TRK_NONE;
    } else if (ids->numbered_strings) {
        *ref = trk_ids_find(ids, table, id);
        if (*ref == TRK_NONE) {
            *ref = trk_defs_add_string(defs, trk_name_missing(table, id).text);
            defs->failed |= !trk_map_put(&ids->index_of[table], id, *ref);
        }
    }
}

static void add_if_missing(trk_defs *defs, trk_ids *ids, trk_table table, uint64_t *ref)
{
    if (table == TRK_STRINGS || *ref == TRK_NO_ID || trk_ids_find(ids, table, *ref) != TRK_NONE)
        return;

    uint64_t words[TRK_MAX_FIELDS];
    uint32_t name = trk_defs_add_string(defs, trk_name_missing(table, *ref).text);
    trk_def blank = trk_blank_def(table, *ref, name, TRK_NONE, words);
    const trk_schema *schema = &trk_def_schema[blank.kind];
    TRK_EACH_FIELD(walk, schema, blank.count) {
        if (walk.field->type == TRK_F_REF && walk.field->of != TRK_STRINGS)
            words[walk.at] = TRK_NO_ID;
        if (walk.field->type == TRK_F_TEXT)
            words[walk.at] = trk_defs_add_text(defs, trk_name_missing(table, *ref).text);
    }

    uint32_t index = trk_defs_add(defs, blank.kind, blank.id, words, blank.count);
    if (index != TRK_NONE) {
        defs->tables[table].items[index].placeholder = true;
        defs->failed |= !trk_map_put(&ids->index_of[table], blank.id, index);
    }
}

static void resolve_other(trk_defs *defs, trk_ids *ids, trk_table table, uint64_t *ref)
{
    (void)defs;
    if (table != TRK_STRINGS)
        *ref = *ref == TRK_NO_ID ? TRK_NONE : trk_ids_find(ids, table, *ref);
}

enum { PARADIGMS = UINT8_MAX + 1 };

/* Stores, by paradigm, the first group that lists all its locations. */
static void find_worlds(const trk_def_vec *groups, uint32_t worlds[PARADIGMS])
{
    for (size_t paradigm = 0; paradigm < PARADIGMS; paradigm++)
        worlds[paradigm] = TRK_NONE;
    for (size_t i = groups->count; i-- > 0;)
        if (groups->items[i].words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_LOCATIONS)
            worlds[(uint8_t)groups->items[i].words[TRK_GROUP_PARADIGM]] = (uint32_t)i;
}

/* The definition of its own table that def refers to, or TRK_NONE. No kind has two such fields.
 * A communicator's group counts in the world of its paradigm. */
static uint32_t parent_of(const trk_ids *ids, const uint32_t worlds[PARADIGMS], const trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];

    if (def->kind == TRK_DEF_GROUP && def->words[TRK_GROUP_TYPE] >= TRK_GROUP_OF_COMM_GROUP)
        return worlds[(uint8_t)def->words[TRK_GROUP_PARADIGM]];
    TRK_EACH_FIELD(walk, schema, trk_schema_fixed_words(schema))
        if (walk.field->type == TRK_F_REF && walk.field->of == schema->table)
            return trk_ids_find(ids, schema->table, def->words[walk.at]);
    return TRK_NONE;
}

typedef struct {
    uint64_t id, index;
} sort_key;

static int by_id_then_index(const void *a, const void *b)
{
    const sort_key *x = a, *y = b;
    int order = trk_compare_u64(&x->id, &y->id);

    return order ? order : trk_compare_u64(&x->index, &y->index);
}

static void order_table(trk_defs *defs, trk_ids *ids, trk_table table)
{
    trk_def_vec *old = &defs->tables[table], sorted = { 0 };
    sort_key *keys = trk_zeroed(old->count, sizeof *keys);
    uint32_t *chain = trk_zeroed(old->count, sizeof *chain), *moved_to = trk_nones(old->count);
    uint32_t worlds[PARADIGMS];

    if (!keys || !chain || !moved_to || !trk_vec_reserve(&sorted, old->count)) {
        defs->failed = true;
        goto out;
    }
    for (size_t i = 0; i < old->count; i++)
        keys[i] = (sort_key){ old->items[i].id, i };
    find_worlds(&defs->tables[TRK_GROUPS], worlds);
    qsort(keys, old->count, sizeof *keys, by_id_then_index);

    for (size_t i = 0; i < old->count; i++) {
        uint32_t next = (uint32_t)keys[i].index;
        if (table == TRK_LOCATIONS && trk_ids_find(ids, table, keys[i].id) != next)
            continue;
        /* Marking each ancestor on the way up ends the walk on a cycle too. */
        size_t length = 0;
        for (; next != TRK_NONE && moved_to[next] == TRK_NONE; length++) {
            moved_to[next] = 0;
            chain[length] = next;
            next = parent_of(ids, worlds, &old->items[next]);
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
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS; table++)
        index_table(defs, ids, table);
    /* Strings go first, because a placeholder's name has an index and no id. */
    visit_references(defs, ids, resolve_string);
    if (!defs->failed)
        visit_references(defs, ids, add_if_missing);
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS && !defs->failed; table++)
        order_table(defs, ids, table);
    if (defs->failed)
        return trk_fail_memory(err);
    visit_references(defs, ids, resolve_other);
    return TRK_OK;
}

void trk_ids_free(trk_ids *ids)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        trk_map_free(&ids->index_of[table]);
}
