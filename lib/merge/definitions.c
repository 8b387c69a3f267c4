/* The definitions of the union. Each is translated, and then looked up among those so far. */
#include "lib/base/map.h"
#include "lib/calls/metrics.h"
#include "lib/merge/part.h"
#include "lib/model/timeline.h"

#define APART UINT8_MAX

/* By kind: APART if it never unifies, or else how many of its first words identify it, where that
 * is not all of them. Consumers reject two definitions of such a kind that agree only in those. */
static const uint8_t identifying_words[TRK_DEF_COUNT] = {
    [TRK_DEF_LOCATION_GROUP] = APART, [TRK_DEF_COMM] = APART,
    [TRK_DEF_INTER_COMM] = APART,     [TRK_DEF_IO_HANDLE] = APART,
    [TRK_DEF_RMA_WIN] = APART,        [TRK_DEF_TRACE_PROPERTY] = 1,
    [TRK_DEF_PARADIGM] = 1,           [TRK_DEF_IO_PARADIGM] = 1,
    [TRK_DEF_PARADIGM_PROPERTY] = 2,  [TRK_DEF_NODE_PROPERTY] = 2,
    [TRK_DEF_IO_FILE_PROPERTY] = 2,   [TRK_DEF_CALLING_CONTEXT_PROPERTY] = 2,
    [TRK_DEF_CALLPATH_PARAMETER] = 2,
};

/* A definition whose words are still to be translated, as they refer to later ones. */
typedef struct {
    const trk_def *def;
    trk_table table;
    uint32_t index;
} pending;

typedef struct {
    trk_defs *united;
    uint32_t worlds[TRK_PARADIGM_LIMIT];
    trk_intern keys;
    trk_u32_vec index_of_key;
    bool has_several, had_original_ranks;

    /* For the current part. */
    trk_join_part *part;
    trk_map repeats; /* by the number of a key: how often the part has had it */
    TRK_VEC(pending) pending;
    trk_u64_vec record; /* room for a key's two words, and then the translated definition */
    bool mixes_modes;   /* no one creator tells how to read the metrics of all parts */
} builder;

enum { KEY_KIND, KEY_REPEAT, KEY_WORDS };

/* A position that is invalid in the trace's own world has to be invalid in the union's too. */
static uint64_t move_position(const trk_join_part *part, const trk_def *group, uint64_t position)
{
    uint8_t paradigm = (uint8_t)group->words[TRK_GROUP_PARADIGM];
    const trk_def *world = part->defs->ranks->worlds[paradigm];

    if (world && position < trk_group_size(world))
        return position + part->first_position[paradigm];
    return TRK_MAX(position, trk_defs_count(part->united, TRK_LOCATIONS));
}

void trk_join_translate(const trk_join_part *part, const trk_schema *schema, uint32_t location,
                        uint64_t *words, size_t count)
{
    const trk_defs *defs = part->defs;

    TRK_EACH_FIELD(walk, schema, count) {
        if (walk.field->type == TRK_F_TIME && words[walk.at] != UINT64_MAX)
            words[walk.at] = trk_join_time(part, words[walk.at]);
        if (walk.field->type != TRK_F_RANK || !part->counts_in_world)
            continue;
        uint32_t comm = trk_rank_comm(defs, schema, walk.field, words);
        const trk_def *group =
            trk_defs_get(defs, TRK_GROUPS, trk_comm_peers(defs->ranks, comm, location));
        if (trk_counts_in_world(group))
            words[walk.at] = move_position(part, group, words[walk.at]);
    }
}

static bool is_world(const trk_defs *defs, const trk_def *def)
{
    return def->kind == TRK_DEF_GROUP && trk_world_of(defs->ranks, def) == def;
}

/* Some producers put a communicator directly on the world, which is about to grow. */
static bool is_a_comms_group(const trk_defs *defs, uint32_t group)
{
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_COMMS); i++) {
        const trk_def *comm = trk_defs_get(defs, TRK_COMMS, i);
        if (comm->words[TRK_COMM_GROUP] == group ||
            (comm->kind == TRK_DEF_INTER_COMM && comm->words[TRK_INTER_GROUP_B] == group))
            return true;
    }
    return false;
}

static void translate_group(trk_join_part *part, const trk_def *group, uint64_t *words)
{
    bool world = is_world(part->defs, group);

    part->counts_in_world |= trk_counts_in_world(group);
    if (world) {
        words[TRK_GROUP_TYPE] = TRK_GROUP_OF_COMM_GROUP;
        words[TRK_GROUP_FLAGS] = 0;
    }
    if (words[TRK_GROUP_TYPE] != TRK_GROUP_OF_COMM_GROUP)
        return;
    for (uint32_t at = TRK_GROUP_MEMBERS; at < group->count; at++)
        words[at] = move_position(part, group, world ? at - TRK_GROUP_MEMBERS : words[at]);
}

/* Stores a definition in the union's terms. False if it refers to one that has no index yet. */
static bool translate(const builder *b, const trk_def *def, uint64_t *words)
{
    const trk_schema *schema = &trk_def_schema[def->kind];
    trk_join_part *part = b->part;
    bool complete = true;

    memcpy(words, def->words, def->count * sizeof *words);
    trk_join_translate(part, schema, TRK_NONE, words, def->count);
    if (def->kind == TRK_DEF_GROUP)
        translate_group(part, def, words);
    if (def->kind == TRK_DEF_MARKER && words[TRK_MARKER_DURATION] != UINT64_MAX)
        words[TRK_MARKER_DURATION] =
            trk_rescale(words[TRK_MARKER_DURATION], part->defs->clock.resolution, part->resolution);
    trk_remap_record(&part->remap, schema, words, def->count);
    TRK_EACH_FIELD(walk, schema, def->count) {
        size_t at = trk_walk_last(walk);
        if (walk.field->type == TRK_F_TEXT)
            words[at] = trk_defs_add_text(b->united, trk_defs_text(part->defs, words[at]));
        else if (trk_walk_table(schema, walk, words) != TRK_NO_TABLE)
            complete &= words[at] != TRK_NONE || def->words[at] == TRK_NONE;
    }
    if (b->mixes_modes && def->kind == TRK_DEF_METRIC_MEMBER &&
        def->words[TRK_MEMBER_MODE] == TRK_MODE_ACCUMULATED_LAST &&
        trk_declares_totals_as_amounts(part->defs))
        words[TRK_MEMBER_MODE] = TRK_MODE_ACCUMULATED_START;
    if (b->mixes_modes && def->kind == TRK_DEF_TRACE && trk_declares_totals_as_amounts(part->defs))
        words[TRK_TRACE_CREATOR] = trk_defs_add_text(b->united, "");
    return complete;
}

static uint32_t append(builder *b, const trk_def *def)
{
    trk_table table = (trk_table)trk_def_schema[def->kind].table;
    uint32_t index = trk_defs_add(b->united, def->kind, trk_defs_count(b->united, table),
                                  b->record.items + KEY_WORDS, def->count);

    if (index != TRK_NONE)
        b->united->tables[table].items[index].placeholder = def->placeholder;
    return index;
}

static uint32_t intern_key(builder *b, const uint64_t *key, size_t words)
{
    uint32_t number = trk_intern_add(&b->keys, key, words * sizeof *key);

    if (number == b->index_of_key.count && !trk_vec_push(&b->index_of_key, TRK_NONE))
        number = TRK_NONE;
    b->united->failed |= number == TRK_NONE;
    return number;
}

/* The number of the translated definition's key, or TRK_NONE after a failure. What a trace defines
 * twice stays two, so the key also counts how often the trace has had it. */
static uint32_t find_key(builder *b, const trk_def *def)
{
    uint64_t *key = b->record.items;
    size_t words = identifying_words[def->kind] ? identifying_words[def->kind] : def->count;

    key[KEY_KIND] = def->kind;
    key[KEY_REPEAT] = 0;
    if (def->kind == TRK_DEF_TRACE)
        return intern_key(b, key, 1);
    if (def->kind == TRK_DEF_GROUP && trk_is_self(def))
        return intern_key(b, (const uint64_t[]){ def->kind, def->words[TRK_GROUP_PARADIGM] }, 2);

    uint64_t *repeats = trk_map_slot_for(&b->repeats, intern_key(b, key, KEY_WORDS + words));
    b->united->failed |= !repeats;
    key[KEY_REPEAT] = repeats ? (*repeats)++ : 0;
    return intern_key(b, key, KEY_WORDS + words);
}

static uint32_t unify(builder *b, const trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];
    const uint64_t *words = b->record.items + KEY_WORDS;
    uint32_t key = find_key(b, def);

    if (key == TRK_NONE)
        return TRK_NONE;
    if (b->index_of_key.items[key] == TRK_NONE)
        return b->index_of_key.items[key] = append(b, def);

    uint32_t index = b->index_of_key.items[key];
    trk_def *kept = &b->united->tables[schema->table].items[index];
    if (def->kind == TRK_DEF_TRACE)
        kept->words[TRK_TRACE_ID] = trk_hash_u64(kept->words[TRK_TRACE_ID]) ^ words[TRK_TRACE_ID];
    else if (identifying_words[def->kind])
        trk_lose(b->part->pipeline->ctx,
                 kept->count != def->count || memcmp(kept->words, words, def->count * 8) != 0,
                 "%s definitions that contradict those of an earlier input", schema->name);
    return index;
}

/* Returns the definition's index in the union. */
static uint32_t add(builder *b, trk_table table, uint32_t entry)
{
    const trk_defs *defs = b->part->defs;
    const trk_def *def = trk_join_def(b->part, table, entry);
    uint32_t index = b->part->remap.index_of[table][entry];

    if (is_world(defs, def) && !is_a_comms_group(defs, entry))
        return b->worlds[(uint8_t)def->words[TRK_GROUP_PARADIGM]];
    if (b->has_several && def->kind == TRK_DEF_TRACE_PROPERTY &&
        strcmp(trk_defs_text(defs, def->words[TRK_TRACE_PROPERTY_NAME]), TRK_FILE_IDS_PROPERTY) ==
            0)
        return TRK_NONE;
    if (trk_is_original_rank(defs, def) ||
        (!b->part->keeps_ranks && trk_is_stated_rank(defs, def))) {
        b->had_original_ranks = true;
        return TRK_NONE;
    }
    b->united->failed |= !trk_vec_reserve(&b->record, KEY_WORDS + (size_t)def->count);
    if (b->united->failed)
        return TRK_NONE;

    if (table == TRK_LOCATIONS)
        b->united->tables[table].items[index].placeholder = def->placeholder;
    else if (translate(b, def, b->record.items + KEY_WORDS))
        return identifying_words[def->kind] == APART ? append(b, def) : unify(b, def);
    else
        index = append(b, def);
    b->united->failed |= !trk_vec_push(&b->pending, (pending){ def, table, index });
    return index;
}

static void add_part(builder *b, trk_join_part *part)
{
    b->part = part;
    for (trk_table table = TRK_STRINGS + 1; table < TRK_TABLE_COUNT; table++)
        for (uint32_t i = 0; i < trk_full_count(part->defs, table) && !b->united->failed; i++)
            part->remap.index_of[table][i] = add(b, table, i);
    for (size_t i = 0; i < b->pending.count && !b->united->failed; i++) {
        const pending *p = &b->pending.items[i];
        translate(b, p->def, b->united->tables[p->table].items[p->index].words);
    }
    trk_vec_free(&b->pending);
    trk_map_free(&b->repeats);
}

static trk_status add_strings(trk_join_part *part, trk_defs *united, trk_error *err)
{
    trk_remap *remap = &part->remap;

    part->united = united;
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        remap->counts[table] = trk_defs_count(part->defs, table);
        remap->lates[table] = trk_late_count(part->defs, table);
        remap->index_of[table] = trk_nones(trk_full_count(part->defs, table));
        if (!remap->index_of[table])
            return trk_fail_memory(err);
    }
    for (uint32_t i = 0; i < trk_full_count(part->defs, TRK_STRINGS); i++)
        remap->index_of[TRK_STRINGS][i] = trk_defs_add_string(
            united, trk_defs_string(part->defs, trk_ref_of_dense(part->defs, TRK_STRINGS, i)));
    return TRK_OK;
}

trk_status trk_join_set_defs(trk_join_part *parts, size_t count, trk_defs *united, trk_error *err)
{
    builder b = { .united = united, .has_several = count > 1 };

    for (size_t i = 0; i < count; i++) {
        TRK_TRY(add_strings(&parts[i], united, err));
        b.mixes_modes |= trk_declares_totals_as_amounts(parts[i].defs) !=
                         trk_declares_totals_as_amounts(parts[0].defs);
    }
    trk_join_add_locations(parts, count, united);
    for (unsigned paradigm = 0; paradigm < TRK_PARADIGM_LIMIT; paradigm++)
        b.worlds[paradigm] = trk_join_add_world(parts, count, united, paradigm);
    for (size_t i = 0; i < count; i++)
        add_part(&b, &parts[i]);
    trk_intern_free(&b.keys);
    trk_vec_free(&b.index_of_key);
    trk_vec_free(&b.record);

    if (b.had_original_ranks) {
        TRK_TRY(trk_defs_seal(united, err));
        trk_join_add_original_ranks(parts, count, united);
    }
    return trk_defs_seal(united, err);
}
